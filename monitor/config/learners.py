"""Learners that the user adds by import path, and how any declared learner is built."""

import inspect
import pkgutil
import threading
from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from monitor.config.base import Section

_importing = threading.Lock()
"""River's modules import each other in circles, which fails when two threads start at once."""


class LearnerSettings(Section):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")
    """The learner's name in results and metrics."""
    path: str
    """A scikit-learn or River classifier, such as `sklearn.ensemble.ExtraTreesClassifier`."""
    params: dict[str, Any] = Field(default_factory=dict)
    """The constructor's arguments. Write a nested classifier as `{path: ..., params: ...}`."""
    refit: bool = False
    """Train a River learner afresh on each labelling, so that it counts in the pool. Otherwise it
    learns online, from pane to pane. A scikit-learn learner is always refitted."""

    @property
    def incremental(self) -> bool:
        return is_incremental(classifier_class(self.path))

    @model_validator(mode="after")
    def _builds(self) -> Self:
        try:
            model = build(self.path, self.params, seed=0)
            # scikit-learn would not look at the values until the first fit.
            if hasattr(model, "_parameter_constraints"):
                model._validate_params()
        except Exception as error:
            raise ValueError(f"learner {self.name}: {error}") from None
        return self


def classifier_class(path: str) -> Any:
    """Import a class, and refuse it unless it is a scikit-learn or River classifier."""
    try:
        with _importing:
            found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot import {path}: {error}") from None
    if not inspect.isclass(found) or not (
        is_incremental(found) or _inherits(found, "sklearn.base.ClassifierMixin")
    ):
        raise ValueError(f"{path} is not a scikit-learn or River classifier")
    return found


def is_incremental(kind: type) -> bool:
    return _inherits(kind, "river.base.classifier.Classifier")


def _inherits(kind: type, ancestor: str) -> bool:
    """By name, so that using one library does not import the other."""
    return any(f"{base.__module__}.{base.__name__}" == ancestor for base in kind.__mro__)


def build(path: str, params: Mapping[str, Any], seed: int) -> Any:
    """A new classifier, seeded unless `params` has a seed of its own."""
    kind = classifier_class(path)
    accepted = inspect.signature(kind).parameters
    arguments = {name: seed for name in ("random_state", "seed") if name in accepted}
    for name, value in params.items():
        nested = isinstance(value, Mapping) and "path" in value
        arguments[name] = build(value["path"], value.get("params", {}), seed) if nested else value
    return kind(**arguments)
