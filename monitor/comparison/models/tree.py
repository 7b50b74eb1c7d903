"""A Gini tree on weighted rows, in which every threshold is tried.

The rows to be classified go down the tree while it grows, and collect their class shares at the
leaves. So no tree is stored.

Features are drawn in the order in which scikit-learn would draw them from the same seed. That
order also decides between splits that are equally good, of which a small node has many.
"""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Bytes, Floats, Floats32, Ints
from monitor.comparison.models.splits import Histogram, Indices, Node, Ranked, best_split
from monitor.jit import inline, jit
from monitor.reorder import move_to_front

SEEDS = 2**31 - 1
"""Seeds are drawn from below this."""


class GrowthLimits(NamedTuple):
    features: int
    """How many a node draws. It draws more until one of them varies."""
    depth: int
    leaf: int
    """The fewest rows in a leaf, whatever they weigh."""


class _Space(NamedTuple):
    rows: Indices  # each node on the stack has a stretch of them
    queries: Indices  # likewise
    stack: Ints  # (nodes, 4): where its rows and its queries stop, its depth, constant features
    node: Node  # with room for all rows and classes
    labels: Bytes  # the label of each of the node's classes
    totals: Floats  # the node's weight by label
    numbers: Bytes  # the node's class for each label
    random: Ints


class Trees:
    """Grows any number of trees on ``train`` (n, f), to classify ``queries`` (m, f)."""

    def __init__(self, train: Floats32, labels: Bytes, queries: Floats32) -> None:
        rows, classes = len(train), int(labels.max()) + 1
        self.shape = (len(queries), classes)
        columns = np.ascontiguousarray(np.vstack([train, queries]).T)
        self._data = (Ranked.of(train), labels, columns)
        self._histogram = Histogram.empty(rows, classes)
        self._space = _Space(
            rows=np.empty(rows, np.uint32),
            queries=np.empty(len(queries), np.uint32),
            stack=np.zeros((rows + 2, 4), np.int64),
            node=Node(
                np.empty(0, np.uint32), np.empty(rows, np.uint8), np.empty(rows), np.empty(classes)
            ),
            labels=np.empty(classes, np.uint8),
            totals=np.empty(classes),
            numbers=np.empty(classes, np.uint8),
            random=np.empty(1, np.int64),
        )
        self._random = np.random.RandomState()

    def seeded(self, seed: int) -> np.random.RandomState:
        """As ``RandomState(seed)``, which takes longer to make than a small tree does to grow.
        It lasts until the next call, or the next tree."""
        self._random.seed(seed)
        return self._random

    def add_shares(
        self, shares: Floats, weights: Floats, features: Ints, limits: GrowthLimits, seed: int
    ) -> None:
        """Grow a tree on these ``features`` and the rows that have ``weights`` (n,). Add the class
        shares of each query's leaf to ``shares`` (m, classes)."""
        self._space.random[0] = self.seeded(seed).randint(SEEDS) or 1
        _grow(*self._data, weights, features.copy(), limits, shares, self._space, self._histogram)


@jit
def _grow(
    ranked: Ranked,
    labels: Bytes,
    columns: Floats32,
    weights: Floats,
    features: Ints,
    limits: GrowthLimits,
    shares: Floats,
    space: _Space,
    histogram: Histogram,
) -> None:
    """Depth first, and left first: a node's rows start where those of the last leaf stop."""
    stack = space.stack
    _push(stack, 0, _fill_root(weights, space), len(space.queries), 0, 0)
    top = start = first_query = 0
    while top >= 0:
        stop, last_query, depth, constant = stack[top]
        rows, queries = space.rows[start:stop], space.queries[first_query:last_query]
        classes = _gather(rows, labels, weights, space)
        node = Node(rows, space.node.classes, space.node.weights, space.node.totals[:classes])
        feature, threshold = -1, 0.0
        if classes > 1 and len(rows) >= 2 * limits.leaf and depth < limits.depth:
            feature, threshold, constant = _choose(
                ranked, node, features, constant, limits, space.random, histogram
            )
        if feature < 0:
            _vote(node, space.labels, queries, shares)
            top, start, first_query = top - 1, stop, last_query
        else:
            column = columns[feature]
            middle = move_to_front(rows, column, -np.inf, threshold)
            middle_query = move_to_front(queries, column[len(labels) :], -np.inf, threshold)
            _push(stack, top, stop, last_query, depth + 1, constant)
            top += 1
            _push(stack, top, start + middle, first_query + middle_query, depth + 1, constant)


@inline
def _push(stack: Ints, top: int, stop: int, last_query: int, depth: int, constant: int) -> None:
    stack[top, 0], stack[top, 1] = stop, last_query
    stack[top, 2], stack[top, 3] = depth, constant


@inline
def _fill_root(weights: Floats, space: _Space) -> int:
    """Put all queries in the root, and the rows that have weight. Return the number of those."""
    for query in range(len(space.queries)):
        space.queries[query] = query
    count = 0
    for row in range(len(weights)):
        space.rows[count] = row
        count += int(weights[row] > 0)
    return count


@inline
def _gather(rows: Indices, labels: Bytes, weights: Floats, space: _Space) -> int:
    """Fill in ``space.node``, and return how many classes it has."""
    node, classes = space.node, 0
    for label in range(len(space.totals)):
        space.totals[label] = 0
    for place, row in enumerate(rows):
        node.weights[place] = weights[row]
        space.totals[labels[row]] += weights[row]
    for label, total in enumerate(space.totals):
        space.numbers[label], space.labels[classes], node.totals[classes] = classes, label, total
        classes += int(total > 0)
    for place, row in enumerate(rows):
        node.classes[place] = space.numbers[labels[row]]
    return classes


@inline
def _choose(
    ranked: Ranked,
    node: Node,
    features: Ints,
    constant: int,
    limits: GrowthLimits,
    random: Ints,
    histogram: Histogram,
) -> tuple[int, float, int]:
    """The feature (or -1) and the threshold of the best split, and the new value of ``constant``.

    The first ``constant`` of the ``features`` do not vary in this branch, and any further one
    that does not joins them. They are blanks: to draw one uses up a draw. A feature that has been
    tried moves to the end.
    """
    lowest, best_feature, best_threshold = np.inf, -1, 0.0
    blanks, untried, draws = constant, len(features), 0
    while constant < untried and (draws < limits.features or untried == len(features)):
        draws += 1
        place = constant - blanks + _below(blanks + untried - constant, random)
        if place < constant:
            blanks -= 1
            continue
        feature = features[place]
        varies, impurity, threshold = best_split(
            ranked.ranks[feature], ranked.values[feature], node, limits.leaf, histogram
        )
        if varies:
            other = untried = untried - 1
        else:
            other, constant = constant, constant + 1
        features[place], features[other] = features[other], feature
        if impurity < lowest:
            lowest, best_feature, best_threshold = impurity, feature, threshold
    return best_feature, best_threshold, constant


@inline
def _below(limit: int, random: Ints) -> int:
    """A random number under the limit, from 31 bits of Marsaglia's 32-bit xorshift generator."""
    state = random[0]
    state ^= state << 13 & 0xFFFFFFFF
    state ^= state >> 17
    state ^= state << 5 & 0xFFFFFFFF
    random[0] = state
    return int(np.uint32(state & 0x7FFFFFFF) % np.uint32(limit))


@inline
def _vote(node: Node, labels: Bytes, queries: Indices, shares: Floats) -> None:
    weight = 0.0
    for total in node.totals:
        weight += total
    for number, total in enumerate(node.totals):
        for query in queries:
            shares[query, labels[number]] += total / weight
