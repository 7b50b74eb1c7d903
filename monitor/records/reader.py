"""The one path from raw rows to labelled records. It reads only the fields that it must."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Annotated

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.config.field_names import name_key
from monitor.config.records import RecordSettings
from monitor.records.classes import TOO_MANY_CLASSES, Classes
from monitor.records.labelled import BAD_TIME, DUPLICATE, FILTERED, Records
from monitor.records.problems import explain
from monitor.records.repeats import Repeats
from monitor.records.slots import Slots
from monitor.records.times import read_times
from monitor.records.values import value_key
from monitor.sources.cells import Coded, coded, match_name
from monitor.sources.chunk import Chunk, Rows
from monitor.sources.messages import JsonRows
from monitor.stored import Stored

_EXAMPLES = 500


class _RowFilter:
    """Which rows of a chunk are still in, and why the others are out."""

    def __init__(self, chunk: Chunk) -> None:
        self.kept = np.ones(len(chunk.rows), dtype=bool)
        self.skipped = dict(chunk.skipped)
        self._offsets = chunk.offsets

    def skip(self, rows: Bools, reason: str) -> None:
        rows = rows & self.kept
        if rows.any():
            earlier = self.skipped.get(reason, self._offsets[:0])
            self.skipped[reason] = np.append(earlier, self._offsets[rows])
            self.kept &= ~rows

    def skip_values(self, labels: Coded, reasons: list[str | None]) -> None:
        """`reasons` has an entry for each distinct label."""
        for reason in sorted(set(filter(None, reasons))):
            self.skip(np.array([one == reason for one in reasons])[labels.codes], reason)


class Reader:
    _classes: Annotated[Classes, Stored("classes")]
    _repeats: Annotated[Repeats, Stored("repeats")]
    _slots: Annotated[Slots | None, Stored("slots")]

    def __init__(self, settings: RecordSettings) -> None:
        self._settings = settings
        self._wanted_label = settings.label.name
        self._keep = {name: set(map(value_key, values)) for name, values in settings.keep.items()}
        self._classes = Classes(settings.label)
        self._repeats = Repeats(settings.id)
        self._slots = Slots(settings, settings.slots, self._classes) if settings.slots else None
        self._skipped = Counter[str]()
        self._examples: Rows | None = None
        self.label_field: str | None = None
        """As the records spell it. None until one of them has given a class."""

    def read(self, chunk: Chunk, awaited: Collection[str] = ()) -> Records:
        """Never raises on a record: one that cannot be used is skipped, with a reason.

        With slots, the result is the slots that closed. They wait for the `awaited` places.
        """
        rows, row_filter = chunk.rows, _RowFilter(chunk)
        if self._keep:
            row_filter.skip(~self._to_keep(rows), FILTERED)
        labels = coded(rows.field(self.label_field or self._wanted_label))
        meanings = list(map(self._classes.meaning, labels.distinct))
        row_filter.skip_values(labels, [meaning.reason for meaning in meanings])
        row_filter.skip(self._headers(rows, labels), "repeated_header")
        times = self._times(chunk)
        if self._settings.time.field or self._settings.slots:
            row_filter.skip(np.isnan(times), BAD_TIME)
        if self._settings.id.fields:
            texts = labels.map(value_key)
            reason = FILTERED if self._settings.expects_copies else DUPLICATE
            row_filter.skip(self._repeats.repeated(rows, row_filter.kept, texts), reason)

        classes, codes = self._classes.admit(meanings, np.bincount(labels.codes[row_filter.kept]))
        codes = codes[labels.codes]
        row_filter.skip(codes < 0, TOO_MANY_CLASSES)

        offsets = chunk.offsets
        if not row_filter.kept.all():
            kept = np.flatnonzero(row_filter.kept)
            rows, codes, times, offsets = rows.take(kept), codes[kept], times[kept], offsets[kept]
        records = Records(rows, classes, codes, times, chunk.place, offsets, row_filter.skipped)
        if self.label_field is None:
            self._note_start(chunk, records)
        return (
            self._slots.add(records, chunk.times is not None, awaited) if self._slots else records
        )

    def flush(self) -> Iterator[Records]:
        """At the end of the input: the slots that are still open."""
        return self._slots.flush() if self._slots else iter(())

    def problem(self) -> str | None:
        """Why nothing usable has come so far. None once something has, or if nothing came."""
        if self.label_field is not None or not self._skipped:
            return None
        return explain(self._skipped, self._examples or JsonRows([]), self._settings)

    @property
    def corrections(self) -> int:
        """Grows while duplicates come with other labels than their first copies."""
        return self._repeats.corrections

    def class_name(self, text: str) -> str:
        """The class that a user means by this spelling."""
        return self._classes.name(text)

    def knows(self, text: str) -> bool:
        """Whether any record has carried this class."""
        return self._classes.has_records(text)

    def _to_keep(self, rows: Rows) -> Bools:
        wanted = np.ones(len(rows), dtype=bool)
        for name, values in self._keep.items():
            cells = coded(rows.field(name))
            listed = [value_key(value) in values for value in cells.distinct]
            wanted &= np.array(listed, dtype=bool)[cells.codes]
        return wanted

    def _headers(self, rows: Rows, labels: Coded) -> Bools:
        """Rows that were a repeated CSV header before a table became Parquet, JSON or a frame."""
        name = name_key(self._wanted_label)
        alike = labels.map(lambda label: isinstance(label, str) and name_key(label) == name, bool)
        if alike.any():
            (first,) = rows.take(np.flatnonzero(alike)[:1]).dicts()
            if sum(name_key(str(value)) == name_key(field) for field, value in first.items()) > 1:
                return alike
        return np.zeros(len(rows), dtype=bool)

    def _times(self, chunk: Chunk) -> Floats:
        time = self._settings.time
        if time.field:
            return read_times(chunk.rows.field(time.field), time.format)
        return np.full(len(chunk.rows), np.nan) if chunk.times is None else chunk.times

    def _note_start(self, chunk: Chunk, records: Records) -> None:
        """Until a record is usable, keep what it takes to say why none is."""
        if len(records):
            names = records.rows.take(_first(1, records.rows)).fields()
            self.label_field = match_name(self._wanted_label, names) or self._wanted_label
            self._examples = None
            return
        self._skipped.update({reason: len(rows) for reason, rows in records.skipped.items()})
        if len(chunk.rows):
            self._examples = chunk.rows.take(_first(_EXAMPLES, chunk.rows))


def _first(count: int, rows: Rows) -> Ints:
    return np.arange(min(count, len(rows)))
