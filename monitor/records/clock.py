"""How far a stream's time has come, by its records' own times."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.arrays import Bools, Floats
from monitor.stored import Stored

_NEIGHBOURS = 2
_RUN = 2 * _NEIGHBOURS + 1


class Clock:
    """Follows the median time of each place's neighbouring records, which one wrong date cannot
    move."""

    _recent: Annotated[dict[str, Floats], Stored("recent")]

    def __init__(self, horizon: float) -> None:
        self._horizon = horizon
        self._recent = {}

    def observe(self, place: str, times: Floats) -> Bools:
        """Take the next times of a place. Mark those more than `horizon` seconds off their
        neighbours, and those that are missing."""
        stray = ~np.isfinite(times)
        known = times[~stray]
        if len(known):
            run = np.concatenate([self._recent.get(place, np.empty(0)), known])
            self._recent[place] = run[-_RUN:].copy()
            if len(run) >= _RUN and np.ptp(run) > self._horizon:
                medians = np.median(sliding_window_view(run, _RUN), axis=1)
                around = np.pad(medians, _NEIGHBOURS, mode="edge")[-len(known) :]
                stray[~stray] = np.abs(known - around) > self._horizon
        return stray

    def progress(self, places: Iterable[str]) -> float | None:
        """The time that all of these places have reached. None until each has had a few records."""
        runs = [self._recent.get(place, np.empty(0)) for place in places]
        if not runs or min(map(len, runs)) < _RUN:
            return None
        return min(float(np.median(run)) for run in runs)
