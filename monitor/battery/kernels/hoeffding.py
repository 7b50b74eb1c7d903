"""Domingos and Hulten's Hoeffding tree, which learns from one record at a time.

A leaf keeps a normal distribution for each class and feature. After every grace period it rates
some cuts of each feature by them, and splits once Hoeffding's bound shows which feature is best,
or that it does not matter. A leaf predicts by naive Bayes or by its majority, whichever would have
been right more often.
"""

import math
from typing import Literal, NamedTuple, Self

import numpy as np

from monitor.arrays import Bytes, Floats, Floats32, Ints
from monitor.jit import inline, jit

_CUTS = 10  # per feature, evenly spaced over its range in the leaf
_SMALLEST_SIDE = 0.01  # of a leaf's records
_NEARLY_PURE = 0.99  # a leaf with a larger majority does not split
_MEAN, _SQUARES, _LOWEST, _HIGHEST = range(4)


class _Settings(NamedTuple):
    grace_period: int
    delta: float
    tau: float
    max_depth: int


class _Nodes(NamedTuple):
    """Every array has one row for each node. The root is node 0."""

    left: Ints  # the left child, which the right one follows, or 0 in a leaf
    feature: Ints
    threshold: Floats
    depth: Ints
    bayes_lead: Ints  # how many more records naive Bayes got right than the majority did
    learned: Ints  # how many records the leaf has had
    weights: Floats  # (nodes, classes), with the estimated share of the parent's
    seen: Floats  # (nodes, classes) the records that ``moments`` describe
    moments: Floats  # (nodes, classes, 4, features), with the squares taken about the mean


class HoeffdingTreeKernel:
    """Stands for River's ``HoeffdingTreeClassifier`` with Gini's criterion."""

    def __init__(
        self,
        split_criterion: Literal["gini"],
        grace_period: int,
        delta: float,
        tau: float,
        max_depth: int,
    ) -> None:
        self.classes_ = np.empty(0, np.uint8)
        self._settings = _Settings(grace_period, delta, tau, max_depth)
        self._size = 1
        self._nodes = _empty(0, 0, 0)

    def fit(self, features: Floats32, labels: Bytes) -> Self:
        """One pass over the records (n, f), on top of what was learned before."""
        self.classes_ = np.union1d(self.classes_, labels)
        features, labels = np.ascontiguousarray(features), np.ascontiguousarray(labels)
        while len(labels):
            self._make_room(features.shape[1])
            sides = np.empty((2, self._nodes.weights.shape[1]))
            done, self._size = _learn(
                self._nodes, self._size, self._settings, features, labels, sides
            )
            features, labels = features[done:], labels[done:]
        return self

    def predict(self, features: Floats32) -> Bytes:
        predictions = np.empty(len(features), np.uint8)
        _predict(self._nodes, np.ascontiguousarray(features), predictions)
        return predictions

    def _make_room(self, features: int) -> None:
        """For one more split, and for every known class."""
        old, classes = self._nodes, int(self.classes_[-1]) + 1
        if self._size + 2 > len(old.left) or classes > old.weights.shape[1]:
            self._nodes = _empty(self._size * 3 // 2 + 2, classes, features)
            for source, target in zip(old, self._nodes, strict=True):
                used = source[: self._size]
                target[tuple(map(slice, used.shape))] = used


def _empty(nodes: int, classes: int, features: int) -> _Nodes:
    left, feature, depth, bayes_lead, learned = np.zeros((5, nodes), np.int64)
    threshold = np.zeros(nodes)
    weights, seen = np.zeros((2, nodes, classes))
    moments = np.zeros((nodes, classes, 4, features))
    return _Nodes(left, feature, threshold, depth, bayes_lead, learned, weights, seen, moments)


@jit
def _learn(
    nodes: _Nodes, size: int, settings: _Settings, features: Floats32, labels: Bytes, sides: Floats
) -> tuple[int, int]:
    """Return how many records were learned while there was room, and the tree's new size."""
    for row in range(len(labels)):
        if size + 2 > len(nodes.left):
            return row, size
        record, label = features[row], labels[row]
        leaf = _leaf_of(nodes, record)
        _observe(nodes, leaf, record, label)
        nodes.weights[leaf, label] += 1
        nodes.learned[leaf] += 1
        may_grow = nodes.depth[leaf] < settings.max_depth
        due = may_grow and nodes.learned[leaf] % settings.grace_period == 0
        if due and _choose_split(nodes, leaf, settings, sides):
            _split(nodes, leaf, size)
            size += 2
    return len(labels), size


@jit
def _predict(nodes: _Nodes, features: Floats32, predictions: Bytes) -> None:
    for row in range(len(features)):
        leaf = _leaf_of(nodes, features[row])
        if nodes.bayes_lead[leaf] < 0:
            predictions[row] = _majority(nodes.weights[leaf])
        else:
            predictions[row] = _naive_bayes(nodes, leaf, features[row])


@inline
def _leaf_of(nodes: _Nodes, record: Floats32) -> int:
    node = 0
    while nodes.left[node]:
        node = nodes.left[node] + (record[nodes.feature[node]] > nodes.threshold[node])
    return node


@inline
def _total(weights: Floats) -> float:
    total = 0.0
    for label in range(len(weights)):
        total += weights[label]
    return total


@inline
def _majority(weights: Floats) -> int:
    winner = 0
    for label in range(len(weights)):
        winner = label if weights[label] > weights[winner] else winner
    return winner


@inline
def _variance(nodes: _Nodes, leaf: int, label: int, feature: int) -> float:
    return float(
        nodes.moments[leaf, label, _SQUARES, feature] / max(1, nodes.seen[leaf, label] - 1)
    )


@inline
def _naive_bayes(nodes: _Nodes, leaf: int, record: Floats32) -> int:
    """A feature that has not varied within a class does not count for that class."""
    best, winner = -math.inf, 0
    for label in range(nodes.weights.shape[1]):
        if nodes.weights[leaf, label] > 0:
            score = math.log(nodes.weights[leaf, label])
            for feature in range(len(record)):
                variance = _variance(nodes, leaf, label, feature)
                if variance > 0:
                    gap = record[feature] - nodes.moments[leaf, label, _MEAN, feature]
                    score -= (gap * gap / variance + math.log(2 * math.pi * variance)) / 2
            if score > best:
                best, winner = score, label
    return winner


@inline
def _observe(nodes: _Nodes, leaf: int, record: Floats32, label: int) -> None:
    """Try both ways of predicting on the record, and then add it to its class's moments."""
    if _total(nodes.weights[leaf]):
        nodes.bayes_lead[leaf] += _naive_bayes(nodes, leaf, record) == label
        nodes.bayes_lead[leaf] -= _majority(nodes.weights[leaf]) == label
    else:
        nodes.bayes_lead[leaf] -= 1
    nodes.seen[leaf, label] += 1
    moments, seen = nodes.moments[leaf, label], nodes.seen[leaf, label]
    for feature in range(len(record)):
        value = np.float64(record[feature])
        gap = value - moments[_MEAN, feature]
        moments[_MEAN, feature] += gap / seen
        moments[_SQUARES, feature] += gap * (value - moments[_MEAN, feature])
        if seen == 1 or value < moments[_LOWEST, feature]:
            moments[_LOWEST, feature] = value
        if seen == 1 or value > moments[_HIGHEST, feature]:
            moments[_HIGHEST, feature] = value


@inline
def _choose_split(nodes: _Nodes, leaf: int, settings: _Settings, sides: Floats) -> bool:
    """Whether to split now. The best cut is left in the leaf's feature and threshold."""
    weight, majority = _total(nodes.weights[leaf]), _majority(nodes.weights[leaf])
    if nodes.weights[leaf, majority] / weight > _NEARLY_PURE:
        if nodes.weights[leaf, majority] < weight:
            _forget(nodes, leaf)
        return False
    best = second = -math.inf
    for feature in range(nodes.moments.shape[3]):
        purity, threshold = _best_cut(nodes, leaf, feature, sides)
        second = max(second, min(best, purity))
        if purity >= best:
            best, nodes.feature[leaf], nodes.threshold[leaf] = purity, feature, threshold
    bound = math.sqrt(math.log(1 / settings.delta) / (2 * weight))
    decided = best - second > bound or bound < settings.tau
    if decided and best == -math.inf:
        _forget(nodes, leaf)
    return decided and best > -math.inf


@inline
def _forget(nodes: _Nodes, leaf: int) -> None:
    """A leaf that is better left whole starts its moments again, as in River."""
    for label in range(nodes.seen.shape[1]):
        nodes.seen[leaf, label] = 0
        for feature in range(nodes.moments.shape[3]):
            nodes.moments[leaf, label, _MEAN, feature] = 0
            nodes.moments[leaf, label, _SQUARES, feature] = 0


@inline
def _best_cut(nodes: _Nodes, leaf: int, feature: int, sides: Floats) -> tuple[float, float]:
    """Its purity, which is -inf if the feature has no cut, and its threshold."""
    lowest, highest = math.inf, -math.inf
    for label in range(nodes.seen.shape[1]):
        if nodes.seen[leaf, label]:
            lowest = min(lowest, nodes.moments[leaf, label, _LOWEST, feature])
            highest = max(highest, nodes.moments[leaf, label, _HIGHEST, feature])
    best, winner = -math.inf, 0.0
    for cut in range(1, _CUTS + 1):
        threshold = lowest + (highest - lowest) / (_CUTS + 1) * cut
        _divide(nodes, leaf, feature, threshold, sides)
        purity = _purity(sides)
        if purity > best:
            best, winner = purity, threshold
    return best, winner


@inline
def _divide(nodes: _Nodes, leaf: int, feature: int, threshold: float, sides: Floats) -> None:
    """Fill ``sides`` (2, classes) with how many of the records would go left, and right."""
    for label in range(sides.shape[1]):
        moments, seen = nodes.moments[leaf, label], nodes.seen[leaf, label]
        share = 1.0 if threshold >= moments[_HIGHEST, feature] else 0.0
        if moments[_LOWEST, feature] <= threshold < moments[_HIGHEST, feature]:
            spread = math.sqrt(2 * _variance(nodes, leaf, label, feature))
            share = (1 + math.erf((threshold - moments[_MEAN, feature]) / spread)) / 2
        sides[0, label], sides[1, label] = share * seen, seen - share * seen


@inline
def _purity(sides: Floats) -> float:
    """1 less the Gini impurity of the two sides (2, classes), or -inf if one is too small."""
    total, impurity = _total(sides[0]) + _total(sides[1]), 0.0
    for side in range(2):
        size, gini = _total(sides[side]), 1.0
        if size / total <= _SMALLEST_SIDE:
            return -math.inf
        for label in range(sides.shape[1]):
            gini -= (sides[side, label] / size) ** 2
        impurity += size / total * gini
    return 1 - impurity


@inline
def _split(nodes: _Nodes, leaf: int, left: int) -> None:
    _divide(nodes, leaf, nodes.feature[leaf], nodes.threshold[leaf], nodes.weights[left : left + 2])
    nodes.left[leaf] = left
    for child in range(left, left + 2):
        nodes.depth[child] = nodes.depth[leaf] + 1
