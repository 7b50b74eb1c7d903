"""JSON messages: one object, an array of objects, or one object a line.

Most records are only counted. So msgspec checks each message's syntax and builds only the fields
that were asked of earlier messages. Whatever it refuses, or might read otherwise than the parser
of whole records does, goes to that parser.
"""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from monitor.arrays import Bools
from monitor.sources.decoders.rows import (
    MAX_MESSAGE_RECORDS,
    WHOLE,
    Decoded,
    LazyRows,
    Objects,
    find_in_columns,
)
from monitor.sources.messages import MAX_DEPTH, Record, Refusal, fault_of, parse_json, parse_record

_MAX_PARTLY_PARSED = 4300
"""A longer message could hold more fields, or a number of more digits, than a record may have."""
_MAX_KEYS = 48


class JsonSchema:
    def __init__(self) -> None:
        self._projection = _Projection(())

    def read(self, payloads: list[bytes]) -> Decoded:
        self._projection = self._projection.next()
        return self._read(payloads, several=True)

    def _read(self, payloads: list[bytes], several: bool) -> Decoded:
        projection = self._projection
        parsed = projection.parse(payloads)
        rows = LazyRows.of(projection, payloads, parsed)
        others = np.flatnonzero(np.equal(rows.table[2], None))  # type: ignore[call-overload]
        if not len(others):
            return Decoded(rows, np.arange(len(rows)), [])
        plain = np.delete(np.arange(len(rows)), others)
        rest = self._read_whole([payloads[message] for message in others.tolist()], several)
        return Decoded.merge([Decoded(rows.take(plain), plain, []), rest.renumbered(others)])

    def _read_whole(self, payloads: list[bytes], several: bool) -> Decoded:
        values: dict[int, Any] = {}
        lines: list[bytes] = []
        line_messages: list[int] = []
        for message, payload in enumerate(payloads):
            if several and payload.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"["):
                values[message] = parse_json(payload)
                continue
            value = parse_record(payload)
            if several and isinstance(value, Refusal) and (split := _lines(payload)):
                if len(split) <= MAX_MESSAGE_RECORDS:
                    lines += split
                    line_messages += [message] * len(split)
                    continue
                value = Refusal("too_large")
            values[message] = value
        parts = [records_of(values.items())]
        if lines:
            parts.append(self._read(lines, several=False).renumbered(line_messages))
        return Decoded.merge(parts)


def records_of(values: Iterable[tuple[int, Any]]) -> Decoded:
    """The records in each message's value, which should be a record or a list of them."""
    records, messages, rejected = [], [], []
    items: list[tuple[Any, str | None]]
    for message, value in values:
        if type(value) is dict:
            items = [(value, None)]
        elif type(value) is not list or (value and dict not in map(type, value)):
            items = [(value, fault_of(value))]
        elif len(value) > MAX_MESSAGE_RECORDS:
            items = [(value, "too_large")]
        else:
            items = [(item, fault_of(item)) for item in value]
        for item, fault in items:
            if fault:
                rejected.append((message, fault))
            else:
                records.append(item)
                messages.append(message)
    return Decoded.of(LazyRows.of(WHOLE, None, records), messages, rejected)


def _lines(payload: bytes) -> list[bytes]:
    """The lines of a message that has a record on each, unlike a broken indented record."""
    lines = list(filter(bytes.strip, payload.split(b"\n")))
    whole = any(line[:1] == b"{" and line.rstrip()[-1:] == b"}" for line in lines[:2])
    return lines if whole and len(lines) > 1 else []


class _Projection:
    """A `View` of JSON objects of which only some top-level keys are parsed."""

    sees_every_field = False

    def __init__(self, keys: Sequence[str]) -> None:
        self._attributes = {key: f"key{number}" for number, key in enumerate(keys)}
        self._wanted: set[str] = set()
        struct = msgspec.defstruct(
            "Projection",
            [(attribute, Any, None) for attribute in self._attributes.values()],
            rename={attribute: key for key, attribute in self._attributes.items()},
            gc=False,
        )
        self._decode = msgspec.json.Decoder(struct).decode

    def next(self) -> "_Projection":
        """One that also parses the keys that this one was asked for in vain."""
        if not self._wanted:
            return self
        kept = list(self._attributes) if len(self._attributes) < _MAX_KEYS else []
        return _Projection([*kept, *sorted(self._wanted)])

    def parse(self, payloads: list[bytes]) -> list[Any]:
        """None for each message that has to be parsed in full."""
        parsed: list[Any] = []
        safe = _within_limits(payloads)
        if not safe.all():
            payloads = [one if ok else b"" for one, ok in zip(payloads, safe.tolist(), strict=True)]
        remaining = map(self._decode, payloads)
        while len(parsed) < len(payloads):
            try:
                parsed.extend(remaining)
            except ValueError:
                parsed.append(None)
        return parsed

    def values(self, payloads: Objects, parsed: Objects, name: str) -> list[Any]:
        keys = [name, *(name[:at] for at, letter in enumerate(name) if letter == ".")]
        if missing := {key for key in keys if key not in self._attributes}:
            if name.isprintable() and not {'"', "\\"} & set(name):  # msgspec's rule for keys
                self._wanted |= missing
            return [None] * len(parsed)
        structs = parsed.tolist()
        columns = {key: list(map(attrgetter(self._attributes[key]), structs)) for key in keys}
        if len(keys) > 1 and None not in columns[name]:
            return columns[name]
        return find_in_columns(columns, name, len(structs))

    def records(self, payloads: Objects, parsed: Objects) -> list[Record]:
        return list(map(parse_record, payloads.tolist()))


def _within_limits(payloads: list[bytes]) -> Bools:
    """Which messages are too short, and have too few brackets, to be past any limit."""
    lengths = np.fromiter(map(len, payloads), np.int64, len(payloads))
    body = np.frombuffer(b"".join(payloads), np.uint8)
    opening = np.flatnonzero((body | 0x20) == ord("{"))  # that bit is all that tells [ from {
    brackets = np.diff(opening.searchsorted(np.cumsum(lengths)), prepend=0)
    return (lengths < _MAX_PARTLY_PARSED) & (brackets < MAX_DEPTH)
