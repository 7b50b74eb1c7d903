"""Avro messages as records. A message may hold several in a row, as pmacct writes them."""

import io
import json
from collections.abc import Iterable
from typing import Any

import fastavro
import numpy as np
from fastavro.schema import SchemaParseException

from monitor.errors import InputError
from monitor.sources.chunk import MAX_RECORD_BYTES
from monitor.sources.decoders.avro_layout import TRUNCATED, AvroLayout
from monitor.sources.decoders.binary import decimal_of, text_of, varint
from monitor.sources.decoders.json import records_of
from monitor.sources.decoders.rows import Decoded, LazyRows, Objects, find_in_columns, joined
from monitor.sources.messages import Record, keys_toward

_DECIMAL = "labelmon-decimal"


class AvroSchema:
    """A `Schema`, and the `View` of its rows."""

    sees_every_field = True

    def __init__(self, text: str, references: Iterable[str] = ()) -> None:
        """`references` define the types that the schema names. Each may need those before it."""
        self.named: dict[str, Any] = {}
        try:
            for source in (*references, text):
                written = json.loads(source, object_hook=_with_plain_types)
                self.definition: Any = fastavro.parse_schema(written, self.named)
            self._layout = AvroLayout(self.definition, self.named)
            top = self.definition
            fields = top.get("fields", ()) if isinstance(top, dict) else ()
            self._columns = {
                field["name"]: (position, _ArrayReader(field["type"], self.named, field["name"]))
                for position, field in enumerate(fields)
            }
            self._whole = _ArrayReader(top["name"] if fields else top, self.named, "")
        except (SchemaParseException, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"not a valid Avro schema: {type(error).__name__}: {error}") from None

    def read(self, payloads: list[bytes]) -> Decoded:
        body, ends = joined(payloads)
        found = self._layout.split(body, ends)
        rejected = [
            (message, "truncated" if found.faults[message] == TRUNCATED else "invalid_avro")
            for message in np.flatnonzero(found.faults).tolist()
        ]
        small = found.ends - found.starts <= MAX_RECORD_BYTES
        rejected += [(message, "too_large") for message in found.messages[~small].tolist()]
        messages = found.messages[small]
        if rejected or len(messages) != len(payloads):
            spans = zip(found.starts[small].tolist(), found.ends[small].tolist(), strict=True)
            payloads = [body[start:end] for start, end in spans]
        if self._columns:
            return Decoded(LazyRows.of(self, payloads), messages, rejected)
        # The schema is a union or an array, of records if all is well.
        values = self._whole.read(b"".join(payloads), len(payloads))
        records = records_of(zip(messages.tolist(), values, strict=True))
        return Decoded.merge([records, Decoded.nothing(rejected)])

    def values(self, payloads: Objects, parsed: Objects, name: str) -> list[Any]:
        body, ends = joined(payloads.tolist())
        columns = {}
        for key in keys_toward(name, self._columns):
            position, column = self._columns[key]
            columns[key] = column.read(self._layout.field(body, ends, position), len(ends))
        return find_in_columns(columns, name, len(ends))

    def records(self, payloads: Objects, parsed: Objects) -> list[Record]:
        return self._whole.read(b"".join(payloads.tolist()), len(payloads))


class _ArrayReader:
    """Reads many values of one type in one call, as the items of an array."""

    def __init__(self, schema: Any, named: dict[str, Any], field: str) -> None:
        items = {"name": "values", "type": {"type": "array", "items": _by_name(schema)}}
        holder = {"type": "record", "name": "LabelmonColumn", "fields": [items]}
        self._schema = fastavro.parse_schema(holder, dict(named))
        self._field = field
        self._has_bytes = any(word in str([schema, named]) for word in ("'bytes'", "'fixed'"))

    def read(self, body: bytes, count: int) -> list[Any]:
        array = io.BytesIO(varint(2 * count) + body + b"\0")
        holder: Any = fastavro.schemaless_reader(
            array, self._schema, handle_unicode_errors="replace"
        )
        return list(_plain(holder["values"], self._field) if self._has_bytes else holder["values"])


def _by_name(schema: Any) -> Any:
    """With names in place of the definitions in it, since a type may be defined only once."""
    if isinstance(schema, list):
        return list(map(_by_name, schema))
    if not isinstance(schema, dict):
        return schema
    if schema["type"] in ("record", "error", "enum", "fixed"):
        return schema["name"]
    return {k: _by_name(v) if k in ("items", "values") else v for k, v in schema.items()}


def _plain(value: Any, field: str) -> Any:
    if type(value) is dict:
        return {k: _plain(v, k) if type(v) in _NOT_PLAIN else v for k, v in value.items()}
    if type(value) is list:
        return [_plain(item, field) if type(item) in _NOT_PLAIN else item for item in value]
    return text_of(value, field)


_NOT_PLAIN = {dict, list, bytes}


def _with_plain_types(node: dict[str, Any]) -> dict[str, Any]:
    """Times stay numbers and UUIDs text. The library's own objects would raise on a value that is
    out of range, long after the message was taken."""
    if node.pop("logicalType", None) == "decimal":
        node["logicalType"] = _DECIMAL
    return node


def _read_decimal(raw: bytes, schema: Any, reader_schema: Any = None) -> float | None:
    return decimal_of(raw, schema.get("scale", 0))


for _kind in ("bytes", "fixed"):
    fastavro.read.LOGICAL_READERS[f"{_kind}-{_DECIMAL}"] = _read_decimal
