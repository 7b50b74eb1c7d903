"""Every metric, from confusion matrices of shape (..., given, predicted).

Where a metric would divide by zero, it is 0.
"""

import logging
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bytes, Floats
from monitor.config.battery import BatterySettings
from monitor.jit import jit
from monitor.records.classes import BENIGN
from monitor.records.values import key

log = logging.getLogger(__name__)

Counts: TypeAlias = NDArray[Any]
"""Whole or weighted counts."""


def confusions(
    given: Bytes, predicted: Bytes, classes: int, weights: Floats | None = None
) -> Floats:
    """(labellings, given, predicted), from two arrays of shape (records, labellings).

    Each record counts by its weight, or as 1.
    """
    if given.shape != predicted.shape or predicted.max(initial=0) >= classes:
        raise ValueError("the predictions are not one known class for each record")
    counts = np.zeros((given.shape[1], classes, classes))
    weights = np.ones(len(given)) if weights is None else weights
    _count(np.ascontiguousarray(given), np.ascontiguousarray(predicted), weights, counts)
    return counts


@jit
def _count(given: Bytes, predicted: Bytes, weights: Floats, counts: Floats) -> None:
    for record in range(given.shape[0]):
        weight = weights[record]
        for labelling in range(given.shape[1]):
            counts[labelling, given[record, labelling], predicted[record, labelling]] += weight


def kappa(counts: Counts) -> Floats:
    """Cohen's kappa: 1 is perfect, and 0 is chance at any class balance.

    >>> kappa(np.array([[[80, 0], [0, 20]], [[80, 0], [20, 0]]])).tolist()
    [1.0, 0.0]
    """
    right, given, predicted = _margins(counts)
    total, chance = given.sum(axis=-1), (given * predicted).sum(axis=-1)
    return _ratio(total * right.sum(axis=-1) - chance, total**2 - chance)


def mcc(counts: Counts) -> Floats:
    right, given, predicted = _margins(counts)
    total, chance = given.sum(axis=-1), (given * predicted).sum(axis=-1)
    spread = (total**2 - (given**2).sum(axis=-1)) * (total**2 - (predicted**2).sum(axis=-1))
    return _ratio(total * right.sum(axis=-1) - chance, np.sqrt(spread))


def accuracy(counts: Counts) -> Floats:
    right, given, _ = _margins(counts)
    return _ratio(right.sum(axis=-1), given.sum(axis=-1))


def recalls(counts: Counts) -> Floats:
    """(..., classes)"""
    right, given, _ = _margins(counts)
    return _ratio(right, given)


def precisions(counts: Counts) -> Floats:
    """(..., classes)"""
    return recalls(counts.swapaxes(-1, -2))


def f1_scores(counts: Counts) -> Floats:
    """(..., classes)"""
    right, given, predicted = _margins(counts)
    return _ratio(2 * right, given + predicted)


def performance(counts: Counts, metric: str, positive: int | None) -> Floats:
    """A metric by name. Without a positive class, F1 and recall are means over the classes."""
    if metric in ("kappa", "mcc", "accuracy"):
        return {"kappa": kappa, "mcc": mcc, "accuracy": accuracy}[metric](counts)
    per_class = f1_scores(counts) if metric in ("f1", "macro_f1") else recalls(counts)
    if positive is not None:
        return per_class[..., positive]
    return _ratio(per_class.sum(axis=-1), np.count_nonzero(counts.sum(axis=-1), axis=-1))


def positive_class(classes: Sequence[str], labels: Bytes, settings: BatterySettings) -> int | None:
    """The class that the metric singles out, if it singles one out."""
    if settings.metric not in ("f1", "recall"):
        return None
    names = list(map(key, classes))
    if settings.positive:
        if (wanted := key(settings.positive)) in names:
            return names.index(wanted)
        log.warning("the positive class %s is not among those judged", settings.positive)
    if len(classes) > 2:
        return None
    counts = np.bincount(labels)
    return min(
        (1, 0), key=lambda at: (bool(BENIGN.search(names[at])), names[at] != "1", counts[at])
    )


def _margins(counts: Counts) -> tuple[Floats, Floats, Floats]:
    """Per class: the records that are right, given and predicted."""
    right = np.diagonal(counts, axis1=-2, axis2=-1).astype(float)
    return right, counts.sum(axis=-1).astype(float), counts.sum(axis=-2).astype(float)


def _ratio(above: Floats, below: Counts) -> Floats:
    return np.divide(above, below, out=np.zeros(np.shape(above)), where=below > 0)
