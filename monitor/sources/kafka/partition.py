"""One assigned partition's progress, and reading several in the order of their timestamps."""

import math
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from statistics import median_low
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.sources.chunk import Chunk
from monitor.sources.messages import decode_messages

GRACE = 2.0
"""Seconds that a record may take from its timestamp to the broker and still meet its pane."""
MAX_SKEW = 900.0
"""A record that arrives with a timestamp up to this many seconds old is put down to a slow clock,
and gets its time of arrival. An older one is old data, and keeps its time."""
CHUNK = 5000
_OFFSET, _TIMESTAMP, _VALUE = attrgetter("offset"), attrgetter("timestamp"), attrgetter("value")


@dataclass
class Partition:
    place: str
    fetched: int
    """The offset of the next message to fetch."""
    end: int
    """The offset after the last message that the broker had at `probed`."""
    probed: float
    held: list[Any] = field(default_factory=list)
    """Messages that are fetched, and wait for slower partitions."""
    fetched_time: float = -math.inf
    delivered_time: float = -math.inf
    drained: float = -math.inf
    """What is still to be delivered reached the broker after this time."""

    @property
    def position(self) -> int:
        """The offset of the next message to deliver."""
        return int(self.held[0].offset) if self.held else self.fetched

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

    def _note_drained(self) -> None:
        if not self.behind:
            self.drained = self.probed

    def hold(self, messages: list[Any]) -> None:
        self.held += messages
        self.fetched, self.fetched_time = messages[-1].offset + 1, _newest(self.held)

    def release(self, horizon: float) -> Iterator[Chunk]:
        """Deliver the held messages up to the last that is stamped at or before `horizon`."""
        self._note_drained()
        count = len(self.held)
        if self.fetched_time > horizon:
            due = np.flatnonzero(_stamps(self.held) <= horizon)
            count = due[-1] + 1 if len(due) else 0
        released, self.held = self.held[:count], self.held[count:]
        for start in range(0, count, CHUNK):
            messages = released[start : start + CHUNK]
            offsets = np.fromiter(map(_OFFSET, messages), np.int64, len(messages))
            values = list(map(_VALUE, messages))
            yield decode_messages(values, self.place, offsets, self._times(messages))
        if released:
            self.delivered_time = _newest(released)

    def _times(self, messages: list[Any]) -> Floats:
        times, now = _stamps(messages), time.time()
        times[(times < 0) | (times > now)] = now  # below zero: the message has no timestamp
        skew = self.drained - times
        times[(skew > GRACE) & (skew <= MAX_SKEW)] = self.drained
        return times


def release_in_order(partitions: Collection[Partition]) -> list[Chunk]:
    """What may be delivered without running ahead of a partition that has more to fetch.

    Partitions often differ in their traffic, so a backlog that was read one partition after
    another would make windows that the live stream never had.
    """
    horizon = min((one.fetched_time for one in partitions if one.unfetched), default=math.inf)
    return [chunk for one in partitions for chunk in one.release(horizon)]


def _stamps(messages: list[Any]) -> Floats:
    return np.fromiter(map(_TIMESTAMP, messages), np.float64, len(messages)) / 1000


def _newest(messages: list[Any]) -> float:
    """The time of the last few messages, which one wrong timestamp does not move."""
    return float(median_low(map(_TIMESTAMP, messages[-5:]))) / 1000
