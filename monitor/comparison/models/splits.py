"""The best split of a node on one feature, found without sorting.

Each feature's values are ranked once for all trees. A node adds its rows' weights to a table with
one line per rank, and marks the lines that it touches. Reading the marked lines in order passes
every threshold that sorting would. The marks have marks of their own, one for each 64, so that a
small node of a large table reads few of them.

The loops index with unsigned integers, which spares Numba's check for negative ones.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bytes, Floats, Floats32
from monitor.battery.kernels.lanes import full, load, pack, popcount, store
from monitor.jit import inline

Indices = NDArray[np.uint32]

_WORD = 64
_RESOLUTION = np.float32(1e-7)  # as in scikit-learn, no threshold lies between closer values


class Ranked(NamedTuple):
    """Training rows, by feature.

    >>> ranked = Ranked.of(np.float32([[0.5], [-1], [0.5]]))
    >>> ranked.ranks.tolist(), ranked.values.tolist()
    ([[1, 0, 1]], [[-1.0, 0.5, 0.0]])
    """

    ranks: Indices
    """(features, rows) each value's place among the feature's distinct values."""
    values: Floats32
    """(features, rows) the distinct values in ascending order, and zeros after them."""

    @classmethod
    def of(cls, train: Floats32) -> Self:
        ranked = cls(np.empty(train.T.shape, np.uint32), np.zeros(train.T.shape, np.float32))
        for feature, column in enumerate(train.T):
            values, ranked.ranks[feature] = np.unique(column, return_inverse=True)
            ranked.values[feature, : len(values)] = values
        return ranked


class Node(NamedTuple):
    """The rows of the node in hand. Its classes are numbered anew, since most nodes have few."""

    rows: Indices
    classes: Bytes
    weights: Floats
    totals: Floats
    """(the node's classes,) the weight of each."""


class Histogram(NamedTuple):
    """Working memory, which is all zero between uses."""

    weights: Floats  # (ranks x the node's classes,)
    rows: Indices  # (ranks,) counted only if a leaf needs more than one
    marks: Bytes  # (ranks,)
    word_marks: Bytes  # (ranks / 64,)
    left: Floats  # (classes,) the weights below the threshold

    @classmethod
    def empty(cls, ranks: int, classes: int) -> Self:
        words = -(-ranks // _WORD**2) * _WORD
        marks = np.zeros(words * _WORD, np.uint8), np.zeros(words, np.uint8)
        return cls(np.zeros(ranks * classes), np.zeros(ranks, np.uint32), *marks, np.zeros(classes))


@inline
def best_split(
    ranks: Indices, values: Floats32, node: Node, least: int, histogram: Histogram
) -> tuple[bool, float, float]:
    """Whether the feature varies in the node, the lowest impurity that a split with ``least``
    rows on each side leaves (or infinity), and the first threshold that does so."""
    _fill(ranks, node, least, histogram)
    varies, lowest, threshold = False, np.inf, 0.0
    previous, passed = np.float32(np.inf), 0
    for start in range(0, len(histogram.word_marks), _WORD):
        words = _take_marks(histogram.word_marks, start)
        while words:
            first = (start + _lowest_bit(words)) * _WORD
            words &= words - 1
            marks = _take_marks(histogram.marks, first)
            while marks:
                rank = np.uint64(first + _lowest_bit(marks))
                marks &= marks - 1
                impurity, value = _pass_rank(rank, node, histogram), values[rank]
                apart = value > previous + _RESOLUTION
                varies |= apart
                if least > 1:
                    apart &= least <= passed <= len(node.rows) - least
                    passed += histogram.rows[rank]
                    histogram.rows[rank] = 0
                if apart & (impurity < lowest):
                    lowest, threshold = impurity, previous / 2.0 + value / 2.0
                previous = value
    for label in range(len(node.totals)):
        histogram.left[label] = 0
    return varies, lowest, threshold


@inline
def _fill(ranks: Indices, node: Node, least: int, histogram: Histogram) -> None:
    classes = np.uint64(len(node.totals))
    for place in range(len(node.rows)):
        rank = np.uint64(ranks[node.rows[place]])
        histogram.weights[rank * classes + node.classes[place]] += node.weights[place]
        histogram.marks[rank] = histogram.word_marks[rank // np.uint64(_WORD)] = 1
    if least > 1:
        for row in node.rows:
            histogram.rows[ranks[row]] += 1


@inline
def _take_marks(marks: Bytes, start: int) -> int:
    """Clear 64 marks, and return them as bits."""
    bits: int = pack(load(_WORD, marks, start) > 0)
    store(full(_WORD, np.uint8(0)), marks, start)
    return bits


@inline
def _lowest_bit(bits: int) -> int:
    return int(popcount((bits & -bits) - 1))


@inline
def _pass_rank(rank: np.uint64, node: Node, histogram: Histogram) -> float:
    """Move a rank's weights to the left. Return the impurity of the split just below that rank:
    each side's Gini index times its weight, added up."""
    classes = np.uint64(len(node.totals))
    left_weight = right_weight = left_squares = right_squares = 0.0
    for label in range(classes):
        left = histogram.left[label]
        right = node.totals[label] - left
        left_weight, left_squares = left_weight + left, left_squares + left * left
        right_weight, right_squares = right_weight + right, right_squares + right * right
        histogram.left[label] = left + histogram.weights[rank * classes + label]
        histogram.weights[rank * classes + label] = 0
    left_gini = 1 - left_squares / (left_weight * left_weight)
    right_gini = 1 - right_squares / (right_weight * right_weight)
    return left_weight * left_gini + right_weight * right_gini
