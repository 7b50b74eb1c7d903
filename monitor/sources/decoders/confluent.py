"""Confluent's framing: a schema's id before the payload, or in a header of the message."""

import uuid
from collections.abc import Sequence
from typing import Any, TypeAlias

from monitor.sources.decoders.binary import read_varint, varint

HEADER = b"__value_schema_id"
ID_BYTES = {b"\0": 5, b"\1": 17}
"""By its first byte, the length of a prefix that holds a number or a GUID."""

SchemaId: TypeAlias = int | uuid.UUID


class WithSchemaHeader(bytes):
    """The value of a message that names its schema in `HEADER`. The rest of the way from Kafka
    treats it as the bytes that it is."""

    header: bytes


def with_schema_header(value: bytes, header: bytes) -> bytes:
    tagged = WithSchemaHeader(value)
    tagged.header = header
    return tagged


def prefix_of(value: bytes) -> bytes:
    """The bytes that name the message's schema. Empty if there are none."""
    if type(value) is WithSchemaHeader:
        size = ID_BYTES.get(value.header[:1], 0)
        return value.header[:size] if len(value.header) >= size else b""
    return value[:5] if value[:1] == b"\0" and len(value) >= 5 else b""


def shared_prefix(values: Sequence[Any]) -> bytes:
    """The prefix that all these messages begin with, as they mostly do. Empty if there is none."""
    if set(map(type, values)) != {bytes}:
        return b""
    prefix = prefix_of(min(values))
    return prefix if max(values).startswith(prefix) else b""


def after_prefix(value: bytes) -> bytes:
    """The payload of a message that has a prefix, with protobuf's message indexes before it."""
    if type(value) is WithSchemaHeader:
        return value.header[ID_BYTES[value.header[:1]] :] + value
    return value[5:]


def schema_id(prefix: bytes) -> SchemaId:
    return int.from_bytes(prefix[1:]) if len(prefix) == 5 else uuid.UUID(bytes=prefix[1:])


def split_indexes(payload: bytes) -> tuple[tuple[int, ...], bytes]:
    """The path to a protobuf message type in its file, and the rest.

    >>> split_indexes(indexes_prefix((2, 1)) + b"rest"), split_indexes(bytes(1) + b"rest")
    (((2, 1), b'rest'), ((0,), b'rest'))
    """
    if payload[:1] == b"\0":
        return (0,), payload[1:]
    count, at = read_varint(payload, 0)
    if count > 2 * 32:
        raise ValueError("too many message indexes")
    indexes = []
    for _ in range(count // 2):
        index, at = read_varint(payload, at)
        indexes.append(index // 2)  # zigzag form
    return tuple(indexes), payload[at:]


def indexes_prefix(indexes: tuple[int, ...]) -> bytes:
    return b"\0" if indexes == (0,) else b"".join(varint(2 * n) for n in (len(indexes), *indexes))
