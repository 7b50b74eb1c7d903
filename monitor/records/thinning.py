"""Thin records out evenly, without a random generator to seed or to save."""

import numpy as np

from monitor.arrays import Floats, Ints


def scattered(numbers: Ints) -> Floats:
    """Ranks in [0, 1), the lowest of which are spread evenly over any run of numbers."""
    golden = np.uint64(0x9E3779B97F4A7C15)
    return numbers.astype(np.uint64) * golden / 2.0**64


def lowest_per_group(groups: Ints, ranks: Floats, count: int) -> Ints:
    """The positions of each group's `count` lowest ranks, ascending."""
    return np.flatnonzero(places_in_group(groups, ranks) < count)


def evenly(groups: Ints, ranks: Floats, size: int) -> Ints:
    """At most `size` positions, ascending, shared evenly among the groups that can fill their part.

    >>> evenly(np.array([0, 0, 0, 0, 1]), np.array([0.4, 0.1, 0.3, 0.2, 0.9]), 3).tolist()
    [1, 3, 4]
    """
    return np.sort(np.argsort(places_in_group(groups, ranks), kind="stable")[:size])


def places_in_group(groups: Ints, ranks: Floats) -> Ints:
    """Each item's place in its own group, from 0 for the lowest rank."""
    order = np.lexsort((ranks, groups))
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return places
