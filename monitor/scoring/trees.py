"""Extremely randomised trees that are grown once and then asked many times.

They read features as they are stored: a split is a closed range of one field, which suits a number
of any scale, a category's hash and a gap alike. The battery's forest cannot serve here, because it
shares its work between labellings and so needs the test records before it grows.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Floats, Floats32, Ints
from monitor.jit import inline, jit
from monitor.records.features import Features
from monitor.scoring.parameters import SPLIT_SAMPLE

Ints32 = NDArray[np.int32]
Unsigned = NDArray[np.uint32]
"""Positions that spare the check for negative ones."""
_LANES = 256
"""Records that walk a tree side by side."""


class Prediction(NamedTuple):
    """One entry per record. Classes are numbers."""

    best: Ints
    best_share: Floats32
    given_share: Floats32
    """The probability of the record's own label."""
    rival: Ints
    """The likeliest class other than the record's own."""
    rival_share: Floats32

    @classmethod
    def of(cls, votes: Floats32, given: Ints) -> Self:
        """From each class's probability (n, classes), and labels that are -1 if unknown here."""
        everyone, known = np.arange(len(votes)), given >= 0
        best, others = votes.argmax(axis=1), votes.copy()
        others[everyone[known], given[known]] = -1
        rival = others.argmax(axis=1)
        own = votes[everyone, given] * known
        return cls(best, votes[everyone, best], own, rival, others[everyone, rival].clip(0))


class _Tree(NamedTuple):
    """A record goes to node `child` if its `field` is within `bounds`, else to the node after.
    In a leaf, `field` is -1 less the number of its classes, whose entries start at `child`."""

    field: Ints32
    child: Ints32
    bounds: Floats32
    classes: Ints32
    shares: Floats32


@dataclass(frozen=True)
class Forest:
    """
    >>> from monitor.records.features import Feature
    >>> known = Features((Feature("bytes", False),), np.float32([[40], [60], [900], [1400]]))
    >>> forest = Forest.grow(known, np.array([0, 0, 1, 1]), np.ones(4), np.ones((5, 4), bool), 0)
    >>> forest.predict(np.float32([[50], [1000]]), np.array([0, 0])).given_share.tolist()
    [1.0, 0.0]
    """

    trees: tuple[_Tree, ...]
    classes: int

    @classmethod
    def grow(
        cls,
        features: Features,
        codes: Ints,
        weights: Floats,
        bags: Bools,
        seed: int,
        leaf: int = 1,
        penalty: float = 0,
        effort: float = 1,
        least_weight: int = 0,
    ) -> Self:
        """One tree on each row of `bags` (trees, records). No node is split that has fewer than
        `2 * leaf` records, or whose records weigh less than `least_weight`.

        For noisy labels: a split stays only if it gains `penalty` in log likelihood, and `effort`
        multiplies the number of splits that each node tries.
        """
        values = np.ascontiguousarray(features.values)
        classes, tries = int(codes.max()) + 1, round(effort * (math.isqrt(values.shape[1]) + 1))
        random = np.random.default_rng(seed)
        trees = []
        for bag in bags:
            rows = random.permutation(np.flatnonzero(bag))
            nodes = 2 * len(rows) + 1
            tree = _Tree(
                np.zeros(nodes, np.int32),
                np.zeros(nodes, np.int32),
                np.zeros((nodes, 2), np.float32),
                np.zeros(len(rows), np.int32),
                np.zeros(len(rows), np.float32),
            )
            # A copy of the tree's own records is compact enough for the processor's cache.
            training = _Training(
                values.take(rows, axis=0),
                features.categorical,
                codes[rows].astype(np.uint32),
                weights[rows],
                np.arange(len(rows), dtype=np.uint32),
            )
            scratch = _Scratch(
                totals=np.zeros(classes),
                sample=np.zeros(SPLIT_SAMPLE, np.uint32),
                stops=np.zeros(SPLIT_SAMPLE, np.int64),
                stretches=np.zeros((nodes, 2), np.int64),
                random=_state(random),
            )
            used = _grow(training, scratch, tree, tries, leaf, least_weight)
            if penalty:
                _prune(training, scratch, tree, np.zeros(used), penalty)
            entries = _fill_leaves(training, scratch, tree, np.zeros(used, dtype=bool))
            sizes = (used, used, used, entries, entries)
            trees.append(_Tree._make(part[:n].copy() for part, n in zip(tree, sizes, strict=True)))
        return cls(tuple(trees), classes)

    def predict(self, values: Floats32, given: Ints, asked: Bools | None = None) -> Prediction:
        """For records (n, f) whose own labels are `given` (n,), or -1 for a class unknown here.

        Only the trees marked in `asked` (trees, n) vote on a record.
        """
        return Prediction.of(self.votes(values, asked), given)

    def votes(self, values: Floats32, asked: Bools | None = None) -> Floats32:
        """(n, classes): each class's probability. All 0 for a record on which no tree votes."""
        values = np.ascontiguousarray(values)
        votes = np.zeros((len(values), self.classes), np.float32)
        everyone, lanes = np.arange(len(values)), np.zeros((2, _LANES), np.uint32)
        for number, tree in enumerate(self.trees):
            rows = everyone if asked is None else np.flatnonzero(asked[number])
            _vote(tree, values, rows, lanes, votes)
        votes /= np.einsum("ij->i", votes).clip(1)[:, None]
        return votes


class _Training(NamedTuple):
    """One tree's records, in random order."""

    values: Floats32
    categorical: Bools
    codes: Unsigned
    weights: Floats
    rows: Unsigned
    """Each node owns a stretch of them."""


class _Scratch(NamedTuple):
    totals: Floats
    """(classes,): the weight of each class in a node. All zero between uses."""
    sample: Unsigned
    """(SPLIT_SAMPLE,): the rows on which a node's splits are tried."""
    stops: Ints
    """(SPLIT_SAMPLE,): where each class stops in that sample."""
    stretches: Ints
    """(nodes, 2): where each node's rows start and stop."""
    random: NDArray[np.uint64]


def _state(random: np.random.Generator) -> NDArray[np.uint64]:
    return random.integers(1, 1 << 63, 1, dtype=np.uint64)


@inline
def _uniform(state: NDArray[np.uint64]) -> float:
    """The next number in [0, 1) of a linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(state[0] >> np.uint64(11)) / 2.0**53


@inline
def _unlike(training: _Training, start: int, stop: int, first: int, code: int) -> int:
    """From position `first` on, and round to it, the next row of another class. -1 if none."""
    for rows in training.rows[first:stop], training.rows[start:first]:
        for row in rows:
            if training.codes[row] != code:
                return int(row)
    return -1


@inline
def _between(one: float, other: float, categorical: bool, share: float) -> tuple[float, float]:
    """A range that holds just one of two different values."""
    if math.isnan(one) or math.isnan(other):
        return -math.inf, math.inf
    if categorical:
        return one, one
    low, high = min(one, other), max(one, other)
    cut = low * (high / low) ** share if low > 0 else low + (high - low) * share * share
    cut = float(np.float32(cut))
    return -math.inf, (cut if low <= cut < high else low)


@inline
def _by_class(training: _Training, scratch: _Scratch, start: int, stop: int) -> int:
    """Copy a stretch of rows to `scratch.sample`, class by class. Return the number of classes."""
    sample, done, classes = scratch.sample[: stop - start], np.uint64(0), 0
    for at, row in enumerate(training.rows[start:stop]):
        sample[at] = row
    while done < len(sample):
        code = training.codes[sample[done]]
        for at in range(done, np.uint64(len(sample))):
            row = sample[at]
            sample[at], sample[done] = sample[done], row
            done += np.uint64(training.codes[row] == code)
        scratch.stops[classes], classes = done, classes + 1
    return classes


@inline
def _purity(
    values: Floats32, sample: Unsigned, stops: Ints, field: int, low: float, high: float
) -> float:
    """How well a split parts the classes, by Gini's measure. Higher is better."""
    start = inside = outside_squares = inside_squares = 0
    for stop in stops:
        count = 0
        for row in sample[start:stop]:
            value = values[row, np.uint32(field)]
            count += (value >= low) & (value <= high)
        inside, inside_squares = inside + count, inside_squares + count**2
        start, outside_squares = stop, outside_squares + (stop - start - count) ** 2
    return outside_squares / max(start - inside, 1) + inside_squares / max(inside, 1)


@inline
def _choose(training: _Training, scratch: _Scratch, tree: _Tree, node: int, tries: int) -> bool:
    """Give the node the best of a few random splits, each between two records of different
    classes. False if there is none to make."""
    start, stop = scratch.stretches[node, 0], scratch.stretches[node, 1]
    values, size, fields = training.values, stop - start, training.values.shape[1]
    classes = _by_class(training, scratch, start, min(stop, start + SPLIT_SAMPLE))
    best, left = -1.0, tries
    for _ in range(2 * tries):
        one = training.rows[start + int(_uniform(scratch.random) * size)]
        first = start + int(_uniform(scratch.random) * size)
        other = _unlike(training, start, stop, first, training.codes[one])
        if other < 0 or not left:
            break
        field = -1
        for attempt in range(2 * fields):  # at random, then in turn
            at = int(_uniform(scratch.random) * fields) if attempt < fields else attempt - fields
            a, b = values[one, at], values[other, at]
            if a != b and not (math.isnan(a) and math.isnan(b)):
                field = at
                break
        if field < 0:
            continue
        left -= 1
        a, b = values[one, field], values[other, field]
        low, high = _between(a, b, training.categorical[field], _uniform(scratch.random))
        purity = _purity(values, scratch.sample, scratch.stops[:classes], field, low, high)
        if purity > best:
            best, tree.field[node] = purity, field
            tree.bounds[node, 0], tree.bounds[node, 1] = low, high
    return best >= 0


@jit
def _grow(
    training: _Training, scratch: _Scratch, tree: _Tree, tries: int, leaf: int, least_weight: int
) -> int:
    """Give `tree` its splits, and return how many of its nodes are used."""
    rows, stretches = training.rows, scratch.stretches
    stretches[0, 1] = len(rows)
    node, nodes = 0, 1
    while node < nodes:
        start, stop = stretches[node, 0], stretches[node, 1]
        weight = 0.0
        for at in range(start, min(stop, start + least_weight)):
            weight += training.weights[rows[at]]
        large = stop - start >= 2 * leaf and weight >= least_weight
        if large and _choose(training, scratch, tree, node, tries):
            field, low, high = tree.field[node], tree.bounds[node, 0], tree.bounds[node, 1]
            own, inside = rows[start:stop], np.uint64(0)
            for at, row in enumerate(own):
                value = training.values[row, np.uint32(field)]
                own[at], own[inside] = own[inside], row
                inside += np.uint64((value >= low) & (value <= high))
            middle = start + np.int64(inside)
            tree.child[node] = nodes
            stretches[nodes, 0], stretches[nodes, 1] = start, middle
            stretches[nodes + 1, 0], stretches[nodes + 1, 1] = middle, stop
            nodes += 2
        else:
            tree.field[node] = -1
        node += 1
    return nodes


@jit
def _prune(
    training: _Training, scratch: _Scratch, tree: _Tree, costs: Floats, penalty: float
) -> None:
    """From the leaves up, undo the splits that gain less log likelihood than `penalty` each.
    `costs` (nodes,) is for what each subtree loses, with its penalties."""
    counts = scratch.totals
    for node in range(len(costs) - 1, -1, -1):
        start, stop = scratch.stretches[node, 0], scratch.stretches[node, 1]
        for row in training.rows[start:stop]:
            counts[training.codes[row]] += 1
        few = len(counts) < stop - start
        for at in range(len(counts) if few else stop - start):
            code = at if few else training.codes[training.rows[start + at]]
            if counts[code]:
                costs[node] -= counts[code] * math.log(counts[code] / (stop - start))
                counts[code] = 0
        if tree.field[node] >= 0:
            kept = costs[tree.child[node]] + costs[tree.child[node] + 1] + penalty
            if kept < costs[node]:
                costs[node] = kept
            else:
                tree.field[node] = -1


@jit
def _fill_leaves(training: _Training, scratch: _Scratch, tree: _Tree, reached: Bools) -> int:
    """Give each leaf its classes' shares, and return how many entries those take."""
    rows, totals, entries = training.rows, scratch.totals, 0
    reached[0] = True
    for node in range(len(reached)):
        if reached[node] and tree.field[node] >= 0:
            reached[tree.child[node]] = reached[tree.child[node] + 1] = True
        elif reached[node]:
            start, stop = scratch.stretches[node, 0], scratch.stretches[node, 1]
            tree.child[node], weight = entries, 0.0
            for at in range(start, stop):
                totals[training.codes[rows[at]]] += training.weights[rows[at]]
                weight += training.weights[rows[at]]
            for at in range(start, stop):
                code = training.codes[rows[at]]
                if totals[code]:
                    tree.classes[entries], tree.shares[entries] = code, totals[code] / weight
                    totals[code] = 0
                    entries += 1
            tree.field[node] = -1 - (entries - tree.child[node])
    return entries


@jit
def _vote(tree: _Tree, values: Floats32, rows: Ints, lanes: Unsigned, votes: Floats32) -> None:
    """Add one tree's class shares to `votes` (n, classes), for these rows of `values`.

    One record's steps each wait for the last. So many records take a step in turn, without a
    branch, and those that have reached a leaf drop out. `lanes` (2, any) is for their numbers and
    their nodes.
    """
    field, child, bounds = tree.field, tree.child, tree.bounds
    walking, nodes, one = lanes[0], lanes[1], np.uint64(1)
    for start in range(0, len(rows), len(nodes)):
        block = rows[start : start + len(nodes)]
        for lane in range(len(block)):
            walking[lane], nodes[lane] = lane, 0
        left = np.uint64(len(block) * (field[0] >= 0))
        while left:
            count, left = left, np.uint64(0)
            for at in range(count):
                own = walking[at]
                node = nodes[own]
                value = values[np.uint64(block[own]), np.uint32(field[node])]
                within = (value >= bounds[node, 0]) & (value <= bounds[node, 1])
                node = np.uint32(child[node] + 1 - within)
                nodes[own], walking[left] = node, own
                left += one * np.uint64(field[node] >= 0)
        for lane in range(len(block)):
            leaf, row = nodes[lane], np.uint64(block[lane])
            for entry in range(child[leaf], child[leaf] - 1 - field[leaf]):
                votes[row, np.uint32(tree.classes[entry])] += tree.shares[entry]
