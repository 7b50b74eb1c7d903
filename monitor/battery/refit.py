"""The plain way to predict: one fresh fit for each labelling. The kernels are held to it."""

import functools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from monitor.arrays import Bytes, Floats, Floats32
from monitor.config.learners import build, classifier_class, is_incremental


class Incremental:
    """A River classifier that takes arrays, as a scikit-learn classifier does."""

    def __init__(self, model: Any) -> None:
        if not model._multiclass:
            model = classifier_class("river.multiclass.OneVsRestClassifier")(model)
        self.model = model
        self.classes_ = np.empty(0, dtype=np.uint8)

    def fit(self, features: Floats32, labels: Bytes) -> Self:
        """One pass over the records, on top of what was learned before."""
        for record, label in zip(features.tolist(), labels.tolist(), strict=True):
            self.model.learn_one(dict(enumerate(record)), label)
        self.classes_ = np.union1d(self.classes_, labels)
        return self

    def predict(self, features: Floats32) -> Bytes:
        """A model that has no opinion yet says the first class."""
        answers = (self.model.predict_one(dict(enumerate(row))) for row in features.tolist())
        return np.array([self.classes_[0] if one is None else one for one in answers], np.uint8)

    def predict_proba(self, features: Floats32) -> Floats:
        answers = (self.model.predict_proba_one(dict(enumerate(row))) for row in features.tolist())
        classes = self.classes_.tolist()
        return np.array([[answer.get(label, 0.0) for label in classes] for answer in answers])


def new_model(path: str, params: Mapping[str, Any], seed: int) -> Any:
    """An unfitted classifier of either library, with `fit` and `predict`."""
    model = build(path, params, seed)
    _hush_advice()
    return Incremental(model) if is_incremental(type(model)) else model


@functools.cache
def _hush_advice() -> None:
    """scikit-learn would say at every fit that it did not converge, or that a fold is small.

    The filter stays: one that came and went would race between threads.
    """
    warnings.filterwarnings("ignore", category=UserWarning, module="sklearn")


@dataclass(frozen=True)
class Refit:
    """Stands in for a kernel, for any classifier."""

    path: str
    params: Mapping[str, Any]

    def predict(
        self, train: Floats32, labellings: Bytes, test: Floats32, classes: int, seed: int
    ) -> Bytes:
        """(test records, labellings), from labellings of shape (train records, labellings)."""
        predictions = np.empty((len(test), labellings.shape[1]), dtype=np.uint8)
        for index, labels in enumerate(labellings.T):
            if (labels == labels[0]).all():  # Many classifiers refuse a single class.
                predictions[:, index] = labels[0]
            else:
                model = new_model(self.path, self.params, seed)
                predictions[:, index] = model.fit(train, labels).predict(test)
        return predictions
