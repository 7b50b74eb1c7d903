"""Settings for the permutation battery."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from monitor.config.base import Section
from monitor.config.learners import LearnerSettings

Metric = Literal["kappa", "f1", "macro_f1", "mcc", "balanced_accuracy", "recall", "accuracy"]

_PAPER = ("knn", "gnb", "adaboost", "dt", "rf", "mlp")
ONLINE = ("river_tree", "river_logistic")
POOLS = {
    "default": _PAPER + ONLINE,
    "paper": _PAPER,
    "crowd": ("dt", "gnb", "mlp", "svm", "rf", "knn", "bagging", "adaboost", "vote", "gml"),
}
_BUILT_IN = tuple(dict.fromkeys(POOLS["default"] + POOLS["crowd"]))


class BatterySettings(Section):
    pool: Literal["default", "paper", "crowd"] = "default"
    """`default`: six light learners and two online ones. `paper`: the same six at scikit-learn's
    defaults. `crowd`: those, an SVM, bagging and two stackers."""
    learners: tuple[str, ...] = ()
    """Only these learners, with the pool's settings. Empty: the whole pool, and all of `extra`."""
    extra: tuple[LearnerSettings, ...] = ()
    """Further scikit-learn or River classifiers."""
    metric: Metric = "kappa"
    """What the p-values compare. The score always uses kappa."""
    positive: str | None = None
    """The positive class of F1 and recall. Unset, or absent from a window: of two classes the one
    that is not benign, or `1`, or the rarer; with more classes, the mean over all of them."""
    levels: tuple[Annotated[float, Field(gt=0, le=1)], ...] = (1.0, 0.5, 0.25, 0.1, 0.05, 0.01)
    """The shares of the labels to shuffle. Level 1 always runs."""
    resamples: int = Field(100, ge=1, le=100_000)
    """Shuffles per level. No p-value can be under 1 / (resamples + 1)."""
    folds: int = Field(2, ge=2, le=1000)
    """Folds of the cross-validation."""
    alpha: float = Field(0.05, gt=0, lt=1)
    """A p-value at or under this is significant."""
    gml_sharpness: float = Field(50, ge=0)
    """GML weighs a base learner by exp(gml_sharpness * held-out accuracy). The paper gives no
    value. At 50, two points of accuracy multiply a weight by e; at 0, GML is a plain vote."""
    sample: int = Field(5000, ge=100)
    """The most records that the battery takes from a window."""
    min_records: int = Field(100, ge=4)
    """A window with fewer records is not judged."""
    min_class_records: int = Field(10, ge=2)
    """A class with fewer records is set aside."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The same seed and records give the same assessment."""

    @property
    def names(self) -> tuple[str, ...]:
        """The learners that report, in order."""
        everyone = POOLS[self.pool] + tuple(learner.name for learner in self.extra)
        return tuple(dict.fromkeys(self.learners or everyone))

    @field_validator("metric", mode="before")
    @classmethod
    def _any_spelling(cls, metric: object) -> object:
        return metric.lower().replace("-", "_") if isinstance(metric, str) else metric

    @field_validator("levels")
    @classmethod
    def _descending_from_one(cls, levels: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted({1.0, *levels}, reverse=True))

    @model_validator(mode="after")
    def _known_learners(self) -> Self:
        known = list(_BUILT_IN)
        for learner in self.extra:
            if learner.name in (*known, "pool"):
                raise ValueError(f"the learner name {learner.name} is taken: choose another")
            known.append(learner.name)
        for name in self.learners:
            if name not in known:
                raise ValueError(f"unknown learner {name!r}: choose from {', '.join(known)}")
        online = {one.name for one in self.extra if one.incremental and not one.refit}
        if online.union(ONLINE).issuperset(self.names):
            raise ValueError(
                "online River learners stay out of the score: name another learner too, "
                "such as knn, or add one under `extra` with `refit: true`"
            )
        return self
