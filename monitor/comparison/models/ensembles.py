"""The decision tree and its three ensembles, each seeded as scikit-learn seeds it."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bytes, Floats, Floats32
from monitor.comparison.models.model import ProbabilityModel, softmax
from monitor.comparison.models.tree import SEEDS, GrowthLimits, Trees

_LEAST_WEIGHT = np.finfo(float).eps


@dataclass(frozen=True)
class DecisionTree(ProbabilityModel):
    """``DecisionTreeClassifier``."""

    min_samples_leaf: int = 1

    def probabilities(self, train: Floats32, labels: Bytes, test: Floats32, seed: int) -> Floats:
        trees, (rows, features) = Trees(train, labels, test), train.shape
        shares, limits = np.zeros(trees.shape), GrowthLimits(features, rows, self.min_samples_leaf)
        trees.add_shares(shares, np.ones(rows), np.arange(features), limits, seed)
        return shares


@dataclass(frozen=True)
class RandomForest(ProbabilityModel):
    """``RandomForestClassifier``."""

    n_estimators: int = 100
    max_features: str | float = "sqrt"
    """Or a share of the features."""
    min_samples_leaf: int = 1

    def probabilities(self, train: Floats32, labels: Bytes, test: Floats32, seed: int) -> Floats:
        trees, (rows, features) = Trees(train, labels, test), train.shape
        share = self.max_features
        drawn = math.isqrt(features) if isinstance(share, str) else max(1, int(share * features))
        shares, limits = np.zeros(trees.shape), GrowthLimits(drawn, rows, self.min_samples_leaf)
        for own in _seeds(seed, self.n_estimators):
            weights = _bootstrap(rows, trees.seeded(own))
            trees.add_shares(shares, weights, np.arange(features), limits, own)
        return shares / self.n_estimators


@dataclass(frozen=True)
class Bagging(ProbabilityModel):
    """``BaggingClassifier``."""

    n_estimators: int = 10
    max_features: float = 1.0
    """The share of the features that each tree gets."""

    def probabilities(self, train: Floats32, labels: Bytes, test: Floats32, seed: int) -> Floats:
        trees, (rows, features) = Trees(train, labels, test), train.shape
        shares, limits = np.zeros(trees.shape), GrowthLimits(features, rows, 1)
        kept = max(1, int(self.max_features * features))
        for own in _seeds(seed, self.n_estimators):
            random = trees.seeded(own)
            seen = random.permutation(features)[:kept] if kept < features else np.arange(features)
            trees.add_shares(shares, _bootstrap(rows, random), seen, limits, _seeds(own, 1)[0])
        return shares / self.n_estimators


@dataclass(frozen=True)
class AdaBoost(ProbabilityModel):
    """``AdaBoostClassifier``, which is SAMME (Zhu, Zou, Rosset and Hastie), with stumps.

    Deeper trees are left to the library. They have many equally good splits, and the rounding of
    the weights would choose others here than there.
    """

    n_estimators: int = 50

    def probabilities(self, train: Floats32, labels: Bytes, test: Floats32, seed: int) -> Floats:
        trees, (rows, features) = Trees(train, labels, np.vstack([train, test])), train.shape
        classes, limits = trees.shape[1], GrowthLimits(features, 1, 1)
        weights, votes = np.ones(rows), np.zeros((len(test), classes))
        for own in _seeds(seed, self.n_estimators):
            weights, shares = (weights / weights.sum()).clip(_LEAST_WEIGHT), np.zeros(trees.shape)
            trees.add_shares(shares, weights, np.arange(features), limits, own)
            answers = shares.argmax(axis=1)
            wrong = answers[:rows] != labels
            error = weights @ wrong / weights.sum()
            if error >= 1 - 1 / classes:
                break
            odds = (1 - error) / error * (classes - 1) if error else math.e
            votes[np.arange(len(test)), answers[rows:]] += math.log(odds)
            if not error:
                break
            weights[wrong] *= odds
        # A tree's say counts for its class, and in equal parts against all the others.
        return softmax(votes / (votes[0].sum() or 1) * classes / (classes - 1) ** 2)


def _seeds(seed: int, count: int) -> list[int]:
    seeds: list[int] = np.random.RandomState(seed).randint(SEEDS, size=count).tolist()
    return seeds


def _bootstrap(rows: int, random: np.random.RandomState) -> Floats:
    """How often each row is drawn."""
    return np.bincount(random.randint(rows, size=rows), minlength=rows).astype(float)
