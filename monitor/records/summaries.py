"""Describe each slot's records by a row of figures, for all slots at once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.records.encoding import normalised, numbers_of
from monitor.records.features import Feature
from monitor.records.names import Role, role_of
from monitor.records.packet_arrays import array_of, with_summaries
from monitor.records.spellings import PROTOCOLS, TCP_FLAGS
from monitor.records.table import Table
from monitor.records.values import Column
from monitor.sources.cells import Cells, Coded, code, dicts_of

PERCENTILES = (5, 25, 50, 75, 95, 99)

_PROTOCOL_NAMES = {number: name for name, number in reversed(PROTOCOLS.items())}


@dataclass(frozen=True)
class Summaries:
    """The `Rows` of slots."""

    columns: Mapping[str, Cells]
    count: int

    @property
    def schema(self) -> object:
        """Equal to no other, so these are converted part by part."""
        return object()

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        (only,) = parts
        return only

    def __len__(self) -> int:
        return self.count

    def take(self, rows: Ints) -> Self:
        columns = {
            name: Coded(cells.distinct, cells.codes[rows])
            if isinstance(cells, Coded)
            else cells[rows]
            for name, cells in self.columns.items()
        }
        return type(self)(columns, len(rows))

    def field(self, name: str) -> Cells:
        return self.columns.get(name, np.full(self.count, np.nan))

    def fields(self) -> dict[str, Cells]:
        return dict(self.columns)

    def dicts(self) -> list[dict[str, Any]]:
        return dicts_of(self.fields())


def summarise(
    table: Table,
    slots: Ints,
    volumes: Ints,
    features: Sequence[Feature],
    identities: Sequence[str],
) -> Summaries:
    """`slots` gives each row's position in `volumes`, which counts unsampled records too.

    Of `identities`, such as addresses, only the spread is described: a value would name the host,
    and with it the label.
    """
    columns: dict[str, Cells] = {"records": volumes.astype(np.float64)}
    fields = with_summaries(table.columns(), filter(None, (array_of(f.name) for f in features)))
    gaps = Column(np.full(len(table), np.nan), None)
    for name in identities:
        ranks, _ = _ranked(fields.get(name, gaps))
        columns |= _named(name, _Sorted(ranks, slots, len(volumes)).spread())
    for feature in features:
        describe = _categories if feature.categorical else _numbers
        role = role_of(feature.name)
        column = normalised(fields.get(feature.name, gaps), role)
        if not feature.categorical:
            column = Column(numbers_of(column, role), None)
        columns |= _named(feature.name, describe(column, slots, volumes))
        columns |= _named(feature.name, _shares(column, role, slots))
    return Summaries(columns, len(volumes))


_Figures = Iterator[tuple[str, Cells]]


def _named(field: str, figures: _Figures) -> dict[str, Cells]:
    return {f"{field}.{figure}": cells for figure, cells in figures}


def _numbers(column: Column, slots: Ints, volumes: Ints) -> _Figures:
    ordered = _Sorted(column.numbers, slots, len(volumes))
    mean = ordered.mean(ordered.values)
    yield "total", ordered.sum(ordered.values) * volumes / np.bincount(slots)
    yield "min", ordered.quantile(0)
    yield "mean", mean
    yield "max", ordered.quantile(1)
    yield "std", np.sqrt(ordered.mean((ordered.values - mean[ordered.slots]) ** 2))
    for percent in PERCENTILES:
        yield f"p{percent:02}", ordered.quantile(percent / 100)
    yield from ordered.spread()
    yield "commonest", ordered.commonest()


def _categories(column: Column, slots: Ints, volumes: Ints) -> _Figures:
    ranks, texts = _ranked(column)
    ordered = _Sorted(ranks, slots, len(volumes))
    yield from ordered.spread()
    commonest = np.nan_to_num(ordered.commonest(), nan=len(texts)).astype(np.int64)
    yield "commonest", Coded([*texts, None], commonest)


def _shares(column: Column, role: Role, slots: Ints) -> _Figures:
    """The share of a slot's records with each protocol, or with each TCP flag."""

    def share(marked: Bools) -> Floats:
        return np.bincount(slots, marked) / np.bincount(slots)

    if role is Role.PROTOCOL:
        for number, name in _PROTOCOL_NAMES.items():
            yield name, share(column.numbers == number)
        yield "other", share(column.present & ~np.isin(column.numbers, list(_PROTOCOL_NAMES)))
    if role is Role.TCP_FLAGS:
        for bit, name in enumerate(TCP_FLAGS):
            yield name, share(column.numbers // 2**bit % 2 == 1)


def _ranked(column: Column) -> tuple[Floats, list[str]]:
    """Each value's position among the sorted distinct texts, and those texts."""
    cells = code(column.texts().tolist())
    texts = sorted(text for text in cells.distinct if isinstance(text, str))
    rank = {text: position for position, text in enumerate(texts)}
    return cells.map(lambda text: rank.get(text, np.nan), np.float64), texts


class _Sorted:
    """A field's values without the gaps, by slot and then by value. Equal neighbours form a run."""

    def __init__(self, values: Floats, slots: Ints, count: int) -> None:
        present = np.flatnonzero(~np.isnan(values))
        order = present[np.lexsort((values[present], slots[present]))]
        self.values, self.slots = values[order], slots[order]
        self._sizes = np.bincount(self.slots, minlength=count)
        self._starts = np.cumsum(self._sizes) - self._sizes
        changes = (np.diff(self.values, prepend=np.nan) != 0) | (
            np.diff(self.slots, prepend=0) != 0
        )
        self._runs = np.flatnonzero(changes)
        self._run_slots = self.slots[self._runs]
        self._run_shares = np.diff(self._runs, append=len(order)) / self._sizes[self._run_slots]
        self._top_shares = np.zeros(count)
        np.maximum.at(self._top_shares, self._run_slots, self._run_shares)

    def sum(self, terms: Floats) -> Floats:
        return np.bincount(self.slots, terms, len(self._sizes)).astype(np.float64)

    def mean(self, terms: Floats) -> Floats:
        return self._unless_empty(self.sum(terms) / np.maximum(self._sizes, 1))

    def quantile(self, share: float) -> Floats:
        """Interpolated linearly between the two nearest values."""
        position = share * np.maximum(self._sizes - 1, 0)
        padded = np.append(self.values, np.nan)
        low = padded[self._starts + np.floor(position).astype(np.int64)]
        high = padded[self._starts + np.ceil(position).astype(np.int64)]
        return self._unless_empty(low + (high - low) * (position % 1))

    def spread(self) -> _Figures:
        count = len(self._sizes)
        surprise = -self._run_shares * np.log2(self._run_shares)
        yield "entropy", np.bincount(self._run_slots, surprise, count).astype(np.float64)
        yield "distinct", np.bincount(self._run_slots, minlength=count).astype(np.float64)
        yield "top_share", self._top_shares

    def commonest(self) -> Floats:
        """The smallest, where several are equally common."""
        longest = self._run_shares == self._top_shares[self._run_slots]
        commonest = np.full(len(self._sizes), np.nan)
        np.fmin.at(commonest, self._run_slots[longest], self.values[self._runs[longest]])
        return commonest

    def _unless_empty(self, figures: Floats) -> Floats:
        return np.where(self._sizes > 0, figures, np.nan)
