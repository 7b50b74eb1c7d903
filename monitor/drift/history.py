"""Weigh each batch against the stream's past, and learn from those that give no cause for doubt."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from monitor.arrays import Bools, Tree
from monitor.drift.batch import Batch
from monitor.drift.dispute import SLIGHT, Dispute
from monitor.drift.fields import Fields
from monitor.drift.findings import Findings, Onset
from monitor.drift.hearing import Hearing, Opinion, hear
from monitor.drift.memory import Memory
from monitor.drift.tally import Count, tally
from monitor.quality.figures import Confusion, Suspect
from monitor.quality.suspects import describe

MAX_SUSPECTS = 100
TOLERATED = 0.35
"""A batch with more evidence of a fault than this adds nothing to the memory."""
FIRST_RECORDS = 1000
"""Until the baseline rests on so many, weak evidence shows only that the classes are hard."""
SMALL = 0.05
"""A class with a smaller share of the traffic is remembered far more densely than the others."""
GLIMPSE = 1000
"""The records of a batch by which its fields are compared with the next one's."""


class History:
    def __init__(self, min_rise: float) -> None:
        self.memory = Memory()
        self.fields = Fields()
        # A change of rule in the middle of a batch looks like stray labels, in that batch alone.
        self.strays = Dispute(min_rise, at_once=False)
        self.contradictions = Dispute(min_rise, at_once=True)

    def review(
        self, batch: Batch, ignored: Collection[str], random: np.random.Generator, *, learn: bool
    ) -> Findings:
        """The batch's figures. The alerts are read from the two disputes."""
        absent = set(self.fields.absent)
        factors = self.fields.observe(batch.glimpse(GLIMPSE), ignored)
        if not (absent.issuperset(self.fields.absent) or self.firing):
            # With a field less, the classes may overlap more.
            self.strays.baseline.forget()
            self.contradictions.baseline.forget()
        self.memory.adapt(batch.sample.features.columns, factors)
        remembers = len(self.memory.rows) > 0
        hearing = hear(batch.sample, self.memory.rows, self.fields.incomparable, random)
        self.memory.forget(hearing.outdated)

        strays, contradictions = tally(batch, hearing.present), tally(batch, hearing.past)
        contradicted = _suspects(batch, hearing.past)
        onset = Onset(batch.start, batch.records_before, contradicted)
        stray_onset = replace(onset, suspects=_suspects(batch, hearing.present))
        was_firing, was_straying = self.firing, self.strays.firing is not None
        straying = self.strays.advance(strays, stray_onset)
        contradicting = self.contradictions.advance(contradictions, onset)
        # Stray labels touch any traffic, so any traffic can show that they have stopped.
        if was_straying and not self.strays.firing and contradicting <= SLIGHT:
            self.contradictions.firing = None

        evidence = max(straying, contradicting)
        if self.firing and not was_firing:
            self.memory.retract()
        elif learn and not self.firing and evidence <= TOLERATED:
            wary = evidence > 0 and self.contradictions.baseline.size >= FIRST_RECORDS
            self.memory.learn(batch, self._trusted(batch, hearing, wary=wary), random)
            if remembers and not wary:  # without a memory, fewer strays are seen
                self.strays.baseline.learn(strays, self.memory.mix)
                self.contradictions.baseline.learn(contradictions, self.memory.mix)

        familiar = Count.pooled(contradictions.values())
        return Findings(
            contradiction_ratio=familiar.rate if contradictions else None,
            class_contradictions={name: count.rate for name, count in contradictions.items()},
            contradictions=_confusions(contradictions),
            suspects=contradicted,
            familiar_ratio=float(np.average(hearing.past.heard, weights=batch.weights))
            if remembers
            else None,
            changed_fields=self.fields.changed,
        )

    def _trusted(self, batch: Batch, hearing: Hearing, *, wary: bool) -> Bools:
        """The records to remember.

        Misplaced ones show where classes overlap. But those of a small class would pile up amid
        the large ones, until nothing there was familiar. When `wary`, no record is trusted that
        departs from the memory in the same way as a contradicted one, familiar or not.
        """
        given, past = batch.sample.labels, hearing.past
        small = np.array([self.memory.mix.get(label, 0) < SMALL for label in given])
        doubtful: Bools = past.disputed | hearing.present.disputed | (hearing.misplaced & small)
        if wary:
            for label, likely in set(
                zip(given[past.disputed], past.likely[past.disputed], strict=True)
            ):
                doubtful |= (given == label) & (past.likely == likely)
        return ~doubtful

    @property
    def firing(self) -> bool:
        return bool(self.strays.firing or self.contradictions.firing)

    def accept(self, old: str, new: str) -> None:
        self.memory.expect(old, new)
        self.strays.accept(old, new)
        self.contradictions.accept(old, new)

    def state(self) -> Tree:
        return {name: part.state() for name, part in vars(self).items()}

    def restore(self, state: Tree) -> None:
        for name, part in vars(self).items():
            part.restore(state[name])


def _suspects(batch: Batch, opinion: Opinion) -> tuple[Suspect, ...]:
    rows = np.flatnonzero(opinion.disputed)
    rows = rows[np.argsort(-opinion.confidence[rows], kind="stable")[:MAX_SUSPECTS]]
    return describe(batch.sample.take(rows), opinion.likely[rows], opinion.confidence[rows])


def _confusions(counts: dict[str, Count]) -> tuple[Confusion, ...]:
    """As shares of the familiar records that carry each label, the largest first."""
    disputed = {
        (given, likely): share * count.records
        for likely, count in counts.items()
        for given, share in count.shares.items()
    }
    labelled = {name: count.records * (1 - count.rate) for name, count in counts.items()}
    for (given, _), records in disputed.items():
        labelled[given] = labelled.get(given, 0) + records
    pairs = sorted(disputed, key=lambda pair: -disputed[pair])
    return tuple(Confusion(*pair, disputed[pair] / labelled[pair[0]]) for pair in pairs)
