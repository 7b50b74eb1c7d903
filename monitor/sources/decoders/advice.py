"""Say what a rejected message looks like, and which setting would read it. No words of the message
are quoted, since they may be anyone's."""

from collections.abc import Iterable, Iterator
from typing import Any

from monitor.config.field_names import name_key
from monitor.config.formats import FormatSettings
from monitor.sources.decoders.binary import read_varint
from monitor.sources.decoders.confluent import after_prefix, prefix_of, schema_id, split_indexes
from monitor.sources.messages import Record, Refusal, parse_json

_PLAIN_REASONS = ("tombstone", "too_large", "too_deep", "too_many_fields")
_LOOKED_AT = 1 << 16
_OTHER = {
    (b"\0\5", b"\0\t", b"\0\n", b"\0\0\0\5\0\0\0"): (
        "NetFlow, IPFIX or sFlow datagrams: put a collector such as goflow2 before labelmon"
    ),
    (b"Obj\1",): "whole Avro files: have the producer send bare records, or use a schema registry",
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd"): (
        "compressed data: have the producer use Kafka's own compression instead"
    ),
}


def advise(value: bytes | None, reason: str, settings: FormatSettings) -> str | None:
    if reason in _PLAIN_REASONS or value is None:
        return None
    if reason == "nothing_at_records_at":
        record = parse_json(value)
        other = wrapping_path([record]) if isinstance(record, dict) else None
        fix = f"set format.records_at to {other!r}" if other else "check format.records_at"
        return f"messages have no field {settings.records_at!r}: {fix}"
    return f"messages look like {_describe(value, settings)}" if value else "messages are empty"


def _describe(value: bytes, settings: FormatSettings) -> str:
    for starts, what in _OTHER.items():
        if value.startswith(starts):
            return what
    # Bare Avro often begins with a zero too, but no registry has come to 16 million schemas.
    prefix = b"" if value[:1] == b"\0" and value[1:2] != b"\0" else prefix_of(value)
    payload = after_prefix(value) if prefix else value
    if payload.lstrip()[:1] in (b"{", b"[") and _is_text(payload):
        if settings.type != "json":
            return "JSON: set format.type to json"
        if settings.records_at:
            return f"JSON that is broken, or has no records at {settings.records_at!r}"
        return "JSON that is broken, cut short or holds no objects: check the producer"
    if prefix and (settings.type == "json" or not settings.registry):
        kind = "protobuf" if _is_indexed_protobuf(payload) else "avro"
        return (
            f"{kind} behind Confluent's header, with schema {schema_id(prefix)}: "
            f"set format.type to {kind}, and format.registry"
        )
    if prefix:
        return f"damaged data: they do not fit schema {schema_id(prefix)}, which they name"
    if _is_text(value) and not _is_protobuf(value):
        return "text that is no JSON, such as CSV or syslog: have the producer send JSON"
    return _describe_bare(value, settings)


def _describe_bare(value: bytes, settings: FormatSettings) -> str:
    prefixed = _is_length_prefixed(value)
    if prefixed or _is_protobuf(value):
        what = f"protobuf {'with' if prefixed else 'without'} a length before it"
        flag = f"format.length_prefixed to {str(prefixed).lower()}"
        if settings.type != "protobuf" or not settings.schema_file:
            return (
                f"{what}: set format.type to protobuf, format.schema to its .proto file, and {flag}"
            )
        if prefixed != settings.length_prefixed:
            return f"{what}: set {flag}"
        return f"{what}, but of another type: check format.schema and format.message"
    if settings.schema_file:
        return "data that is cut short, or of another schema: check format.type and format.schema"
    return "binary data without a schema id, perhaps Avro: set format.type and format.schema"


def _is_text(value: bytes) -> bool:
    text = value[:_LOOKED_AT].decode(errors="replace")
    odd = sum(not letter.isprintable() or letter == "\ufffd" for letter in "".join(text.split()))
    return odd <= len(text) / 50


def _is_protobuf(value: bytes) -> bool:
    """Whether it is a row of tagged fields that ends where the bytes do."""
    at = 0
    try:
        while at < min(len(value), _LOOKED_AT):
            tag, at = read_varint(value, at)
            if tag < 8 or (kind := tag & 7) not in (0, 1, 2, 5):
                return False
            number, at = read_varint(value, at) if kind in (0, 2) else (0, at)
            at += {0: 0, 1: 8, 2: number, 5: 4}[kind]
    except ValueError:
        return False
    return 0 < at <= len(value)


def _is_length_prefixed(value: bytes) -> bool:
    try:
        length, at = read_varint(value, 0)
    except ValueError:
        return False
    return length <= len(value) - at and _is_protobuf(value[at : at + length])


def _is_indexed_protobuf(payload: bytes) -> bool:
    try:
        return _is_protobuf(split_indexes(payload)[1])
    except ValueError:
        return False


def wrapping_path(records: Iterable[Record], label: str | None = None) -> str | None:
    """The path at which one of these holds other records: a list of them, JSON as text, or an
    object. With `label`, they must have that field."""
    for record in records:
        for path, inner in _inner_records(record, "", 3):
            if label is None or name_key(label.partition(".")[0]) in map(name_key, inner):
                return path
    return None


def _inner_records(record: Record, prefix: str, depth: int) -> Iterator[tuple[str, Record]]:
    objects = []
    for key, value in record.items():
        inner: Any = value
        if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
            inner = parse_json(text := value.encode(errors="replace"))
            inner = parse_json(text.partition(b"\n")[0]) if isinstance(inner, Refusal) else inner
        inner = inner[0] if isinstance(inner, list) and inner else inner
        if isinstance(value, dict):
            objects.append((prefix + key, value))
        elif isinstance(inner, dict):
            yield prefix + key, inner
    for path, value in objects if depth else ():
        yield from _inner_records(value, f"{path}.", depth - 1)
    # An object that is only a part of a flow, such as its verdict, has fewer fields than the rest.
    yield from ((path, value) for path, value in objects if len(value) > len(record))
