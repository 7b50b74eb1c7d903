"""The records whose labels are believed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Annotated, Self

import numpy as np

from monitor.arrays import Bools, Floats, Ints, Texts, distinct, joined_arrays, take_rows
from monitor.records.context import Context
from monitor.records.features import Feature, Features
from monitor.records.thinning import evenly
from monitor.scoring import parameters
from monitor.sources.cells import code
from monitor.stored import Stored
from monitor.windows.sample import Sample
from monitor.windows.sampling import Sampler


class Origin(IntEnum):
    LEARNED = 0
    BORROWED = 1
    """From the other groups, while a group is new."""
    TRUSTED = 2
    """From the user's files."""
    REVIEWED = 3


@dataclass(frozen=True)
class Reference:
    """One entry per record. Learned records with the same features, label and entity share one."""

    features: Annotated[Features, Stored("features")]
    context: Annotated[Context, Stored("context")]
    labels: Annotated[Texts, Stored("labels")]
    copies: Annotated[Floats, Stored("copies")]
    panes: Annotated[Ints, Stored("panes")]
    """The newest pane that held it. -1 for a record from outside the stream."""
    keys: Annotated[Floats, Stored("keys")]
    """Uniform random numbers. The smaller, the longer it is kept."""
    origins: Annotated[Ints, Stored("origins")]
    expected: Annotated[Texts, Stored("expected")]
    """The class that it was likeliest to have when it was learned, if that is not its label."""
    replaced_by: Annotated[Texts, Stored("replaced_by")]
    """The accepted change that has made its label obsolete, if any."""

    def __len__(self) -> int:
        return len(self.labels)

    @classmethod
    def of(
        cls,
        sample: Sample,
        keys: Floats,
        pane: int = -1,
        origin: Origin = Origin.LEARNED,
        expected: Texts | None = None,
    ) -> Self:
        size, nothing = len(sample), np.full(len(sample), None, dtype=object)
        return cls(
            sample.features,
            sample.context,
            sample.labels,
            np.ones(size),
            np.full(size, pane),
            keys,
            np.full(size, int(origin)),
            nothing if expected is None else np.where(expected == sample.labels, nothing, expected),
            nothing,
        )

    @classmethod
    def empty(cls) -> Self:
        return cls.of(Sample.concat([], ()), np.empty(0))

    @property
    def pinned(self) -> Bools:
        return self.origins >= Origin.TRUSTED

    @property
    def in_force(self) -> Bools:
        return ~self.replaced_by.astype(bool)

    def take(self, rows: Ints) -> Self:
        return take_rows(self, rows)

    def where(self, kept: Bools) -> Self:
        return self if kept.all() else self.take(np.flatnonzero(kept))

    @classmethod
    def concat(cls, parts: Sequence[Self], columns: Sequence[Feature]) -> Self:
        features = Features.concat([part.features for part in parts], columns)
        return cls(
            features, Context.concat([part.context for part in parts]), **joined_arrays(parts)
        )

    def bounded(self) -> Self:
        """With repeats added up, and the learned records thinned out to their limit.

        The ages of those that stay spread as the square root: recent traffic is well covered, and
        still a flood has to last as long as all history to displace most of its class. It never
        displaces another class, or a pinned record.
        """
        rows = self._merged()
        learned = np.flatnonzero(rows.origins == Origin.LEARNED)
        classes = code(rows.labels[learned].tolist()).codes
        ages = rows.panes.max(initial=0) + 1 - rows.panes[learned]
        ranks = rows.keys[learned] * np.sqrt(ages / rows.copies[learned])
        # Each class needs room for a neighbourhood, so the long unseen ones give way.
        presence = np.argsort(np.argsort(-np.bincount(classes, rows.copies[learned] / ages)))
        room = presence[classes] < parameters.REFERENCE_SIZE // parameters.NEIGHBOURS
        kept = rows.origins != Origin.LEARNED
        size = capacity(len(rows.features.columns))
        kept[learned[room][evenly(classes[room], ranks[room], size)]] = True
        return rows.where(kept)

    def _merged(self) -> Self:
        """Of equal records the newest stays, with the copies of all."""
        context = self.context
        entities = code(context.column(context.entity).tolist()).codes
        labels = code(self.labels.tolist()).codes
        kinds = (self.features.values, labels, entities, self.origins, self.in_force)
        numbers = distinct(*kinds)[1]
        newest = np.zeros(numbers.max(initial=-1) + 1, np.int64)
        newest[numbers] = np.arange(len(self))
        order = np.argsort(newest)
        copies = np.bincount(numbers, self.copies).astype(float)
        return replace(self.take(newest[order]), copies=copies[order])


def capacity(fields: int) -> int:
    """How many learned records a reference holds. Fewer, if they are very wide."""
    return Sampler(parameters.REFERENCE_SIZE, 0).for_width(fields).size
