"""A chunk's records as the input has them, with the unreadable ones in their places."""

import csv
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.arrays import Ints
from monitor.sources.arrow import array_of, text_array
from monitor.sources.cells import match_name
from monitor.sources.chunk import Chunk, WrittenCells
from monitor.sources.extended import ExtendedRows
from monitor.sources.label_file import PREFIX
from monitor.sources.messages import Record, parse_json

UNREADABLE = "labelmon_unreadable"
"""Holds the text of a row that could not be read."""


def all_offsets(chunk: Chunk) -> Ints:
    """Those of the readable rows and of the others, ascending."""
    return np.sort(np.concatenate([chunk.offsets, *chunk.skipped.values()]))


def readable_rows(chunk: Chunk) -> Ints:
    """Their positions among all the rows."""
    return np.searchsorted(all_offsets(chunk), chunk.offsets)


def added_fields(chunk: Chunk) -> dict[str, list[Any]]:
    """For all the rows: the fields from a folder's name, and a label from another file."""
    found: dict[str, list[Any]] = {}
    rows = chunk.rows
    while isinstance(rows, ExtendedRows):
        for name, values in rows.added.items():
            if not name.startswith(PREFIX):
                spread = np.full(len(all_offsets(chunk)), None)
                spread[readable_rows(chunk)] = [_whole(value) for value in values]
                found.setdefault(name, spread.tolist())
        rows = rows.rows
    return found


def table_of(chunk: Chunk, ragged_cells: bool) -> pa.Table:
    """With `ragged_cells`, a row of the wrong width fills the columns as far as it goes."""
    written = chunk.written
    if isinstance(written, WrittenCells):
        table = _cell_table(chunk, written, ragged_cells)
    else:
        table = _json_table(chunk, written) if isinstance(written, list) else written
    for name, values in added_fields(chunk).items():
        if not match_name(name, table.column_names):
            table = table.append_column(name, _json_column(values))
    return table


def json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)


def _plain(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _whole(value: object) -> object:
    """A table's numbers are all read as floats, with NaN for a gap."""
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else None if np.isnan(value) else value


def _cell_table(chunk: Chunk, written: WrittenCells, ragged_cells: bool) -> pa.Table:
    table, ragged = written.read()
    if not ragged:
        return table.rename_columns(written.names)
    rows = [_cells(line, written.separator) if ragged_cells else [] for line in ragged]
    columns = [
        text_array([cells[at] if at < len(cells) else None for cells in rows])
        for at in range(table.num_columns)
    ]
    both = pa.concat_tables([table, pa.table(columns, names=table.column_names)])
    order = np.argsort(np.concatenate([chunk.offsets, *chunk.skipped.values()]))
    texts = text_array([*[None] * len(table), *ragged])
    named = both.rename_columns(written.names).append_column(UNREADABLE, texts)
    return named.take(array_of(order))


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator))
    except csv.Error:
        return []


def _json_table(chunk: Chunk, messages: list[bytes]) -> pa.Table:
    readable = set(readable_rows(chunk).tolist())
    records: list[Record] = [
        parse_json(message) if row in readable else {UNREADABLE: message.decode()}
        for row, message in enumerate(messages)
    ]
    names = dict.fromkeys(name for record in records for name in record) or [UNREADABLE]
    return pa.table({name: _json_column([one.get(name) for one in records]) for name in names})


def _json_column(values: Sequence[Any]) -> pa.Array:
    """Nested values, and values that no one type holds exactly, become text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} or kinds == {bool}:
        try:
            return pa.array(values)
        except (pa.ArrowException, OverflowError):
            pass
    return text_array([v if v is None or isinstance(v, str) else json_text(v) for v in values])
