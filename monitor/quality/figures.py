"""The figures that describe one window's labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Score:
    """How well the labels follow from the traffic: 0 is chance, 1 is perfectly."""

    overall: Estimate
    classes: Mapping[str, Estimate]
    """Each class against the rest."""
    slope: float | None
    """Of mean performance over the correlation with the true labels: the pool's largest."""
    by_record: float | None = None
    """What the score is when twins and entities are ignored, as in the published procedure."""
    by_address: tuple[tuple[str, str], ...] = ()
    """Pairs of classes that the learners tell apart only in entities that they have seen."""
    merged: Estimate | None = None
    """The score with each of those pairs taken as one class, if two classes or more remain."""
    resting_on_few: Mapping[str, int] = field(default_factory=dict)
    """Classes that could not be tested on other entities, with how many they rest on."""


@dataclass(frozen=True)
class Suspect:
    """A record that is likely to be mislabelled, and where to find it."""

    given: str
    suggested: str
    confidence: float
    time: float | None
    place: str
    """A file's name, or `topic:partition`."""
    offset: int
    """The Kafka offset, or the record's number in the file, from 1."""
    fields: Mapping[str, str | None]
    """The values of the stream's `suspect_fields`."""
    record: str = ""
    """An id for a review to name it by. One Kafka offset may hold several records."""


@dataclass(frozen=True)
class Confusion:
    """`share` of the records labelled `given` look like `likely`."""

    given: str
    likely: str
    share: float


@dataclass(frozen=True)
class Mislabels:
    """The estimated share of wrong labels: 0 is best."""

    overall: Estimate
    classes: Mapping[str, Estimate]
    """By given class."""
    confusions: tuple[Confusion, ...]
    suspects: tuple[Suspect, ...]
    """Most likely first."""
