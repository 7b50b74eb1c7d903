"""Accumulate evidence from batch to batch, until an alert fires and until it clears."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from monitor.arrays import Tree
from monitor.drift.baseline import Baseline
from monitor.drift.batch import MAX_CLASSES
from monitor.drift.evidence import ANY_SHARE, around, weigh
from monitor.drift.findings import Onset
from monitor.drift.tally import Count

TO_FIRE = 6.0
TO_FIRE_FOR_CLASS = 14.0
"""Higher, because there are many classes, and a few records can be all that one has."""
LEAST_RECORDS = 20
"""It takes so many disputed records to prove any fault."""
TO_CLEAR = 5.0
FADING = 0.002
"""What a case against a class loses in each batch without that class, so that it ends."""
SLIGHT = 0.1
"""Evidence up to this, a record or two in some class, does not hold up a recovery."""
ONE_BATCH = 0.6
"""The most of the way that one batch may go, where one is not to decide alone."""


@dataclass
class Case:
    """A running sum of evidence that never falls under zero: a CUSUM."""

    onset: Onset
    level: float = 0
    counts: dict[str, Count] = field(default_factory=dict)
    """What the fault looks like in each likely class, with more weight on newer batches."""

    def note(self, counts: Mapping[str, Count]) -> None:
        for name, count in counts.items():
            earlier = self.counts.get(name)
            halved = [replace(earlier, records=earlier.records / 2)] if earlier else []
            self.counts[name] = Count.pooled([*halved, count]).trimmed(MAX_CLASSES)
        worst = sorted(self.counts.items(), key=lambda item: -item[1].rate * item[1].records)
        self.counts = dict(worst[:MAX_CLASSES])

    def state(self) -> Tree:
        counts = {name: asdict(count) for name, count in self.counts.items()}
        return {"onset": self.onset.state(), "level": self.level, "counts": counts}

    @classmethod
    def restore(cls, state: Tree) -> Self:
        counts = {name: Count(**count) for name, count in state["counts"].items()}
        return cls(Onset.restore(state["onset"]), state["level"], counts)


class Dispute:
    """One alert that rests on disputed records.

    Before it fires there is a case against all classes together, and one against each class.
    Once it has fired, its one case gathers evidence that the fault is over. Only the classes that
    the fault touched can give that: while they are absent, the alert stays.
    """

    def __init__(self, min_rise: float, *, at_once: bool) -> None:
        self.baseline = Baseline(min_rise)
        self.firing: Case | None = None
        self._most = 1.0 if at_once else ONE_BATCH
        self._cases: dict[str | None, Case] = {}

    def advance(self, counts: Mapping[str, Count], onset: Onset) -> float:
        """Weigh a batch, and return its strongest evidence for a fault: 1 is enough to fire."""
        if not counts:
            return 0
        steps = self._steps(counts)
        strongest = max(steps.values())
        if self.firing:
            self._recover(self.firing, counts, alarming=strongest > SLIGHT)
        else:
            self._accuse(steps, counts, onset)
        return strongest

    def _accuse(
        self, steps: dict[str | None, float], counts: Mapping[str, Count], onset: Onset
    ) -> None:
        for name, step in (dict.fromkeys(self._cases, -FADING) | steps).items():
            case = self._cases.setdefault(name, Case(onset))
            case.level += min(step, self._most)
            if case.level <= 0:
                del self._cases[name]
            elif step > 0:
                case.note(counts)
        proven = [case for case in self._cases.values() if case.level >= 1]
        if proven:
            self.firing = replace(min(proven, key=lambda case: case.onset.record), level=0)
            self._cases.clear()

    def _steps(self, counts: Mapping[str, Count]) -> dict[str | None, float]:
        """What a batch adds to each case, as a part of what it takes to fire."""
        healthy, pooled = self.baseline.healthy(counts, counts), Count.pooled(counts.values())
        evidence = weigh(pooled, healthy, self.baseline.raised(healthy), ANY_SHARE)
        steps: dict[str | None, float] = {None: _step(evidence / TO_FIRE, pooled)}
        for name, count in counts.items():
            evidence = weigh(count, self.baseline.healthy_class(counts, name), ANY_SHARE, ANY_SHARE)
            steps[name] = _step(evidence / TO_FIRE_FOR_CLASS, count)
        return steps

    def _recover(self, case: Case, counts: Mapping[str, Count], *, alarming: bool) -> None:
        touched = {name: counts[name] for name in self.touched(case) if name in counts}
        step = 0.0
        if touched:
            now = Count.pooled(touched.values())
            lasting = sum(count.records * case.counts[name].rate for name, count in touched.items())
            healthy = self.baseline.healthy(counts, touched)
            raised = self.baseline.raised(healthy)
            step = -weigh(now, healthy, around(max(raised.mean, lasting / now.records)), raised)
        if alarming or step < 0:
            case.note(counts)
        case.level = 0 if alarming else max(0, case.level + min(step / TO_CLEAR, ONE_BATCH))
        if case.level >= 1:
            self.firing = None

    def touched(self, case: Case) -> list[str]:
        """The likely classes that are disputed more than usual, the worst first. Never none."""
        excess = {
            name: count.records * (count.rate - self.baseline.healthy(case.counts, [name]).mean)
            for name, count in case.counts.items()
        }
        ranked = sorted(
            (name for name in excess if case.counts[name].shares), key=excess.__getitem__
        )
        return [name for name in ranked[::-1] if excess[name] > 0] or ranked[-1:]

    def accept(self, old: str, new: str) -> None:
        """Strike one change of class from the evidence, and clear if no fault is left."""
        self._cases.clear()
        if self.firing and old in self.firing.counts:
            count = self.firing.counts[old]
            shares = {label: share for label, share in count.shares.items() if label != new}
            self.firing.counts[old] = replace(count, shares=shares)
            if max(self._steps(self.firing.counts).values()) <= 0:
                self.firing = None

    def state(self) -> Tree:
        return {
            "baseline": self.baseline.state(),
            "firing": self.firing and self.firing.state(),
            "cases": [[name, case.state()] for name, case in self._cases.items()],
        }

    def restore(self, state: Tree) -> None:
        self.baseline.restore(state["baseline"])
        self.firing = Case.restore(state["firing"]) if state["firing"] else None
        self._cases = {name: Case.restore(case) for name, case in state["cases"]}


def _step(evidence: float, count: Count) -> float:
    return min(evidence, count.rate * count.size / LEAST_RECORDS)
