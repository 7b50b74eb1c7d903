"""A change of the labels that an operator has declared normal."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Self

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.detection import scope
from monitor.detection.evidence import Evidence
from monitor.detection.incident import Cause, Incident
from monitor.detection.scored import ScoredPane
from monitor.scoring import parameters
from monitor.scoring.learning import LearnedReference
from monitor.scoring.reference import Reference
from monitor.scoring.scorer import Change
from monitor.stored import Stored


@dataclass(frozen=True)
class Acceptance:
    """It covers just the traffic that it was given for."""

    id: Annotated[str, Stored("id")]
    """That of its incident, if it has one."""
    changes: Annotated[tuple[Change, ...], Stored("changes")]
    since_pane: Annotated[int, Stored("since_pane")]
    causes: Annotated[tuple[Cause, ...], Stored("causes")] = ()
    """The values that a record must have, if any."""
    examples: Annotated[Evidence, Stored("examples")] = field(default_factory=Evidence.empty)
    """A record must be more like the disputed ones among these than like the others. There are
    none while a change that was accepted in advance has not come."""

    @classmethod
    def of(cls, name: str, incident: Incident, changes: frozenset[Change]) -> Self:
        causes = [one for one in scope.bounding_causes(incident.causes) if one.kind != "lost"]
        examples = incident.evidence
        if incident.scattered:  # its cause says all, and the features nothing
            examples = examples.where(examples.disputed)
        return cls(name, tuple(sorted(changes)), incident.since.pane, tuple(causes), examples)

    def covers(self, records: Evidence) -> Bools:
        covered = records.showing(self.changes)
        if self.causes and covered.any():
            covered &= scope.carrying(self.causes, records.sample.context)
        if len(rows := np.flatnonzero(covered)):
            features = records.sample.features.take(rows)
            covered[rows] = scope.resembles(self.examples, features, records.expected[rows])
        return covered

    def obsolete(self, rows: Reference) -> Ints:
        """The reference's records of its traffic that have the old class. There are none if it is
        told by its cause alone, since the rest of that traffic keeps its class."""
        if not self._is_bound or (self.causes and self.examples.disputed.all()):
            return np.empty(0, np.int64)
        old = np.flatnonzero(np.isin(rows.labels, [old for old, _ in self.changes]))
        return old[scope.resembles(self.examples, rows.features.take(old), rows.labels[old])]

    @property
    def _is_bound(self) -> bool:
        return bool(np.isfinite(self.examples.sample.features.values).any())

    def taught(self, rows: Reference) -> Bools:
        """The learned records that may have got their label under it."""
        labels = [new for _, new in self.changes]
        since = (rows.panes >= self.since_pane) & ~rows.pinned
        taught: Bools = since & np.isin(rows.labels, labels)
        return taught

    def narrowed(self, judged: Evidence, random: np.random.Generator) -> Self:
        """One that was given in advance is bound to its traffic when that first comes."""
        if self._is_bound:
            return self
        shown = judged.showing(self.changes)
        if shown.sum() < parameters.LEAST_RECORDS:
            return self
        during = np.arange(len(judged)) >= shown.argmax()
        examples = judged.where(during & (shown | ~judged.disputed))
        return replace(self, examples=examples.bounded(random))


def apply_acceptances(
    acceptances: list[Acceptance],
    scored: ScoredPane,
    reference: LearnedReference,
    random: np.random.Generator,
) -> ScoredPane:
    """Covered records are no disputes, and take the place of the reference's around them. An
    acceptance whose traffic comes for the first time is narrowed in its place in the list."""
    replaced = {}
    for at, given in enumerate(acceptances):
        if scored.records.changes.keys().isdisjoint(given.changes):
            continue
        acceptance = given.narrowed(scored.records.where(scored.novelty.judged), random)
        acceptances[at], covered = acceptance, acceptance.covers(scored.records)
        if (covered & scored.novelty.judged).any():
            replaced[acceptance.id] = acceptance.obsolete(scored.scorer.reference)
        scored = scored.unjudged(covered)
    reference.supersede(replaced)
    return scored
