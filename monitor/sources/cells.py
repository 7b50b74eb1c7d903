"""The values of one field, in a form that is the same for JSON and for tables."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from monitor.arrays import Floats, Ints, Texts
from monitor.config.field_names import name_key

EXACT = 2.0**53
"""From here on, a float no longer holds every whole number."""

OBJECT = b"object"
"""Stands for a nested object where a single value was asked for."""

Value: TypeAlias = str | int | float | bytes | None

_NUMBERS = {int, float, type(None)}
_PLAIN = _NUMBERS | {str}


class Coded(NamedTuple):
    """Values as positions in a list of the distinct ones, so that each is interpreted once."""

    distinct: Sequence[Value]
    codes: Ints

    def map(self, function: Callable[[Any], object], dtype: DTypeLike = object) -> NDArray[Any]:
        return np.fromiter(map(function, self.distinct), dtype, len(self.distinct))[self.codes]


Cells: TypeAlias = Floats | Coded
"""Plain numbers with NaN for gaps, where that loses nothing."""


def cells_of(values: Sequence[Any], kinds: set[type] | None = None) -> Cells:
    """Pack Python values, whose types the caller may already know."""
    kinds = kinds or set(map(type, values))
    if kinds <= _NUMBERS:
        try:
            numbers = np.array(values, dtype=np.float64)
        except OverflowError:
            return code(values)
        if is_exact(numbers):
            return numbers
    return code(values if kinds <= _PLAIN else list(map(_plain, values)))


def is_exact(numbers: Floats) -> bool:
    return not (np.abs(numbers) >= EXACT).any()


def code(values: Sequence[Value]) -> Coded:
    """The distinct values come in the order of their first appearance."""
    distinct = list(dict.fromkeys(values))
    position = dict(zip(distinct, range(len(distinct)), strict=True))
    return Coded(distinct, np.fromiter(map(position.__getitem__, values), np.int64, len(values)))


def class_numbers(labels: Texts, numbers: Mapping[str, int]) -> Ints:
    """Each label's number, or -1 for a class that has none.

    >>> class_numbers(np.array(["scan", "new"], object), {"benign": 0, "scan": 1}).tolist()
    [1, -1]
    """
    return np.fromiter(map(numbers.get, labels.tolist(), repeat(-1)), np.int64, len(labels))


def coded(cells: Cells) -> Coded:
    if isinstance(cells, Coded):
        return cells
    distinct, codes = np.unique(cells, return_inverse=True)
    return Coded(distinct.tolist(), codes)


def dicts_of(fields: Mapping[str, Cells]) -> list[dict[str, Any]]:
    """Columns as records that are ready to be written as JSON."""
    columns = map(_json_values, fields.values())
    return [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]


def match_name(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that is meant: the same spelling, or else the first with the same key."""
    return (
        name
        if name in names
        else next((one for one in names if name_key(one) == name_key(name)), None)
    )


def _json_values(cells: Cells) -> list[Any]:
    if isinstance(cells, Coded):
        return list(cells.map(lambda value: None if isinstance(value, bytes) else value))
    values = cells.astype(object)
    whole = cells == np.floor(cells)
    values[whole] = cells[whole].astype(np.int64)
    values[np.isnan(cells)] = None
    return list(values)


def _plain(value: object) -> Value:
    if isinstance(value, bool):
        return "true" if value else "false"
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return OBJECT
    if isinstance(value, list | tuple):
        items = [_plain(item) for item in value if item is not None]
        return OBJECT if OBJECT in items else ",".join(map(str, items))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
