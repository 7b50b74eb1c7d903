"""Extremely randomised trees that are grown once and then asked many times.

They read features as they are stored: a split is a closed range of one field, which suits a number
of any scale, a category's hash and a gap alike. The battery's forest cannot serve here, because it
shares its work between labellings and so needs the test records before it grows.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints
from monitor.jit import jit
from monitor.records.features import Features
from monitor.scoring.growth import SplitRules, Training, Tree, Unsigned, grow_tree

_BLOCK = 256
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


@dataclass(frozen=True)
class Forest:
    """
    >>> from monitor.records.features import Feature
    >>> known = Features((Feature("bytes", False),), np.float32([[40], [60], [900], [1400]]))
    >>> forest = Forest.grow(known, np.array([0, 0, 1, 1]), np.ones(4), np.ones((5, 4), bool), 0)
    >>> forest.predict(np.float32([[50], [1000]]), np.array([0, 0])).given_share.tolist()
    [1.0, 0.0]
    """

    trees: tuple[Tree, ...]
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
        values, categorical = np.ascontiguousarray(features.values), features.categorical
        classes, tries = int(codes.max()) + 1, round(effort * (math.isqrt(values.shape[1]) + 1))
        rules, random = SplitRules(tries, leaf, least_weight, penalty), np.random.default_rng(seed)
        trees = []
        for bag in bags:
            rows = random.permutation(np.flatnonzero(bag))
            # A copy of the tree's own records is compact enough for the processor's cache.
            training = Training(
                values.take(rows, axis=0),
                categorical,
                codes[rows].astype(np.uint32),
                weights[rows],
                np.arange(len(rows), dtype=np.uint32),
            )
            trees.append(grow_tree(training, classes, rules, random))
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
        everyone, space = np.arange(len(values)), np.zeros((2, _BLOCK), np.uint32)
        for number, tree in enumerate(self.trees):
            rows = everyone if asked is None else np.flatnonzero(asked[number])
            _vote(tree, values, rows, space, votes)
        votes /= np.einsum("ij->i", votes).clip(1)[:, None]
        return votes


@jit
def _vote(tree: Tree, values: Floats32, rows: Ints, space: Unsigned, votes: Floats32) -> None:
    """Add one tree's class shares to `votes` (n, classes), for these rows of `values`.

    One record's steps each wait for the last. So many records take a step in turn, without a
    branch, and those that have reached a leaf drop out. `space` (2, any) is for their numbers and
    their nodes.
    """
    field, child, bounds = tree.field, tree.child, tree.bounds
    walking, nodes, one = space[0], space[1], np.uint64(1)
    for start in range(0, len(rows), len(nodes)):
        block = rows[start : start + len(nodes)]
        for number in range(len(block)):
            walking[number], nodes[number] = number, 0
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
        for number in range(len(block)):
            leaf, row = nodes[number], np.uint64(block[number])
            for entry in range(child[leaf], child[leaf] - 1 - field[leaf]):
                votes[row, np.uint32(tree.classes[entry])] += tree.shares[entry]
