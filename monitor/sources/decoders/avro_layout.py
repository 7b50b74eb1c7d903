"""Check Avro's bytes and find where each field is, in compiled code, without building any value.

Avro has no marks between values, so one field can be found only by stepping over those before it.
The same walk refuses what would harm the library: a length or a count that the message cannot
hold, and nesting without end.
"""

from typing import Any, NamedTuple

import numpy as np

from monitor.arrays import Bytes, Ints
from monitor.jit import inline, jit
from monitor.sources.decoders.rows import MAX_MESSAGE_RECORDS

TRUNCATED, INVALID = -1, -2
_FIXED, _NUMBER, _SIZED, _ENUM, _UNION, _RECORD, _BLOCKS = range(7)
_PRIMITIVES = {
    "null": (_FIXED, 0),
    "boolean": (_FIXED, 1),
    "float": (_FIXED, 4),
    "double": (_FIXED, 8),
    "int": (_NUMBER, 0),
    "long": (_NUMBER, 0),
    "bytes": (_SIZED, 0),
    "string": (_SIZED, 0),
}
_MAX_DEPTH = 100
_STEPS_PER_BYTE = 8
"""Nulls and empty records take no bytes, so the work has a bound of its own."""


class Found(NamedTuple):
    """Values that follow each other in some messages."""

    messages: Ints
    starts: Ints
    ends: Ints
    faults: Ints
    """For each message 0, `TRUNCATED` or `INVALID`."""


class AvroLayout:
    """A schema as a table of nodes. Node 0 is the schema itself."""

    def __init__(self, schema: Any, named: dict[str, Any]) -> None:
        self._named = named
        self._numbers: dict[str, int] = {}
        self._rows: list[list[int]] = []
        self._links: list[int] = []
        self._add(schema)
        self._nodes = np.array(self._rows, np.int64)
        """(nodes, 3): the kind, a size or count, and where the children start in `_children`."""
        self._children = np.array(self._links, np.int64)

    def split(self, body: bytes, ends: Ints) -> Found:
        """The values of the messages that end at these places. A faulty message gives none."""
        faults = np.empty(len(ends), np.int64)
        room = len(ends)
        while True:
            spans = np.empty((3, room), np.int64)
            count = _split(self._nodes, self._children, _array(body), ends, spans, faults, _stack())
            if count <= room:
                return Found(spans[0, :count], spans[1, :count], spans[2, :count], faults)
            room = count

    def field(self, body: bytes, ends: Ints, position: int) -> bytes:
        """One field of each of the checked records that end at these places, in a row."""
        found = np.empty(len(body), np.uint8)
        size = _field(self._nodes, self._children, _array(body), ends, position, found, _stack())
        return found[:size].tobytes()

    def _add(self, schema: Any) -> int:
        if isinstance(schema, str):
            schema = self._named.get(schema, {"type": schema})
        kind = "union" if isinstance(schema, list) else schema["type"]
        number = len(self._rows)
        if kind in ("record", "error", "enum", "fixed"):
            number = self._numbers.setdefault(schema["name"], number)
            if number < len(self._rows):
                return number
        self._rows.append([])
        parts = []
        if kind == "union":
            node, parts = (_UNION, len(schema)), schema
        elif kind in ("record", "error"):
            node, parts = (_RECORD, len(schema["fields"])), [f["type"] for f in schema["fields"]]
        elif kind == "array":
            node, parts = (_BLOCKS, 1), [schema["items"]]
        elif kind == "map":
            node, parts = (_BLOCKS, 2), ["string", schema["values"]]
        elif kind == "enum":
            node = _ENUM, len(schema["symbols"])
        else:
            node = (_FIXED, max(0, schema["size"])) if kind == "fixed" else _PRIMITIVES[kind]
        children = list(map(self._add, parts))
        self._rows[number] = [*node, len(self._links)]
        self._links += children
        return number


def _array(body: bytes) -> Bytes:
    return np.frombuffer(body, np.uint8)


def _stack() -> Ints:
    """For each open record, array or map: its node, and how many of its children are to come."""
    return np.empty((_MAX_DEPTH, 2), np.int64)


@jit
def _split(
    nodes: Ints, children: Ints, body: Bytes, ends: Ints, spans: Ints, faults: Ints, stack: Ints
) -> int:
    """Fill (3, values) with each value's message, start and end, as far as there is room, and
    return their number."""
    count = 0
    for message in range(len(ends)):
        at, end, first = ends[message - 1] if message else 0, ends[message], count
        while at >= 0 and (at < end or count == first):
            after = _skip(nodes, children, body, at, end, 0, stack)
            if after == at or count - first == MAX_MESSAGE_RECORDS:
                after = INVALID
            if count < spans.shape[1]:
                spans[0, count], spans[1, count], spans[2, count] = message, at, after
            at, count = after, count + 1
        faults[message] = min(at, 0)
        count = first if at < 0 else count
    return count


@jit
def _field(
    nodes: Ints, children: Ints, body: Bytes, ends: Ints, position: int, found: Bytes, stack: Ints
) -> int:
    size = 0
    for record in range(len(ends)):
        start = at = ends[record - 1] if record else 0
        for child in range(nodes[0, 2], nodes[0, 2] + position + 1):
            start, at = at, _skip(nodes, children, body, at, ends[record], children[child], stack)
        for index in range(start, at):
            found[size] = body[index]
            size += 1
    return size


@inline
def _skip(
    nodes: Ints, children: Ints, body: Bytes, at: int, end: int, node: int, stack: Ints
) -> int:
    """The position after one value, or a fault."""
    start, depth, steps = at, 0, 0
    while steps <= _STEPS_PER_BYTE * (at - start) + 4 * len(nodes):
        steps += 1
        kind, size, number = nodes[node, 0], nodes[node, 1], 0
        if kind in (_RECORD, _BLOCKS):
            if depth == _MAX_DEPTH:
                return INVALID
            stack[depth, 0], stack[depth, 1] = node, size if kind == _RECORD else 0
            depth += 1
        elif kind != _FIXED:
            number, at = _long(body, at, end)
            if at < 0:
                return at
        if kind in (_ENUM, _UNION) and not 0 <= number < size:
            return INVALID
        if kind == _UNION:
            node = children[nodes[node, 2] + number]
            continue
        if kind in (_FIXED, _SIZED):
            if number < 0:
                return INVALID
            if number > end - at - size:
                return TRUNCATED
            at += number + size

        while depth and stack[depth - 1, 1] == 0:
            parent, items = stack[depth - 1, 0], 0
            if nodes[parent, 0] == _BLOCKS:
                items, at = _block(body, at, end)
                if at < 0:
                    return at
            stack[depth - 1, 1] = items * nodes[parent, 1]
            depth -= items == 0
        if not depth:
            return at
        parent = stack[depth - 1, 0]
        node = children[nodes[parent, 2] + -stack[depth - 1, 1] % nodes[parent, 1]]
        stack[depth - 1, 1] -= 1
    return INVALID


@inline
def _block(body: Bytes, at: int, end: int) -> tuple[int, int]:
    """How many items of an array or a map come next. Their size follows a negative count."""
    items, at = _long(body, at, end)
    if at >= 0 and not -(2**31) < items < 2**31:
        return 0, INVALID
    if at >= 0 and items < 0:
        _, at = _long(body, at, end)
    return abs(items), at


@inline
def _long(body: Bytes, at: int, end: int) -> tuple[int, int]:
    """A number in zigzag form, and the position after it or a fault."""
    zigzag = 0
    for shift in range(0, 70, 7):
        if at >= end:
            return 0, TRUNCATED
        byte = int(body[at])
        at += 1
        zigzag |= (byte & 127) << shift
        if byte < 128:
            return ((zigzag >> 1) & (2**63 - 1)) ^ -(zigzag & 1), at
    return 0, INVALID
