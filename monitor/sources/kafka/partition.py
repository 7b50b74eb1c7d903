"""One assigned partition's progress, and reading several in the order of their timestamps."""

import math
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from statistics import median_low

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.sources.chunk import Chunk
from monitor.sources.decoders.decoder import Decoder
from monitor.sources.kafka.batches import CORRUPT, NO_MESSAGES, Messages, RecordBatch, split

GRACE = 2.0
"""Seconds that a record may take from its timestamp to the broker and still meet its pane."""
MAX_SKEW = 900.0
"""A record that arrives with a timestamp up to this many seconds old is put down to a slow clock,
and gets its time of arrival. An older one is old data, and keeps its time."""
POLL_BYTES = 2**24
"""Unpacking stops for this poll once all partitions together hold so much."""
CHUNK, CHUNK_BYTES = 2500, 2**22
_MAX_REFUSED = 2**21
"""The most messages that are counted for one refused batch, whatever its header claims."""
_FEW = 5


@dataclass
class Partition:
    """Batches are fetched into `packed`, unpacked into `held`, and delivered from there."""

    place: str
    fetched: int
    """The offset of the next message to fetch."""
    end: int
    """The offset after the last message that the broker had at `probed`."""
    probed: float
    arrived: float = -math.inf
    """What is still to be delivered reached the broker after this time."""
    packed: deque[RecordBatch] = field(default_factory=deque)
    held: Messages = NO_MESSAGES
    """Those that are unpacked, and wait for slower partitions."""
    unpacked_time: float = -math.inf
    delivered_time: float = -math.inf
    waiting_from: int | None = None
    """The first of the held messages that waits for its schema."""

    def __post_init__(self) -> None:
        self.start = self.fetched
        """Where reading began when the partition was assigned."""
        self._unpacked = self.fetched
        """The offset of the next message to unpack. A batch may begin before it."""

    @property
    def position(self) -> int:
        """The offset of the next message to deliver."""
        if self.held:
            return int(self.held.offsets[0])
        return self._unpacked if self.packed else self.fetched

    @property
    def behind(self) -> bool:
        return self.position < self.end

    @property
    def awaited(self) -> bool:
        """Whether the next batch is still with the broker."""
        return not self.packed and self.fetched < self.end

    @property
    def more_to_unpack(self) -> bool:
        return bool(self.packed) or self.awaited

    @property
    def reached(self) -> float:
        """The time before which every record has been delivered."""
        return (min(self.delivered_time, self.probed) if self.behind else self.probed) - GRACE

    def probe(self, end: int, now: float) -> None:
        self._note_drained()
        self.end, self.probed = end, now

    def receive(self, batches: Iterable[RecordBatch], fetched: int) -> None:
        """Take the batches up to offset `fetched`."""
        if not self.packed:
            self._unpacked = self.fetched
        self.packed.extend(batches)
        self.fetched = fetched

    def unpack(self, size: int) -> None:
        """Unpack batches until they come to `size` bytes, or the next one is refused."""
        batches: list[RecordBatch] = []
        while self.packed and size > 0:
            batch = self.packed[0] = self.packed[0].unpacked()
            if batch.refusal:
                break
            batches.append(self.packed.popleft())
            size -= batch.size
        if batches and (messages := split(batches)) is None:
            checked = [one.refused(CORRUPT) if split([one]) is None else one for one in batches]
            self.packed.extendleft(reversed(checked))
        elif batches and messages:
            self.hold(messages)

    def hold(self, messages: Messages) -> None:
        self.held += messages[int(np.searchsorted(messages.offsets, self._unpacked)) :]
        self._unpacked = max(self._unpacked, int(messages.offsets[-1]) + 1)
        if self.held:
            self.unpacked_time = min(_newest(self.held), time.time())

    @property
    def refusal(self) -> str | None:
        """Why the next batch cannot be read."""
        return self.packed[0].refusal if self.packed else None

    def skip_batch(self) -> Ints:
        """Pass over the next batch, and return the offsets of its messages."""
        batch = self.packed.popleft()
        first = max(batch.first_offset, self._unpacked)
        end = min(batch.first_offset + max(batch.messages, 1), self.fetched)
        self._unpacked = max(first, min(end, self.packed[0].first_offset) if self.packed else end)
        return np.arange(first, min(self._unpacked, first + _MAX_REFUSED))

    def skip_to(self, offset: int) -> None:
        self.fetched, self.held = max(offset, self.position), NO_MESSAGES
        self.packed.clear()

    def release(self, horizon: float) -> Messages:
        """Deliver the held messages up to the last that is stamped at or before `horizon`."""
        self._note_drained()
        if not (count := self._deliverable(horizon)):
            return NO_MESSAGES
        released, self.held = self.held[:count], self.held[count:]
        self.delivered_time = _newest(released)
        now = time.time()
        times = self._corrected(released.times, now)
        self.arrived = min(max(self.arrived, self.delivered_time), now)
        return replace(released, times=times)

    def _deliverable(self, horizon: float) -> int:
        count = len(self.held)
        if self.unpacked_time > horizon:
            count = int(np.flatnonzero(self.held.times <= horizon).max(initial=-1)) + 1
        return count if self.waiting_from is None else min(count, self.waiting_from)

    def _corrected(self, times: Floats, now: float) -> Floats:
        times = np.where((times < 0) | (times > now), now, times)
        skew = self.arrived - times
        times[(skew > GRACE) & (skew <= MAX_SKEW)] = self.arrived
        return times

    def _note_drained(self) -> None:
        if not self.behind:
            self.arrived = self.probed


def next_to_unpack(partitions: Collection[Partition]) -> Partition | None:
    """The partition that is furthest back in time, unless its next batch is yet to be fetched."""
    waited_for = [one for one in partitions if one.more_to_unpack]
    last = min(waited_for, key=lambda one: (one.unpacked_time, not one.packed), default=None)
    return last if last and last.packed else None


def release_in_order(partitions: Collection[Partition], decoder: Decoder) -> Iterator[Chunk]:
    """Deliver what does not run ahead of a partition that has more to come. The positions move at
    once, and each chunk is decoded when it is asked for.

    Partitions often differ in their traffic, so a backlog that was read one partition after
    another would make windows that the live stream never had. The order gives way only when the
    messages that wait for their turn would take too much memory. Nothing runs ahead of a message
    that waits for its schema.
    """
    room = POLL_BYTES - sum(one.held.size for one in partitions)
    crowded, refused = room <= 0, []
    while room > 0 and (next_up := next_to_unpack(partitions)):
        if not (reason := next_up.refusal):
            room += next_up.held.size
            next_up.unpack(POLL_BYTES // 4 // len(partitions))
            room -= next_up.held.size
        elif next_up.held:  # these go first, so that the position never passes them
            break
        else:
            offsets = next_up.skip_batch()
            refused.append(
                replace(_chunk(decoder, next_up.place, NO_MESSAGES), skipped={reason: offsets})
            )
            room -= offsets.nbytes + POLL_BYTES // 16  # finding it too large took time
    waited_for = [one.unpacked_time for one in partitions if one.more_to_unpack and not crowded]
    for partition in partitions:
        held = partition.held
        ready = decoder.ready(held.values) if decoder.asks_registry else len(held)
        partition.waiting_from = ready if ready < len(held) else None
        waited_for += held.times[ready : ready + 1].tolist()
    horizon = min(waited_for, default=math.inf)
    released = [(partition.place, partition.release(horizon)) for partition in partitions]
    pieces = ((place, one) for place, all_ in released for one in all_.pieces(CHUNK, CHUNK_BYTES))
    return chain(refused, (_chunk(decoder, place, messages) for place, messages in pieces))


def _chunk(decoder: Decoder, place: str, messages: Messages) -> Chunk:
    chunk = decoder.decode(messages.values, place, messages.offsets, messages.times)
    return replace(chunk, size=messages.size)


def _newest(messages: Messages) -> float:
    """The time of the last few messages, which one wrong timestamp does not move."""
    return float(median_low(messages.times[-_FEW:].tolist()))
