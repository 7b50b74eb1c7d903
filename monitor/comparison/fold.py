"""One learner on one fold: the task that a comparison gives to a worker."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Self

import numpy as np

from monitor.arrays import Bools, Bytes, Floats32, Ints
from monitor.battery.folds import deal
from monitor.battery.pools import Learner
from monitor.battery.prepare import Preparer
from monitor.comparison.models import Model, ModelOutput, estimate, model_for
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
class FoldResult:
    """What a learner says about one fold's test records."""

    estimate: ModelOutput
    cpu_seconds: float
    held_out_accuracy: float | None = None
    """Inside the training fold, where GML or a grid search needed it."""
    held_out_seconds: float = 0
    """What finding the held-out accuracy cost on top, for GML alone."""
    params: Mapping[str, Any] = field(default_factory=dict)
    """What a grid search chose."""


@dataclass(frozen=True)
class Fold:
    """Prepared features, which all learners share."""

    train: Floats32
    labels: Bytes
    blocks: Ints
    """Training records with the same number stay together in the inner folds."""
    test: Floats32
    classes: int
    options: Options
    seed: int

    @classmethod
    def of(
        cls,
        features: Features,
        labels: Bytes,
        blocks: Ints,
        testing: Bools,
        options: Options,
        seed: int,
    ) -> Self:
        """The scales come from the training records alone."""
        training = np.flatnonzero(~testing)
        prepared = Preparer.fit(features.take(training)).transform(features)
        known = prepared[training], labels[training], blocks[training]
        return cls(*known, prepared[testing], int(labels.max()) + 1, options, seed)

    def evaluate(self, name: str, learner: Learner, for_gml: bool) -> FoldResult:
        candidates = self._candidates(name)
        models = [model_for(name, learner, params) for params in candidates]
        started = time.thread_time()
        best, accuracy = 0, None
        if len(models) > 1:
            accuracies = [self._held_out(model, INNER_FOLDS) for model in models]
            best, accuracy = int(np.argmax(accuracies)), max(accuracies)
        found = self._estimate(models[best], np.arange(len(self.train)), self.test)
        finished = time.thread_time()
        if for_gml and accuracy is None:
            accuracy = self._held_out(models[best], 1)
        extra = time.thread_time() - finished
        return FoldResult(found, finished - started, accuracy, extra, candidates[best])

    def _candidates(self, name: str) -> list[dict[str, Any]]:
        """The parameters to choose from. Without a grid, there is one empty choice."""
        grid = GRIDS.get(name, {}) if self.options.grid else {}
        points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        return [one for one in points if one.get("n_neighbors", 0) <= len(self.labels) // 2]

    def _held_out(self, model: Model, turns: int) -> float:
        """The accuracy on the first few inner folds."""
        folds = deal(self.blocks, self.labels, INNER_FOLDS, np.random.default_rng(self.seed))
        right = []
        for turn in np.unique(folds)[:turns]:
            rest, held_out = np.flatnonzero(folds != turn), folds == turn
            found = self._estimate(model, rest, self.train[held_out])
            right.append(found.predictions == self.labels[held_out])
        return float(np.concatenate(right).mean())

    def _estimate(self, model: Model, rows: Ints, test: Floats32) -> ModelOutput:
        """Learn from these rows, in random order. Only they are balanced, so that no copy of a
        held-out record is among them."""
        rng = np.random.default_rng(self.seed)
        if self.options.balance:
            rows = rows[balanced(self.labels[rows], rng)]
        rows = rng.permutation(rows)
        return estimate(model, self.train[rows], self.labels[rows], test, self.classes, self.seed)


def balanced(labels: Bytes, rng: np.random.Generator) -> Ints:
    """About as many rows as there are, equally many of each class.

    A large class is thinned. A small one keeps all its records and is filled up by bootstrap.
    """
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    size = len(labels) // len(classes)
    kept = [rng.permutation(rows)[:size] for rows in classes]
    return np.concatenate([np.append(rows, rng.choice(rows, size - len(rows))) for rows in kept])
