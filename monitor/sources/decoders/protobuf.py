"""Protobuf messages as records, with the values that a JSON exporter would have written.

The library's own conversion drops zeros, and makes text of large numbers and base64 of addresses.
"""

from collections.abc import Callable
from functools import cached_property, partial
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from google.protobuf.descriptor import Descriptor, FieldDescriptor, FileDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from monitor.sources.chunk import MAX_RECORD_BYTES
from monitor.sources.decoders.binary import decimal_of, read_varint, text_of
from monitor.sources.decoders.confluent import split_indexes
from monitor.sources.decoders.rows import (
    MAX_MESSAGE_RECORDS,
    Decoded,
    LazyRows,
    Objects,
    find_in_columns,
    parse_each,
    positions,
)
from monitor.sources.messages import Record, keys_toward

INVALID = "invalid_protobuf"
TRUNCATED = "truncated"
SECONDS = ("google.protobuf.Timestamp", "google.protobuf.Duration")
WRAPPERS = "google/protobuf/wrappers.proto"

Getter = Callable[[Any], Any]


class ProtobufSchema:
    """One message type: a `Schema`, and the `View` of its rows.

    Holding thousands of parsed messages costs more than parsing them. So a row keeps its bytes,
    and the values of the fields that were asked of the rows before it.
    """

    sees_every_field = True

    def __init__(self, descriptor: Descriptor, length_prefixed: bool = False) -> None:
        self.descriptor = descriptor
        self._length_prefixed = length_prefixed
        self._parse = GetMessageClass(descriptor).FromString
        self._asked: set[str] = set()

    def read(self, payloads: list[bytes]) -> Decoded:
        if not self._length_prefixed:
            return self._read_records(payloads)
        records, messages, rejected = [], [], []
        for message, payload in enumerate(payloads):
            for piece in _pieces(payload):
                if isinstance(piece, str):
                    rejected.append((message, piece))
                else:
                    records.append(piece)
                    messages.append(message)
        read = self._read_records(records).renumbered(messages)
        return Decoded.merge([read, Decoded.nothing(rejected)])

    def _read_records(self, payloads: list[bytes]) -> Decoded:
        # An empty record would read as a flow of zeros, labelled with the first class.
        lengths = np.fromiter(map(len, payloads), np.int64, len(payloads))
        sized = (lengths > 0) & (lengths <= MAX_RECORD_BYTES)
        keys, self._asked = sorted(self._asked), set()
        parsed, refused = parse_each(self._reader(keys), payloads, sized, DecodeError)
        rows, kept = LazyRows.of(self, payloads, parsed), np.delete(np.arange(len(parsed)), refused)
        rejected = [
            (one, "too_large" if lengths[one] > MAX_RECORD_BYTES else INVALID) for one in refused
        ]
        return Decoded(rows.take(kept) if refused else rows, kept, rejected)

    def _reader(self, keys: list[str]) -> Callable[[bytes], Record]:
        parse, getters = self._parse, [(key, self._getters[key]) for key in keys]

        def read(payload: bytes) -> Record:
            message, record = parse(payload), {}
            for key, get in getters:
                record[key] = get(message)
            return record

        return read

    def values(self, payloads: Objects, parsed: Objects, name: str) -> list[Any]:
        columns = {}
        for key in keys_toward(name, self._getters):
            self._asked.add(key)
            try:
                columns[key] = list(map(itemgetter(key), parsed.tolist()))
            except KeyError:
                columns[key] = list(map(self._getters[key], map(self._parse, payloads.tolist())))
        return find_in_columns(columns, name, len(parsed))

    def records(self, payloads: Objects, parsed: Objects) -> list[Record]:
        return list(map(self.record, map(self._parse, payloads.tolist())))

    def record(self, message: Any) -> Record:
        return {name: get(message) for name, get in self._getters.items()}

    @cached_property
    def _getters(self) -> dict[str, Getter]:
        """Made when first needed, since a type may contain itself."""
        return {field.name: _getter(field) for field in self.descriptor.fields}


class IndexedSchema:
    """A registry's file. Each payload begins by saying which of its types it is."""

    def __init__(self, file: FileDescriptor, length_prefixed: bool) -> None:
        self.file = file
        self.types: dict[tuple[int, ...], ProtobufSchema] = {}
        self._length_prefixed = length_prefixed
        self._add((), list(file.message_types_by_name.values()))

    def _add(self, path: tuple[int, ...], descriptors: list[Descriptor]) -> None:
        for index, descriptor in enumerate(descriptors):
            self.types[*path, index] = ProtobufSchema(descriptor, self._length_prefixed)
            self._add((*path, index), list(descriptor.nested_types))

    def read(self, payloads: list[bytes]) -> Decoded:
        path, rest = without_indexes(first := min(payloads, default=b""))
        size = len(first) - len(rest)
        if path in self.types and max(payloads).startswith(first[:size]):  # all are of one type
            return self.types[path].read([payload[size:] for payload in payloads])
        split = list(map(without_indexes, payloads))
        return Decoded.merge(
            [
                self.types[path].read([split[one][1] for one in messages]).renumbered(messages)
                if path in self.types
                else Decoded.nothing((one, INVALID) for one in messages)
                for path, messages in positions(path for path, _ in split).items()
            ]
        )


def without_indexes(payload: bytes) -> tuple[tuple[int, ...], bytes]:
    """Both are empty if the indexes are broken."""
    try:
        return split_indexes(payload)
    except ValueError:
        return (), b""


def _pieces(payload: bytes) -> list[bytes | str]:
    """The records that each follow their length, and last the reason if some bytes are left."""
    pieces: list[bytes | str] = []
    at = 0
    while at < len(payload):
        try:
            length, at = read_varint(payload, at)
        except ValueError:
            return [*pieces, TRUNCATED]
        if not length:
            return [*pieces, INVALID]
        if length > len(payload) - at:
            return [*pieces, TRUNCATED]
        if len(pieces) == MAX_MESSAGE_RECORDS:
            return ["too_large"]
        pieces.append(payload[at : at + length])
        at += length
    return pieces or [INVALID]


def is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _getter(field: FieldDescriptor) -> Getter:
    name, get = field.name, attrgetter(field.name)
    if field.message_type and is_map(field):
        plain = _converter(field.message_type.fields_by_name["value"]) or _same
        return lambda message: {str(key): plain(value) for key, value in get(message).items()}
    converter = _converter(field)
    plain = converter or _same
    if field.is_repeated:
        return lambda message: list(map(plain, get(message)))
    if field.has_presence:
        return lambda message: plain(get(message)) if message.HasField(name) else None
    return (lambda message: plain(get(message))) if converter else get


def _converter(field: FieldDescriptor) -> Getter | None:
    if field.enum_type:
        names = {value.number: value.name for value in reversed(field.enum_type.values)}
        return lambda number: names.get(number, number)
    if field.type == field.TYPE_BYTES:
        return partial(text_of, field=field.name)
    if (inner := field.message_type) is None:
        return None
    if inner.full_name in SECONDS:
        return lambda time: time.seconds + time.nanos / 1e9
    if inner.file.name == WRAPPERS:
        return _getter(inner.fields_by_name["value"])
    if inner.full_name == "confluent.type.Decimal":
        return lambda number: decimal_of(number.value, number.scale)
    return ProtobufSchema(inner).record


def _same(value: Any) -> Any:
    return value
