"""Aggregate records into time slots, each of which goes on as one record."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Annotated

import numpy as np

from monitor.arrays import Bools, Floats, Ints, Texts
from monitor.config.records import RecordSettings, SlotSettings, TimeSettings
from monitor.records.catalog import Catalog
from monitor.records.classes import BENIGN, TOO_MANY_CLASSES, Classes, Meaning
from monitor.records.labelled import LATE, STRAY_TIME, Records
from monitor.records.names import Role
from monitor.records.summaries import Summaries, summarise
from monitor.records.table import Table
from monitor.records.thinning import lowest_per_group, scattered
from monitor.records.times import read_times
from monitor.records.values import key
from monitor.records.watermark import Watermark
from monitor.sources.cells import code
from monitor.sources.chunk import Chunk, Rows
from monitor.stored import Stored

PLACE = "slots"
SLOT_SAMPLE = 10_000
"""A fuller slot is described by an even sample of this size. Its volume and label stay exact."""
HELD_CELLS = 8_000_000
"""Values that the open slots may hold. Beyond that, the oldest slots close."""

_RAW_ROWS = 20_000
_LEARNING_SAMPLE = 5000


def slot_starts(chunks: Iterable[Chunk], time: TimeSettings, slots: SlotSettings) -> Floats:
    """When the slot of each row begins, exactly as the slot's own record gives it."""
    times = np.concatenate(
        [read_times(c.rows.field(time.field or ""), time.format) for c in chunks]
    )
    length = _microseconds(slots)
    return np.where(np.isnan(times), np.nan, _slot_at(np.nan_to_num(times), length) * length / 1e6)


def _microseconds(slots: SlotSettings) -> int:
    return round(slots.length.total_seconds() * 1e6)


def _slot_at(times: Floats | float, length: int) -> Ints:
    """In whole microseconds, so that 0.3 s is in the fourth slot of 0.1 s."""
    return np.rint(np.multiply(times, 1e6)).astype(np.int64) // length


class _Held:
    """The records of the open slots, in the order of arrival."""

    _arrived: Annotated[int, Stored("arrived")]
    _seen: Annotated[int, Stored("seen")]

    def __init__(self) -> None:
        self._table = Table.of()
        self._raw: list[Rows] = []
        self._tags = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, object))]
        self._arrived = self._seen = self._unconverted = 0

    def add(self, rows: Rows, slots: Ints, labels: Texts) -> None:
        self._raw.append(rows)
        self._tags.append((slots, np.arange(len(rows)) + self._arrived, labels))
        self._arrived += len(rows)
        self._unconverted += len(rows)
        if self._unconverted > _RAW_ROWS:
            self._convert()

    @property
    def cells(self) -> int:
        return self._table.numbers.size

    def end_of_oldest(self, cells: int) -> int:
        """Where the oldest slots that hold about so many values end. There is at least one."""
        slots = np.sort(self._convert()[0])
        return int(slots[min(cells // max(len(self._table.names), 1), len(slots) - 1)]) + 1

    def unseen(self) -> tuple[Table, Texts]:
        """A sample of the records that have arrived since the last call."""
        _, arrivals, labels = self._convert()
        rows = np.flatnonzero(arrivals >= self._seen)
        classes = code(labels[rows].tolist()).codes
        rows = rows[lowest_per_group(classes, scattered(arrivals[rows]), _LEARNING_SAMPLE)]
        self._seen = self._arrived
        return self._table.take(rows), labels[rows]

    def pop(self, end: int) -> tuple[Table, Ints]:
        """Remove the records of the slots before `end`."""
        slots = self._convert()[0]
        rows = np.flatnonzero(slots < end)
        table = self._table.take(rows)
        self._keep(np.flatnonzero(slots >= end))
        return table, slots[rows]

    @property
    def _records(self) -> Annotated[tuple[Table, tuple[Ints, Ints, Texts]], Stored("records")]:
        tags = self._convert()
        return self._table, tags

    @_records.setter
    def _records(self, records: tuple[Table, tuple[Ints, Ints, Texts]]) -> None:
        self._table, self._tags = records[0], [records[1]]

    def _convert(self) -> tuple[Ints, Ints, Texts]:
        if self._raw:
            older = [self._table] if len(self._table) else []
            self._table = Table.concat([*older, Table.of(*self._raw)])
            slots, arrivals, labels = map(np.concatenate, zip(*self._tags, strict=True))
            self._raw, self._tags, self._unconverted = [], [(slots, arrivals, labels)], 0
            if np.unique_counts(slots).counts.max() > SLOT_SAMPLE:
                self._keep(lowest_per_group(slots, scattered(arrivals), SLOT_SAMPLE))
        return self._tags[0]

    def _keep(self, rows: Ints) -> None:
        slots, arrivals, labels = self._tags[0]
        self._table = self._table.take(rows).without_empty()
        self._tags = [(slots[rows], arrivals[rows], labels[rows])]


class Slots:
    """On a live stream, a slot closes when the stream's time is past it by the lateness. A file
    has no hurry: its slots stay open for as long as they fit in memory, so its order hardly
    matters. A record whose slot has closed is counted as late.
    """

    _microseconds: Annotated[int, Stored("microseconds", must_match=True)]
    _held: Annotated[_Held, Stored("held")]
    _counts: Annotated[defaultdict[int, Counter[str]], Stored("counts")]
    _catalog: Annotated[Catalog, Stored("catalog")]
    _watermark: Annotated[Watermark, Stored("watermark")]
    _next: Annotated[int, Stored("next")]
    _closed: Annotated[int, Stored("closed")]

    def __init__(self, settings: RecordSettings, slots: SlotSettings, classes: Classes) -> None:
        self._microseconds = _microseconds(slots)
        self._classes = classes
        self._target = slots.target and classes.name(slots.target)
        self._background = set(map(classes.name, slots.background))
        self._catalog = Catalog(settings.model_copy(update={"slots": None}))
        lateness = settings.time.lateness.total_seconds()
        self._watermark = Watermark(lateness, span=max(lateness, slots.length.total_seconds()))
        self._held = _Held()
        self._counts = defaultdict(Counter)
        self._closed = 0
        self._next = 0
        """Every earlier slot is closed."""

    def add(self, records: Records, live: bool, awaited: Collection[str] = ()) -> Records:
        """Take records, and give the slots that close."""
        if not live:
            unused = self._hold_timely(records, np.zeros(len(records), dtype=bool), self._next)
            return self._close(self._end_of_excess(), {**records.skipped, **unused})
        first, *rest = self._watermark.observe(records, awaited)
        oldest_open = np.maximum(self._slot_at(np.maximum(first.watermarks, 0)), self._next)
        skipped = {
            **records.skipped,
            **self._hold_timely(first.records, first.stray_time, oldest_open),
        }
        if not rest:
            end = int(self._slot_at(max(self._watermark.time, 0)))
            return self._close(max(end, self._end_of_excess()), skipped)
        # Time has gone back, so the open slots would never close.
        closed = self._close(max(self._counts, default=0) + 1, skipped)
        self._next = 0
        for segment in rest:
            self._hold(segment.records)
        return closed

    def flush(self) -> Iterator[Records]:
        while self._counts:
            yield self._close(self._held.end_of_oldest(HELD_CELLS // 8), {})

    def _slot_at(self, times: Floats | float) -> Ints:
        return _slot_at(times, self._microseconds)

    def _hold_timely(
        self, records: Records, stray_time: Bools, oldest_open: Ints | int
    ) -> dict[str, Ints]:
        """Return the offsets of the other records, by reason."""
        late = (self._slot_at(records.times) < oldest_open) & ~stray_time
        self._hold(records.take(np.flatnonzero(~stray_time & ~late)))
        unused = {STRAY_TIME: records.offsets[stray_time], LATE: records.offsets[late]}
        return {reason: offsets for reason, offsets in unused.items() if len(offsets)}

    def _end_of_excess(self) -> int:
        """The slots before this one must close, for the others to fit in memory."""
        excess = self._held.cells - HELD_CELLS
        return self._held.end_of_oldest(excess + HELD_CELLS // 8) if excess > 0 else 0

    def _hold(self, records: Records) -> None:
        if len(records):
            slots = self._slot_at(records.times)
            labels = np.array(records.classes, dtype=object)[records.codes]
            self._held.add(records.rows, slots, labels)
            for (slot, label), count in Counter(zip(slots.tolist(), labels, strict=True)).items():
                self._counts[slot][label] += count

    def _close(self, end: int, skipped: Mapping[str, Ints]) -> Records:
        closing = sorted(slot for slot in self._counts if slot < end) if end > self._next else []
        self._next = max(self._next, end)
        counts = [self._counts.pop(slot) for slot in closing]
        rows = self._summarise(end, closing, counts) if closing else Summaries({}, 0)
        labels = list(map(self._label, counts))
        meanings = [Meaning(key(label), label) for label in labels]
        classes, codes = self._classes.admit(meanings, np.ones(len(labels), np.int64))
        times = np.array(closing, np.int64) * self._microseconds / 1e6
        offsets = np.arange(len(closing)) + self._closed + 1
        self._closed += len(closing)
        records = Records(rows, classes, codes, times, PLACE, offsets, skipped)
        if (codes >= 0).all():
            return records
        skipped = {**skipped, TOO_MANY_CLASSES: offsets[codes < 0]}
        return replace(records.take(np.flatnonzero(codes >= 0)), skipped=skipped)

    def _summarise(self, end: int, closing: list[int], counts: list[Counter[str]]) -> Summaries:
        """Fields are chosen among the records, as without slots, so no leak is summarised."""
        features = self._catalog.read(*self._held.unseen(), None)[0].columns
        table, slots = self._held.pop(end)
        identities = [
            name
            for name, reason in self._catalog.ignored.items()
            if reason in (Role.ADDRESS, Role.SOURCE_PORT)
        ]
        volumes = np.array([present.total() for present in counts])
        return summarise(table, np.searchsorted(closing, slots), volumes, features, identities)

    def _label(self, present: Counter[str]) -> str:
        if self._target:
            return self._target if self._target in present else f"not {self._target}"
        notable = [name for name in present if not self._is_background(name)]
        return " + ".join(sorted(notable or present, key=key))

    def _is_background(self, name: str) -> bool:
        return name in self._background if self._background else bool(BENIGN.search(name))
