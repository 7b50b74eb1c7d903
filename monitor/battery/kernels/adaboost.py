"""AdaBoost (SAMME) on stumps, with 16 labellings side by side in the lanes of a vector.

Finding a stump means adding up the weight of each class on one side of every cut. Which rows lie
there is the same for all labellings and rounds. Each cut is given by its smaller side, and the
cuts of a feature are walked from both ends toward its median: a cut then needs only the rows that
it adds to the one before, and the rows at the median, often most of them, are never touched.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Bytes, Floats32
from monitor.battery.kernels.columns import LANES, in_groups, present, winners
from monitor.battery.kernels.cuts import WORD, Gaps, Words, columns_of
from monitor.battery.kernels.elementary import at_least
from monitor.battery.kernels.lanes import Vector, aligned, fold, full, join, load, store, where
from monitor.jit import inline, jit

_RESOLUTION = 64  # cuts per feature
_PAIR = 2 * LANES  # two classes are weighed in one walk
_LEAST_WEIGHT = float(np.finfo(np.float64).eps)  # as in scikit-learn
_NEAR_CHANCE = 1 + 1e-9  # so that even a useless stump outvotes the classes that are absent
_ROUNDING = 1e-5  # of the total weight, 1: what a subtraction from it cannot resolve


class _Walk(NamedTuple):
    """The cuts in walking order."""

    train: Words  # (cuts, words) bit sets of each cut's smaller side
    test: Words  # the test rows on the same side
    continues: Bools  # whether that side contains the previous cut's
    starts: Words  # (cuts + 1,) where in ``added`` each cut's rows start
    added: Words


class _Space(NamedTuple):
    weights: Floats32  # (n, LANES), adding up to 1
    pair: Floats32  # (n, _PAIR) the weights in one class, then in the next
    sums: Floats32  # (cuts, 3, LANES) over the classes: weight inside, its square, square outside
    cut: Words  # (LANES,) of the stump
    inside: Words  # (words, LANES) the bit set of each lane's cut
    rates: Floats32  # (2, LANES) the stump's say, and the factor for the rows that it gets right


@dataclass(frozen=True)
class AdaBoostKernel:
    """Stands for ``AdaBoostClassifier``."""

    n_estimators: int = 50
    learning_rate: float = 1.0

    def predict(
        self, train: Floats32, labellings: Bytes, test: Floats32, classes: int, seed: int
    ) -> Bytes:
        walk = _plan_walk(train, test)
        space = _Space(
            weights=aligned((len(train), LANES)),
            pair=aligned((len(train), _PAIR)),
            sums=aligned((len(walk.train), 3, LANES)),
            cut=aligned((LANES,), np.uint32),
            inside=aligned((max(walk.train.shape[1], walk.test.shape[1]), LANES), np.uint32),
            rates=aligned((2, LANES)),
        )
        predictions = []
        for labels, occur in zip(in_groups(labellings), present(labellings, classes), strict=True):
            space.weights[:] = 1 / len(train)
            votes = aligned((classes, len(test), LANES))
            seen = occur.sum(axis=0, dtype=np.float32)
            _boost(walk, labels, seen, self.n_estimators, float(self.learning_rate), votes, space)
            predictions.append(winners(votes))
        return np.hstack(predictions)[:, : labellings.shape[1]]


def _plan_walk(train: Floats32, test: Floats32) -> _Walk:
    cuts = Gaps(train, _RESOLUTION).distinct()
    left = cuts.answers(columns_of(train))
    real = np.packbits(np.arange(left.shape[1] * WORD) < len(train), bitorder="little").view("<u4")
    flipped = 2 * np.bitwise_count(left & real).sum(axis=1) > len(train)
    flip = np.where(flipped, ~np.uint32(0), np.uint32(0))[:, None]
    ends = 2 * cuts.features + flipped
    order = np.lexsort((np.where(flipped, -cuts.thresholds, cuts.thresholds), ends))
    inside = ((left ^ flip) & real)[order]
    continues = np.diff(ends[order], prepend=-1) == 0
    added = inside ^ np.roll(inside, 1, axis=0) * continues[:, None]
    bits = np.unpackbits(added.view(np.uint8), axis=1, bitorder="little").view(bool)
    return _Walk(
        train=inside,
        test=(cuts.answers(columns_of(test)) ^ flip)[order],
        continues=continues,
        starts=np.append(0, np.bitwise_count(added).sum(axis=1).cumsum()).astype(np.uint32),
        added=(np.flatnonzero(bits) % bits.shape[1]).astype(np.uint32),
    )


@jit
def _boost(
    walk: _Walk,
    labels: Bytes,
    seen: Floats32,
    rounds: int,
    rate: float,
    votes: Floats32,
    space: _Space,
) -> None:
    """Add each stump's say to ``votes`` (classes, m, LANES), for ``labels`` (n, LANES).

    ``seen`` (LANES,) counts the classes in each labelling.
    """
    for _ in range(rounds):
        for label in range(0, len(votes), 2):
            _weigh_pair(walk, labels, label, space)
        _choose_cut(space)
        _look_up(walk.train, space)
        inner, outer = _heaviest_classes(labels, len(votes), space)
        _reweigh(labels, inner, outer, seen, rate, space)
        _look_up(walk.test, space)
        _vote(inner, outer, votes, space)


@inline
def _weigh_pair(walk: _Walk, labels: Bytes, first: int, space: _Space) -> None:
    """Add the classes ``first`` and ``first + 1`` to the sums of every cut."""
    nothing = total = inside = full(_PAIR, np.float32(0))
    for row in range(len(labels)):
        weight, label = load(LANES, space.weights, row), load(LANES, labels, row)
        pair = join(where(label == first, weight, 0), where(label == first + 1, weight, 0))
        store(pair, space.pair, row)
        total += pair
    for cut in range(len(space.sums)):
        inside = inside if walk.continues[cut] else nothing
        for place in range(walk.starts[cut], walk.starts[cut + 1]):
            inside += load(_PAIR, space.pair, walk.added[np.uint64(place)])
        outside = total - inside
        for kind, term in enumerate((inside, inside * inside, outside * outside)):
            store(load(LANES, space.sums, cut, kind) + fold(LANES, term), space.sums, cut, kind)


@inline
def _choose_cut(space: _Space) -> None:
    """Take the cut of the least Gini impurity, and clear the sums for the next round."""
    best = nothing = full(LANES, np.float32(0))
    choice = full(LANES, np.uint32(0))
    for cut in range(len(space.sums)):
        inside = load(LANES, space.sums, cut, 0)
        purity = load(LANES, space.sums, cut, 1) / at_least(inside, _LEAST_WEIGHT)
        purity += load(LANES, space.sums, cut, 2) / at_least(1 - inside, _ROUNDING)
        best, choice = at_least(purity, best), where(purity > best, cut, choice)
        for kind in range(3):
            store(nothing, space.sums, cut, kind)
    store(choice, space.cut)


@inline
def _look_up(sides: Words, space: _Space) -> None:
    for word in range(sides.shape[1]):
        for lane in range(LANES):
            space.inside[word, lane] = sides[space.cut[lane], word]


@inline
def _is_inside(row: int, space: _Space) -> Vector:
    return load(LANES, space.inside, row // WORD) & (1 << row % WORD) > 0


@inline
def _heaviest_classes(labels: Bytes, classes: int, space: _Space) -> tuple[Vector, Vector]:
    """What the stump predicts inside its cut, and outside."""
    most_inside = most_outside = nothing = full(LANES, np.float32(0))
    inner = outer = full(LANES, np.uint8(0))
    for label in range(classes):
        inside = outside = nothing
        for row in range(len(labels)):
            weight = where(load(LANES, labels, row) == label, load(LANES, space.weights, row), 0)
            is_inside = _is_inside(row, space)
            inside += where(is_inside, weight, 0)
            outside += where(is_inside, 0, weight)
        inner = where(inside > most_inside, label, inner)
        outer = where(outside > most_outside, label, outer)
        most_inside, most_outside = at_least(inside, most_inside), at_least(outside, most_outside)
    return where(most_inside > 0, inner, outer), outer


@inline
def _reweigh(
    labels: Bytes, inner: Vector, outer: Vector, seen: Floats32, rate: float, space: _Space
) -> None:
    """Work out the stump's say, and shift weight to the rows that it gets wrong."""
    right = wrong = full(LANES, np.float32(0))
    for row in range(len(labels)):
        weight = load(LANES, space.weights, row)
        is_right = load(LANES, labels, row) == where(_is_inside(row, space), inner, outer)
        right += where(is_right, weight, 0)
        wrong += where(is_right, 0, weight)
    store(wrong / (right + wrong), space.rates)
    for lane in range(LANES):
        error = np.float64(space.rates[0, lane])
        odds = (1 - error) / error * (seen[lane] - 1)
        # A perfect stump, or one no better than chance, changes no weight, so it comes up again.
        say = 1.0 if error == 0 else rate * math.log(max(odds, _NEAR_CHANCE))
        space.rates[0, lane], space.rates[1, lane] = say, math.exp(-min(say, 60.0))
    ease = load(LANES, space.rates, 1)
    scale = 1 / (right * ease + wrong)
    for row in range(len(labels)):
        is_right = load(LANES, labels, row) == where(_is_inside(row, space), inner, outer)
        weight = load(LANES, space.weights, row) * where(is_right, ease * scale, scale)
        store(at_least(weight, _LEAST_WEIGHT), space.weights, row)


@inline
def _vote(inner: Vector, outer: Vector, votes: Floats32, space: _Space) -> None:
    say = load(LANES, space.rates, 0)
    for label in range(len(votes)):
        inside, outside = where(inner == label, say, 0), where(outer == label, say, 0)
        for row in range(votes.shape[1]):
            earned = where(_is_inside(row, space), inside, outside)
            store(load(LANES, votes, label, row) + earned, votes, label, row)
