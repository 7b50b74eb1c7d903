"""What a battery finds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from monitor.arrays import Floats, Ints


@dataclass(frozen=True)
class LearnerResult:
    kind: Literal["batch", "incremental"]
    performance: float
    """The metric on the true labelling."""
    resampled: Floats
    """(levels, resamples): the metric on each resample."""
    correlations: Floats
    """(levels, resamples): each resample's correlation with the true labelling."""
    p_values: Mapping[float, float]
    """By level."""


@dataclass(frozen=True)
class BatteryResult:
    classes: tuple[str, ...]
    metric: str
    alpha: float
    levels: tuple[float, ...]
    """Descending, and always starting with 1."""
    learners: Mapping[str, LearnerResult]
    failures: Mapping[str, str]
    """Learners that gave no result, each with the cause."""
    p_values: Mapping[float, float]
    """The pool's, by level."""
    confusions: Mapping[str, Ints]
    """Per pool member, (labellings, given, predicted). Labelling 0 is the true one, and the
    resamples at level 1 follow it."""
