"""Which records stay together, how much each counts, and the folds that follow from it.

Labels are decided once for an entity and copied to its flows. A learner that has seen some of
those flows can name the label of the rest by recognising the entity, whatever the label is worth.
So an entity is held out whole, unless a class could not be learned without it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitor.arrays import Bools, Bytes, Floats, Ints
from monitor.records.context import Context

ENOUGH_ENTITIES = 10
"""A class that rests on fewer is learned and tested within them."""
LEAST_VOICES = 20
"""A block counts for at most one part in so many of all the records."""


@dataclass(frozen=True)
class Blocks:
    """The records of a sample, grouped by the decision that labelled them. All arrays are (n,).

    >>> hosts = np.arange(60) // 2
    >>> blocks = Blocks.of(np.uint8(hosts == 0), hosts, flows=np.arange(60))
    >>> blocks.numbers[:6].tolist(), blocks.few
    ([0, 1, 2, 2, 3, 3], {1: 1})
    """

    numbers: Ints
    """Each record's block: its entity, or its flow where the entity is split. Blocks are numbered
    in the order of their first records."""
    split: Bools
    """Whether the record's entity is one of the few that some class rests on."""
    weights: Floats
    """A flow counts as 1, which its twins share. The flows of a very large block count less."""
    first: Bools
    """Whether the record is the first of its twins."""
    few: Mapping[int, int]
    """Not per record: the classes that rest on too few entities, and on how many."""
    by_record: bool
    """Whether each record of the sample was a block of its own, as in the published procedure."""

    @classmethod
    def of(cls, labels: Bytes | Ints, entities: Ints, flows: Ints) -> Self:
        flows, firsts = renumbered(flows)
        if len(firsts) == 1:  # Two folds need two blocks.
            flows = firsts = np.arange(len(labels))
        owners = renumbered(entities[firsts])[0]
        few = _indispensable(labels[firsts], owners)
        split = np.isin(owners, np.concatenate([[], *few.values()]))
        numbers = renumbered(np.where(split, -1 - np.arange(len(firsts)), owners))[0]
        sizes = np.bincount(numbers)
        weights = (np.minimum(sizes, _largest_weight(sizes)) / sizes)[numbers] / np.bincount(flows)
        first = firsts[flows] == np.arange(len(flows))
        counts = {label: len(own) for label, own in few.items()}
        return cls(
            numbers[flows], split[flows], weights[flows], first, counts, len(sizes) == len(labels)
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

    def without_twins(self) -> Self:
        """Of the `first` records alone, each of which takes the weight of its twins."""
        rows = self.first
        weights = np.bincount(self.numbers, self.weights) / np.bincount(self.numbers[rows])
        numbers = self.numbers[rows]
        return replace(
            self,
            numbers=numbers,
            split=self.split[rows],
            weights=weights[numbers],
            first=rows[rows],
        )


def deal(blocks: Ints, labels: Bytes | Ints, folds: int, rng: np.random.Generator) -> Ints:
    """Deal out the blocks of each class evenly, the largest first. Returns each record's fold.

    A block of several classes goes with the class that it holds the largest share of. Beyond two,
    there are never more folds than blocks of the commonest class.
    """
    blocks = renumbered(blocks)[0]
    counts = _crosstab(blocks, labels)
    classes = (counts / counts.sum(axis=0).clip(1)).argmax(axis=1)
    shuffled = rng.permutation(len(counts))
    dealt = shuffled[np.lexsort((-counts.sum(axis=1)[shuffled], classes[shuffled]))]
    fold_of = np.empty(len(counts), dtype=np.int64)
    fold_of[dealt] = np.arange(len(counts)) % min(folds, max(2, np.bincount(classes).max()))
    return fold_of[blocks]


def split_folds(
    labels: Bytes | Ints, entities: Ints, flows: Ints, folds: int, rng: np.random.Generator
) -> Ints:
    """Each record's fold, from its class, entity and flow, which are whole numbers of shape (n,).

    Twins always share a fold. So do the records of an entity, unless a class rests on too few.
    """
    return deal(Blocks.of(labels, entities, flows).numbers, labels, folds, rng)


def _indispensable(labels: Bytes | Ints, entities: Ints) -> dict[int, Ints]:
    """The classes that rest on few entities, each with those entities.

    A class rests on the entities in which it is at least as common as in the whole sample. Wrong
    labels add small entities to those. So a class also counts as resting on its few large entities
    if it is ten times as common among entities of their size as among all.
    """
    counts = _crosstab(entities, labels)
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    found = {}
    for label in np.flatnonzero(totals).tolist():
        own, total = counts[:, label], totals[label]
        carriers = own * len(labels) >= sizes * total
        large = carriers & (own * ENOUGH_ENTITIES > total)
        if carriers.sum() < ENOUGH_ENTITIES:
            found[label] = np.flatnonzero(carriers)
        elif 2 * own[large].sum() > total:
            among_peers = large.sum() / np.sum(sizes >= sizes[large].min())
            if among_peers >= ENOUGH_ENTITIES * carriers.mean():
                found[label] = np.flatnonzero(large)
    return found


def _largest_weight(sizes: Ints) -> float:
    """The cap under which no block is more than one part in `LEAST_VOICES` of the capped total.

    >>> _largest_weight(np.array([1000] + [1] * 38))
    2.0
    """
    descending = np.sort(sizes)[::-1]
    voices = min(LEAST_VOICES, len(sizes))
    rest = descending[::-1].cumsum()[::-1][:voices]
    caps = rest / (voices - np.arange(voices))
    return float(caps[np.argmax(descending[:voices] <= caps)])


def _crosstab(groups: Ints, labels: Bytes | Ints) -> Ints:
    """(groups, classes)"""
    classes = int(labels.max()) + 1
    cells = np.bincount(groups * classes + labels, minlength=(groups.max() + 1) * classes)
    return cells.reshape(-1, classes)


def renumbered(codes: Ints) -> tuple[Ints, Ints]:
    """The codes numbered from 0 in the order of their first records, and those records."""
    _, firsts, numbers = np.unique(codes, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[numbers], np.sort(firsts)
