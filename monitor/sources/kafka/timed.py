"""A partition whose messages are timed by their arrival, and wait until they are due."""

import math
import time
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats
from monitor.sources.kafka.batches import Messages
from monitor.sources.kafka.partition import GRACE, Partition


class Interval(NamedTuple):
    since: float = -math.inf
    until: float = math.inf


ANY_TIME = Interval()


@dataclass
class TimedPartition(Partition):
    """Delivers only the messages that arrived within `due`, and keeps the next one waiting.

    A message's timestamp counts as its arrival unless the partition's end, which is asked for
    twice a second, shows that it came earlier or later. So a wrong clock neither makes a flow miss
    its label nor holds the partition up.
    """

    due: Interval = ANY_TIME
    _ends: list[tuple[int, float]] = field(default_factory=list)
    """The partition's end, with the time at which it was that."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._ends.append((self.end, self.probed))

    def probe(self, end: int, now: float) -> None:
        super().probe(end, now)
        del self._ends[: max(0, self._probes_before(self.position) - 1)]
        self._ends.append((end, now))

    def hold(self, messages: Messages) -> None:
        super().hold(replace(messages, times=self._arrivals(messages)))

    @property
    def waits(self) -> bool:
        """Whether the next message is not due."""
        times = self.held.times
        return bool(self.held) and (times[0] > self.due.until or times.min() < self.due.since)

    @property
    def more_to_unpack(self) -> bool:
        return super().more_to_unpack and not (self.held and self.unpacked_time > self.due.until)

    @property
    def reached(self) -> float:
        if self.held:
            return float(self.held.times.min()) - GRACE
        return self.arrived - GRACE if self.behind else super().reached

    def _deliverable(self, horizon: float) -> int:
        early = np.flatnonzero(self.held.times > self.due.until)
        return 0 if self.waits else int(early.min(initial=super()._deliverable(horizon)))

    def _corrected(self, times: Floats, now: float) -> Floats:
        return times

    def _probes_before(self, offset: int) -> int:
        return bisect_right(self._ends, offset, key=lambda probe: probe[0])

    def _arrivals(self, messages: Messages) -> Floats:
        first, last = (self._probes_before(int(one)) for one in messages.offsets[[0, -1]])
        ends, moments = np.array(self._ends[max(0, first - 1) : last + 1]).T
        probes = np.searchsorted(ends, messages.offsets, side="right")
        after = np.append(-math.inf, moments)[probes].clip(max(self.arrived, self.unpacked_time))
        before = np.append(moments, time.time())[probes]
        # For want of a time that can be true, a message follows the one before it.
        possible = (messages.times >= 0) & (messages.times <= before + GRACE)
        rows = np.maximum.accumulate(np.where(possible, np.arange(len(possible)), -1))
        times = np.where(rows < 0, after, messages.times[rows])
        return np.where(times < after - GRACE, after, np.where(np.isfinite(times), times, before))
