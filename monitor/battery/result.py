"""What a battery finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from monitor.arrays import Bytes, Floats
from monitor.battery.folds import Blocks


def p_values(performances: Floats, levels: Sequence[float]) -> dict[float, float]:
    """Per level, the share of labellings that do as well as the true one, which counts too.

    `performances` has the true labelling's first, then each level's resamples.

    >>> p_values(np.array([0.9, 0.0, 0.1, 0.2, 0.8, 0.9, 1.0]), [1.0, 0.01])
    {1.0: 0.25, 0.01: 0.75}
    """
    rounding = 1e-12  # A tie stays a tie, in whatever order its terms were summed.
    as_well = performances[1:].reshape(len(levels), -1) >= performances[0] - rounding
    shares = (as_well.sum(axis=1) + 1) / (as_well.shape[1] + 1)
    return dict(zip(levels, shares.tolist(), strict=True))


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

    @classmethod
    def of(
        cls, performances: Floats, correlations: Floats, levels: Sequence[float], incremental: bool
    ) -> Self:
        """From one value for each labelling, the true one first."""
        return cls(
            "incremental" if incremental else "batch",
            float(performances[0]),
            performances[1:].reshape(len(levels), -1),
            correlations[1:].reshape(len(levels), -1),
            p_values(performances, levels),
        )

    @property
    def slope(self) -> float | None:
        """Of performance over correlation, through the true labelling and each level's mean."""
        correlations = np.append(self.correlations.mean(axis=1), 1)
        performances = np.append(self.resampled.mean(axis=1), self.performance)
        offsets = correlations - correlations.mean()
        return float(offsets @ performances / (offsets @ offsets)) if offsets.any() else None


@dataclass(frozen=True)
class Predictions:
    """What the score is made from. The labels and predictions (flows,) are the true labelling's."""

    blocks: Blocks
    given: Bytes
    predicted: Mapping[str, Bytes]
    """Per learner behind the score: the pool's members, and the entity learners."""
    confusions: Floats
    """(learners, labellings, given, predicted), in that order and up to level 1."""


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
    confusions: Mapping[str, Floats]
    """Per pool member, (labellings, given, predicted). Labelling 0 is the true one, and the
    resamples at level 1 follow it. Online learners are not members."""
    predictions: Predictions
    positive: str | None = None
    """The class that F1 or recall is about, unless the metric covers all classes."""

    @property
    def resamples(self) -> int:
        return int(next(iter(self.learners.values())).resampled.shape[1])

    @property
    def conclusive(self) -> bool:
        """Whether there were enough resamples for a p-value to reach alpha at all."""
        return 1 / (self.resamples + 1) <= self.alpha
