"""Euclidean distances and exact nearest neighbours.

Distances are sums of squared differences, never expanded into products, so that equal rows are
at distance 0 exactly and close rows keep their order.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from monitor.arrays import Floats32, Ints
from monitor.battery.kernels.lanes import ACCUMULATOR, Vector, aligned, full, largest, load, store
from monitor.jit import inline, jit

SLAB = ACCUMULATOR
"""Rows whose distances to one point are computed side by side."""


def neighbours(reference: Floats32, queries: Floats32, k: int) -> tuple[Ints, Floats32]:
    """Indices (m, k) and distances (m, k) of each query's nearest reference rows, nearest first.

    ``reference`` is (n, f) with n >= k, and ``queries`` (m, f). The earlier row wins a tie.

    >>> indices, distances = neighbours(np.float32([[0], [5], [2]]), np.float32([[3]]), 2)
    >>> indices.tolist(), distances.tolist()
    ([[2, 1]], [[1.0, 2.0]])
    """
    if not 0 < k <= len(reference):
        raise ValueError(f"cannot find {k} neighbours among {len(reference)} rows")
    indices = np.zeros((len(queries), k), np.int64)
    squares = np.full((len(queries), k), np.inf, np.float32)
    points = np.array(queries, np.float32, order="C")
    _search(slabs_of(reference), points, indices, squares, aligned((SLAB,)))
    return indices, np.sqrt(squares)


def slabs_of(rows: Floats32, dtype: DTypeLike = np.float32, width: int = SLAB) -> NDArray[Any]:
    """Rows (n, f) as (slabs, f, width), filled up with rows that are infinitely far away."""
    count, features = -(-len(rows) // width), rows.shape[1]
    padded = np.full((count * width, features), np.inf, np.float32)
    padded[: len(rows)] = rows
    slabs = aligned((count, features, width), dtype)
    slabs[:] = padded.reshape(count, width, features).transpose(0, 2, 1)
    return slabs


@inline
def squared_distances(slabs: Floats32, slab: int, points: Floats32, point: int) -> Vector:
    """From one point to each row of one slab."""
    total = full(SLAB, np.float32(0))
    for feature in range(slabs.shape[1]):
        difference = load(SLAB, slabs, slab, feature) - points[point, feature]
        total += difference * difference
    return total


@jit
def _search(
    slabs: Floats32, queries: Floats32, indices: Ints, squares: Floats32, found: Floats32
) -> None:
    """Keep each query's sorted list up to date while one slab after another is in the cache."""
    last = indices.shape[1] - 1
    for slab in range(len(slabs)):
        for query in range(len(queries)):
            candidates = squared_distances(slabs, slab, queries, query)
            if largest(squares[query, last] - candidates) <= 0:
                continue
            store(candidates, found)
            for lane in range(SLAB):
                if found[lane] < squares[query, last]:
                    place = last
                    while place > 0 and found[lane] < squares[query, place - 1]:
                        squares[query, place] = squares[query, place - 1]
                        indices[query, place] = indices[query, place - 1]
                        place -= 1
                    squares[query, place] = found[lane]
                    indices[query, place] = slab * SLAB + lane
