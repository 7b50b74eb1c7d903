"""A pane that is still taking records."""

from collections import Counter
from collections.abc import Collection
from typing import Annotated

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.records.labelled import Records
from monitor.records.table import Table
from monitor.sources.chunk import Rows
from monitor.stored import Stored
from monitor.windows.sample import Tags
from monitor.windows.sampling import WIDE, Sampler, class_rows, smallest

RARE_SAMPLE = 500
"""The most records that a pane keeps on top, because they look like a rare class."""
_RAW = 256
"""The most wide records that are held raw, in which form they take many times the memory."""
_PROBED = 8


class OpenPane:
    """Counts every record, and holds on to those whose key is still small enough for the sample.

    They stay raw until the pane is closed or saved, because later ones push most of them out.
    """

    counts: Annotated[Counter[str], Stored("counts")]
    rare_counts: Annotated[Counter[str], Stored("screened")]
    skipped: Annotated[Counter[str], Stored("skipped")]

    def __init__(self, sampler: Sampler, count_only: Collection[str]) -> None:
        self.counts = Counter()
        self.rare_counts = Counter()
        self.skipped = Counter()
        self.width = 0
        """The fields of its records, once some have been converted."""
        self._wide: bool | None = None
        self._sampler = self._full_sampler = sampler
        self._count_only = count_only
        self._parts: list[Table | Rows] = []
        self._tags: list[Tags] = []
        self._newly_held = 0
        # A record can matter only if its key is under one of these.
        self._limit = 1.0
        self._class_limits: dict[str, float] = {}
        self._rare_limit = 1.0

    def add(self, records: Records, keys: Floats, looks_rare: Bools) -> None:
        sampled = np.array([name not in self._count_only for name in records.classes])
        looks_rare = looks_rare & sampled[records.codes]
        self.counts += _count(records.classes, records.codes)
        self.rare_counts += _count(records.classes, records.codes[looks_rare])

        limits = [max(self._limit, self._class_limits.get(name, 1.0)) for name in records.classes]
        wanted = keys < (sampled * limits)[records.codes]
        rows = np.flatnonzero(wanted | (looks_rare & (keys < self._rare_limit)))
        if not len(rows):
            return
        self._parts.append(records.rows.take(rows))
        self._tags.append(
            Tags(
                labels=np.array(records.classes, dtype=object)[records.codes[rows]],
                keys=keys[rows],
                looks_rare=looks_rare[rows],
                times=records.times[rows],
                places=np.full(len(rows), records.place, dtype=object),
                offsets=records.offsets[rows],
            )
        )
        self._newly_held += len(rows)
        if self._wide is not False and sum(map(len, self._raw())) >= _RAW:
            if self._wide is None:
                some = records.rows.take(rows[:_PROBED])
                self._wide = Table.of(some).width > WIDE
            if self._wide:
                self.contents()
        if self._newly_held > self._sampler.size:
            self._shed()

    def contents(self) -> tuple[Table, Tags]:
        """The records held, converted, in the order of arrival."""
        if self._newly_held:
            self._shed()
        tables = [part for part in self._parts if isinstance(part, Table)]
        if raw := self._raw():
            tables.append(Table.of(*raw))
        table, tags = Table.concat(tables), Tags.concat(self._tags)
        self._parts, self._tags = [table], [tags]
        self.width = max(self.width, table.width)
        self._sampler = self._full_sampler.for_width(self.width)
        return table, tags

    def _raw(self) -> list[Rows]:
        return [part for part in self._parts if not isinstance(part, Table)]

    def choose(self, tags: Tags) -> tuple[Ints, Ints]:
        """Of the records held, the rows of the sample and those of the rare sample."""
        looks_rare = np.flatnonzero(tags.looks_rare)
        return (
            np.flatnonzero(self._sampler.keep(tags.labels, tags.keys)),
            looks_rare[smallest(tags.keys[looks_rare], RARE_SAMPLE)],
        )

    def _shed(self) -> None:
        """Let go of the records that were pushed out, and tighten the limits."""
        tags = Tags.concat(self._tags)
        kept = np.zeros(len(tags), dtype=bool)
        kept[np.concatenate(self.choose(tags))] = True
        ends = np.cumsum([len(part) for part in self._tags])
        pieces = zip(self._parts, self._tags, np.split(kept, ends[:-1]), strict=True)
        self._parts, self._tags, self._newly_held = [], [], 0
        for part, part_tags, part_kept in pieces:
            if len(rows := np.flatnonzero(part_kept)):
                self._parts.append(part if part_kept.all() else part.take(rows))
                self._tags.append(part_tags.take(rows))

        classes = class_rows(tags.labels)
        quota = self._sampler.quota(len(classes))
        self._limit = _limit(tags.keys, self._sampler.size)
        self._class_limits = {name: _limit(tags.keys[at], quota) for name, at in classes.items()}
        self._rare_limit = _limit(tags.keys[tags.looks_rare], RARE_SAMPLE)

    @property
    def _records(self) -> Annotated[tuple[Table, Tags], Stored("records")]:
        return self.contents()

    @_records.setter
    def _records(self, records: tuple[Table, Tags]) -> None:
        self._parts, self._tags = [records[0]], [records[1]]
        self._shed()


def _count(classes: tuple[str, ...], codes: Ints) -> Counter[str]:
    counts = np.bincount(codes, minlength=len(classes)).tolist()
    return Counter(dict(zip(classes, counts, strict=True)))


def _limit(keys: Floats, count: int) -> float:
    """A new key has to be under this to be among the `count` smallest."""
    return float(np.partition(keys, count - 1)[count - 1]) if len(keys) >= count else 1.0
