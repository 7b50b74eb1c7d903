"""The output's columns: those of all the inputs, each with a type that holds all its values."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from monitor.cleaning.originals import UNREADABLE, added_fields, json_text, table_of
from monitor.errors import InputError
from monitor.sources.arrow import flags_of, text_array
from monitor.sources.chunk import MAX_FIELDS, Chunk, WrittenCells

VERDICT, SUGGESTED, CONFIDENCE = ADDED = (
    "labelmon_verdict",
    "labelmon_suggested",
    "labelmon_confidence",
)

_SHORT_WHOLE = r"0|-?[1-9]\d{0,14}"
_TEXT_TYPES = (
    (pa.int64(), r"0|-?[1-9]\d{0,17}"),
    (
        pa.float64(),
        rf"{_SHORT_WHOLE}|-?(0|[1-9]\d{{0,14}})\.\d{{1,20}}|-?\d(\.\d{{1,17}})?[eE][-+]\d\d"
        r"|-?[iI]nf(inity)?|NaN",
    ),
)
"""Text becomes a number only where that loses nothing, such as a leading zero or an id's digits."""

_Key = tuple[str, int]
"""A trimmed name, and how many columns before it have that name."""


@dataclass
class _OutputColumn:
    name: str
    fitting: list[pa.DataType] | None = None
    """The types that hold every value so far, the best first. None before the first value."""
    fallback: pa.DataType = field(default_factory=pa.string)

    def see(self, values: pa.ChunkedArray, from_text: bool) -> None:
        if values.null_count == len(values):
            self.fallback = self.fallback if types.is_null(values.type) else values.type
        elif self.fitting != [pa.string()]:
            own = [*(_text_types(values) if from_text else _types(values)), pa.string()]
            self.fitting = [one for one in self.fitting or own if one in own]

    @property
    def type(self) -> pa.DataType:
        return self.fitting[0] if self.fitting else self.fallback


class Columns:
    """Sees every chunk in the first pass, and gives each the same columns in the second.

    Verdicts of an earlier run are left out. Unless `typed`, every column is text.
    """

    def __init__(self, typed: bool) -> None:
        self._typed = typed
        self._columns: dict[_Key, _OutputColumn] = {}
        self._metadata: list[dict[bytes, bytes] | None] = []

    def see(self, chunk: Chunk) -> None:
        written = chunk.written
        from_text = isinstance(written, WrittenCells)
        if isinstance(written, WrittenCells) and not (self._typed or added_fields(chunk)):
            self._note([*written.names, *[UNREADABLE] * bool(chunk.skipped)])
            return
        table = table_of(chunk, ragged_cells=False)
        if table.schema.metadata not in self._metadata:
            self._metadata = [*self._metadata[:1], table.schema.metadata]
        self._note(table.column_names)
        for key, values in zip(_keys(table.column_names), table.columns, strict=True):
            if self._typed and key in self._columns:
                self._columns[key].see(values, from_text)

    def _note(self, names: list[str]) -> None:
        for key, name in zip(_keys(names), names, strict=True):
            if key[0] not in ADDED:
                self._columns.setdefault(key, _OutputColumn(name))
        if len(self._columns) > MAX_FIELDS:
            raise InputError(f"the input has more than {MAX_FIELDS} fields: write it as .jsonl")

    def table(self, chunk: Chunk) -> pa.Table:
        table = table_of(chunk, ragged_cells=not self._typed)
        own = dict(zip(_keys(table.column_names), table.columns, strict=True))
        arrays = [
            converted(own[key].combine_chunks(), column.type)
            if key in own
            else pa.nulls(len(table), column.type)
            for key, column in self._columns.items()
        ]
        names = [
            f"{column.name}.{copy}" if copy and self._typed else column.name
            for (_, copy), column in self._columns.items()
        ]
        metadata = self._metadata[0] if len(self._metadata) == 1 else None
        return pa.Table.from_arrays(arrays, names=names, metadata=metadata)


def converted(values: pa.Array, wanted: pa.DataType) -> pa.Array:
    """Nested values become JSON text, bytes become hexadecimal, and no number is an empty text."""
    if values.type == wanted:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), wanted)
    if types.is_dictionary(values.type):
        return converted(values.dictionary_decode(), wanted)
    if types.is_string(values.type):
        empty = pc.match_substring_regex(values, "^$")
        return pc.if_else(empty, pa.nulls(len(values), pa.string()), values).cast(wanted)
    kind = values.type
    if types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType):
        texts = [None if value is None else json_text(value) for value in values.to_pylist()]
        return text_array([text and text.strip('"') for text in texts])
    return values.cast(wanted)


def _keys(names: Iterable[str]) -> list[_Key]:
    seen, keys = Counter[str](), []
    for name in map(str.strip, names):
        keys.append((name, seen[name]))
        seen[name] += 1
    return keys


def _text_types(values: pa.ChunkedArray) -> list[pa.DataType]:
    texts = values.combine_chunks().drop_null().unique()
    return [
        kind
        for kind, pattern in _TEXT_TYPES
        if flags_of(pc.match_substring_regex(texts, f"^({pattern})?$")).all()
    ]


def _types(values: pa.ChunkedArray) -> list[pa.DataType]:
    """Their own type, and the widest numbers into which they fit exactly."""
    found = [values.type]
    wider = [pa.int64()] * types.is_integer(values.type) + [pa.float64()]
    for kind in wider if types.is_integer(values.type) or types.is_floating(values.type) else ():
        try:
            found.append(values.cast(kind).type)
        except pa.ArrowInvalid:
            continue
    return found
