"""The records on which the fields that are still in doubt are judged."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from monitor.arrays import Floats, Ints, Texts, joined_arrays, take_rows
from monitor.records.features import Features
from monitor.records.thinning import lowest_per_group, scattered
from monitor.sources.cells import code
from monitor.stored import Stored

_KEPT_PER_CLASS = 250
_KEPT = 2000


@dataclass(frozen=True)
class FieldSample:
    """The latest few records of each class, because a pane often holds only one class. They are
    in the order of arrival, and each flow is there once."""

    features: Annotated[Features, Stored("features")]
    labels: Annotated[Texts, Stored("labels")]
    panes: Annotated[Ints, Stored("panes")]
    sources: Annotated[Ints, Stored("sources")]
    """A hash of the source address, or 0."""
    times: Annotated[Floats, Stored("times")]

    @classmethod
    def empty(cls) -> Self:
        features, numbers = Features((), np.empty((0, 0), np.float32)), np.empty(0, np.int64)
        return cls(features, np.empty(0, object), numbers, numbers, np.empty(0))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def classes(self) -> Ints:
        return code(self.labels.tolist()).codes

    def take(self, rows: Ints) -> Self:
        return take_rows(self, rows)

    def joined(self, newer: Self) -> Self:
        """Under the columns of the newer records."""
        features = Features.concat([self.features, newer.features], newer.features.columns)
        return type(self)(features, **joined_arrays([self, newer]))

    def thinned(self) -> Self:
        """Each class keeps its newest panes' records."""
        ranks = scattered(np.arange(len(self))) - self.panes
        return self.take(lowest_per_group(self.classes, ranks, _KEPT_PER_CLASS)[-_KEPT:])
