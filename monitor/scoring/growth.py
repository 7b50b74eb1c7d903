"""How one of the scorer's trees grows: each node takes the best of a few random splits."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Floats, Floats32, Ints
from monitor.jit import inline, jit
from monitor.reorder import move_to_front
from monitor.scoring.parameters import SPLIT_SAMPLE

Ints32 = NDArray[np.int32]
Unsigned = NDArray[np.uint32]
"""Positions that spare the check for negative ones."""


class Tree(NamedTuple):
    """A record goes to node `child` if its `field` is within `bounds`, else to the node after.
    In a leaf, `field` is -1 less the number of its classes, whose entries start at `child`."""

    field: Ints32
    child: Ints32
    bounds: Floats32
    classes: Ints32
    shares: Floats32


class Training(NamedTuple):
    """One tree's records, in random order."""

    values: Floats32
    categorical: Bools
    codes: Unsigned
    weights: Floats
    rows: Unsigned
    """Each node owns a stretch of them."""


class SplitRules(NamedTuple):
    """As `Forest.grow` describes them."""

    tries: int
    """The splits that each node tries."""
    leaf: int
    least_weight: int
    penalty: float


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


def grow_tree(
    training: Training, classes: int, rules: SplitRules, random: np.random.Generator
) -> Tree:
    """Split the nodes, prune them if there is a penalty, and give the leaves their class shares."""
    records = len(training.rows)
    nodes = 2 * records + 1
    tree = Tree(
        np.zeros(nodes, np.int32),
        np.zeros(nodes, np.int32),
        np.zeros((nodes, 2), np.float32),
        np.zeros(records, np.int32),
        np.zeros(records, np.float32),
    )
    scratch = _Scratch(
        totals=np.zeros(classes),
        sample=np.zeros(SPLIT_SAMPLE, np.uint32),
        stops=np.zeros(SPLIT_SAMPLE, np.int64),
        stretches=np.zeros((nodes, 2), np.int64),
        random=random.integers(1, 1 << 63, 1, dtype=np.uint64),
    )
    used = _grow(training, scratch, tree, rules.tries, rules.leaf, rules.least_weight)
    if rules.penalty:
        _prune(training, scratch, tree, np.zeros(used), rules.penalty)
    entries = _fill_leaves(training, scratch, tree, np.zeros(used, dtype=bool))
    sizes = (used, used, used, entries, entries)
    return Tree._make(part[:n].copy() for part, n in zip(tree, sizes, strict=True))


@inline
def _uniform(state: NDArray[np.uint64]) -> float:
    """The next number in [0, 1) of a linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(state[0] >> np.uint64(11)) / 2.0**53


@inline
def _unlike(training: Training, start: int, stop: int, first: int, code: int) -> int:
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
def _by_class(training: Training, scratch: _Scratch, start: int, stop: int) -> int:
    """Copy a stretch of rows to `scratch.sample`, class by class. Return the number of classes."""
    sample, done, classes = scratch.sample[: stop - start], 0, 0
    for at, row in enumerate(training.rows[start:stop]):
        sample[at] = row
    while done < len(sample):
        code = training.codes[sample[done]]
        done += move_to_front(sample[done:], training.codes, code, code)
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
def _choose(training: Training, scratch: _Scratch, tree: Tree, node: int, tries: int) -> bool:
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
    training: Training, scratch: _Scratch, tree: Tree, tries: int, leaf: int, least_weight: int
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
            middle = start + move_to_front(rows[start:stop], training.values[:, field], low, high)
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
    training: Training, scratch: _Scratch, tree: Tree, costs: Floats, penalty: float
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
def _fill_leaves(training: Training, scratch: _Scratch, tree: Tree, reached: Bools) -> int:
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
