"""Read a suspects file to which a reviewer has added a `decision` column."""

from collections.abc import Iterator
from pathlib import Path

from monitor.errors import InputError
from monitor.records.table import texts
from monitor.records.values import key
from monitor.sources.cells import match_name
from monitor.sources.chunk import Chunk
from monitor.sources.files import read_files
from monitor.state.requests import Decision

MAX_LINES = 50_000
_COLUMNS = ("record", "topic", "partition", "offset", "given", "decision")


def read_decisions(path: Path) -> list[Decision]:
    """In whatever way a spreadsheet has saved it. Further columns do not matter."""
    lines: list[Decision] = []
    for chunk in read_files([path], label="decision"):
        lines += _decisions(chunk, path)
        if len(lines) > MAX_LINES:
            raise InputError(f"{path}: a review takes at most {MAX_LINES:,} lines: split the file")
    if not any(line.decision for line in lines):
        raise InputError(f"{path} holds no decision: fill in `right`, or the correct class")
    made: dict[str, str] = {}
    for line in lines:
        word = key(line.decision or "")
        if line.record and word and made.setdefault(line.record, word) != word:
            raise InputError(f"{path}: record {line.record} has two different decisions")
    return lines


def _decisions(chunk: Chunk, path: Path) -> Iterator[Decision]:
    for reason, rows in chunk.skipped.items():
        if len(rows):
            raise InputError(f"{path}: row {rows[0]} cannot be read ({reason})")
    if len(chunk.rows) and not match_name("decision", chunk.rows.fields()):
        raise InputError(
            f"{path} has no column `decision`. Add one, with `right` or the correct class"
        )
    columns = [map(_plain, texts(chunk.rows, name)) for name in _COLUMNS]
    for row, record, topic, partition, offset, given, decision in zip(
        chunk.offsets, *columns, strict=True
    ):
        if record:
            yield Decision(record, None, None, given, decision)
        elif topic and partition and offset and offset.isdecimal():
            yield Decision(None, f"{topic}:{partition}", int(offset), given, decision)
        elif decision:
            raise InputError(
                f"{path}: row {row} does not say which record it means. Keep the column `record`, "
                "or `topic`, `partition` and `offset`, of the daemon's suspects file"
            )


def _plain(cell: str | None) -> str | None:
    """Without the apostrophe that keeps a spreadsheet from running a cell."""
    return (cell or "").strip().removeprefix("'") or None
