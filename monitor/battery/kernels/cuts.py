"""The cuts that trees and stumps may make, and every row's answers as bit sets.

A cut asks "is this feature at most this threshold?". Cuts are chosen from the features alone,
so they and their answers serve every labelling.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Floats, Floats32, Ints
from monitor.battery.kernels.lanes import load, pack
from monitor.jit import jit

Words: TypeAlias = NDArray[np.uint32]

WORD = 32
"""Rows in one word of a bit set."""


class Cuts(NamedTuple):
    """The feature (cuts,) and the threshold (cuts,) of each cut."""

    features: Ints
    thresholds: Floats32

    def answers(self, columns: Floats32) -> Words:
        """Bit sets (cuts, words) of the rows that go left, for the result of ``columns_of``."""
        left = np.empty((len(self.features), columns.shape[1] // WORD), np.uint32)
        _answer(self.features, self.thresholds, columns, left)
        return left


class Gaps:
    """The gaps between the neighbouring values of each feature, from which cuts are drawn.

    A feature with at most ``resolution`` gaps gets a cut in each. For the others, cuts are spread
    evenly over a blend of quantiles and distance: quantiles resolve where the rows are, and
    distance separates the few rows that lie apart, as those of a rare class often do.
    """

    def __init__(self, train: Floats32, resolution: int) -> None:
        middles, chances = zip(*(_gaps(column, resolution) for column in train.T), strict=True)
        self._resolution = resolution
        self._middles = np.concatenate(middles)
        self._features = np.repeat(np.arange(len(middles)), [len(each) for each in middles])
        self._edges = np.concatenate(chances).cumsum()  # feature i spans i to i + 1

    def draw(self, random: np.random.Generator) -> Cuts:
        """``resolution`` cuts per feature, in order, with repeats where gaps are few."""
        return self._cuts(self._pick(random.uniform(0.01, 0.99, self._features[-1] + 1)))

    def distinct(self) -> Cuts:
        """At most ``resolution`` cuts per feature, in order, without repeats."""
        return self._cuts(np.unique(self._pick(np.full(self._features[-1] + 1, 0.5))))

    def _pick(self, offsets: Floats) -> Ints:
        steps = (offsets[:, None] + np.arange(self._resolution)) / self._resolution
        return self._edges.searchsorted((np.arange(len(offsets))[:, None] + steps).ravel())

    def _cuts(self, gaps: Ints) -> Cuts:
        return Cuts(self._features[gaps], self._middles[gaps])


def columns_of(rows: Floats32) -> Floats32:
    """Rows (n, f) as columns (f, n), filled up to whole words."""
    columns = np.zeros((rows.shape[1], -(-len(rows) // WORD) * WORD), np.float32)
    columns[:, : len(rows)] = rows.T
    return columns


def _gaps(column: Floats32, resolution: int) -> tuple[Floats32, Floats]:
    """The middle of each gap, and its share of the feature's cuts."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) == 1:
        return values, np.ones(1)
    middles = (values[:-1] / 2 + values[1:] / 2).astype(np.float32)
    middles = np.where(middles < values[1:], middles, values[:-1])  # rounding may have closed it
    if len(middles) <= resolution:
        return middles, np.full(len(middles), 1 / len(middles))
    crowds = np.minimum(counts[:-1] + counts[1:], 2 * len(column) / resolution)
    widths = np.diff(values.astype(np.float64))
    return middles, _capped(2 * crowds / crowds.sum() + widths / widths.sum(), resolution)


def _capped(weights: Floats, resolution: int) -> Floats:
    """Shares in proportion to the weights, but none worth more than one cut."""
    ranked = np.sort(weights)
    tails = ranked.cumsum()[::-1][:resolution]
    cap = (tails / np.arange(resolution, 0, -1)).min()
    capped = np.minimum(weights, cap)
    return np.asarray(capped / capped.sum())


@jit
def _answer(features: Ints, thresholds: Floats32, columns: Floats32, left: Words) -> None:
    for cut in range(len(features)):
        feature, threshold = features[cut], thresholds[cut]
        if cut and feature == features[cut - 1] and threshold == thresholds[cut - 1]:
            for word in range(left.shape[1]):
                left[cut, word] = left[cut - 1, word]
        else:
            for word in range(left.shape[1]):
                left[cut, word] = pack(load(WORD, columns, feature, word * WORD) <= threshold)
