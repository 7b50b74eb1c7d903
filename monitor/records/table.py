"""Records with every field converted. Only sampled records get this far."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Annotated, Self

import numpy as np

from monitor.arrays import Floats, Ints, Texts
from monitor.records.values import Column, column_of, spell
from monitor.sources.cells import coded, match_name
from monitor.sources.chunk import ALWAYS_ROOM, Rows, room_for
from monitor.stored import Stored


@dataclass(frozen=True)
class Table:
    names: Annotated[tuple[str, ...], Stored("names")]
    """Sorted, so that the order of the input's fields never matters."""
    numbers: Annotated[Floats, Stored("numbers")]
    """(fields, records)."""
    words: Annotated[Mapping[str, Texts], Stored("words")]
    """For the fields that have any."""

    @classmethod
    def of(cls, *parts: Rows) -> Self:
        """All these rows, in order. Many small parts cost no more than one large one."""
        runs = [list(run) for _, run in groupby(filter(len, parts), attrgetter("schema"))]
        return cls.concat([cls._converted(type(run[0]).concat(run)) for run in runs])

    @classmethod
    def _converted(cls, rows: Rows) -> Self:
        fields = rows.fields()
        names = tuple(sorted(fields))
        numbers, words = np.empty((len(names), len(rows))), {}
        for index, name in enumerate(names):
            numbers[index], found = column_of(fields[name])
            if found is not None:
                words[name] = found
        return cls(names, numbers, words)

    def __len__(self) -> int:
        return int(self.numbers.shape[1])

    @property
    def width(self) -> int:
        """Its fields, less those beyond the room that its values call for."""
        if len(self.names) <= ALWAYS_ROOM:
            return len(self.names)
        values = sum(int(column.present.sum()) for column in self.columns().values())
        return min(len(self.names), room_for(values / max(len(self), 1)))

    def take(self, rows: Ints) -> Self:
        words = {name: values[rows] for name, values in self.words.items()}
        return type(self)(self.names, np.ascontiguousarray(self.numbers[:, rows]), words)

    @classmethod
    def concat(cls, tables: Sequence[Self]) -> Self:
        """A field that a table lacks is all gaps there. Past the limit, the rarest fields go."""
        if len(tables) == 1:
            return tables[0]
        names = tuple(sorted(set[str]().union(*(table.names for table in tables))))
        total = sum(map(len, tables))
        if len(names) > ALWAYS_ROOM:
            filled = Counter[str]()
            for table in tables:
                filled.update({n: int(c.present.sum()) for n, c in table.columns().items()})
            room = room_for(filled.total() / max(total, 1))
            names = tuple(sorted(name for name, _ in filled.most_common(room)))
        position = {name: index for index, name in enumerate(names)}
        # The last row takes the fields that are left out.
        numbers = np.full((len(names) + 1, total), np.nan)
        words: dict[str, Texts] = {}
        start = 0
        for table in tables:
            span = slice(start, start + len(table))
            numbers[[position.get(name, -1) for name in table.names], span] = table.numbers
            for name in table.words.keys() & position.keys():
                if name not in words:
                    words[name] = np.full(total, None)
                words[name][span] = table.words[name]
            start = span.stop
        return cls(names, numbers[:-1], words)

    def without_empty(self) -> Self:
        """Without the fields that have no value."""
        kept = {name: column.present.any() for name, column in self.columns().items()}
        if all(kept.values()):
            return self
        words = {name: values for name, values in self.words.items() if kept[name]}
        return type(self)(tuple(filter(kept.get, kept)), self.numbers[list(kept.values())], words)

    def columns(self) -> dict[str, Column]:
        pairs = zip(self.names, self.numbers, strict=True)
        return {name: Column(numbers, self.words.get(name)) for name, numbers in pairs}

    def column(self, name: str) -> Column:
        """A field by its name in any letter case. All gaps if there is none."""
        if found := match_name(name, self.names):
            return Column(self.numbers[self.names.index(found)], self.words.get(found))
        return Column(np.full(len(self), np.nan), None)

    def texts(self, name: str) -> Texts:
        return self.column(name).texts()


def texts(rows: Rows, name: str) -> Texts:
    """One field as text, without converting the others."""
    return coded(rows.field(name)).map(spell)
