"""Rows that stay encoded until a field is asked for, and what each encoding has to provide."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Ints
from monitor.sources.cells import Cells, cells_of
from monitor.sources.messages import JsonRows, Record, find

MAX_MESSAGE_BYTES = 1 << 22
MAX_MESSAGE_RECORDS = 50_000

Objects = NDArray[np.object_]


class View(Protocol):
    """Reads the rows of one schema. Each row has its bytes, and what was parsed when it came."""

    sees_every_field: bool
    """If not, `values` may give None for a field that the whole record has."""

    def values(self, payloads: Objects, parsed: Objects, name: str) -> list[Any]:
        """What `find` would give for the whole records."""
        ...

    def records(self, payloads: Objects, parsed: Objects) -> list[Record]: ...


class _WholeRecords:
    sees_every_field = True

    def values(self, payloads: Objects, parsed: Objects, name: str) -> list[Any]:
        return find(parsed.tolist(), name)

    def records(self, payloads: Objects, parsed: Objects) -> list[Record]:
        return list(parsed)


WHOLE = _WholeRecords()
"""The view of rows that are parsed in full."""


def objects(values: Sequence[Any]) -> Objects:
    return np.fromiter(values, object, len(values))


def joined(payloads: list[bytes]) -> tuple[bytes, Ints]:
    """The bytes in a row, and where each payload ends."""
    return b"".join(payloads), np.cumsum(np.fromiter(map(len, payloads), np.int64, len(payloads)))


def parse_each(
    parse: Callable[[bytes], Any], payloads: list[bytes], allowed: Bools, error: type[Exception]
) -> tuple[list[Any], list[int]]:
    """What `parse` makes of each payload, and the positions of those that it refused or that are
    not allowed, which get None. The loop over sound payloads runs in C."""
    if not allowed.all():  # a zero byte is neither JSON nor protobuf
        payloads = [
            one if ok else b"\0" for one, ok in zip(payloads, allowed.tolist(), strict=True)
        ]
    parsed: list[Any] = []
    refused, remaining = [], map(parse, payloads)
    while len(parsed) < len(payloads):
        try:
            parsed.extend(remaining)
        except error:
            refused.append(len(parsed))
            parsed.append(None)
    return parsed, refused


def find_in_columns(columns: Mapping[str, list[Any]], name: str, count: int) -> list[Any]:
    """`find` for records of which only the top-level fields that may matter were read."""
    if not columns:
        return [None] * count
    if list(columns) == [name]:
        return columns[name]
    rows = zip(*columns.values(), strict=True)
    return find([dict(zip(columns, row, strict=True)) for row in rows], name)


@dataclass(frozen=True)
class LazyRows:
    """`Rows` of any mix of schemas."""

    table: Objects
    """(3, rows): each row's view, its bytes, and what was parsed of it."""
    schema = "encoded"

    @classmethod
    def of(
        cls, view: View, payloads: Sequence[bytes] | None, parsed: Sequence[Any] | None = None
    ) -> Self:
        table = np.empty((3, len(payloads or parsed or ())), object)
        table[0].fill(view)
        for line, values in ((1, payloads), (2, parsed)):
            if values:
                table[line] = objects(values)
        return cls(table)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(np.concatenate([part.table for part in parts], axis=1))

    def __len__(self) -> int:
        return int(self.table.shape[1])

    def take(self, rows: Ints) -> Self:
        return type(self)(self.table.take(rows, axis=1))

    def values(self, name: str) -> list[Any]:
        values = np.empty(len(self), object)
        for view, rows in self._views():
            found = view.values(self.table[1, rows], self.table[2, rows], name)
            sure = view.sees_every_field or None not in found
            if sure and len(found) == len(self):
                return found
            values[rows] = objects(found)
            if not sure:
                unsure = np.arange(len(self))[rows][[value is None for value in found]]
                records = view.records(*self.table[1:, unsure])
                self.table[:, unsure] = self.of(WHOLE, None, records).table  # for the next field
                values[unsure] = objects(find(records, name))
        return list(values.tolist())

    def field(self, name: str) -> Cells:
        return cells_of(self.values(name))

    def fields(self) -> dict[str, Cells]:
        return JsonRows(self.dicts()).fields()

    def dicts(self) -> list[Record]:
        records = np.empty(len(self), object)
        for view, rows in self._views():
            records[rows] = objects(view.records(*self.table[1:, rows]))
        return list(records.tolist())

    def _views(self) -> Iterator[tuple[View, slice | Ints]]:
        views = self.table[0].tolist()
        if views and views.count(views[0]) == len(views):
            yield views[0], slice(None)
        else:
            yield from [(view, np.array(rows)) for view, rows in positions(views).items()]


def positions(keys: Iterable[Any]) -> dict[Any, list[int]]:
    """Where each key is."""
    found: dict[Any, list[int]] = {}
    for position, key in enumerate(keys):
        found.setdefault(key, []).append(position)
    return found


class Decoded(NamedTuple):
    """The records of some messages. A message is known by its position among them."""

    rows: LazyRows
    messages: Ints
    """The message of each row, in ascending order."""
    rejected: list[tuple[int, str]]
    """A message and a reason, for each thing in it that is no record."""

    @classmethod
    def of(cls, rows: LazyRows, messages: Iterable[int], rejected: list[tuple[int, str]]) -> Self:
        return cls(rows, np.fromiter(messages, np.int64, len(rows)), rejected)

    @classmethod
    def nothing(cls, rejected: Iterable[tuple[int, str]]) -> Self:
        return cls.of(LazyRows.of(WHOLE, None), (), list(rejected))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        rejected = sorted(fault for part in parts for fault in part.rejected)
        parts = [part for part in parts if len(part.rows)] or [cls.nothing(())]
        if len(parts) == 1:
            return parts[0]._replace(rejected=rejected)
        messages = np.concatenate([part.messages for part in parts])
        order = np.argsort(messages, kind="stable")
        rows = LazyRows.concat([part.rows for part in parts])
        return cls(rows.take(order), messages[order], rejected)

    def renumbered(self, messages: Sequence[int] | Ints) -> Self:
        """For the records of a selection of messages, or of pieces of them."""
        numbers = np.asarray(messages, np.int64)
        rejected = [(int(numbers[message]), reason) for message, reason in self.rejected]
        return type(self)(self.rows, numbers[self.messages], rejected)


class Schema(Protocol):
    """One way to read the bytes of messages."""

    def read(self, payloads: list[bytes]) -> Decoded:
        """Never raises, and neither do the rows that it gives."""
        ...
