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

from monitor.arrays import Bools, Bytes, Ints
from monitor.jit import jit
from monitor.sources.decoders.rows import (
    MAX_MESSAGE_RECORDS,
    WHOLE,
    Decoded,
    LazyRows,
    Objects,
    find_in_columns,
    joined,
    parse_each,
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
        parsed, others = projection.parse(payloads)
        rows = LazyRows.of(projection, payloads, parsed)
        if not others:
            return Decoded(rows, np.arange(len(rows)), [])
        plain = np.delete(np.arange(len(rows)), others)
        rest = self._read_whole([payloads[message] for message in others], several)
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

    def parse(self, payloads: list[bytes]) -> tuple[list[Any], list[int]]:
        """What was parsed of each message, and which of them have to be parsed in full."""
        (body, ends), plain = joined(payloads), np.empty(len(payloads), bool)
        _mark_plain(np.frombuffer(body, np.uint8), ends, plain)
        return parse_each(self._decode, payloads, plain, ValueError)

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


@jit
def _mark_plain(body: Bytes, ends: Ints, plain: Bools) -> None:
    """Mark the messages that are too short, and have too few brackets, to be past any limit."""
    for message in range(len(ends)):
        text, opening = body[ends[message - 1] if message else 0 : ends[message]], 0
        for at in range(len(text)):
            opening += (text[at] | 0x20) == 0x7B  # either { or [
        plain[message] = len(text) < _MAX_PARTLY_PARSED and opening < MAX_DEPTH
