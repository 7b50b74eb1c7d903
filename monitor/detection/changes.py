"""Watch for changes of class: burst tests, stray tests, and a few hosts that change."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from monitor.arrays import Bools
from monitor.detection.evidence import Evidence
from monitor.detection.scored import ScoredPane
from monitor.detection.sequential import Alarm, ChangeTests, Cusum
from monitor.detection.units import Counts, Flag, count_units
from monitor.scoring import parameters
from monitor.scoring.scorer import Change, Scorer
from monitor.stored import Stored


class _Burst(NamedTuple):
    first_pane: int
    last_pane: int
    records: int


class ChangeDetector:
    bursts: Annotated[ChangeTests, Stored("bursts")]
    strays: Annotated[ChangeTests, Stored("strays")]
    _flags: Annotated[dict[Flag, _Burst], Stored("flags")]
    """The entities that have had a burst lately."""
    _recent: Annotated[list[Evidence], Stored("recent")]
    """The judged records that no incident claims: of the newest pane, and of those before it
    for as long as a test that began there is still rising."""
    _calibrated: Annotated[bool, Stored("calibrated")]

    def __init__(self, min_rise: float, threshold: float) -> None:
        self.bursts = ChangeTests(min_rise, parameters.BURST_CORRELATION)
        self.strays = ChangeTests(min_rise, parameters.STRAY_CORRELATION)
        self._flags, self._recent, self._calibrated = {}, [], False
        self._threshold, self._classes = threshold, 0

    def add(
        self, scored: ScoredPane, claimed: Bools, random: np.random.Generator, *, learn: bool
    ) -> Evidence:
        """Weigh a pane, and return its records with the strays marked. `claimed` marks the
        disputes that open incidents explain, and `learn` lets the baselines follow the pane."""
        number = scored.pane.number
        if not self._calibrated:
            self._calibrate(scored.scorer)
        self._classes = len({*scored.scorer.classes, *scored.pane.counts})
        units = count_units(scored, claimed, self._flags)
        self.bursts.add(units.bursts, self._classes, number, learn=learn)
        self.strays.add(units.strays, self._classes, number, learn=learn)
        self._note_flags(units.flags, number)

        records = replace(scored.records, strays=units.stray_records)
        onsets = [cusum.onset for cusum in self._cusums() if cusum.level]
        onsets += [burst.first_pane for burst in self._flags.values()]
        earlier = Evidence.concat(self._recent)
        earlier = earlier.where(earlier.panes >= min(onsets, default=number) - 1).bounded(random)
        self._recent = [earlier, records.where(scored.novelty.judged & ~claimed).bounded(random)]
        return records

    def alarms(self) -> Iterator[tuple[Alarm, Evidence]]:
        """Each test that has reached its threshold with enough records, and those records. Noise
        comes first, and then the changes with the most records. The caller resets them."""
        found = [
            *self.bursts.alarms(self._threshold, self._classes),
            *self.strays.alarms(self._threshold, self._classes),
        ]
        if not found and self._noise.level < self._threshold:
            return
        recent = Evidence.concat(self._recent)
        if self._noise.level >= self._threshold:
            rows = recent.strays & (recent.panes >= self._noise.onset)
            changes = frozenset(recent.where(rows).changes)
            alarm = Alarm(changes, self._noise.onset, self._noise.healthy)
            if evidence := self._since(recent, alarm, recent.strays):
                self.strays.noise.reset()
                yield alarm, evidence
        earliest = {
            alarm.changes: alarm
            for alarm in sorted(found, key=lambda one: (one.proven, -one.onset))
        }
        for alarm in sorted(earliest.values(), key=lambda one: -recent.showing(one.changes).sum()):
            if evidence := self._since(recent, alarm, recent.showing(alarm.changes)):
                yield alarm, evidence

    def changed_hosts(self, scorer: Scorer) -> Iterator[tuple[Alarm, Evidence]]:
        """For each change of class, the entities that have had a good deal of the old class."""
        hosts: dict[Change, dict[str, _Burst]] = defaultdict(dict)
        for (entity, old, new), burst in self._flags.items():
            was, now = (scorer.entities.get(name, Counter())[entity] for name in (old, new))
            if was > (1 - parameters.MOST) * now:
                hosts[old, new][entity] = burst
        for change, bursts in hosts.items():
            if sum(burst.records for burst in bursts.values()) < parameters.LEAST_RECORDS:
                continue
            recent = Evidence.concat(self._recent)
            named = recent.sample.context.column(recent.sample.context.entity)
            theirs = np.array([entity in bursts for entity in named], dtype=bool)
            onset = min(burst.first_pane for burst in bursts.values())
            alarm = Alarm(frozenset([change]), onset, onset - 1)
            self._flags |= {
                (host, *change): one._replace(records=0) for host, one in bursts.items()
            }
            if evidence := self._since(recent, alarm, theirs & recent.showing(alarm.changes)):
                yield alarm, evidence

    def suspected(self, scorer: Scorer) -> set[str]:
        """The expected classes for which the newest pane has added to the evidence of a fault."""
        if self._noise.rising:
            return set(scorer.classes)
        tests = [*self.bursts.changes.items(), *self.strays.changes.items()]
        return {old for (old, _), test in tests if test.cusum.rising}

    def reset(self, changes: frozenset[Change], *, learn: bool = False) -> None:
        """Start these tests again. With `learn`, what they have seen was normal."""
        for tests in (self.bursts, self.strays):
            for change in changes & tests.changes.keys():
                tests.changes[change].reset(learn=learn)

    def tolerate(self, evidence: Evidence) -> None:
        """Take as many disputes as these records have for normal."""
        counts = Counts({name: len(rows) for name, rows in evidence.classes.items()})
        for change, rows in evidence.changes.items():
            counts.hits[change] = evidence.share(rows, change[0]) * counts.trials[change[0]]
        self._start(counts)

    def _calibrate(self, scorer: Scorer) -> None:
        """The first baseline is what the reference makes of its own records. So noise that is
        there from the start is normal, and a trusted reference needs no healthy pane."""
        hits = {change: float(count) for change, count in scorer.confusions.items()}
        trials = dict(scorer.sizes)
        for (old, _), count in hits.items():
            trials[old] += count
        self._start(Counts(trials, hits))
        self._calibrated = len(scorer.reference) >= parameters.REFIT_RECORDS // 2

    def _start(self, records: Counts) -> None:
        self.strays.start(records)
        # Records say little about bursts, so they count only as much as one pane's worth.
        scales = {
            name: min(1, 1 / (parameters.BURST_CORRELATION * n))
            for name, n in records.trials.items()
        }
        self.bursts.start(
            Counts(
                {name: count * scales[name] for name, count in records.trials.items()},
                {change: count * scales[change[0]] for change, count in records.hits.items()},
            )
        )

    def _note_flags(self, flags: Mapping[Flag, int], pane: int) -> None:
        for flag, records in flags.items():
            first, _, earlier = self._flags.pop(flag, _Burst(pane, pane, 0))
            self._flags[flag] = _Burst(first if earlier else pane, pane, earlier + records)
        newest = list(self._flags.items())[-parameters.REFERENCE_SIZE :]
        self._flags = {f: one for f, one in newest if one.last_pane > pane - parameters.QUIET_PANES}

    @property
    def _noise(self) -> Cusum:
        return self.strays.noise.cusum

    def _cusums(self) -> Iterator[Cusum]:
        yield self._noise
        for tests in (self.bursts, self.strays):
            yield from (test.cusum for test in tests.changes.values())

    @staticmethod
    def _since(recent: Evidence, alarm: Alarm, faulty: Bools) -> Evidence | None:
        """The faulty records and the undisputed ones, from the pane before the onset."""
        within = recent.panes >= alarm.onset - 1
        if np.sum(faulty & within) < parameters.LEAST_RECORDS:
            return None
        return recent.where(within & (faulty | ~recent.disputed))
