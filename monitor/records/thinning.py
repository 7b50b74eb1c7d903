"""Thin records out evenly, without a random generator to seed or to save."""

import numpy as np

from monitor.arrays import Floats, Ints


def scattered(numbers: Ints) -> Floats:
    """Ranks in [0, 1), the lowest of which are spread evenly over any run of numbers."""
    golden = np.uint64(0x9E3779B97F4A7C15)
    return numbers.astype(np.uint64) * golden / 2.0**64


def lowest_per_group(groups: Ints, ranks: Floats, count: int) -> Ints:
    """The positions of each group's `count` lowest ranks, ascending."""
    order = np.lexsort((ranks, groups))
    place = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return np.sort(order[place < count])
