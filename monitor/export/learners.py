"""What the short names of the built-in learners stand for."""

from collections.abc import Iterable

from monitor.battery.pools import BASES
from monitor.wording import listing

_BASES = listing(BASES, len(BASES))
_MEANINGS = {
    "knn": "nearest neighbours",
    "gnb": "Gaussian naive Bayes",
    "adaboost": "boosted trees",
    "dt": "one decision tree",
    "rf": "a random forest",
    "mlp": "a neural network",
    "svm": "a support vector machine",
    "bagging": "decision trees, each on its own draw of the records",
    "river_tree": "a decision tree that learns one record at a time",
    "river_logistic": "a logistic regression that learns one record at a time",
    "vote": f"the majority vote of {_BASES}",
    "gml": f"{_BASES} combined, with more weight for the more accurate",
}


def legend(names: Iterable[str]) -> list[str]:
    """A line for each, but for the learners that the user has added and named.

    >>> legend(["rf", "mine"])
    ['rf: a random forest']
    """
    return [f"{name}: {_MEANINGS[name]}" for name in names if name in _MEANINGS]
