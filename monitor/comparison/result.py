"""What a comparison finds."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any


@dataclass(frozen=True)
class Options:
    """Both happen inside each training fold, and never see its test records."""

    grid: bool = False
    """Search a small grid of each learner's parameters."""
    balance: bool = False
    """Bring all classes to the same size by bootstrap."""


@dataclass(frozen=True)
class Curve:
    """A ROC curve from (0, 0) to (1, 1), thinned for plotting."""

    false_positive_rates: tuple[float, ...]
    true_positive_rates: tuple[float, ...]


@dataclass(frozen=True)
class LearnerFigures:
    """One learner's figures over all out-of-fold predictions. Each class is against the rest."""

    auc: Mapping[str, float]
    precision: Mapping[str, float]
    recall: Mapping[str, float]
    accuracy: float
    kappa: float
    confusion: tuple[tuple[int, ...], ...]
    """(given, predicted), in the order of `Comparison.classes`."""
    curves: Mapping[str, Curve]
    cpu_seconds: float
    """For all folds. A stacker's includes its base learners'."""
    params: Mapping[str, Any]
    """What the grid search chose in most folds. Empty without one."""

    @property
    def mean_auc(self) -> float:
        return fmean(self.auc.values())


@dataclass(frozen=True)
class Comparison:
    classes: Mapping[str, int]
    """The records of each class that were compared."""
    features: tuple[str, ...]
    folds: int
    options: Options
    learners: Mapping[str, LearnerFigures]
    """By mean AUC, the best first."""
    failures: Mapping[str, str]
    """Learners that gave no result, each with the cause."""
    set_aside: Mapping[str, str] = field(default_factory=dict)
    """Classes that were left out, each with its reason."""

    def to_json(self) -> dict[str, Any]:
        """Everything but the curves."""
        return {
            "classes": dict(self.classes),
            "set_aside": dict(self.set_aside),
            "features": list(self.features),
            "folds": self.folds,
            **asdict(self.options),
            "learners": {
                name: {"mean_auc": figures.mean_auc}
                | {key: value for key, value in vars(figures).items() if key != "curves"}
                for name, figures in self.learners.items()
            },
            "failures": dict(self.failures),
        }
