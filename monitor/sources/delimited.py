"""CSV files and Zeek logs. Arrow parses them block by block, and every cell stays text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from monitor.arrays import Bools
from monitor.config.field_names import name_key
from monitor.errors import InputError
from monitor.sources.arrow import (
    ArrowRows,
    array_of,
    field_names,
    flags_of,
    nulls_as_empty,
    text_bytes,
)
from monitor.sources.chunk import MAX_RECORD_BYTES, Chunk, WrittenCells
from monitor.sources.layout import GAPS, Layout, Numbers, find_layout, named_layout
from monitor.sources.text import Text

_JOINT = "   "
_OPEN_QUOTE = "?"


def read_csv(text: Text, label: str, columns: Sequence[str]) -> Iterator[Chunk]:
    layout = (
        named_layout(text.head, columns, text.place)
        if columns
        else find_layout(text.head, label, text.place)
    )
    separator = re.escape(layout.separator)
    blank = re.compile(rf'\n(?:[ \t{separator}]|"")*(?=\n)')
    parser = Parser(layout, text.place, written=() if columns else _header(text.head, layout))
    for index, block in enumerate(text.blocks()):
        if index == 0:
            block = "".join(block.split("\n", layout.lines)[layout.lines :])
        if '"' in block and block.count('"') % 2:  # Searching is far faster than counting.
            block += _rest_of_quote(text)
        if layout.spaced:
            block = block.replace(f'{layout.separator} "', f'{layout.separator}"')
        yield from parser.parse(blank.sub("", f"\n{block}")[1:])


def _header(head: str, layout: Layout) -> list[str]:
    """The names with their padding, as in ` Label`."""
    line = head.split("\n", layout.lines)[layout.lines - 1]
    cells = next(csv.reader([line], delimiter=layout.separator), [])
    return cells if [cell.strip() for cell in cells] == layout.header else layout.header


def read_zeek(text: Text) -> Iterator[Chunk]:
    """Each `#fields` line holds until the next, as in logs that were joined."""
    declared = re.match(r"#separator (?:\\x([0-7][0-9a-f])|([!-~])\n)", text.head)
    separator = (declared[2] or chr(int(declared[1], 16))) if declared else "\t"
    gaps = re.findall(r"^#(?:empty|unset)_field.(.*)", text.head[:4096], re.MULTILINE)
    parser, joined = None, False
    for block in text.blocks():
        for index, part in enumerate(re.split(r"\n#fields.(.*)", f"\n{block}")):
            if index % 2:
                # IoT-23 appends its labels with spaces, in the header as in the rows.
                joined = _JOINT in part
                header = part.strip().replace(_JOINT, separator).split(separator)
                layout = Layout(separator, header, quoted=False, gaps=(*GAPS, *gaps))
                parser = Parser(layout, text.place, parser.done if parser else 0)
            elif parser:
                rows = re.sub(r"\n(?:#.*|[ \t]*(?=\n))", "", part)[1:]
                yield from parser.parse(rows.replace(_JOINT, separator) if joined else rows)


def _rest_of_quote(text: Text) -> str:
    """The lines up to the end of a quoted cell in which a block ended."""
    lines, size = [], 0
    while size < MAX_RECORD_BYTES and (line := text.line()):
        lines.append(line)
        size += len(line)
        if line.count('"') % 2:
            break
    return "".join(lines)


def _holds_all(table: pa.Table, block: str) -> bool:
    """Whether every byte is in a cell, or ends one. No gap was then written as `-` or the like."""
    cells = sum(len(text_bytes(part)) + len(part) for one in table.columns for part in one.chunks)
    return cells == len(block.encode()) + (not block.endswith("\n"))


class Parser:
    """Turns blocks of rows into chunks, and numbers the records."""

    def __init__(
        self, layout: Layout, place: str, done: int = 0, written: Sequence[str] = ()
    ) -> None:
        self.done = done
        self._written = written or layout.header
        self._layout, self._place = layout, place
        self._names = field_names(layout.header, place)
        self._numbers = Numbers(layout.separator, place)

    def parse(self, block: str) -> Iterator[Chunk]:
        if not block.strip():
            return
        parsed = block
        table, whole, _ = self._table(parsed, self._layout.gaps)
        if '"' in block and len(whole) < block.count("\n") and not self._quotes_close(block):
            parsed = self._without_open_quotes(block)
            table, whole, _ = self._table(parsed, self._layout.gaps)
        cells = table
        if self._layout.quoted:
            table = self._numbers.plain(table, block)
        rows = ArrowRows(pa.RecordBatch.from_struct_array(table.to_struct_array().combine_chunks()))
        if extras := self._headers_and_totals(rows.batch):
            rows = rows.take(np.delete(np.arange(len(rows)), extras))
            whole = np.delete(whole, np.flatnonzero(whole)[extras])
        if not self._layout.header[-1] and rows.batch.columns[-1].null_count == len(rows):
            rows = replace(rows, batch=rows.batch.drop_columns(self._names[-1]))
        offsets = np.arange(len(whole)) + self.done + 1
        self.done += len(whole)
        skipped = {} if whole.all() else {"malformed_row": offsets[~whole]}
        read = partial(self._as_written, block, parsed, cells, extras)
        written = WrittenCells(self._written, self._layout.separator, read)
        yield Chunk(rows, self._place, offsets[whole], skipped=skipped, written=written)

    def _as_written(
        self, block: str, parsed: str, table: pa.Table, extras: list[int]
    ) -> tuple[pa.Table, list[str]]:
        ragged: list[str] = []
        if _holds_all(table, parsed):
            columns = [nulls_as_empty(column.combine_chunks()) for column in table.columns]
            table = pa.table(columns, names=table.column_names)
        else:
            table, _, ragged = self._table(parsed, gaps=())
        if parsed is not block:
            lines = zip(block.split("\n"), parsed.split("\n"), strict=True)
            replaced = (line for line, stand_in in lines if stand_in == _OPEN_QUOTE)
            ragged = [next(replaced) if text == _OPEN_QUOTE else text for text in ragged]
        if extras:
            table = table.take(array_of(np.delete(np.arange(len(table)), extras)))
        return table, ragged

    def _table(self, block: str, gaps: Sequence[str]) -> tuple[pa.Table, Bools, list[str]]:
        """The rows of the right width, which of all the rows those are, and the others' text."""
        ragged = {}

        def note(row: pyarrow.csv.InvalidRow) -> str:
            ragged[row.number - 1] = row.text
            return "skip"

        content = block.encode()
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(
                column_names=self._names, use_threads=False, block_size=len(content) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._layout.separator,
                quote_char='"' if self._layout.quoted else False,
                newlines_in_values=True,
                invalid_row_handler=note,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(self._names, pa.string()),
                null_values=gaps,
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        whole = np.ones(len(table) + len(ragged), dtype=bool)
        whole[list(ragged)] = False
        return table, whole, list(ragged.values())

    def _quotes_close(self, block: str) -> bool:
        """Whether the cells that span lines are meant to. An open quote swallows other rows."""
        try:
            for _ in csv.reader(io.StringIO(block), delimiter=self._layout.separator, strict=True):
                pass
        except csv.Error:
            return False
        return True

    def _without_open_quotes(self, block: str) -> str:
        """A row of one cell is never whole, so it stands in for each such line."""
        return "\n".join(_OPEN_QUOTE if line.count('"') % 2 else line for line in block.split("\n"))

    def _headers_and_totals(self, batch: pa.RecordBatch) -> list[int]:
        """The rows that repeat the header, or sum up the others."""
        header = [name_key(name) for name in self._layout.header]
        words = "|".join(map(re.escape, {*filter(None, header), "total", "grand total"}))
        # The first column may be an index without a name.
        first = batch.column(0 if header[0] else 1)
        pattern = f'(?i)^[\ufeff" ]*({words})[" ]*$'
        suspects = np.flatnonzero(flags_of(pc.match_substring_regex(first, pattern)))
        found = []
        for row, record in zip(
            suspects, ArrowRows(batch).take(suspects).batch.to_pylist(), strict=True
        ):
            cells = [name_key((cell or "").strip('\ufeff"')) for cell in record.values()]
            is_total = row == len(batch) - 1 and cells[0].endswith("total") and len(suspects) == 1
            if cells == header or is_total:
                found.append(int(row))
            elif sorted(cells) == sorted(header):
                raise InputError(
                    f"{self._place}: a second header has the columns in another order. "
                    "Give the parts as separate files"
                )
        return found
