"""How well a few fields predict the label: a naive Bayes model on bins, cheap enough to poll by."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats, Ints, crosstab

_FOLDS = 5
_ENOUGH_SOURCES = 10
_FEWEST_ERRORS = 10


@dataclass(frozen=True)
class LabelPrediction:
    wrong: Bools
    scores: Floats
    """(records, classes) log-likelihoods."""
    weights: Floats
    """Each class has the same in all, and together they have 1."""
    chance: float
    """The error of a guess."""

    @property
    def error(self) -> float:
        return float(self.weights @ self.wrong)

    @property
    def kappa(self) -> float:
        return 1 - self.error / self.chance

    def knows_more_than(self, traffic: "LabelPrediction") -> bool:
        """Whether this knows labels that the traffic does not: it explains them where the traffic
        explains none, or it sides with them even where the traffic clearly says otherwise.

        Where classes merely overlap, the traffic errs on the records of which it is unsure. Where
        the labels do not follow it, it errs as often on those of which it is surest.
        """
        if traffic.wrong.sum() < _FEWEST_ERRORS or self.kappa < 0.3:
            return False
        second, first = np.sort(traffic.scores, axis=1)[:, -2:].T
        surest = first - second >= np.quantile(first - second, 0.75)
        error_when_sure = np.average(traffic.wrong[surest], weights=traffic.weights[surest])
        at_odds = error_when_sure > 0.6 * traffic.error and self.error < 0.4 * traffic.error
        return bool(at_odds or traffic.kappa < 0.2 * self.kappa)


class Predictor:
    """Holds out whole sources, in each class that has enough of them."""

    def __init__(self, classes: Ints, sources: Ints) -> None:
        self._classes = classes
        self._folds = np.arange(len(classes)) % _FOLDS
        hosts = np.unique(sources, return_inverse=True)[1]
        spread = np.count_nonzero(crosstab(hosts, classes), axis=0) >= _ENOUGH_SOURCES
        by_source = spread[classes] & (sources != 0)
        self._folds[by_source] = hosts[by_source] % _FOLDS

    def best(self, fields: Sequence[Ints]) -> LabelPrediction:
        """From all the fields or from one, whichever errs least. With few sources, idle fields
        can drown a telling one."""
        tried = map(self.predict, [fields, *([bins] for bins in fields)])
        return min(tried, key=lambda prediction: prediction.error)

    def predict(self, fields: Sequence[Ints]) -> LabelPrediction:
        """From the binned fields, each record by a model that has not seen its fold."""
        classes, folds = self._classes, self._folds
        sizes = np.bincount(classes)
        scores = np.zeros((len(classes), len(sizes)))
        for bins in fields:
            shape = (_FOLDS, bins.max() + 1, len(sizes))
            cells = np.ravel_multi_index((folds, bins, classes), shape)
            counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
            others = counts.sum(axis=0) - counts
            shares = others / np.maximum(others.sum(axis=1, keepdims=True), 1)
            scores += np.log(shares + 0.05 / shape[1])[folds, bins]
        weights = 1 / sizes[classes] / len(sizes)
        return LabelPrediction(
            scores.argmax(axis=1) != classes, scores, weights, 1 - 1 / len(sizes)
        )
