"""Which records stay together, how much each counts, and the folds that follow from it.

Labels are decided once for an entity and copied to its flows. A learner that has seen some of
those flows can name the label of the rest by recognising the entity, whatever the label is worth.
So an entity is held out whole, unless a class could not be learned without it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitor.arrays import Bools, Bytes, Floats, Ints, crosstab
from monitor.records.context import Context

ENOUGH_ENTITIES = 10
"""A class that rests on fewer is learned and tested within them."""
LARGEST_SHARE = 0.05
"""The most that one labelling decision counts for, as a share of all."""
DOMINANT = 0.25
"""An entity that holds more than this share of a class dominates it."""


@dataclass(frozen=True)
class Blocks:
    """The records of a sample, grouped by the decision that labelled them. All arrays are (n,).

    >>> hosts = np.arange(60) // 2
    >>> blocks = Blocks.of(np.uint8(hosts == 0), hosts, flows=np.arange(60))
    >>> blocks.numbers[:6].tolist(), blocks.few
    ([0, 1, 2, 2, 3, 3], {1: 1})
    """

    numbers: Ints
    """Each record's block: its entity, or its flow where a class has too few entities. Blocks are
    numbered in the order of their first records."""
    flows: Ints
    """Numbered likewise."""
    split: Bools
    """Whether the record's entity lies in every fold, because a class depends on it. That holds
    for an entity that dominates a class too, although it stays one block."""
    weights: Floats
    """A flow counts as 1, which its twins share. The flows of a very large block count less."""
    first: Bools
    """Whether the record is the first of its twins."""
    few: Mapping[int, int]
    """Not per record: the classes that lie mostly in split entities, and in how many."""
    by_record: bool
    """Whether each record of the sample was a block of its own, as in the published procedure."""

    @classmethod
    def of(cls, labels: Bytes | Ints, entities: Ints, flows: Ints) -> Self:
        flows, firsts = renumbered(flows)
        if len(firsts) == 1:  # Two folds need two blocks.
            flows = firsts = np.arange(len(labels))
        owners = renumbered(entities[firsts])[0]
        own = labels[firsts]
        scarce = _scarce(crosstab(owners, own))
        by_flow = np.isin(owners, np.concatenate([[], *scarce.values()]))
        numbers = renumbered(np.where(by_flow, -1 - np.arange(len(firsts)), owners))[0]
        counts = crosstab(numbers, own)
        weights = _weights(counts)
        weighed = counts * weights[:, None]
        dominant = (weighed > DOMINANT * weighed.sum(axis=0)) & _carriers(counts)
        mostly = 2 * (counts * dominant).sum(axis=0) > counts.sum(axis=0)
        few = {label: int(dominant[:, label].sum()) for label in np.flatnonzero(mostly).tolist()}
        return cls(
            numbers[flows],
            flows,
            split=(by_flow | dominant.any(axis=1)[numbers])[flows],
            weights=(weights[numbers] / np.bincount(flows))[flows],
            first=firsts[flows] == np.arange(len(flows)),
            few=few | {label: len(entities) for label, entities in scarce.items()},
            by_record=len(counts) == len(labels),
        )

    @classmethod
    def within(cls, context: Context | None, labels: Bytes | Ints) -> Self:
        """Without a context, each record is a block of its own."""
        if context is None:
            return cls.of(labels, np.arange(len(labels)), np.arange(len(labels)))
        return cls.of(labels, context.entities, context.flows)

    @property
    def examples(self) -> Ints:
        """The first record of each block."""
        return np.unique(self.numbers, return_index=True)[1]

    @property
    def repetitive(self) -> bool:
        """Whether the blocks hold two flows or more on average."""
        return bool(2 * (self.numbers.max() + 1) <= self.first.sum())

    @property
    def units(self) -> Ints:
        """What the folds deal out: a number for each block, or each flow of a split entity."""
        return np.where(self.split, -1 - self.flows, self.numbers)

    def without_twins(self) -> Self:
        """Of the `first` records alone, each of which takes the weight of its twins."""
        rows, weights = self.first, np.bincount(self.flows, self.weights).astype(float)
        kept = {name: getattr(self, name)[rows] for name in ("numbers", "flows", "split", "first")}
        return replace(self, weights=weights, **kept)


def deal(units: Ints, labels: Bytes | Ints, folds: int, rng: np.random.Generator) -> Ints:
    """Deal out the units of each class evenly, the largest first. Returns each record's fold.

    A unit of several classes goes with the class that it holds the largest share of. Beyond two,
    there are never more folds than units of the commonest class.
    """
    units = renumbered(units)[0]
    counts = crosstab(units, labels)
    classes = (counts / counts.sum(axis=0).clip(1)).argmax(axis=1)
    shuffled = rng.permutation(len(counts))
    dealt = shuffled[np.lexsort((-counts.sum(axis=1)[shuffled], classes[shuffled]))]
    fold_of = np.empty(len(counts), dtype=np.int64)
    fold_of[dealt] = np.arange(len(counts)) % min(folds, max(2, np.bincount(classes).max()))
    return fold_of[units]


def _carriers(counts: Ints) -> Bools:
    """(entities, classes): where a class is at least as common as in the whole sample."""
    return np.asarray(counts * counts.sum() >= np.outer(counts.sum(axis=1), counts.sum(axis=0)))


def _scarce(counts: Ints) -> dict[int, Ints]:
    """The classes that rest on too few entities, each with those, from flows (entities, classes).

    Flipped labels spread a class over many entities. It still rests on its few large ones if most
    of its other flows lie in entities of another class.
    """
    sizes, carriers, found = counts.sum(axis=1), _carriers(counts), {}
    for label in np.flatnonzero(counts.any(axis=0)).tolist():
        own, carrying = counts[:, label], carriers[:, label]
        large = carrying & (own > DOMINANT * own.sum())
        if carrying.sum() < ENOUGH_ENTITIES:
            found[label] = np.flatnonzero(carrying)
        elif large.any() and 2 * own[~large & (2 * own <= sizes)].sum() > own[~large].sum():
            found[label] = np.flatnonzero(large)
    return found


def _weights(counts: Ints) -> Floats:
    """What each flow of a block counts for, from the flows (blocks, classes).

    A block of one label is one decision, and is capped. The more a block's labels are mixed, the
    more they were decided flow by flow, and the more of its weight it keeps.

    >>> (_weights(np.array([[1000, 0], [500, 500]] + [[1, 0]] * 37))[:2] * 1000).round().tolist()
    [2.0, 1000.0]
    """
    sizes = counts.sum(axis=1)
    descending = np.sort(sizes)[::-1]
    parts = min(round(1 / LARGEST_SHARE), len(sizes))
    caps = descending[::-1].cumsum()[::-1][:parts] / (parts - np.arange(parts))
    capped = np.minimum(1, caps[np.argmax(descending[:parts] <= caps)] / sizes)
    mixed = np.minimum(1, 2 * (1 - np.sum(counts**2, axis=1) / sizes**2))
    return np.asarray(capped + (1 - capped) * mixed)


def renumbered(codes: Ints) -> tuple[Ints, Ints]:
    """The codes numbered from 0 in the order of their first records, and those records."""
    _, firsts, numbers = np.unique(codes, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[numbers], np.sort(firsts)
