"""One assigned partition's progress, and reading several in the order of their timestamps."""

import math
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from statistics import median_low

import numpy as np

from monitor.sources.chunk import Chunk
from monitor.sources.kafka.batches import NO_MESSAGES, Messages
from monitor.sources.messages import decode_messages

GRACE = 2.0
"""Seconds that a record may take from its timestamp to the broker and still meet its pane."""
MAX_SKEW = 900.0
"""A record that arrives with a timestamp up to this many seconds old is put down to a slow clock,
and gets its time of arrival. An older one is old data, and keeps its time."""
CHUNK = 2500
_FEW = 5


@dataclass
class Partition:
    place: str
    fetched: int
    """The offset of the next message to fetch."""
    end: int
    """The offset after the last message that the broker had at `probed`."""
    probed: float
    held: Messages = NO_MESSAGES
    """Those that are fetched, and wait for slower partitions."""
    fetched_time: float = -math.inf
    delivered_time: float = -math.inf
    drained: float = -math.inf
    """What is still to be delivered reached the broker after this time."""
    start: int = field(init=False)
    """Where reading began when the partition was assigned."""

    def __post_init__(self) -> None:
        self.start = self.fetched

    @property
    def position(self) -> int:
        """The offset of the next message to deliver."""
        return int(self.held.offsets[0]) if self.held else self.fetched

    @property
    def behind(self) -> bool:
        return self.position < self.end

    @property
    def unfetched(self) -> bool:
        return self.fetched < self.end

    @property
    def reached(self) -> float:
        """The time before which every record has been delivered."""
        return (min(self.delivered_time, self.probed) if self.behind else self.probed) - GRACE

    def probe(self, end: int, now: float) -> None:
        self._note_drained()
        self.end, self.probed = end, now

    def hold(self, messages: Messages, fetched: int) -> None:
        """Take the messages up to offset `fetched`. A batch may begin before the position."""
        self.held += messages[int(np.searchsorted(messages.offsets, self.fetched)) :]
        self.fetched = fetched
        if self.held:
            self.fetched_time = _newest(self.held)

    def skip_to_end(self) -> None:
        self.fetched, self.held = max(self.end, self.position), NO_MESSAGES

    def release(self, horizon: float) -> Messages:
        """Deliver the held messages up to the last that is stamped at or before `horizon`."""
        self._note_drained()
        count = len(self.held)
        if self.fetched_time > horizon:
            count = int(np.flatnonzero(self.held.times <= horizon).max(initial=-1)) + 1
        if not count:
            return NO_MESSAGES
        released, self.held = self.held[:count], self.held[count:]
        self.delivered_time = _newest(released)
        now = time.time()
        times = np.where((released.times < 0) | (released.times > now), now, released.times)
        skew = self.drained - times
        times[(skew > GRACE) & (skew <= MAX_SKEW)] = self.drained
        return replace(released, times=times)

    def _note_drained(self) -> None:
        if not self.behind:
            self.drained = self.probed


def release_in_order(partitions: Collection[Partition]) -> Iterator[Chunk]:
    """Deliver what does not run ahead of a partition that has more to fetch. The positions move at
    once, and each chunk is decoded when it is asked for.

    Partitions often differ in their traffic, so a backlog that was read one partition after
    another would make windows that the live stream never had.
    """
    horizon = min((one.fetched_time for one in partitions if one.unfetched), default=math.inf)
    pieces: list[tuple[str, Messages]] = []
    for partition in partitions:
        new = partition.delivered_time == -math.inf
        released = partition.release(horizon)
        if new and released:  # a clock of event time can only wait for partitions that it has met
            pieces.insert(0, (partition.place, released[:_FEW]))
            released = released[_FEW:]
        starts = range(0, len(released), CHUNK)
        pieces += [(partition.place, released[start : start + CHUNK]) for start in starts]
    return (decode_messages(one.values, place, one.offsets, one.times) for place, one in pieces)


def _newest(messages: Messages) -> float:
    """The time of the last few messages, which one wrong timestamp does not move."""
    return float(median_low(messages.times[-_FEW:].tolist()))
