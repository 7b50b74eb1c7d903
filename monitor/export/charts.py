"""Chart geometry, which the templates draw as SVG.

Positions are percentages of the plot, from its top left, so that a chart stretches to any width
while its text and strokes keep their size.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Floats
from monitor.battery.result import BatteryResult, LearnerResult
from monitor.comparison.result import Curve
from monitor.export.snapshot import Point
from monitor.wording import moment, percent

_COLUMNS = 250
"""A line or a cloud of dots is reduced to about this many positions across."""


class Mark(NamedTuple):
    at: float
    text: str


class Band(NamedTuple):
    start: float
    width: float
    text: str


@dataclass(frozen=True)
class Axis:
    start: float
    """The value at the left, or at the top."""
    end: float
    ticks: tuple[float, ...] = ()

    @classmethod
    def upright(cls, low: float, high: float, steps: int) -> Self:
        """A vertical axis from `low` up to a round number, in at most about `steps` steps.

        >>> Axis.upright(0, 0.17, 2).ticks
        (0.0, 0.1, 0.2)
        """
        least = (high - low) / steps
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * factor for factor in (1, 2, 2.5, 5, 10) if unit * factor >= least)
        first, last = math.ceil(low / step), math.ceil(high / step)
        ticks = tuple(round(count * step, 9) for count in range(first, last + 1))
        return cls(ticks[-1], low, ticks)

    def place(self, values: ArrayLike) -> Floats:
        shares: Floats = (np.asarray(values, float) - self.start) / (self.end - self.start or 1)
        return np.round(100 * shares, 1)

    def at(self, value: float) -> float:
        return float(self.place(value))

    def marks(self, text: Callable[[float], str] = "{:g}".format) -> list[Mark]:
        return [Mark(self.at(tick), text(tick)) for tick in self.ticks]


ROC_ACROSS = Axis(0, 1, (0, 0.25, 0.5, 0.75, 1))
ROC_DOWN = Axis.upright(0, 1, 4)


def line(across: Floats, down: Floats) -> str:
    """An SVG path that breaks at each NaN. A point on its own is drawn as a dot.

    >>> line(np.array([0, 1, 2, 3]), np.array([5, 6, np.nan, 8]))
    'M0 5h0L1 6M3 8h0'
    """
    commands, drawing = [], False
    for x, y in zip(across.tolist(), down.tolist(), strict=True):
        if not math.isnan(y):
            commands.append(f"L{x:zg} {y:zg}" if drawing else f"M{x:zg} {y:zg}h0")
        drawing = not math.isnan(y)
    return "".join(commands)


def time_mark(time: float, length: float) -> str:
    """A time on an axis that is `length` seconds long."""
    return moment(time, "%b %d %H:%M:%S" if length < 600 else "%b %d %H:%M")


def roc_line(curve: Curve) -> str:
    return line(
        ROC_ACROSS.place(curve.false_positive_rates), ROC_DOWN.place(curve.true_positive_rates)
    )


@dataclass(frozen=True)
class Trend:
    """One figure over a window's history."""

    path: str
    down: list[Mark]
    floor: float | None = None


class HistoryChart:
    """A window's past over time, or over records where they have no time or come out of order."""

    def __init__(self, points: Sequence[Point], step: float | None) -> None:
        """`step` is the seconds that should pass between points, for a window by time."""
        self._points = points
        times = np.array([point.time for point in points], float)
        by_time = bool(np.all(np.diff(times) >= 0) and times[-1] > times[0])
        values = times if by_time else np.array([point.records_seen for point in points], float)
        axis = Axis(values.min(), values.max(), (values.min(), values.max()))
        self._across = axis.place(values)
        self._outages = np.flatnonzero(np.diff(times) > 3 * (step or math.inf)) + 1
        self._values, self._by_time = values, by_time
        self.across = axis.marks(self._name)
        self.notes = [
            Mark(at, point.note)
            for at, point in zip(self._across, points, strict=True)
            if point.note
        ]
        self.alerts = self._bands(lambda point: bool(point.alerts))
        self.not_judged = self._bands(lambda point: point.score is None)

    def score(self, floor: float) -> Trend:
        axis = Axis.upright(0, 1, 2)
        down = axis.place(np.array([point.score for point in self._points], float))
        return Trend(self._path(down, np.fmax), axis.marks(), axis.at(floor))

    def ratio(self, name: str) -> Trend:
        values = np.array([getattr(point, name) for point in self._points], float)
        axis = Axis.upright(0, np.fmax.reduce(values, initial=0.04), 2)
        return Trend(self._path(axis.place(values), np.fmin), axis.marks(percent))

    def _name(self, value: float) -> str:
        if not self._by_time:
            return f"{value:,.0f} labelled"
        return time_mark(value, self._values[-1] - self._values[0])

    def _path(self, down: Floats, worst: np.ufunc) -> str:
        """Each column shows its worst point, so that thinning hides no fault."""
        columns = (self._across * _COLUMNS / 100).astype(int)
        firsts = np.union1d(np.flatnonzero(np.diff(columns, prepend=-1)), self._outages)
        across, down = self._across[firsts], worst.reduceat(down, firsts)
        breaks = np.searchsorted(firsts, self._outages)
        return line(np.insert(across, breaks, np.nan), np.insert(down, breaks, np.nan))

    def _bands(self, marked: Callable[[Point], bool]) -> list[Band]:
        """Each run of marked points, up to the next point, and wide enough to see."""
        bands, after = [], 0
        for is_marked, group in groupby(self._points, marked):
            run = list(group)
            first, after = after, after + len(run)
            if is_marked:
                last = min(after, len(self._points) - 1)
                start = min(self._across[first], 99.0)
                period = " to ".join(map(self._name, np.unique(self._values[[first, after - 1]])))
                names = ", ".join(dict.fromkeys(name for point in run for name in point.alerts))
                width = round(max(self._across[last] - start, 1), 1)
                bands.append(Band(start, width, f"{period}: {names or 'not judged'}"))
        return bands


class PermutationChart:
    """Performance over the correlation with the true labels, after Camacho and Wasielewska."""

    def __init__(self, battery: BatteryResult) -> None:
        learners = battery.learners.values()
        values = np.concatenate([np.append(one.resampled, one.performance) for one in learners])
        lowest, highest = np.nanmin(values), np.nanmax(values)
        self._down = Axis.upright(min(lowest, highest - 0.1) - 0.02, highest, 6)
        leftmost = min(np.nanmin(one.correlations, initial=0) for one in learners)
        self._across = Axis(leftmost - 0.03, 1.03, (0, 0.25, 0.5, 0.75, 1))
        self.across, self.down = self._across.marks(), self._down.marks()
        self.truth = self._across.at(1)
        self.resamples = [self._dots(learner) for learner in learners]
        self.performances = [
            Mark(self._down.at(learner.performance), f"{name}: {learner.performance:.3f}")
            for name, learner in battery.learners.items()
        ]
        pool = [battery.learners[name] for name in battery.confusions]
        self.minimum = self._down.at(min(learner.performance for learner in pool))
        self.slope = self._slope(max(pool, key=lambda learner: learner.slope or -math.inf))

    def _dots(self, learner: LearnerResult) -> str:
        """Strokes of no length, which round caps turn into circles. Those that coincide merge."""
        places = self._across.place(learner.correlations) + 1j * self._down.place(learner.resampled)
        grain = 100 / _COLUMNS
        dots = np.unique(np.round(places[np.isfinite(places)] / grain)) * grain
        return "".join(f"M{dot.real:.1f} {dot.imag:.1f}h0" for dot in dots.tolist())

    def _slope(self, learner: LearnerResult) -> str | None:
        """The line through the middle of the points that gave the slope, cut off at the plot."""
        if not learner.slope:
            return None
        across = np.append(learner.correlations.mean(axis=1), 1).mean()
        down = np.append(learner.resampled.mean(axis=1), learner.performance).mean()
        heights = down + learner.slope * (np.array([0, 1]) - across)
        heights = heights.clip(self._down.end, self._down.start)
        ends = across + (heights - down) / learner.slope
        return line(self._across.place(ends), self._down.place(heights))
