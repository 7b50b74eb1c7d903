"""How far a stream has come in event time."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.arrays import Bools, Floats
from monitor.records.labelled import Records
from monitor.stored import Stored

HOUR = 3600
RESTART_AFTER = 1000
"""The fewest late records in a row that can mean a clock that was set back."""
_NEIGHBOURS = 2
_RUN = 2 * _NEIGHBOURS + 1


@dataclass(frozen=True)
class Segment:
    """Consecutive records, between which the watermark never goes back."""

    records: Records
    watermarks: Floats
    """The watermark as each record arrived."""
    stray_time: Bools
    """Whether each time is far off those of its neighbours."""
    restarts: bool
    """Whether the watermark starts again after these records."""


class Watermark:
    """The event time before which no more records are waited for.

    It trails the median time of each place's last five records, which one wrong date cannot move,
    by `lateness`. It moves record by record, so it is the same whether the records come as one
    file or in many polls. A record more than `span` behind it is late. It starts again once a run
    of nothing but late records has itself lasted for `span`, or for an hour if that is less.
    """

    time: Annotated[float, Stored("time")]
    _recent: Annotated[dict[str, Floats], Stored("recent")]

    def __init__(self, lateness: float, span: float) -> None:
        self.time = -math.inf
        self.lateness, self._span = lateness, span
        self._recent = {}
        self._late_run, self._late_since = 0, math.nan

    @property
    def newest(self) -> float:
        """The time that the foremost place has reached."""
        return max(map(_median, filter(len, self._recent.values())), default=math.inf)

    def observe(self, records: Records, awaited: Collection[str] = ()) -> Iterator[Segment]:
        """Take a place's next records. The watermark does not pass any of the `awaited` places."""
        place, times = records.place, records.times
        run = np.concatenate([self._recent.get(place, np.empty(0)), times])
        reached, stray_time = _medians(run, len(times), max(HOUR, self._span))
        others = min((self._reached(one) for one in awaited if one != place), default=math.inf)
        moved = np.append(self.time, np.minimum(reached, others) - self.lateness)
        watermarks = np.maximum.accumulate(moved)
        count = self._until_restart(
            (times < watermarks[:-1] - self._span) | stray_time, times, reached
        )
        if count is None:
            self.time, self._recent[place] = float(watermarks[-1]), run[-_RUN:].copy()
            yield Segment(records, watermarks[:-1], stray_time, restarts=False)
            return
        self.time = float(watermarks[count])
        before = replace(records.take(np.arange(count)), skipped=records.skipped)
        yield Segment(before, watermarks[:count], stray_time[:count], restarts=True)
        self.time, self._recent, self._late_run = -math.inf, {}, 0
        yield from self.observe(records.take(np.arange(count, len(records))), awaited)

    def _reached(self, place: str) -> float:
        """A place is waited for until it is heard, but not while it has only unusable records."""
        if place not in self._recent:
            return -math.inf
        return _median(self._recent[place]) if len(self._recent[place]) else math.inf

    def _until_restart(self, late: Bools, times: Floats, reached: Floats) -> int | None:
        """How many of these records come before the watermark starts again, if it does."""
        if not len(late):
            return None
        rows = np.arange(len(late))
        starts = np.maximum.accumulate(np.where(late, 0, rows + 1))
        continued = (starts == 0) & (self._late_run > 0)
        lengths = rows + 1 - starts + continued * self._late_run
        since = np.where(continued, self._late_since, times[np.minimum(starts, rows)])
        self._late_run, self._late_since = int(lengths[-1]), float(since[-1])
        lasting = (lengths >= RESTART_AFTER) & (np.abs(reached - since) >= min(self._span, HOUR))
        lasting &= np.isfinite(reached)
        return int(lasting.argmax()) + 1 if lasting.any() else None


def _medians(run: Floats, count: int, horizon: float) -> tuple[Floats, Bools]:
    """For each of the last `count` times: the median of the five that end with it, and whether it
    is more than `horizon` off the median of the five around it."""
    if len(run) < _RUN or not count:
        return np.full(count, -math.inf), np.zeros(count, dtype=bool)
    medians = np.sort(sliding_window_view(run, _RUN), axis=1)[:, _NEIGHBOURS]
    trailing = np.append(np.full(_RUN - 1, -math.inf), medians)
    around = np.pad(medians, _NEIGHBOURS, mode="edge")
    return trailing[-count:], np.abs(run - around)[-count:] > horizon


def _median(times: Floats) -> float:
    return float(np.sort(times)[(len(times) - 1) // 2])


def in_no_order(times: Floats, lateness: float) -> bool:
    """Whether a file's first times are shuffled or run backwards, as those of no stream do."""
    steps = np.diff(times)
    if np.count_nonzero(steps) < 4 * _RUN:
        return False
    if np.mean(steps[steps != 0] < 0) > 0.9:
        return True
    trend = np.corrcoef(np.argsort(times, kind="stable"), np.arange(len(times)))[0, 1]
    return bool(np.median(np.abs(steps)) > lateness and trend < max(0.1, 3 / len(times) ** 0.5))
