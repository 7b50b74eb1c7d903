"""Two passes over the input: one draws a sample to learn from, and one gives the verdicts."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from monitor.arrays import Floats, Ints, Texts
from monitor.cleaning.columns import CONFIDENCE, SUGGESTED, VERDICT, converted
from monitor.cleaning.held_out import HeldOutChecker
from monitor.cleaning.originals import all_offsets, readable_rows, table_of
from monitor.cleaning.summary import Summary, VerdictCounts
from monitor.cleaning.survey import CELLS, Batch, Survey
from monitor.cleaning.verdicts import CheckResults, LabelChecker, RecordVerdict
from monitor.cleaning.writers import Added, writer_for
from monitor.config.settings import Settings
from monitor.errors import InputError
from monitor.records.labelled import Records
from monitor.records.values import spell
from monitor.sources.arrow import array_of, text_array
from monitor.sources.cells import code, coded, match_name
from monitor.sources.chunk import Chunk

Passes = Callable[[str], Iterable[Chunk]]
"""Reads the input from its start. It is told what the pass is for, to show its progress."""


@dataclass(frozen=True)
class Verdicts:
    """One entry for each row of a chunk, readable or not."""

    verdicts: Ints
    suggested: Texts
    """A class for each suspect, and None for the others."""
    confidence: Floats
    """NaN for a row without a label."""


class Cleaner:
    """Makes the first pass. `verdicts` makes the second, and `summary` follows it."""

    def __init__(
        self,
        read: Passes,
        settings: Settings,
        checker: Callable[[Survey], LabelChecker] = HeldOutChecker,
        on_read: Callable[[Chunk, Records], None] = lambda chunk, records: None,
    ) -> None:
        self._read = read
        self.survey = Survey(read("Sampling"), settings.streams[0], settings.battery, on_read)
        self._checker = checker(self.survey)
        self._counts = VerdictCounts()

    def verdicts(self) -> Iterator[tuple[Chunk, Verdicts]]:
        """Rows that were added to a file after the first pass would have no model to check them."""
        seen = 0
        for chunk in self._read("Cleaning"):
            records = self.survey.reader.read(chunk)
            if len(offsets := all_offsets(chunk)):
                yield chunk, self._verdicts(records, offsets, seen)
            seen += len(records)
        if self._counts.labelled != self.survey.counts:
            raise InputError("the input changed while it was read. Clean a copy of it")

    def summary(self) -> Summary:
        return self._counts.summary(self.survey, self._checker)

    def _verdicts(self, records: Records, offsets: Ints, first: int) -> Verdicts:
        verdicts = np.full(len(offsets), RecordVerdict.UNKNOWN.value)
        found = Verdicts(verdicts, np.full(len(offsets), None), np.full(len(offsets), np.nan))
        rows = np.searchsorted(offsets, records.offsets)
        if len(records):
            labels = np.array(records.classes, dtype=object)[records.codes]
            batch = self.survey.batch(records.rows, labels, first, self._checker.columns)
            results = self._check(batch)
            checked = np.array([name not in self.survey.count_only for name in records.classes])
            checked = checked[records.codes]
            suspect = results.suspect & checked
            unknown = results.unknown | ~checked
            verdicts[rows] = np.select(
                [suspect, unknown], [RecordVerdict.SUSPECT, RecordVerdict.UNKNOWN]
            )
            found.suggested[rows[suspect]] = results.suggested[suspect]
            found.confidence[rows] = (results.confidence * checked).round(6)
        self._counts.add(records, verdicts[rows], found.suggested[rows])
        return found

    def _check(self, batch: Batch) -> CheckResults:
        """A few records at a time where there are many classes, each of which gets votes."""
        parts = math.ceil(len(batch) * len(self.survey.counts) / CELLS)
        if parts == 1:
            return self._checker.check(batch)
        batches = map(batch.take, np.array_split(np.arange(len(batch)), parts))
        return CheckResults(
            *map(np.concatenate, zip(*map(self._checker.check, batches), strict=True))
        )


def clean_files(
    read: Passes,
    settings: Settings,
    out: Path,
    checker: Callable[[Survey], LabelChecker] = HeldOutChecker,
    drop: bool = False,
) -> Summary:
    """Write every record to `out` with its verdict, or with `drop` all but the suspects."""
    label, spellings = settings.streams[0].label.name, dict[str, str]()

    def on_read(chunk: Chunk, records: Records) -> None:
        writer.see(chunk)
        if not spellings.keys() >= set(records.classes):
            for name, spelling in _spellings(chunk, records, label).items():
                spellings.setdefault(name, spelling)

    with writer_for(out) as writer:
        cleaner = Cleaner(read, settings, checker, on_read)
        for chunk, found in cleaner.verdicts():
            kept = (found.verdicts != RecordVerdict.SUSPECT) | (not drop)
            writer.write(chunk, _columns(found, spellings), np.flatnonzero(kept))
        return cleaner.summary()


def _spellings(chunk: Chunk, records: Records, label: str) -> dict[str, str]:
    """Each class as its first record in this chunk has it, such as `01` or ` Benign`."""
    rows = np.unique(records.codes, return_index=True)[1]
    texts = coded(records.rows.take(rows).field(label)).map(
        lambda value: value if isinstance(value, str) else spell(value)
    )
    if not isinstance(chunk.written, list):
        table = table_of(chunk, ragged_cells=False)
        if name := match_name(label, table.column_names):
            cells = table.column(table.column_names.index(name))
            own = readable_rows(chunk)[np.searchsorted(chunk.offsets, records.offsets[rows])]
            texts = converted(cells.take(array_of(own)).combine_chunks(), pa.string()).to_pylist()
    return {name: text or name for name, text in zip(records.classes, texts, strict=True)}


def _columns(found: Verdicts, spellings: dict[str, str]) -> Added:
    suspect = found.verdicts == RecordVerdict.SUSPECT
    names, codes = code(found.suggested[suspect].tolist())
    positions = np.zeros(len(suspect), np.int64)
    positions[suspect] = codes
    suggested = text_array([spellings.get(str(name), str(name)) for name in names])
    return {
        VERDICT: text_array([one.name.lower() for one in RecordVerdict]).take(
            array_of(found.verdicts)
        ),
        SUGGESTED: suggested.take(array_of(positions, suspect)),
        CONFIDENCE: array_of(found.confidence, ~np.isnan(found.confidence)),
    }
