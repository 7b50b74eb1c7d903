"""The learners, declared by import path so that none is imported before it is needed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from monitor.battery.kernels.light import LIGHT
from monitor.config.battery import BatterySettings

STACKERS = ("vote", "gml")
BASES = ("dt", "gnb", "mlp", "svm", "rf", "knn")
"""The single models whose answers the stackers combine."""

_BATCH = {
    "knn": "sklearn.neighbors.KNeighborsClassifier",
    "gnb": "sklearn.naive_bayes.GaussianNB",
    "adaboost": "sklearn.ensemble.AdaBoostClassifier",
    "dt": "sklearn.tree.DecisionTreeClassifier",
    "rf": "sklearn.ensemble.RandomForestClassifier",
    "mlp": "sklearn.neural_network.MLPClassifier",
    "svm": "sklearn.svm.SVC",
    "bagging": "sklearn.ensemble.BaggingClassifier",
}
_RIVER: dict[str, tuple[str, dict[str, Any]]] = {
    "river_tree": (
        "river.tree.HoeffdingTreeClassifier",
        # River's defaults wait for thousands of records before each split.
        {
            "split_criterion": "gini",
            "grace_period": 100,
            "delta": 0.01,
            "tau": 0.15,
            "max_depth": 10,
        },
    ),
    "river_logistic": ("river.linear_model.LogisticRegression", {}),
}


@dataclass(frozen=True)
class Learner:
    path: str
    params: Mapping[str, Any] = field(default_factory=dict)
    incremental: bool = False
    online: bool = False
    added: bool = False
    """By the user, so it may be slow, hang or crash."""


def learners(settings: BatterySettings) -> dict[str, Learner]:
    """All that have to be trained: those that report, bar the stackers, and the stackers' bases."""
    tuned = LIGHT if settings.pool == "default" else {}
    known = {name: Learner(path, tuned.get(name, {})) for name, path in _BATCH.items()}
    for name, (path, params) in _RIVER.items():
        known[name] = Learner(path, params, incremental=True, online=True)
    for extra in settings.extra:
        learner = Learner(extra.path, extra.params, extra.incremental, added=True)
        known[extra.name] = replace(learner, online=learner.incremental and not extra.refit)
    needed = settings.names + (BASES if stackers(settings) else ())
    return {name: known[name] for name in needed if name not in STACKERS}


def stackers(settings: BatterySettings) -> list[str]:
    return [name for name in settings.names if name in STACKERS]


def failures(settings: BatterySettings, causes: Mapping[str, str]) -> dict[str, str]:
    """Which of the learners that report have failed. A stacker fails with any of its bases."""
    found = dict(causes)
    if base := next((base for base in BASES if base in causes), None):
        found |= dict.fromkeys(STACKERS, f"needs {base}: {causes[base]}")
    return {name: found[name] for name in settings.names if name in found}
