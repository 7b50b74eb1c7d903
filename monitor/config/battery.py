"""Settings for the permutation battery."""

from typing import Literal

from pydantic import Field

from monitor.config.base import Section


class BatterySettings(Section):
    pool: Literal["default", "paper", "crowd"] = "default"
    learners: tuple[str, ...] = ()
    """Names to pick from the pool. Empty: all of it."""
    metric: str = "kappa"
    positive: str | None = None
    """The positive class of binary F1 and recall. Unset: the one that is not benign, or `1`."""
    levels: tuple[float, ...] = (1, 0.5, 0.25, 0.1, 0.05, 0.01)
    resamples: int = Field(100, ge=1)
    folds: int = Field(2, ge=2)
    alpha: float = Field(0.05, gt=0, lt=1)
    sample: int = Field(5000, ge=100)
    """The most records that the battery takes from a window."""
    min_records: int = Field(100, ge=4)
    """A window with fewer records is not judged."""
    min_class_records: int = Field(10, ge=2)
    """A class with fewer records is set aside."""
    seed: int = Field(0, ge=0, lt=2**32)
