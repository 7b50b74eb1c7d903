"""Weka's ARFF files, in which NSL-KDD and other data sets are published."""

import re
from collections.abc import Iterator

from monitor.errors import InputError
from monitor.sources.chunk import Chunk
from monitor.sources.delimited import Parser
from monitor.sources.layout import GAPS, Layout
from monitor.sources.text import Text

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"^[ \t]*@attribute[ \t]+({_QUOTED}|[^\s{{]+)[ \t]*(.*)", re.I | re.M)
_CELL = re.compile(rf",[ \t]*+((?:\d+[ \t]+)?(?:{_QUOTED})(?=[ \t]*(?:,|$))|[^,]*)")
_NOT_PLAIN = re.compile(r"""['"{%\s]""")
_CODE = re.compile(rf"(?:{_QUOTED}|[^%])*+")
"""A line up to its comment."""


def is_arff(head: str) -> bool:
    return bool(re.match(r"(?:\s|%.*)*+@(?:relation|attribute)\s", head, re.IGNORECASE))


def read_arff(text: Text) -> Iterator[Chunk]:
    data = re.search(r"^[ \t]*@data\b.*\n?", text.head, re.IGNORECASE | re.MULTILINE)
    attributes = _ATTRIBUTE.findall(text.head[: data.start()]) if data else []
    if not data or not attributes:
        raise InputError(f"{text.place}: an ARFF file needs @attribute lines, and then @data")
    names = [_unquoted(name) for name, _ in attributes]
    # What a sparse row leaves out is 0, or the first of a nominal attribute's values.
    zeros = [
        _cells(kind[1:].rpartition("}")[0])[0] if kind[:1] == "{" else "0" for _, kind in attributes
    ]
    parser = Parser(Layout(",", names, gaps=(*GAPS, "?")), text.place)
    text.head = text.head[data.end() :]
    for block in text.blocks():
        rows = (_as_csv(row, zeros) if _NOT_PLAIN.search(row) else row for row in block.split("\n"))
        yield from parser.parse("".join(f"{row}\n" for row in rows if row))


def _as_csv(line: str, zeros: list[str]) -> str:
    code = _CODE.match(line)
    row = re.sub(r",\s*\{[\d. ]+\}$", "", code[0].strip() if code else "")  # without its weight
    if not row:
        return ""
    if row[0] + row[-1] == "{}":
        cells = list(zeros)
        for pair in filter(None, _cells(row[1:-1])):
            index, _, value = pair.replace("\t", " ").partition(" ")
            if not (index.isdecimal() and len(index) < 9 and int(index) < len(cells)):
                return "," * len(cells)  # too wide, so it is counted as malformed
            cells[int(index)] = value.strip()
    else:
        cells = _cells(row if "," in row else row.replace("\t", ","))
    return ",".join('"' + _unquoted(cell).replace('"', '""') + '"' for cell in cells)


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL.findall(f",{row}")]


def _unquoted(cell: str) -> str:
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if re.fullmatch(_QUOTED, cell) else cell
