"""Closed panes, and the window that they add up to."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.arrays import Floats, Tree
from monitor.windows.sample import Sample


@dataclass(frozen=True)
class Span:
    """A stretch of a stream: exact counts, and a sample that is uniform within each class."""

    counts: Mapping[str, int]
    """Labelled records per class."""
    skipped: Mapping[str, int]
    """The other records, by reason."""
    sample: Sample
    """In the order of arrival within each pane."""
    start: float | None
    end: float | None
    """Seconds since the epoch, where the records have a time."""
    records_seen: int
    """The stream's labelled records up to the end of this span."""

    @property
    def records(self) -> int:
        return sum(self.counts.values())

    @property
    def weights(self) -> Floats:
        """How many records each sampled one stands for."""
        sampled = Counter(self.sample.labels)
        return np.array([self.counts[label] / sampled[label] for label in self.sample.labels])


@dataclass(frozen=True)
class Pane(Span):
    """The records of one step."""

    number: int
    """A window's panes are numbered consecutively, from 0."""
    lookalikes: Sample
    """A uniform sample of the records that passed the screen, whatever their label. Some of them
    may be in `sample` too."""
    screened: Mapping[str, int]
    """How many records passed the screen, per given class."""

    def state(self) -> Tree:
        samples = {"sample": self.sample.state(), "lookalikes": self.lookalikes.state()}
        return vars(self) | samples

    @classmethod
    def restore(cls, state: Tree) -> Self:
        samples: Tree = {key: Sample.restore(state[key]) for key in ("sample", "lookalikes")}
        return cls(**state | samples)


@dataclass(frozen=True)
class Window(Span):
    """The newest panes that add up to the size, with the sample that the battery gets."""

    full: bool
    ignored: Mapping[str, str]
    """The fields that are not features, each with its reason."""
    set_aside: Mapping[str, str]
    """The classes that are not in the sample, each with its reason."""
