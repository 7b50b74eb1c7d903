"""Follow one fault in the labels from the alarm that found it to its end."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Annotated, NamedTuple, Self

import numpy as np

from monitor.arrays import Bools
from monitor.detection import scope
from monitor.detection.bounds import bound_at, change_point, last_faulty, widened
from monitor.detection.causes import Categories, Contrast, few_hosts
from monitor.detection.evidence import Evidence
from monitor.detection.incident import CONTRADICTED, Bound, ClassChange, Ending, Incident
from monitor.detection.summary import change_summary
from monitor.detection.units import decision_units
from monitor.records.context import Context
from monitor.scoring import parameters
from monitor.scoring.scorer import Change, Scorer
from monitor.stored import Stored


class PaneInputs(NamedTuple):
    """What it takes to follow a fault through one pane."""

    scorer: Scorer
    min_rise: float
    threshold: float
    random: np.random.Generator
    hostlike: Collection[str]
    """The context fields that come and go with the traffic, such as addresses."""
    categories: Categories


@dataclass
class Fault:
    """An open incident about changes of class, with the test for its end."""

    incident: Annotated[Incident, Stored("incident")]
    usual: Annotated[float, Stored("usual")]
    """The share of its traffic that is disputed without a fault."""
    rate: Annotated[float, Stored("rate")] = 1 / 2
    """The same with it, or less."""
    level: Annotated[float, Stored("level")] = 0
    """The evidence that it has gone on since its last record. It is never above 0."""
    healthy_panes: Annotated[int, Stored("healthy_panes")] = 0
    silent_panes: Annotated[int, Stored("silent_panes")] = 0
    """Panes since its last record that had its traffic, and panes in a row that had none."""
    explained: Annotated[float, Stored("explained")] = 0
    """How many records it had when its causes were last looked for."""
    before: Annotated[Context, Stored("before")] = field(default_factory=lambda: Context.empty(0))
    """Of its classes' last records before the onset."""
    after: Annotated[Evidence, Stored("after")] = field(default_factory=Evidence.empty)
    """The undisputed records since its last one. They were beside it if it goes on."""

    @classmethod
    def found_in(cls, evidence: Evidence, usual: float, inputs: PaneInputs) -> Self:
        """From an alarm's records, which begin some time before the fault does. It has no name."""
        rows = np.flatnonzero(evidence.expecting(evidence.changes))
        hits, weights = evidence.disputed[rows], evidence.weights[rows]
        least = parameters.LEAST_RECORDS
        first = change_point(hits, weights, usual, least)
        last = len(rows) - 1 - change_point(hits[first:][::-1], weights[first:][::-1], usual, least)
        since = _bound(evidence, rows[first])
        fault = cls(Incident("", "", "", None, None, "notice", since, since), usual)
        fault.before = evidence.sample.context.take(rows[:first])
        evidence = evidence.take(np.arange(rows[first], len(evidence)))
        fault._advance(evidence, rows[last] - rows[first], inputs)
        return fault

    @property
    def is_noise(self) -> bool:
        return scope.is_noise(self.incident)

    def raise_alert(self, inputs: PaneInputs) -> None:
        was_notice = any(cause.kind == "entity" for cause in self.incident.causes)
        self.incident = replace(self.incident, alert=CONTRADICTED, severity="critical")
        if was_notice:
            self.explained = 0
            self._add(Evidence.empty(), inputs)

    @property
    def panes_since_last_host(self) -> int:
        """The panes with records since the last of the hosts that it names changed class."""
        evidence = self.incident.evidence
        theirs = (
            evidence.panes[evidence.disputed & scope.carrying([host], evidence.sample.context)]
            for host in scope.bounding_causes(self.incident.causes)
        )
        joined = max((panes.min() for panes in theirs if len(panes)), default=0)
        return len(np.unique(evidence.panes[evidence.panes >= joined]))

    def name_hosts(self) -> bool:
        """Make its entities its cause, whatever else its records share. False if they are many."""
        hosts = few_hosts(self.incident.evidence)
        others = [cause for cause in self.incident.causes if cause.kind == "feature"]
        incident = replace(self.incident, causes=(*hosts, *others))
        self.incident = replace(incident, summary=change_summary(incident))
        return bool(hosts)

    def strike(self, change: Change) -> None:
        """Leave one of its changes out."""
        evidence = self.incident.evidence
        self._describe(evidence.where(~evidence.showing([change])))
        self.incident = replace(self.incident, summary=change_summary(self.incident))

    def join(self, other: Self, inputs: PaneInputs) -> None:
        """Take in another alarm about the same fault."""
        own, theirs = self.incident.evidence, other.incident.evidence
        # Where the two cover the same time, both have a sample of the same undisputed records.
        apart = (theirs.ordinals < self.incident.since.ordinal) | (
            theirs.ordinals > self.incident.until.ordinal
        )
        apart |= theirs.disputed & ~np.isin(theirs.sample.tags.keys, own.sample.tags.keys)
        apart |= ~theirs.disputed & ~theirs.expecting([(name, name) for name in own.classes])
        if not other.incident.pairs <= self.incident.pairs:
            self.explained = 0
        if apart.any():
            self._add(theirs.where(apart), inputs)
        self.after = self.after.where(self.after.ordinals > self.incident.until.ordinal)
        self.level = self.healthy_panes = self.silent_panes = 0

    def follow(self, records: Evidence, inputs: PaneInputs) -> Ending | None:
        """Take a pane's judged records that no other incident claims. Say if the fault is over."""
        faulty = records.disputed if self.is_noise else scope.claimed(self.incident, records)
        hits = records.strays if self.is_noise else faulty
        rows = np.flatnonzero(hits | (scope.in_traffic(self.incident, records) & ~records.disputed))
        if not len(rows):
            return self.pass_silently()
        weights = records.weights[rows] / records.weights[rows].mean()
        usual = self.usual
        if not self.incident.scattered:  # a stray or two does not prolong a fault of this size
            usual = max(usual, min(inputs.min_rise, self.rate / 2))
        last, self.level = last_faulty(
            hits[rows], weights, usual, self.rate, self.level, inputs.threshold
        )
        self.silent_panes = 0
        self.healthy_panes = self.healthy_panes + 1 if last is None else 0
        own = faulty | ~records.disputed
        self._advance(records.where(own), -1 if last is None else own[: rows[last]].sum(), inputs)
        # One pane may be a burst of other traffic.
        return "recovered" if self.healthy_panes > 1 and self.level <= -inputs.threshold else None

    def pass_silently(self) -> Ending | None:
        self.silent_panes += 1
        return "unconfirmed" if self.silent_panes >= parameters.QUIET_PANES else None

    def _advance(self, records: Evidence, last: int, inputs: PaneInputs) -> None:
        """Take the records up to position `last` for the incident's time, and keep the rest."""
        during: Bools = np.arange(len(records)) <= last
        if during.any():
            self._add(Evidence.concat([self.after, records.where(during)]), inputs)
            self.after = Evidence.empty()
        later = records.where(~during & ~records.disputed)
        self.after = Evidence.concat([self.after, later]).bounded(inputs.random)

    def _add(self, records: Evidence, inputs: PaneInputs) -> None:
        incident, faulty = self.incident, np.flatnonzero(records.disputed)
        evidence = Evidence.concat([incident.evidence, records])
        evidence = evidence.take(np.argsort(evidence.ordinals, kind="stable"))
        since, until = incident.since, incident.until
        if len(faulty):
            since = min(since, _bound(records, faulty[0]), key=lambda one: one.ordinal)
            until = max(until, _bound(records, faulty[-1]), key=lambda one: one.ordinal)
        offsets = widened(incident.offsets, records.sample.tags.take(faulty))
        self.incident = replace(incident, since=since, until=until, offsets=offsets)
        self._describe(evidence := evidence.bounded(inputs.random))
        if (total := float(evidence.weights[evidence.disputed].sum())) >= 2 * self.explained:
            self.explained = total
            self._explain(inputs)
        self.incident = replace(self.incident, summary=change_summary(self.incident))

    def _describe(self, evidence: Evidence) -> None:
        rows = evidence.changes
        pairs = sorted(rows, key=lambda pair: -evidence.weights[rows[pair]].sum())
        entities = evidence.sample.context.count_entities(evidence.disputed)
        self.incident = replace(
            self.incident,
            evidence=evidence,
            changes=tuple(
                ClassChange(*pair, evidence.share(rows[pair], pair[0])) for pair in pairs
            ),
            classes=tuple(dict.fromkeys(name for pair in pairs for name in pair)),
            size=float(np.average(evidence.disputed, weights=evidence.weights)),
            entities=max(self.incident.entities, entities),
        )

    def _explain(self, inputs: PaneInputs) -> None:
        """Done again whenever the records have doubled, so that a cause does not flicker."""
        incident, scorer = self.incident, inputs.scorer
        evidence = incident.evidence
        scattered = scope.consistency(evidence) < parameters.MOST
        units = decision_units(evidence, scorer)
        past = scorer.reference.where(scorer.reference.panes < incident.since.pane)
        contrast = Contrast(evidence, units, past, inputs.threshold, scattered, self.before)
        causes = contrast.causes(inputs.hostlike, inputs.categories)
        self.incident = replace(incident, scattered=scattered, causes=causes)
        if incident.id and not incident.alert and not self.name_hosts():
            self.incident = replace(self.incident, causes=incident.causes)
        self.rate = 1 / 2
        if scattered:
            hits = evidence.strays if self.is_noise else evidence.disputed
            traffic = scope.in_traffic(self.incident, evidence) | hits
            self.rate = min(
                self.rate, float(np.average(hits[traffic], weights=evidence.weights[traffic]))
            )
        self.rate = max(self.rate, self.usual + (1 - self.usual) * inputs.min_rise)


def _bound(evidence: Evidence, row: int) -> Bound:
    return bound_at(evidence.sample.tags, row, evidence.ordinals[row], evidence.panes[row])
