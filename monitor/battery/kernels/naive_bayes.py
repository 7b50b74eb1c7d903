"""Gaussian naive Bayes: two passes for the moments, then many test rows side by side.

Everything is float64 and no square is expanded. A feature that is constant in a class has a
variance near 1e-9, which would magnify any rounding into a different prediction.
"""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bytes, Floats, Floats32
from monitor.battery.kernels.columns import LANES, ROOM, in_chunks, in_groups
from monitor.battery.kernels.distances import slabs_of
from monitor.battery.kernels.lanes import ACCUMULATOR, Vector, aligned, full, load, store, where
from monitor.jit import inline, jit

_SLAB = ACCUMULATOR // 2  # test rows that are scored side by side
_STRIP = 16  # features whose moments are added up side by side


@dataclass(frozen=True)
class NaiveBayesKernel:
    """Stands for ``GaussianNB``."""

    var_smoothing: float = 1e-9

    def predict(
        self, train: Floats32, labellings: Bytes, test: Floats32, classes: int, seed: int
    ) -> Bytes:
        features = train.shape[1]
        rows = aligned((len(train), features + -features % _STRIP), np.float64)
        rows[:, :features] = train
        smoothing = self.var_smoothing * rows.var(axis=0).max() or np.finfo(np.float32).tiny
        slabs = slabs_of(test, np.float64, _SLAB)

        def predict_some(some: Bytes) -> Bytes:
            groups = in_groups(some)
            sizes = np.zeros((len(groups) * LANES, classes))
            means, variances = aligned((2, *sizes.shape, rows.shape[1]), np.float64)
            _moments(rows, groups, sizes, means, variances)
            variances = variances[:, :, :features] + smoothing
            with np.errstate(divide="ignore"):
                baselines = np.log(sizes) - np.log(variances).sum(axis=2) / 2
            predictions = np.empty((some.shape[1], len(slabs) * _SLAB), np.uint8)
            _likeliest(slabs, baselines, means, 0.5 / variances, predictions)
            return predictions[:, : len(test)].T

        return in_chunks(predict_some, labellings, ROOM // (4 * classes * features))


@jit
def _moments(rows: Floats, groups: Bytes, sizes: Floats, means: Floats, variances: Floats) -> None:
    """Fill ``sizes`` (L, classes), ``means`` and ``variances`` (L, classes, f).

    A group's sums stay in the first-level cache while the rows stream past.
    """
    for group in range(len(groups)):
        first = group * LANES
        for row in range(len(rows)):
            for lane in range(LANES):
                sizes[first + lane, groups[group, row, lane]] += 1
            for strip in range(0, rows.shape[1], _STRIP):
                values = load(_STRIP, rows, row, strip)
                for lane in range(LANES):
                    _add(values, means, first + lane, groups[group, row, lane], strip)
        _divide(means, sizes, first)
        for row in range(len(rows)):
            for strip in range(0, rows.shape[1], _STRIP):
                values = load(_STRIP, rows, row, strip)
                for lane in range(LANES):
                    label = groups[group, row, lane]
                    gap = values - load(_STRIP, means, first + lane, label, strip)
                    _add(gap * gap, variances, first + lane, label, strip)
        _divide(variances, sizes, first)


@inline
def _add(values: Vector, sums: Floats, column: int, label: int, strip: int) -> None:
    store(load(_STRIP, sums, column, label, strip) + values, sums, column, label, strip)


@inline
def _divide(sums: Floats, sizes: Floats, first: int) -> None:
    for column in range(first, first + LANES):
        for label in range(sums.shape[1]):
            for feature in range(sums.shape[2]):
                sums[column, label, feature] /= max(sizes[column, label], 1.0)


@jit
def _likeliest(
    slabs: Floats, baselines: Floats, means: Floats, steepness: Floats, predictions: Bytes
) -> None:
    """Fill ``predictions`` (L, m) with the class of the highest joint log-likelihood."""
    for slab in range(len(slabs)):
        for column in range(len(predictions)):
            best, winner = full(_SLAB, -np.inf), full(_SLAB, np.uint8(0))
            for label in range(baselines.shape[1]):
                score = full(_SLAB, baselines[column, label])
                for feature in range(slabs.shape[1]):
                    gap = load(_SLAB, slabs, slab, feature) - means[column, label, feature]
                    score -= gap * gap * steepness[column, label, feature]
                best, winner = where(score > best, score, best), where(score > best, label, winner)
            store(winner, predictions, column, slab * _SLAB)
