"""One learner on one fold: the task that a comparison gives to a worker."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from monitor.arrays import Bools, Bytes, Floats, Floats32, Ints
from monitor.battery.folds import deal
from monitor.battery.pools import Learner
from monitor.battery.prepare import Preparer
from monitor.battery.refit import Refit, new_model
from monitor.comparison.result import Options
from monitor.records.features import Features

INNER_FOLDS = 3
GRIDS: dict[str, dict[str, list[Any]]] = {
    "knn": {"n_neighbors": [5, 1, 15], "weights": ["uniform", "distance"]},
    "gnb": {"var_smoothing": [1e-9, 1e-5, 1e-2]},
    "adaboost": {
        "estimator": [
            {"path": "sklearn.tree.DecisionTreeClassifier", "params": {"max_depth": depth}}
            for depth in (1, 3, 6)
        ]
    },
    "dt": {"min_samples_leaf": [1, 5, 20], "criterion": ["gini", "entropy"]},
    "rf": {"max_features": ["sqrt", 0.5], "min_samples_leaf": [1, 5]},
    "mlp": {"alpha": [1e-4, 1e-2, 1.0]},
    "svm": {"C": [1, 10, 100]},
    "bagging": {"n_estimators": [10, 30], "max_features": [1.0, 0.5]},
}
"""Of equally good candidates the first wins, so scikit-learn's default leads each list."""


@dataclass(frozen=True)
class Outcome:
    """What a learner says about one fold's test records."""

    predictions: Bytes
    scores: Floats
    """(records, classes): what the ROC curves rank by."""
    probabilities: Floats
    """(records, classes): what GML averages."""
    held_out_accuracy: float | None
    """Inside the training fold, where GML or a grid search needed it."""
    params: Mapping[str, Any]
    cpu_seconds: float
    held_out_seconds: float
    """What finding the held-out accuracy cost on top, for GML alone."""


@dataclass(frozen=True)
class Fold:
    features: Features
    labels: Bytes
    blocks: Ints
    """Records with the same number stay together in the inner folds."""
    testing: Bools
    options: Options
    seed: int

    def examine(self, name: str, learner: Learner, for_gml: bool) -> Outcome:
        training = self.features.take(np.flatnonzero(~self.testing))
        prepared = Preparer.fit(training).transform(self.features)
        train, labels = prepared[~self.testing], self.labels[~self.testing]
        new_model(learner.path, learner.params, self.seed)  # Imports are no part of the cost.

        started = time.thread_time()
        accuracy = None
        chosen: dict[str, Any] = {}
        if self.options.grid and name in GRIDS:
            accuracy, chosen = self._search(learner, GRIDS[name], train, labels)
        model = new_model(learner.path, {**learner.params, **chosen}, self.seed)
        rows = self._training_rows(labels)
        model.fit(train[rows], labels[rows])
        test = prepared[self.testing]
        predictions = np.asarray(model.predict(test), dtype=np.uint8)
        scores, probabilities = _scores(model, test, predictions, int(self.labels.max()) + 1)
        finished = time.thread_time()

        if for_gml and accuracy is None:
            accuracy = self._held_out(Refit(learner.path, learner.params), train, labels, 1)
        extra = time.thread_time() - finished
        return Outcome(
            predictions, scores, probabilities, accuracy, chosen, finished - started, extra
        )

    def _search(
        self, learner: Learner, grid: Mapping[str, list[Any]], train: Floats32, labels: Bytes
    ) -> tuple[float, dict[str, Any]]:
        """The best held-out accuracy in the grid, and the parameters that reach it."""
        tried = []
        for values in product(*grid.values()):
            params = dict(zip(grid, values, strict=True))
            if params.get("n_neighbors", 0) <= len(labels) // 2:
                candidate = Refit(learner.path, {**learner.params, **params})
                tried.append((self._held_out(candidate, train, labels, INNER_FOLDS), params))
        return max(tried, key=lambda result: result[0])

    def _held_out(self, learner: Refit, train: Floats32, labels: Bytes, turns: int) -> float:
        """The accuracy on the first few inner folds. Only what is learned from is balanced, so
        that no copy of a held-out record is among it."""
        blocks = self.blocks[~self.testing]
        folds = deal(blocks, labels, INNER_FOLDS, np.random.default_rng(self.seed))
        classes = int(self.labels.max()) + 1
        right = []
        for turn in np.unique(folds)[:turns]:
            rest, held_out = np.flatnonzero(folds != turn), folds == turn
            rows = rest[self._training_rows(labels[rest])]
            guesses = learner.predict(
                train[rows], labels[rows, None], train[held_out], classes, self.seed
            )
            right.append(guesses[:, 0] == labels[held_out])
        return float(np.concatenate(right).mean())

    def _training_rows(self, labels: Bytes) -> Ints:
        rng = np.random.default_rng(self.seed)
        return rng.permutation(balanced(labels, rng) if self.options.balance else len(labels))


def balanced(labels: Bytes, rng: np.random.Generator) -> Ints:
    """About as many rows as there are, equally many of each class.

    A large class is thinned. A small one keeps all its records and is filled up by bootstrap.
    """
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    size = len(labels) // len(classes)
    kept = [rng.permutation(rows)[:size] for rows in classes]
    return np.concatenate([np.append(rows, rng.choice(rows, size - len(rows))) for rows in kept])


def _scores(model: Any, test: Floats32, predictions: Bytes, classes: int) -> tuple[Floats, Floats]:
    """Scores to rank by, and probabilities. A class that the model never saw gets the lowest.

    A model without probabilities puts all its weight on its prediction. Margins passed off as
    probabilities would drown what the other learners say about a rare class.
    """
    probabilities = np.eye(classes)[predictions]
    if hasattr(model, "predict_proba"):
        # Naive Bayes divides by zero when no feature varies in the training fold.
        known = np.nan_to_num(model.predict_proba(test), nan=1 / len(model.classes_))
        probabilities[:, model.classes_] = known
    elif hasattr(model, "decision_function"):
        margins = model.decision_function(test)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        scores = np.full_like(probabilities, margins.min())
        scores[:, model.classes_] = margins
        return scores, probabilities
    return probabilities, probabilities
