"""Unpack Kafka's record batches within limits, and split them into messages in compiled code."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from monitor.arrays import Bytes, Floats, Ints
from monitor.jit import inline, jit
from monitor.sources.decoders.confluent import HEADER, with_schema_header
from monitor.sources.kafka.compression import decompress

CORRUPT, TOO_LARGE = "corrupt_batch", "batch_too_large"
MAX_BATCH_BYTES = 2**26
MAX_BATCH_MESSAGES = 250_000
_MESSAGE_BYTES = 100
"""Roughly what a message takes in memory besides its value."""


@dataclass(frozen=True)
class Messages:
    """Consecutive messages, which stay in one piece until their values are asked for. Values that
    are made just before they are decoded are still in the processor's cache."""

    offsets: Ints
    times: Floats
    """Seconds since the epoch. Below zero where a message has no timestamp."""
    body: bytes
    spans: Ints
    """(4, messages): where in `body` the value starts and ends, and where the header that names
    its schema does. A tombstone's value ends before it starts."""

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, rows: slice) -> Self:
        offsets, spans = self.offsets[rows], self.spans[:, rows]
        return type(self)(offsets, self.times[rows], self.body if len(offsets) else b"", spans)

    def __add__(self, later: Self) -> Self:
        if not self:
            return later
        offsets, times = np.append(self.offsets, later.offsets), np.append(self.times, later.times)
        start = int(self.spans[0, 0])
        spans = np.hstack([self.spans, later.spans + len(self.body)]) - start
        body = b"".join([memoryview(self.body)[start:], later.body])
        return type(self)(offsets, times, body, spans)

    @property
    def values(self) -> list[bytes | None]:
        body, (starts, ends, header_starts, header_ends) = self.body, self.spans
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        values = [body[start:end] if start <= end else None for start, end in spans]
        for message in np.flatnonzero((header_starts < header_ends) & (starts <= ends)).tolist():
            header = body[header_starts[message] : header_ends[message]]
            values[message] = with_schema_header(values[message] or b"", header)
        return values

    @property
    def size(self) -> int:
        """Roughly the bytes that they take in memory, with the keys and headers between them."""
        return int(self.spans[1, -1] - self.spans[0, 0]) + _MESSAGE_BYTES * len(self) if self else 0

    def pieces(self, count: int, size: int) -> Iterator[Self]:
        """Even runs of at most `count` messages, and of at most `size` bytes unless it is one."""
        runs = math.ceil(len(self) / count)
        for run in range(runs):
            piece = self[len(self) * run // runs : len(self) * (run + 1) // runs]
            if len(piece) > 1 and piece.size > size:
                yield from piece.pieces((len(piece) + 1) // 2, size)
            else:
                yield piece


NO_MESSAGES = Messages(np.empty(0, np.int64), np.empty(0), b"", np.empty((4, 0), np.int64))


class RecordBatch(NamedTuple):
    body: memoryview | bytearray
    messages: int
    first_offset: int
    timestamp: int
    own_times: bool
    """Whether each message adds its own delay to `timestamp`. Not if the broker stamps them."""
    codec: int = 0
    refusal: str | None = None
    """Why its messages cannot be read."""

    @property
    def size(self) -> int:
        return len(self.body) + _MESSAGE_BYTES * self.messages

    def refused(self, reason: str) -> Self:
        return self._replace(body=bytearray(), codec=0, refusal=reason)

    def unpacked(self) -> Self:
        """The batch without compression, or else with a refusal."""
        if self.refusal:
            return self
        if self.messages > MAX_BATCH_MESSAGES:
            return self.refused(TOO_LARGE)
        try:
            body = decompress(self.codec, memoryview(self.body), MAX_BATCH_BYTES)
        except MemoryError:
            raise
        except Exception:  # each codec has errors of its own
            return self.refused(CORRUPT)
        if body is None:
            return self.refused(TOO_LARGE)
        return self._replace(body=body, codec=0) if self.codec else self


def split(batches: Sequence[RecordBatch]) -> Messages | None:
    """The messages of unpacked batches. None if those of any batch do not add up to its body."""
    bodies, counts, *heads, _, _ = zip(*batches, strict=True)
    if min(counts) < 0:
        return None
    body = b"".join(bodies)
    located = np.empty((6, sum(counts)), np.int64)
    if not _locate(np.frombuffer(body, np.uint8), np.frombuffer(HEADER, np.uint8), located):
        return None
    delays, steps = located[:2]
    first_offsets, timestamps, own_times = np.repeat(heads, counts, axis=1)
    times = (timestamps + own_times * delays) / 1000
    return Messages(first_offsets + steps, times, body, located[2:])


@jit
def _locate(body: Bytes, header: Bytes, located: Ints) -> bool:
    """Fill (6, messages) with each message's delay, its offset step and its `Messages.spans`.
    False if the messages do not add up to the body."""
    at = 0
    for message in range(located.shape[1]):
        size, at = _varint(body, at)
        if size < 0 or size > len(body) - at:
            return False
        end = at + size
        located[0, message], at = _varint(body, at + 1)  # after a byte of attributes
        located[1, message], at = _varint(body, at)
        key_length, at = _varint(body, at)
        length, at = _varint(body, at + min(max(key_length, 0), size))
        if length < -1 or length > end - at:
            return False
        located[2, message], located[3, message] = at, at + length
        located[4, message], located[5, message] = _header(body, at + max(length, 0), end, header)
        at = end
    return at == len(body)


@inline
def _header(body: Bytes, at: int, end: int, name: Bytes) -> tuple[int, int]:
    """Where the last header of this name starts and ends. It is empty if there is none."""
    start = size = 0
    _, at = _varint(body, at)  # their number
    while at < end:
        name_length, at = _varint(body, at)
        if not 0 <= name_length <= end - at:
            break
        same = name_length == len(name)
        for index in range(name_length if same else 0):
            same &= body[at + index] == name[index]
        length, at = _varint(body, at + name_length)
        if length > end - at:
            break
        if same:
            start, size = at, length
        at += max(length, 0)
    return start, start + size


@inline
def _varint(body: Bytes, at: int) -> tuple[int, int]:
    """A signed number in zigzag form with seven bits a byte, and the position after it."""
    zigzag = 0
    for shift in range(0, 63, 7):
        byte = int(body[at]) if at < len(body) else 0
        at += 1
        zigzag |= (byte & 127) << shift
        if byte < 128:
            break
    return (zigzag >> 1) ^ -(zigzag & 1), at
