"""How a CSV file is laid out: its separator, its header and its way of writing numbers."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Bools
from monitor.config.field_names import name_key
from monitor.errors import InputError
from monitor.sources.arrow import flags_of

log = logging.getLogger(__name__)

GAPS = ("", "-", "(empty)")

_SEPARATORS = ",;\t|"
_LOOKED_AT = 100
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_SPACES = " \u00a0\u202f'"


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    """One name for each cell of a row, as written."""
    lines: int = 0
    """The lines up to the end of the header."""
    spaced: bool = False
    """Whether a space follows each separator."""
    quoted: bool = True
    """Whether quotes enclose cells, or are characters like any other."""
    gaps: tuple[str, ...] = GAPS


class _Fit(NamedTuple):
    layout: Layout
    has_label: bool
    cells: int
    """In the rows that are as wide as the header."""


def find_layout(head: str, label: str, place: str) -> Layout:
    """Take the separator under which most rows are as wide as a plausible header."""
    lines = _first_lines(head)
    found = [fit for separator in _SEPARATORS if (fit := _fit(lines, separator, name_key(label)))]
    if found:
        return max(found, key=lambda fit: (fit.has_label, fit.cells)).layout
    # Any prose has spaces, so they separate columns only under a header that has the label.
    if (fit := _fit(lines, " ", name_key(label))) and fit.has_label:
        return fit.layout
    raise InputError(
        f"{place}: found no header. Expected a row of column names, {label!r} among them, above "
        "rows of the same width, separated by commas, semicolons, tabs, bars or single spaces. "
        "If the file has no header, name its columns with --columns a,b,c"
    )


def named_layout(head: str, columns: Sequence[str], place: str) -> Layout:
    """Take the separator under which most rows have a cell for each of these names. If the file has
    a header after all, the names replace it."""
    lines, count = _first_lines(head), len(columns)
    split = {separator: _rows(lines, separator) for separator in f"{_SEPARATORS} "}
    fitting = {
        separator: [(end, cells) for end, cells in rows if _used(cells) <= count <= len(cells)]
        for separator, rows in split.items()
    }
    separator = max(fitting, key=lambda one: len(fitting[one]))
    if len(rows := fitting[separator]) * 2 < max(len(split[separator]), 1):
        widths = Counter(len(cells) for one in _SEPARATORS for _, cells in split[one])
        width = next((width for width, _ in widths.most_common() if width > 1), 1)
        raise InputError(f"{place}: --columns gives {count} names, but its rows have {width} cells")
    (end, first), (_, last) = rows[0], rows[-1]
    has_numbers = [any(map(_NUMBER.fullmatch, cells)) for cells in (first, last)]
    skipped = end if has_numbers == [False, True] else 0
    spaced = lines[end - 1].count(f"{separator} ") >= count - 1
    return Layout(separator, [*columns, *[""] * (len(last) - count)], skipped, spaced)


def _first_lines(head: str) -> list[str]:
    return [f"{line}\n" for line in head.split("\n", _LOOKED_AT)[:_LOOKED_AT]]


def _fit(lines: list[str], separator: str, label: str) -> _Fit | None:
    rows = _rows(lines, separator)
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    if not widths:
        return None
    width, agreeing = max(widths.items(), key=lambda item: item[::-1])
    # A separator at the end of each row may be missing from the header, or the reverse.
    used = max(_used(cells) for _, cells in rows if len(cells) == width)
    wide = [(end, cells) for end, cells in rows if len(cells) >= used and _used(cells) <= width]
    filled = [(end, cells) for end, cells in wide if sum(map(bool, cells)) > used / 2]
    named = [(end, cells) for end, cells in filled if label in map(name_key, cells)]
    if not named and not (filled and _is_header(filled[0][1])):
        return None
    end, cells = (named or filled)[0]
    spaced = lines[end - 1].count(f"{separator} ") >= len(cells) - 1
    header = [*cells, *[""] * width][:width]
    return _Fit(Layout(separator, header, end, spaced), bool(named), agreeing * width)


def _rows(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, each with the number of its last line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for cells in reader:
            if any(trimmed := [cell.strip() for cell in cells]):
                rows.append((reader.line_num, trimmed))
    except csv.Error:
        pass  # A huge cell: the rows before it are evidence enough.
    return rows


def _used(cells: list[str]) -> int:
    return max(position for position, cell in enumerate(cells, 1) if cell)


def _is_header(cells: list[str]) -> bool:
    """Names are words, or count up from 0 or 1 as those of an unnamed matrix do."""
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    counted = [list(map(str, range(first, first + len(numbers)))) for first in (0, 1)]
    return not numbers or (len(numbers) > 2 and numbers in counted)


class Numbers:
    """Rewrites `1.234,5`, `1 234,5` and `1,234.5` as `1234.5`. One convention holds for a file."""

    def __init__(self, separator: str, place: str) -> None:
        self._place = place
        self._comma_in_number = re.compile(r'" *[-+]?[\d.]+,\d' if separator == "," else r",\d")
        self._needed = '"' if separator == "," else ","
        self._usual_mark = "," if separator == ";" else "."
        self._mark: str | None = None

    def plain(self, table: pa.Table, block: str) -> pa.Table:
        """`block` is the text that the table was parsed from."""
        # Looking for one character is far faster than the pattern.
        if self._mark != "," and not (
            self._needed in block and self._comma_in_number.search(block)
        ):
            return table
        columns = [column.combine_chunks() for column in table.columns]
        self._mark = self._mark or self._decimal_mark(columns)
        mark = self._mark or self._usual_mark
        plain = pa.table([_rewrite(column, mark) for column in columns], names=table.column_names)
        if self._mark is None and not plain.equals(table):
            self._mark = mark
            meaning = "a decimal mark" if mark == "," else "a thousands mark"
            log.warning(
                "%s: the comma in numbers such as 1,234 is read as %s", self._place, meaning
            )
        return plain

    @staticmethod
    def _decimal_mark(columns: list[pa.Array]) -> str | None:
        """The mark under which more cells are numbers. None while both read them equally."""
        comma, point = (
            sum(int(_matches(column, _pattern(mark)).sum()) for column in columns) for mark in ",."
        )
        return None if comma == point else "," if comma > point else "."


def _grouping(mark: str) -> str:
    return f"[{_SPACES}{'.' if mark == ',' else ','}]"


def _pattern(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}({_grouping(mark)}\d{{3}})+)"
    return rf"^ *[-+]?{whole}([{mark}]\d+)?([eE][-+]?\d+)? *$"


def _matches(column: pa.Array, pattern: str) -> Bools:
    return flags_of(pc.match_substring_regex(column, pattern))


def _rewrite(column: pa.Array, mark: str) -> pa.Array:
    marked = _matches(column, f",|{_grouping(mark)}")
    if not marked.any() or _matches(column, r"^ *(\d+\.){3}\d+ *$").mean() > 0.9:
        return column  # Nothing to do, or addresses such as 192.168.100.200.
    numeric = pc.match_substring_regex(column, _pattern(mark))
    if flags_of(numeric)[marked].mean() < 0.9:
        return column
    bare = pc.replace_substring_regex(column, _grouping(mark), "")
    return pc.if_else(numeric, pc.replace_substring(bare, ",", "."), column)
