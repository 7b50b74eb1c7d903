"""Closed panes, and the window that they add up to."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from monitor.arrays import Floats
from monitor.stored import Stored
from monitor.windows.sample import Sample


@dataclass(frozen=True)
class Span:
    """A stretch of a stream: exact counts, and a sample that is uniform within each class."""

    counts: Annotated[Mapping[str, int], Stored("counts")]
    """Labelled records per class."""
    skipped: Annotated[Mapping[str, int], Stored("skipped")]
    """The other records, by reason."""
    sample: Annotated[Sample, Stored("sample")]
    """In the order of arrival within each pane."""
    start: Annotated[float | None, Stored("start")]
    end: Annotated[float | None, Stored("end")]
    """Seconds since the epoch, where the records have a time."""
    records_seen: Annotated[int, Stored("records_seen")]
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

    number: Annotated[int, Stored("number")]
    """A window's panes are numbered consecutively, from 0."""
    rare_sample: Annotated[Sample, Stored("lookalikes")]
    """A uniform sample of the records that passed the rare-class filter, whatever their label.
    Some of them may be in `sample` too."""
    rare_counts: Annotated[Mapping[str, int], Stored("screened")]
    """How many records passed the rare-class filter, per given class."""
    ignored: Annotated[Mapping[str, str], Stored("ignored")] = field(default_factory=dict)
    """The fields that were not features when it closed, each with its reason."""
    width: Annotated[int, Stored("width")] = 0
    """The fields of its records."""
    categories: Annotated[Mapping[tuple[str, float], str], Stored("categories")] = field(
        default_factory=dict
    )
    """The text behind the commonest values of each categorical feature, which holds hashes."""


@dataclass(frozen=True)
class Window(Span):
    """The newest panes that add up to the size, with the sample that the battery gets."""

    full: bool
    ignored: Mapping[str, str]
    """The fields that are not features, each with its reason."""
    set_aside: Mapping[str, str]
    """The classes that are not in the sample, each with its reason."""
