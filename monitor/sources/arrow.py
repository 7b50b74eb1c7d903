"""Records held as Arrow columns: CSV, Zeek logs, Parquet and data frames.

Arrays cross to and from NumPy as buffers, because Arrow's usual conversions import pandas.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyarrow import types

from monitor.arrays import Bools, Floats, Ints
from monitor.config.field_names import name_key
from monitor.errors import InputError
from monitor.sources.cells import Cells, Coded, cells_of, dicts_of, is_exact, match_name
from monitor.sources.chunk import MAX_FIELDS, MAX_NAME

_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
"""In a second."""


@dataclass(frozen=True)
class ArrowRows:
    batch: pa.RecordBatch

    @classmethod
    def of(cls, table: pa.Table, place: str) -> Self:
        """Flatten nested columns and tidy the names. The table has at least one row."""
        while any(map(types.is_struct, table.schema.types)):
            table = table.flatten()
        table = table.rename_columns(field_names(table.column_names, place))
        return cls(table.combine_chunks().to_batches()[0])

    @property
    def schema(self) -> object:
        return self.batch.schema.names, self.batch.schema.types

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(pa.concat_batches([part.batch for part in parts]))

    def __len__(self) -> int:
        return int(self.batch.num_rows)

    def take(self, rows: Ints) -> Self:
        if len(rows) == len(self) and np.array_equal(rows, np.arange(len(self))):
            return self
        return type(self)(self.batch.take(array_of(np.asarray(rows, np.int64))))

    def field(self, name: str) -> Cells:
        names = self.batch.schema.names
        if found := match_name(name, names):
            return _cells(self.batch.column(found))
        if any(name_key(other).startswith(f"{name_key(name)}.") for other in names):
            return cells_of([{}] * len(self))
        return np.full(len(self), np.nan)

    def fields(self) -> dict[str, Cells]:
        return dict(zip(self.batch.schema.names, map(_cells, self.batch.columns), strict=True))

    def dicts(self) -> list[dict[str, Any]]:
        return dicts_of(self.fields())


def field_names(header: Iterable[str], place: str) -> list[str]:
    """Trim the names, and number those that are empty or repeated.

    >>> field_names(["", " bytes", "bytes "], "flows.csv")
    ['Unnamed: 0', 'bytes', 'bytes.1']
    """
    names: dict[str, None] = {}
    for position, written in enumerate(header):
        if position == MAX_FIELDS:
            raise InputError(f"{place}: more than {MAX_FIELDS} columns. Remove some")
        name = stem = written.strip()[:MAX_NAME] or f"Unnamed: {position}"
        copies = 0
        while name in names:
            copies += 1
            name = f"{stem}.{copies}"
        names[name] = None
    return list(names)


def array_of(numbers: Ints | Floats, present: Bools | None = None) -> pa.Array:
    """With a null wherever `present` is false."""
    valid = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def text_array(texts: Sequence[str | None]) -> pa.Array:
    """
    >>> text_array(["a", None, ""]).to_pylist()
    ['a', None, '']
    """
    encoded = [(text or "").encode(errors="replace") for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    valid = np.packbits(np.array([text is not None for text in texts], bool), bitorder="little")
    buffers = map(pa.py_buffer, (valid, ends, b"".join(encoded)))
    return pa.Array.from_buffers(pa.string(), len(texts), list(buffers))


def text_bytes(texts: pa.StringArray) -> memoryview:
    """All the texts end to end, without a copy.

    >>> bytes(text_bytes(text_array(["a", "b", None, "cd"])[1:]))
    b'bcd'
    """
    _, ends, content = texts.buffers()
    start, stop = np.frombuffer(ends, np.int32)[[texts.offset, texts.offset + len(texts)]]
    return memoryview(content or b"")[start:stop]


def nulls_as_empty(texts: pa.StringArray) -> pa.StringArray:
    """For an array from Arrow's CSV reader, whose nulls take no bytes."""
    buffers = [None, *texts.buffers()[1:]]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers, offset=texts.offset)


def flags_of(array: pa.BooleanArray) -> Bools:
    """A null counts as false."""
    flags: Bools = _floats(array.cast(pa.float64())) == 1
    return flags


def _floats(array: pa.DoubleArray) -> Floats:
    validity, content = array.buffers()
    span = slice(array.offset, array.offset + len(array))
    numbers = np.frombuffer(content or b"", np.float64)[span].copy()
    if array.null_count:
        valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[span]
        numbers[valid == 0] = np.nan
    return numbers


def _cells(array: pa.Array) -> Cells:
    if types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if types.is_string_view(array.type):
        array = array.cast(pa.string())
    kind = array.type
    if types.is_duration(kind):
        return _floats(array.cast(pa.int64()).cast(pa.float64(), safe=False)) / _TICKS[kind.unit]
    if types.is_temporal(kind) or types.is_boolean(kind):
        return _coded(array.cast(pa.string()))
    if types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType):
        return cells_of(array.to_pylist())
    try:
        # A failing cast is slow, so a few values go first.
        array[:4].cast(pa.float64(), safe=False)
        numbers = _floats(array.cast(pa.float64(), safe=False))
    except pa.ArrowInvalid:
        return _coded(array)
    return numbers if is_exact(numbers) else _coded(array.cast(pa.string()))


def _coded(texts: pa.Array) -> Coded:
    encoded = texts.dictionary_encode(null_encoding="encode")
    return Coded(encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices).astype(np.int64))
