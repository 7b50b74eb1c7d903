"""Array types, and the operations on them that several stages share."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Bools: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Floats32: TypeAlias = NDArray[np.float32]
Texts: TypeAlias = NDArray[np.object_]
"""An object array whose items are ``str`` or ``None``."""

Tree: TypeAlias = dict[str, Any]
"""What is stored, without pickling: nested dicts with text keys, lists, JSON scalars (NaN and
infinities too), numeric arrays and ``Texts``."""

Columns = TypeVar("Columns")
"""A dataclass in which each field has one entry per record."""


def take_rows(columns: Columns, rows: Ints) -> Columns:
    """These rows of each field. One that is no array has a `take` of its own."""
    taken = (one[rows] if isinstance(one, np.ndarray) else one.take(rows) for one in _of(columns))
    return type(columns)(*taken)


def joined_arrays(parts: Sequence[Any]) -> dict[str, Any]:
    """By name, each array field of these dataclasses, end to end."""
    return {
        field.name: np.concatenate([getattr(part, field.name) for part in parts])
        for field in fields(parts[0])
        if isinstance(getattr(parts[0], field.name), np.ndarray)
    }


def _of(columns: Any) -> list[Any]:
    return [getattr(columns, field.name) for field in fields(columns)]


def crosstab(rows: Ints, columns: Bytes | Ints) -> Ints:
    """Records per pair of numbers.

    >>> crosstab(np.array([0, 0, 1]), np.array([1, 1, 0])).tolist()
    [[0, 2], [1, 0]]
    """
    shape = (int(rows.max()) + 1, int(columns.max()) + 1)
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)


def distinct(*columns: NDArray[Any]) -> tuple[Ints, Ints]:
    """The first row of each distinct vector, and for each row the number of its vector.

    >>> [part.tolist() for part in distinct(np.array([7, 7, 7]), np.array([0, 1, 0]))]
    [[0, 1], [0, 1, 0]]
    """
    matrices = [column[:, None] if column.ndim == 1 else column for column in columns]
    values = np.ascontiguousarray(np.hstack(matrices, dtype=np.float32, casting="unsafe"))
    rows = values.view(f"V{values.itemsize * values.shape[1]}").ravel()
    # As `np.unique` does, but with one copy of the rows in place of three.
    order = rows.argsort(kind="stable")
    rows = rows[order]
    starts = np.ones(len(rows), dtype=bool)
    starts[1:] = rows[1:] != rows[:-1]
    return order[starts], (np.cumsum(starts) - 1)[order.argsort()]
