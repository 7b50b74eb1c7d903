"""Test whether the traffic explains the labels at all. This needs no past."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, NamedTuple

import numpy as np

from monitor.config.battery import BatterySettings
from monitor.detection.bounds import pane_bounds, widened
from monitor.detection.incident import LOW, UNRELATED, Bound
from monitor.quality.chance import CHANCE, is_by_chance
from monitor.quality.quick import QuickScore, quick_score
from monitor.records.features import Feature
from monitor.scoring import parameters
from monitor.stored import Stored
from monitor.windows.closed import set_aside
from monitor.windows.pane import Pane
from monitor.windows.sample import Sample
from monitor.windows.sampling import Sampler


@dataclass(frozen=True)
class Stretch:
    """Consecutive panes: at least a window, and as many more as it takes to judge them."""

    since: Annotated[Bound, Stored("since")]
    until: Annotated[Bound, Stored("until")]
    sample: Annotated[Sample, Stored("sample")]
    counts: Annotated[Counter[str], Stored("counts")] = field(default_factory=Counter)
    offsets: Annotated[dict[str, tuple[int, int]], Stored("offsets")] = field(default_factory=dict)


class Reading(NamedTuple):
    """The score of one stretch."""

    sign: Literal["weak", "sound", "unclear"]
    alerts: tuple[str, ...]
    score: float
    classes: tuple[str, ...]
    """From the worst to the best."""
    stretch: Stretch


class LowScoreTest:
    """It scores stretches that share no pane, so that a backlog gives the same as live reading."""

    _stretch: Annotated[Stretch | None, Stored("stretch")]
    _by_address: Annotated[dict[str, str], Stored("by_address")]
    """Classes that differ from another by address and not by traffic, each with that other."""
    was_sound: Annotated[bool, Stored("was_sound")]
    _tolerated: Annotated[tuple[str, ...], Stored("tolerated")]
    """The alerts that have been accepted. That lasts until the score is sound."""
    relapses: Annotated[int, Stored("relapses")]
    """How often the score has turned weak before the stream counted as sound. It takes as many
    sound readings to end a weak spell, and over twice as many to count as sound."""
    _sound_readings: Annotated[int, Stored("sound_readings")]
    """Since the last weak one."""

    def __init__(self, battery: BatterySettings, floor: float, panes: int) -> None:
        self._stretch, self._by_address, self.was_sound, self._tolerated = None, {}, False, ()
        self.relapses = self._sound_readings = 0
        self._battery, self._floor, self._panes = battery, floor, panes
        self._sampler = Sampler(parameters.SCORE_SAMPLE, battery.min_class_records)

    def restart(self) -> None:
        self._stretch = None

    def tolerate(self, alerts: Iterable[str]) -> None:
        self._tolerated = tuple(sorted({*self._tolerated, *alerts}))

    def add(self, pane: Pane, columns: Sequence[Feature]) -> Reading | None:
        """A reading if this pane completes a stretch."""
        since, until = pane_bounds(pane)
        stretch = self._stretch
        # Stale records of a second class say nothing about today's labels.
        if not stretch or pane.number - stretch.since.pane >= parameters.QUIET_PANES * self._panes:
            stretch = Stretch(since, until, pane.sample.take(np.arange(0)))
        sample = Sample.concat([stretch.sample, pane.sample], columns)
        sampler = self._sampler.for_width(len(columns))
        if len(sample) > 2 * sampler.size:
            sample = sample.take(np.flatnonzero(sampler.keep(sample.labels, sample.tags.keys)))
        counts = Counter({name: pane.counts[name] for name in set(pane.sample.labels)})
        offsets = widened(stretch.offsets, pane.sample.tags)
        stretch = self._stretch = Stretch(
            stretch.since, until, sample, stretch.counts + counts, offsets
        )
        if pane.number + 1 - stretch.since.pane < self._panes or not (
            judged := self._judged(stretch)
        ):
            return None
        self._stretch = None
        return self._read(self._score(judged), replace(stretch, sample=judged))

    def _score(self, sample: Sample) -> QuickScore:
        """The score is that of the best learner, so a forest that does well settles it."""
        if "rf" in self._battery.names:
            result = quick_score(sample, self._battery.model_copy(update={"learners": ("rf",)}))
            if result.score.overall.low >= max(self._floor, CHANCE):
                return result
        return quick_score(sample, self._battery)

    def _judged(self, stretch: Stretch) -> Sample | None:
        counts = Counter[str]()
        for name, count in stretch.counts.items():
            counts[self._by_address.get(name, name)] += count
        left_out = set_aside(dict(counts.most_common()), self._sampler)
        sizes = [count for name, count in counts.items() if name not in left_out]
        if sum(sizes) - max(sizes, default=0) < parameters.LEAST_RECORDS:
            return None
        sample = stretch.sample
        labels = np.array([self._by_address.get(name, name) for name in sample.labels], object)
        rows = np.flatnonzero([label not in left_out for label in labels])
        sampler = self._sampler.for_width(len(sample.features.columns))
        rows = rows[sampler.draw(labels[rows], sample.tags.keys[rows])]
        return replace(sample, tags=replace(sample.tags, labels=labels)).take(rows)

    def _read(self, result: QuickScore, stretch: Stretch) -> Reading:
        score = result.score
        estimate = score.merged or score.overall
        by_chance = is_by_chance(estimate.high, result.p_value, self._battery.alpha)
        alerts = (UNRELATED,) * by_chance + (LOW,) * (estimate.high < self._floor)
        least = max(self._floor, CHANCE)
        if estimate.low >= least:
            self.was_sound |= self._sound_readings >= 2 * self.relapses
            self._tolerated = ()
            for pair in score.by_address:
                kept, merged = (self._by_address.get(name, name) for name in pair)
                self._by_address = {
                    name: kept if other == merged else other
                    for name, other in (self._by_address | {merged: kept}).items()
                }
        classes = tuple(sorted(score.classes, key=lambda name: score.classes[name].value))
        if alerts and set(alerts) <= set(self._tolerated):  # as low as was accepted, and no worse
            return Reading("sound", (), estimate.value, classes, stretch)
        if alerts := tuple(name for name in alerts if name not in self._tolerated):
            if not self.was_sound and (self._sound_readings or not self.relapses):
                self.relapses += 1
            self._sound_readings = 0
            return Reading("weak", alerts, estimate.value, classes, stretch)
        sound = estimate.value >= least
        self._sound_readings += sound
        sound &= self.was_sound or self._sound_readings >= self.relapses
        return Reading("sound" if sound else "unclear", (), estimate.value, classes, stretch)
