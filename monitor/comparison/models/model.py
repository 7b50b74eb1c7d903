"""What a comparison asks of a learner: to learn from some records, and to score others."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol, Self

import numpy as np

from monitor.arrays import Bytes, Floats, Floats32


class ModelOutput(NamedTuple):
    predictions: Bytes
    """(records,)"""
    scores: Floats
    """(records, classes): what the ROC curves rank by."""
    probabilities: Floats
    """(records, classes): what GML averages."""

    @classmethod
    def of_probabilities(cls, probabilities: Floats) -> Self:
        return cls(probabilities.argmax(axis=1).astype(np.uint8), probabilities, probabilities)

    @classmethod
    def of_margins(cls, predictions: Bytes, margins: Floats) -> Self:
        """A model without probabilities puts all its weight on its prediction. Margins passed off
        as probabilities would drown what the other learners say about a rare class."""
        return cls(predictions, margins, np.eye(margins.shape[1])[predictions])


class Model(Protocol):
    def estimate(self, train: Floats32, labels: Bytes, test: Floats32, seed: int) -> ModelOutput:
        """Fit ``train`` (n, f) to the ``labels`` (n,), and score ``test`` (m, f).

        There are two classes or more, which are numbered from 0 without gaps.
        """


class ProbabilityModel(ABC):
    """Predicts the likeliest class."""

    @abstractmethod
    def probabilities(self, train: Floats32, labels: Bytes, test: Floats32, seed: int) -> Floats:
        """(test records, classes)"""

    def estimate(self, train: Floats32, labels: Bytes, test: Floats32, seed: int) -> ModelOutput:
        return ModelOutput.of_probabilities(self.probabilities(train, labels, test, seed))


def estimate(
    model: Model, train: Floats32, labels: Bytes, test: Floats32, classes: int, seed: int
) -> ModelOutput:
    """For labels of which some may be missing. A missing class gets the lowest score."""
    present, numbers = np.unique(labels, return_inverse=True)
    if len(present) > 1:
        found = model.estimate(train, numbers.astype(np.uint8), test, seed)
    else:
        found = ModelOutput.of_probabilities(np.ones((len(test), 1)))
    scores = np.full((len(test), classes), min(0, found.scores.min()), float)
    probabilities = np.zeros_like(scores)
    scores[:, present], probabilities[:, present] = found.scores, found.probabilities
    return ModelOutput(present[found.predictions], scores, probabilities)


def softmax(logits: Floats) -> Floats:
    """
    >>> softmax(np.log([[1.0, 3.0]])).round(2).tolist()
    [[0.25, 0.75]]
    """
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
