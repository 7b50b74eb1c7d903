"""Online logistic regression, one for each class against the rest."""

import math
from typing import Self

import numpy as np

from monitor.arrays import Bools, Bytes, Floats, Floats32
from monitor.jit import jit

_RATE = 0.01


class LogisticKernel:
    """Stands for River's ``OneVsRestClassifier(LogisticRegression())``: stochastic gradient descent
    on one record at a time. A class's regression starts at that class's first record."""

    def __init__(self) -> None:
        self.classes_ = np.empty(0, np.uint8)
        """In the order of their first records."""
        self._weights: list[Floats] = []

    def fit(self, features: Floats32, labels: Bytes) -> Self:
        """One pass over the records (n, f), on top of what was learned before."""
        inputs = _with_intercept(features)
        starts = dict.fromkeys(self.classes_.tolist(), 0)
        for first in np.sort(np.unique(labels, return_index=True)[1]).tolist():
            starts.setdefault(labels.item(first), first)
        self.classes_ = np.array(list(starts), np.uint8)
        self._weights += [np.zeros(inputs.shape[1]) for _ in self.classes_[len(self._weights) :]]
        for weights, (label, start) in zip(self._weights, starts.items(), strict=True):
            _descend(inputs[start:], labels[start:] == label, weights)
        return self

    def predict(self, features: Floats32) -> Bytes:
        logits = _with_intercept(features) @ np.transpose(self._weights)
        return np.asarray(self.classes_[logits.argmax(axis=1)])


def _with_intercept(features: Floats32) -> Floats:
    return np.column_stack([features, np.ones(len(features))])


@jit
def _descend(inputs: Floats, is_member: Bools, weights: Floats) -> None:
    for row in range(len(inputs)):
        logit = 0.0
        for feature in range(len(weights)):
            logit += weights[feature] * inputs[row, feature]
        step = _RATE * (is_member[row] - 1 / (1 + math.exp(-logit)))
        for feature in range(len(weights)):
            weights[feature] += step * inputs[row, feature]
