"""Sequential tests: evidence is added up from pane to pane, and each pane counts once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

import numpy as np

from monitor.arrays import Floats
from monitor.detection.likelihood import Baseline, BetaPrior, Count, log_ratios, rises
from monitor.detection.units import Counts
from monitor.scoring import parameters
from monitor.scoring.scorer import Change
from monitor.stored import Stored


@dataclass
class Cusum:
    """Running sums of log likelihood ratios that never fall under zero, one for each size of
    fault. Without a fault, a sum takes on average more than exp(h) steps to reach h."""

    sums: Annotated[Floats, Stored("sums")] = field(default_factory=lambda: np.zeros(1))
    onset: Annotated[int, Stored("onset")] = 0
    """The pane in which it last left zero."""
    healthy: Annotated[int, Stored("healthy")] = -1
    """The last pane that left it at zero."""
    rising: bool = False
    """Whether the evidence that was last added raised it."""

    @property
    def level(self) -> float:
        return float(self.sums.max())

    def add(self, evidence: Floats, pane: int) -> None:
        if not (before := self.level):
            self.onset = pane
        self.sums = np.maximum(0, np.resize(self.sums, len(evidence)) + evidence)
        self.rising = self.level > before
        if not self.level:
            self.healthy = pane

    def reset(self) -> None:
        self.sums = np.zeros(1)


@dataclass
class RateTest:
    """Whether a share has left its baseline."""

    cusum: Annotated[Cusum, Stored("cusum")] = field(default_factory=Cusum)
    baseline: Annotated[Baseline, Stored("baseline")] = field(default_factory=Baseline)
    pending: Annotated[Baseline, Stored("pending")] = field(default_factory=Baseline)
    """The panes since the onset. They join the baseline if they turn out to be no fault."""
    overlap: Annotated[float, Stored("overlap")] = 0
    """The most that the reference has led to expect since the onset. While a test rises, its
    disputes are kept out of the reference, which then expects ever fewer."""

    def add(self, count: Count, evidence: Floats, pane: int, *, learn: bool) -> None:
        self.cusum.add(evidence, pane)
        if learn:
            self.pending += Baseline.of(count)
        if not self.cusum.level:
            self.reset(learn=True)

    def reset(self, *, learn: bool = False) -> None:
        self.cusum.reset()
        if learn:
            self.baseline += self.pending
        self.pending = Baseline()


class Alarm(NamedTuple):
    """A test that has reached its threshold. The fault began after `healthy`, by `onset`."""

    changes: frozenset[Change]
    onset: int
    healthy: int
    proven: bool = True
    """False if it has only half of the evidence that it takes, which a cause may make up for."""


_NO_EVIDENCE = np.zeros(1)


def without_overlap(count: Count, overlap: float, usual: float) -> Count:
    """What a baseline learns of a pane: not the hits above its mean that the overlap explains.
    Each pane brings its own allowance for those. A baseline that had learned them would let faults
    of their size pass even after the overlap has gone."""
    explained = min(count.hits, overlap * count.trials) - usual * count.trials
    return count._replace(hits=count.hits - max(0, explained))


class ChangeTests:
    """The tests of one kind of unit. A change of class gets its own when it first shows."""

    changes: Annotated[dict[Change, RateTest], Stored("changes")]
    _classes: Annotated[dict[str, RateTest], Stored("classes")]
    """For each expected class, the test of any change that it has not shown yet."""
    noise: Annotated[RateTest, Stored("noise")]
    """For noise that moves some of every class to the others, too thinly to show in one change.
    Its baseline is of the hits in changes never seen before, which many small classes bring."""

    def __init__(self, min_rise: float, usual_correlation: float) -> None:
        self.changes, self._classes, self.noise = {}, {}, RateTest()
        self._min_rise, self._correlation = min_rise, usual_correlation

    def start(self, counts: Counts) -> None:
        """Begin anew, from these counts as the only healthy pane."""
        self.changes = {
            change: RateTest(baseline=Baseline.of(counts.of(change))) for change in counts.hits
        }
        self._classes = {
            name: RateTest(baseline=Baseline.of(Count(0, trials)))
            for name, trials in counts.trials.items()
        }
        once = sum(hits == 1 for hits in counts.hits.values())  # as Good and Turing estimate it
        self.noise = RateTest(baseline=Baseline.of(Count(once, sum(counts.trials.values()))))

    def add(self, counts: Counts, classes: int, pane: int, *, learn: bool) -> None:
        """Weigh a pane of a stream with so many classes."""
        sizes, others = rises(self._min_rise), max(1, classes - 1)
        total, novel = sum(counts.trials.values()), 0.0
        noise, untouched = np.zeros(len(sizes)), others * total
        for change, hits in counts.hits.items():
            if hits and change not in self.changes:
                unseen = self._classes.get(change[0], RateTest())
                self.changes[change] = RateTest(
                    Cusum(healthy=unseen.cusum.healthy), unseen.baseline
                )
        for change, test in self.changes.items():
            test.cusum.rising = False
            if not (count := counts.of(change)).trials:
                continue
            evidence = _NO_EVIDENCE
            if count.hits or test.cusum.level:
                overlap = counts.overlap.get(change, 0) / count.trials
                test.overlap = max(overlap, test.overlap if test.cusum.level else 0)
                healthy = self._healthy(test, others, self._upper_bound(test.baseline))
                evidence = log_ratios(count, healthy, healthy.raised(sizes))
                # So loose a bound on the overlap would only speak against noise elsewhere.
                if test.overlap <= test.baseline.mean + self._min_rise:
                    healthy = self._healthy(test, others, 0)  # over all changes, errors even out
                    noise += log_ratios(count, healthy, healthy.raised(sizes / others))
                untouched -= count.trials
                count = without_overlap(count, overlap, test.baseline.mean)
                novel += 0 if test.baseline.hits else count.hits
            test.add(count, evidence, pane, learn=learn)
        for name, trials in counts.trials.items():
            unseen = self._classes.setdefault(name, RateTest())
            unseen.add(Count(0, trials), _NO_EVIDENCE, pane, learn=learn)
        self._bound()
        noise += max(0, untouched) * np.log1p(-sizes / others)
        self.noise.add(Count(novel, total), noise, pane, learn=learn)

    def alarms(self, threshold: float, classes: int) -> Iterator[Alarm]:
        """The budget of false alarms is shared among all the changes that a class could show."""
        for change, test in self.changes.items():
            if (level := test.cusum.level - math.log(max(1, classes - 1))) >= threshold / 2:
                onset, healthy = test.cusum.onset, test.cusum.healthy
                yield Alarm(frozenset([change]), onset, healthy, level >= threshold)

    def usual(self, change: Change) -> float:
        """The share of hits in healthy panes."""
        return self.changes[change].baseline.mean if change in self.changes else 0

    def _upper_bound(self, baseline: Baseline) -> float:
        """An error in a baseline would add up from pane to pane, so a test lets that much pass."""
        return baseline.mean + min(baseline.standard_error, self._min_rise / 2)

    def _healthy(self, test: RateTest, others: int, least: float) -> BetaPrior:
        """A small part of `min_rise` is let pass."""
        tolerated = (
            (1 - parameters.CONFIDENT) * self._min_rise + self.noise.baseline.mean
        ) / others
        usual = test.baseline.healthy(max(least, test.overlap), self._correlation)
        return usual._replace(mean=float(usual.raised(np.array(tolerated))))

    def _bound(self) -> None:
        """With garbage for labels, the oldest tests go."""
        for tests in (self.changes, self._classes):
            for key in list(tests)[: -parameters.REFERENCE_SIZE]:
                del tests[key]  # type: ignore[arg-type]
