"""The built-in learners, for one labelling at a time.

Each runs the algorithm of a scikit-learn estimator on the same random numbers, only faster. The
battery's kernels gain their speed from sharing work among labellings, and try fewer thresholds.
"""

import functools
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from monitor.battery.pools import Learner
from monitor.comparison.models.ensembles import AdaBoost, Bagging, DecisionTree, RandomForest
from monitor.comparison.models.library import LibraryModel
from monitor.comparison.models.mlp import Mlp
from monitor.comparison.models.model import Model, ModelOutput, estimate
from monitor.comparison.models.simple import Knn, NaiveBayes, Svm

__all__ = ["Model", "ModelOutput", "estimate", "model_for"]

_COMPILED: dict[str, Any] = {
    "knn": Knn,
    "gnb": NaiveBayes,
    "adaboost": AdaBoost,
    "dt": DecisionTree,
    "rf": RandomForest,
    "mlp": Mlp,
    "svm": Svm,
    "bagging": Bagging,
}


def model_for(name: str, learner: Learner, chosen: Mapping[str, Any]) -> Model:
    """The learner with the parameters ``chosen`` by a grid search.

    Its library runs a learner that the user added, or one with a parameter that is missing here.
    """
    params = {**learner.params, **chosen}
    if params.get("criterion") == "gini" and not learner.added:
        del params["criterion"]
    kind = None if learner.added else _COMPILED.get(name)
    if kind is None or params.keys() - {field.name for field in fields(kind)}:
        return LibraryModel(learner.path, params)
    _load(kind)
    model: Model = kind(**params)
    return model


@functools.cache
def _load(kind: Any) -> None:
    """Loading or compiling a model's code is no part of its cost, so two records do that first."""
    records = np.eye(2, dtype=np.float32)
    kind().estimate(records, np.arange(2, dtype=np.uint8), records, 0)
