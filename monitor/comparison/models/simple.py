"""Nearest neighbours, naive Bayes and the SVM. The battery's kernels do the heavy parts."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bytes, Floats, Floats32
from monitor.battery.kernels import neighbours
from monitor.battery.kernels.svm import SvmKernel
from monitor.comparison.models.model import ModelOutput, ProbabilityModel


@dataclass(frozen=True)
class Knn(ProbabilityModel):
    """``KNeighborsClassifier``. Of rows that are equally near, the earlier one counts."""

    n_neighbors: int = 5
    weights: str = "uniform"
    """Or "distance", for its inverse. Rows at no distance then share all the weight."""

    def probabilities(self, train: Floats32, labels: Bytes, test: Floats32, seed: int) -> Floats:
        indices, distances = neighbours(train, test, min(self.n_neighbors, len(train)))
        weights = np.ones(indices.shape)
        if self.weights == "distance":
            np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
        votes = np.zeros((len(test), int(labels.max()) + 1))
        np.add.at(votes, (np.arange(len(test))[:, None], labels[indices]), weights)
        return np.asarray(votes / weights.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class NaiveBayes(ProbabilityModel):
    """``GaussianNB``, and like it in single precision. That matters to the AUC, because it
    decides which probabilities round to 0 or 1, and so tie."""

    var_smoothing: float = 1e-9

    def probabilities(self, train: Floats32, labels: Bytes, test: Floats32, seed: int) -> Floats:
        smoothing = self.var_smoothing * train.var(axis=0).max() or 1
        logits = np.empty((len(test), int(labels.max()) + 1), np.float32)
        for label in range(logits.shape[1]):
            own = train[labels == label]
            variances = own.var(axis=0) + smoothing
            distances = ((test - own.mean(axis=0)) ** 2 / variances).sum(axis=1)
            densities = -(np.log(2 * np.pi * variances).sum() + distances) / 2
            logits[:, label] = densities + math.log(len(own) / len(train))
        evidence = np.logaddexp.reduce(logits, axis=1, keepdims=True)
        return np.asarray(np.exp(logits - evidence), float)


@dataclass(frozen=True)
class Svm:
    """``SVC``. A class scores its wins against each other class, and its margins break ties."""

    C: float = 1.0

    def estimate(self, train: Floats32, labels: Bytes, test: Floats32, seed: int) -> ModelOutput:
        wins, margins = np.zeros((2, len(test), int(labels.max()) + 1))
        for first, second, decisions in SvmKernel(self.C).decisions(train, labels, test):
            wins[:, first] += decisions > 0
            wins[:, second] += decisions <= 0
            margins[:, first] += decisions
            margins[:, second] -= decisions
        scores = wins + margins / (1 + np.abs(margins)) / 3
        return ModelOutput.of_margins(wins.argmax(axis=1).astype(np.uint8), scores)
