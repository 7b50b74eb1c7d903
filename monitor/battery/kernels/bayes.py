"""Gaussian naive Bayes: two passes for the moments, then 128 test rows side by side.

Everything is float64 and no square is expanded. A feature that is constant in a class has a
variance near 1e-9, which would magnify any rounding into a different prediction.
"""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bytes, Floats, Floats32
from monitor.battery.kernels.columns import ROOM, in_chunks
from monitor.battery.kernels.distances import SLAB, slabs_of
from monitor.battery.kernels.lanes import full, load, store, where
from monitor.jit import jit

_STRIP = 8  # features whose moments are added up side by side


@dataclass(frozen=True)
class Bayes:
    """Stands for ``GaussianNB``."""

    var_smoothing: float = 1e-9

    def predict(
        self, train: Floats32, labellings: Bytes, test: Floats32, classes: int, seed: int
    ) -> Bytes:
        features = train.shape[1]
        rows = np.zeros((len(train), features + -features % _STRIP))
        rows[:, :features] = train
        smoothing = self.var_smoothing * rows.var(axis=0).max() or np.finfo(np.float32).tiny
        slabs = slabs_of(test, np.float64)

        def predict_some(some: Bytes) -> Bytes:
            by_column = np.array(some.T, np.uint8, order="C")
            sizes = np.zeros((len(by_column), classes))
            means, variances = np.zeros((2, *sizes.shape, rows.shape[1]))
            _moments(rows, by_column, sizes, means, variances)
            variances = variances[:, :, :features] + smoothing
            with np.errstate(divide="ignore"):
                baselines = np.log(sizes) - np.log(variances).sum(axis=2) / 2
            predictions = np.empty((len(by_column), len(slabs) * SLAB), np.uint8)
            _likeliest(slabs, baselines, means, 0.5 / variances, predictions)
            return predictions[:, : len(test)].T

        return in_chunks(predict_some, labellings, ROOM // (4 * classes * features))


@jit
def _moments(
    rows: Floats, labellings: Bytes, sizes: Floats, means: Floats, variances: Floats
) -> None:
    """Fill ``sizes`` (L, classes), ``means`` and ``variances`` (L, classes, f)."""
    strips = range(0, rows.shape[1], _STRIP)
    for column in range(len(labellings)):
        for row in range(len(rows)):
            label = labellings[column, row]
            sizes[column, label] += 1
            for strip in strips:
                total = load(_STRIP, means, column, label, strip) + load(_STRIP, rows, row, strip)
                store(total, means, column, label, strip)
        for label in range(sizes.shape[1]):
            for feature in range(rows.shape[1]):
                means[column, label, feature] /= max(sizes[column, label], 1.0)
        for row in range(len(rows)):
            label = labellings[column, row]
            share = 1 / sizes[column, label]
            for strip in strips:
                gap = load(_STRIP, rows, row, strip) - load(_STRIP, means, column, label, strip)
                total = load(_STRIP, variances, column, label, strip) + gap * gap * share
                store(total, variances, column, label, strip)


@jit
def _likeliest(
    slabs: Floats, baselines: Floats, means: Floats, steepness: Floats, predictions: Bytes
) -> None:
    """Fill ``predictions`` (L, m) with the class of the highest joint log-likelihood."""
    for slab in range(len(slabs)):
        for column in range(len(baselines)):
            best, winner = full(SLAB, -np.inf), full(SLAB, np.uint8(0))
            for label in range(baselines.shape[1]):
                score = full(SLAB, baselines[column, label])
                for feature in range(slabs.shape[1]):
                    gap = load(SLAB, slabs, slab, feature) - means[column, label, feature]
                    score -= gap * gap * steepness[column, label, feature]
                best, winner = where(score > best, score, best), where(score > best, label, winner)
            store(winner, predictions, column, slab * SLAB)
