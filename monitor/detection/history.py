"""Hold each pane against the reference, and learn from the records that no incident claims."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.detection import peers, scope, severity
from monitor.detection.acceptance import Acceptance, apply_acceptances
from monitor.detection.changes import ChangeDetector
from monitor.detection.evidence import Evidence
from monitor.detection.faults import Fault, PaneInputs
from monitor.detection.fields import FieldDetector
from monitor.detection.findings import ConfusionCounts, Findings
from monitor.detection.incident import Bound, Incident
from monitor.detection.incidents import OpenIncidents
from monitor.detection.pinning import confirmed
from monitor.detection.scored import ScoredPane, sampled_flows
from monitor.detection.sequential import Alarm
from monitor.quality.figures import Suspect
from monitor.records.features import Feature
from monitor.records.names import Role
from monitor.scoring import parameters
from monitor.scoring.learning import LearnedReference
from monitor.scoring.reference import Reference
from monitor.scoring.scorer import Change, Scorer
from monitor.stored import Stored
from monitor.windows.pane import Pane

NewIncident = Callable[[Bound], Incident]
MayAlert = Callable[[Change], bool]
_HOSTLIKE = (Role.ADDRESS, Role.SOURCE_PORT, Role.USER)


class HistoryCheck:
    reference: Annotated[LearnedReference, Stored("reference")]
    open: Annotated[OpenIncidents, Stored("open")]
    acceptances: Annotated[list[Acceptance], Stored("acceptances")]
    _fields: Annotated[FieldDetector, Stored("fields")]
    change_detector: Annotated[ChangeDetector, Stored("changes")]
    confusions: Annotated[ConfusionCounts, Stored("tally")]
    _columns: Annotated[tuple[Feature, ...], Stored("columns")]
    """Those of the newest pane that can be compared with the reference."""
    pane: Annotated[int, Stored("pane")]

    def __init__(self, min_rise: float, threshold: float, seed: int) -> None:
        self._min_rise, self._threshold, self._seed = min_rise, threshold, seed
        self.reference, self.open, self.acceptances = LearnedReference(seed), OpenIncidents(), []
        self._fields, self.change_detector = (
            FieldDetector(threshold),
            ChangeDetector(min_rise, threshold),
        )
        self.confusions, self._columns, self.pane = ConfusionCounts(), (), 0
        self._suspects: tuple[Suspect, ...] = ()

    @property
    def scorer(self) -> Scorer | None:
        return self.reference.scorer(self._columns)

    @property
    def findings(self) -> Findings:
        """Without the incidents and their alerts."""
        findings = self.confusions.findings()
        return replace(findings, suspects=self._suspects, changed_fields=self._fields.changed)

    def check(
        self, pane: Pane, new_incident: NewIncident, *, may_alert: MayAlert
    ) -> list[Incident]:
        """Return the incidents that end."""
        random, self.pane = np.random.default_rng([self._seed, pane.number]), pane.number
        sample, weights = sampled_flows(pane)
        if not (len(sample) and sample.features.columns):
            return list(self.open.follow(Evidence.empty(), None))
        factors, since = self._fields.add(sample, pane.ignored, pane.number)
        if factors:
            self.reference.rescale(factors, since)
        left_out = self._fields.incomparable
        self._columns = tuple(one for one in sample.features.columns if one.name not in left_out)
        keys = random.random(len(sample))
        if not (scorer := self.scorer):
            self.reference.learn(Reference.of(sample, keys, pane.number))
            return list(self.open.follow(Evidence.empty(), None))

        scored = ScoredPane.of(pane, sample, weights, scorer, random)
        scored = apply_acceptances(self.acceptances, scored, self.reference, random)
        scored = scored.unjudged(confirmed(self.reference.rows, sample) & scored.records.disputed)
        claimed = self.open.claimed(scored.records) & scored.disputed
        records = self.change_detector.add(scored, claimed, random, learn=not self.open.alerting)
        judged = records.where(scored.novelty.judged)
        self.confusions = self.confusions.followed_by(judged, weights.sum(), len(sample))
        self._suspects = judged.suspects(parameters.PANE_SUSPECTS)

        hostlike = {name for name, reason in pane.ignored.items() if reason in _HOSTLIKE}
        inputs = PaneInputs(
            scorer, self._min_rise, self._threshold, random, hostlike, pane.categories
        )
        ended = list(self.open.follow(judged, inputs))
        self._open_incidents(inputs, new_incident, may_alert)
        ended += self._believe_hosts(scorer)
        self._learn(scored, keys)
        if not (self.change_detector.suspected(scorer) or self.open.faults):
            self.reference.forget(peers.no_longer_needed)
        return ended

    def _learn(self, scored: ScoredPane, keys: Floats) -> None:
        """A fault that got into the reference would hide itself, so disputes wait a pane, and
        longer while their class is under suspicion. New traffic is learned at once."""
        records, suspected = scored.records, self.change_detector.suspected(scored.scorer)
        doubtful = records.disputed | scored.around_disputes
        doubtful |= records.expecting([(name, name) for name in suspected])
        doubtful &= ~scored.novelty.new_traffic
        rows = Reference.of(records.sample, keys, self.pane, expected=records.expected)
        free = ~self.open.held_back(scored)
        self.reference.offer(rows.where(free), doubtful[free], suspected)

    def _open_incidents(
        self, inputs: PaneInputs, new_incident: NewIncident, may_alert: MayAlert
    ) -> None:
        """Severity follows scope. A few hosts make a notice, if they have changed class."""
        known = {fault.incident.id: fault.incident.pairs for fault in self.open.faults}
        found = []
        for alarm, evidence in self.change_detector.alarms():
            incident = (fault := self._examine(evidence, inputs)).incident
            proven = alarm.proven or severity.needs_less_evidence(incident)
            proven = proven and not severity.is_minor(incident, inputs)
            if proven and any(map(may_alert, alarm.changes)):
                self.change_detector.reset(alarm.changes)
                found.append((alarm, fault))
            elif alarm.proven and self.pane - alarm.onset >= parameters.QUIET_PANES:
                self.change_detector.reset(alarm.changes, learn=True)
        self.open.take_alarms(found, inputs, new_incident)
        for alarm, evidence in self.change_detector.changed_hosts(inputs.scorer):
            if any(map(may_alert, alarm.changes)):
                self._report_hosts(alarm, self._examine(evidence, inputs), inputs, new_incident)
        for incident in (fault.incident for fault in self.open.faults):
            if incident.pairs != known.get(incident.id):
                self.reference.retract(incident.pairs, incident.since.pane)

    def _report_hosts(
        self, alarm: Alarm, fault: Fault, inputs: PaneInputs, new_incident: NewIncident
    ) -> None:
        """A few hosts have changed class: an alert if the labeller or a sensor is behind it."""
        incident, scorer = fault.incident, inputs.scorer
        if not (severity.is_set_apart(incident) or severity.is_new_for_a_host(incident, scorer)):
            return
        if incident.changes[0].share >= self._min_rise and (
            severity.is_tied_to_labeller(incident) or severity.is_tied_to_sensor(incident, inputs)
        ):
            self.open.take_alarms([(alarm, fault)], inputs, new_incident)
        elif fault.name_hosts():
            self.open.take_notice(fault, inputs, new_incident)

    def _examine(self, evidence: Evidence, inputs: PaneInputs) -> Fault:
        usual = (
            sum(
                self.change_detector.strays.usual(change) * len(evidence.classes[change[0]])
                for change in evidence.changes
            )
            / evidence.expecting(evidence.changes).sum()
        )
        usual = min(usual, 1 / 2) + (1 - parameters.CONFIDENT) * self._min_rise
        return Fault.found_in(evidence, float(usual), inputs)

    def _believe_hosts(self, scorer: Scorer) -> Iterator[Incident]:
        """A host's new class replaces its old one in the end, unless that is pinned."""
        for fault in self.open.outlived(self.pane):
            hosts = scope.bounding_causes(fault.incident.causes)
            old = [old for old, _ in fault.incident.pairs]

            def theirs(rows: Reference) -> Bools:
                return scope.carrying(hosts, rows.context) & np.isin(rows.labels, old)  # noqa: B023

            if not (theirs(scorer.reference) & scorer.reference.pinned).any():
                self.reference.forget(theirs)
                yield self.open.end(fault, "accepted")

    def reset_baselines(self) -> None:
        """What was usual against one set of trusted records says nothing about another."""
        self.change_detector = ChangeDetector(self._min_rise, self._threshold)

    def forget_panes(self, first: int, end: int) -> None:
        """Forget what was learned from these panes, whose labels turned out to be worthless."""
        self.reference.forget(lambda rows: (rows.panes >= first) & (rows.panes < end))

    def forget_learned(self) -> None:
        """Start again from the pinned records and the acceptances."""
        self.reference.forget(lambda rows: ~rows.pinned)
        self.open, self.confusions, self._suspects = OpenIncidents(), ConfusionCounts(), ()
        self.reset_baselines()
