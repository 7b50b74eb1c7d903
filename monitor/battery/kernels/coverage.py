"""Which estimators, with which parameters, a kernel stands for."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from monitor.arrays import Bytes, Floats32
from monitor.battery.kernels.adaboost import AdaBoostKernel
from monitor.battery.kernels.forest import ForestKernel
from monitor.battery.kernels.hoeffding import HoeffdingTreeKernel
from monitor.battery.kernels.knn import KnnKernel
from monitor.battery.kernels.logistic import LogisticKernel
from monitor.battery.kernels.mlp import MlpKernel
from monitor.battery.kernels.naive_bayes import NaiveBayesKernel
from monitor.battery.kernels.svm import SvmKernel


class Kernel(Protocol):
    def predict(
        self, train: Floats32, labellings: Bytes, test: Floats32, classes: int, seed: int
    ) -> Bytes:
        """Fit ``train`` (n, f) to each of the ``labellings`` (n, L), and classify ``test`` (m, f).

        A column of the result (m, L) depends on the features, the seed and its own labelling
        alone. Features are finite, and labels are under ``classes``, which is 2 to 64.
        """


class Cover(NamedTuple):
    kernel: Any
    """The kernel at the estimator's defaults."""
    free: tuple[str, ...]
    """The parameters that the kernel takes too."""
    fixed: dict[str, Any]
    """Parameters that may be spelled out, at their default."""


def _fields(kernel: Any) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kernel))


_GROWTH = tuple(name for name in _fields(ForestKernel) if name not in ("n_estimators", "bootstrap"))
_TREE = {"criterion": "gini", "class_weight": None, "max_leaf_nodes": None, "ccp_alpha": 0}

COVERS = {
    "sklearn.neighbors.KNeighborsClassifier": Cover(
        KnnKernel(), _fields(KnnKernel), {"weights": "uniform", "metric": "minkowski", "p": 2}
    ),
    "sklearn.naive_bayes.GaussianNB": Cover(
        NaiveBayesKernel(), _fields(NaiveBayesKernel), {"priors": None}
    ),
    "sklearn.ensemble.AdaBoostClassifier": Cover(
        AdaBoostKernel(), _fields(AdaBoostKernel), {"estimator": None}
    ),
    "sklearn.tree.DecisionTreeClassifier": Cover(
        ForestKernel(1, bootstrap=False, max_features=None), _GROWTH, _TREE | {"splitter": "best"}
    ),
    "sklearn.ensemble.RandomForestClassifier": Cover(
        ForestKernel(), _fields(ForestKernel), _TREE | {"max_samples": None}
    ),
    "sklearn.ensemble.BaggingClassifier": Cover(
        ForestKernel(10, max_features=None), ("n_estimators", "bootstrap"), {"estimator": None}
    ),
    "sklearn.neural_network.MLPClassifier": Cover(
        MlpKernel(),
        _fields(MlpKernel),
        {"activation": "relu", "solver": "adam", "early_stopping": False, "shuffle": True},
    ),
    "sklearn.svm.SVC": Cover(
        SvmKernel(), _fields(SvmKernel), {"kernel": "rbf", "class_weight": None}
    ),
}

ONLINE_KERNELS: dict[str, Callable[..., Any]] = {
    "river.tree.HoeffdingTreeClassifier": HoeffdingTreeKernel,
    "river.linear_model.LogisticRegression": LogisticKernel,
}
"""For the two built-in River learners, with their parameters. Added ones run in River itself."""


def _count(value: Any, least: int = 1) -> bool:
    return type(value) is int and least <= value < 2**31


def _number(value: Any, below: float = math.inf) -> bool:
    return type(value) in (int, float) and 0 <= value < below


def _positive(value: Any) -> bool:
    return _number(value) and value > 0


def _one_layer(value: Any) -> bool:
    return _count(value[0] if isinstance(value, list | tuple) and len(value) == 1 else value)


_ACCEPTS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(["n_neighbors", "n_estimators", "min_samples_leaf"], _count),
    **dict.fromkeys(["max_iter", "n_iter_no_change"], _count),
    **dict.fromkeys(["alpha", "min_impurity_decrease"], _number),
    **dict.fromkeys(["C", "epsilon", "tol", "var_smoothing"], _positive),
    **dict.fromkeys(["learning_rate", "learning_rate_init"], _positive),
    **dict.fromkeys(["beta_1", "beta_2"], lambda value: _number(value, below=1)),
    "batch_size": lambda value: value == "auto" or _count(value),
    "bootstrap": lambda value: type(value) is bool,
    "gamma": lambda value: value in ("scale", "auto") or _positive(value),
    "hidden_layer_sizes": _one_layer,
    "max_depth": lambda value: value is None or _count(value),
    "max_features": lambda value: (
        value in (None, "sqrt", "log2") or _count(value) or (_positive(value) and value <= 1)
    ),
    "min_samples_split": lambda value: _count(value, least=2),
}


def kernel_for(path: str, params: Mapping[str, Any]) -> Kernel | None:
    """The kernel for an estimator and its constructor arguments, or None if none covers them all.

    ``n_jobs`` changes no result, and the seed comes with each call of ``predict``. So a learner
    that fixes its own ``random_state`` has no kernel.

    >>> kernel_for("sklearn.neighbors.KNeighborsClassifier", {"n_neighbors": 3})
    KnnKernel(n_neighbors=3)
    >>> kernel_for("sklearn.neighbors.KNeighborsClassifier", {"weights": "distance"}) is None
    True
    """
    if path not in COVERS:
        return None
    kernel, free, fixed = COVERS[path]
    taken = {name: params[name] for name in free if name in params and _ACCEPTS[name](params[name])}
    for name in params.keys() - taken.keys() - {"n_jobs"}:
        if name not in fixed or params[name] != fixed[name]:
            return None
    covering: Kernel = dataclasses.replace(kernel, **taken)
    return covering
