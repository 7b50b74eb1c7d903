"""Handling many labellings: a few at a time, side by side, and one winning class for each."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bytes

LANES = 16
"""Labellings that share one vector, in the kernels that fit them side by side."""

ROOM = 1 << 23
"""How many numbers a kernel's largest array should hold."""


def in_chunks(predict: Callable[[Bytes], Bytes], labellings: Bytes, columns: int) -> Bytes:
    """Apply ``predict`` to about equal chunks of at most that many columns."""
    chunks = -(-labellings.shape[1] // max(1, columns))
    return np.hstack([predict(some) for some in np.array_split(labellings, chunks, axis=1)])


def in_groups(labellings: Bytes) -> Bytes:
    """Labellings (n, L) as (groups, n, LANES). The last one fills the lanes that are left."""
    filled = np.pad(labellings, ((0, 0), (0, -labellings.shape[1] % LANES)), mode="edge")
    groups = np.ascontiguousarray(filled, np.uint8).view(f"V{LANES}")  # copied whole, not by byte
    return groups.T[:, :, None].copy().view(np.uint8)


def present(labellings: Bytes, classes: int) -> Bytes:
    """Which classes occur in each of the labellings (n, L), as (groups, classes, LANES)."""
    return in_groups(np.array([(labellings == label).any(axis=0) for label in range(classes)]))


def winners(votes: Iterable[NDArray[Any]]) -> Bytes:
    """The first class with the most votes, given one array of votes per class.

    Unlike ``argmax``, this is fast for few classes and needs only one class at a time.
    """
    each = iter(votes)
    best = next(each).copy(order="K")
    labels = np.zeros_like(best, np.uint8)
    for label, earned in enumerate(each, start=1):
        np.maximum(labels, (earned > best) * np.uint8(label), out=labels)
        np.maximum(best, earned, out=best)
    return labels
