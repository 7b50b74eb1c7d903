"""The detector of one track: it weighs each pane in turn, and keeps the open incidents."""

import math
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

from monitor.config.alerts import AlertSettings
from monitor.config.battery import BatterySettings
from monitor.detection import accept_actions
from monitor.detection import peers as lending
from monitor.detection.findings import Alert, Findings
from monitor.detection.history import HistoryCheck
from monitor.detection.incident import Bound, Incident, Severity
from monitor.detection.low_score import LowScoreTest
from monitor.detection.pinning import pin_trusted
from monitor.detection.shares import ShareDetector
from monitor.detection.unexplained import Unexplained
from monitor.records.features import Feature
from monitor.scoring import parameters
from monitor.scoring.rare import rare_class_filter
from monitor.scoring.reference import Reference
from monitor.scoring.scorer import Change, Scorer
from monitor.stored import Stored
from monitor.windows.pane import Pane
from monitor.windows.rare_filter import RareClassFilter
from monitor.wording import moment


class Subject(NamedTuple):
    """What a detector watches."""

    stream: str
    window: str
    group: str | None
    panes: int
    """In one window."""
    count_only: Collection[str] = ()


class Detector:
    """Its size is bounded, and the same panes give the same incidents. One thread uses it."""

    history: Annotated[HistoryCheck, Stored("history")]
    _low_score: Annotated[LowScoreTest, Stored("low_score")]
    _unexplained: Annotated[Unexplained, Stored("unexplained")]
    _shares: Annotated[dict[str, ShareDetector], Stored("shares")]
    _first_panes: Annotated[list[Pane] | None, Stored("first_panes")]
    """A new group's, until the others have had the time to show theirs."""
    _counts: Annotated[Counter[str], Stored("counts")]
    """Of the classes in the reference, for telling the rare ones."""
    _sampled: Annotated[bool, Stored("sampled")]
    """Whether a pane has ever held more records than its sample."""
    _mixed_pane: Annotated[int, Stored("mixed_pane")]
    """The newest that held two classes."""
    _opened: Annotated[int, Stored("opened")]

    def __init__(self, subject: Subject, alerts: AlertSettings, battery: BatterySettings) -> None:
        self._subject, self._alerts, self._battery = subject, alerts, battery
        self._threshold = math.log(alerts.false_alarm_steps)
        self.history = HistoryCheck(alerts.min_rise, self._threshold, battery.seed)
        self._low_score = LowScoreTest(battery, alerts.score_floor, subject.panes)
        self._unexplained = Unexplained(alerts.score_floor, battery.seed)
        self._shares = {name: ShareDetector() for name in sorted(subject.count_only)}
        self._first_panes = None if subject.group is None else []
        self._counts, self._sampled, self._mixed_pane, self._opened = Counter(), False, 0, 0
        self._filter: tuple[Scorer | None, RareClassFilter] = None, RareClassFilter()

    def after_fill(self) -> None:
        names = sorted(self._subject.count_only)
        self._shares = {name: self._shares.get(name) or ShareDetector() for name in names}

    @property
    def incidents(self) -> tuple[Incident, ...]:
        """The open ones, oldest first."""
        others = [self._unexplained.incident, *(one.incident for one in self._shares.values())]
        found = [*(fault.incident for fault in self.history.open.faults), *filter(None, others)]
        return tuple(sorted(found, key=lambda incident: incident.since.ordinal))

    @property
    def findings(self) -> Findings:
        """The alerts are a view of the open incidents."""
        incidents, low = self.incidents, self._unexplained.incident
        alerts = [Alert.of(one, one.alert) for one in incidents if one.alert and one is not low]
        alerts += self._unexplained.alerts(self._explanation)
        return replace(self.history.findings, incidents=incidents, alerts=tuple(alerts))

    @property
    def rare_filter(self) -> RareClassFilter:
        """Which of the coming records to sample on top, because they look like a rare class."""
        scorer = self.history.scorer
        if self._sampled and scorer and scorer is not self._filter[0]:
            self._filter = scorer, rare_class_filter(scorer, self._counts)
        return self._filter[1]

    @property
    def wants_peers(self) -> bool:
        """Whether `observe` needs the references of the same window's other groups."""
        waiting = sum(len(pane.sample) for pane in self._first_panes or ())
        return waiting >= parameters.REFIT_RECORDS / 2

    @property
    def reference(self) -> Reference:
        """What a new group may be held against."""
        if not self._first_panes:
            return self.history.reference.rows
        parts = [Reference.of(pane.sample, pane.sample.tags.keys) for pane in self._first_panes]
        return Reference.concat(parts, parts[-1].features.columns)

    def observe(self, pane: Pane, peers: Sequence[Reference] = ()) -> list[Incident]:
        """Weigh the next pane, and return the incidents that it opened, changed or ended."""
        before, panes = self.incidents, [pane]
        if self._first_panes and self.wants_peers:
            columns = self._first_panes[-1].sample.features.columns
            rows = lending.borrowed(peers, columns)
            if lending.agree(rows, self._alerts.score_floor):
                self.history.reference.add(rows)
            panes, self._first_panes = [*self._first_panes, pane], None
        elif self._first_panes is not None and len(pane.sample):
            self._first_panes.append(pane)
            return []
        return self._changes(before, [one for pane in panes for one in self._check(pane)])

    def trust(self, rows: Reference) -> None:
        """Pin these in place of the earlier trusted records. A new group then needs no peers."""
        pin_trusted(self.history.reference, rows, self._battery.seed)
        self.history.reset_baselines()
        if len(rows) and not self._first_panes:
            self._first_panes = None

    def accept(self, old: str | None = None, new: str | None = None) -> list[Incident]:
        """Take the labelling as it is now for the norm: all of it, or just that some of what used
        to be called `old` is called `new`. Returns the incidents that this changes or ends."""
        before = self.incidents
        if old is not None and new is not None:
            return self._changes(
                before, accept_actions.accept_change(self.history, (old, new), self._next_id())
            )
        ended = [*accept_actions.start_afresh(self.history), self._unexplained.end("accepted")]
        ended += [test.accept() for test in self._shares.values()]
        return self._changes(before, list(filter(None, ended)))

    def accept_incident(self, incident: Incident) -> list[Incident]:
        """Take just this one's change for the norm, whether it is open or has ended."""
        before = self.incidents
        tests = [
            one for one in self._shares.values() if one.incident and one.incident.id == incident.id
        ]
        if tests:
            tests[0].accept()
        elif incident.changes:
            incident = accept_actions.accept_incident(self.history, incident)
        elif self._unexplained.incident and self._unexplained.incident.id == incident.id:
            self._low_score.tolerate(alert.name for alert in self._unexplained.alerts(None))
            self._unexplained.end("accepted")
        return self._changes(before, [replace(incident, ended="accepted")])

    def revoke(self, name: str) -> bool:
        """Undo the acceptances of this id. False if there are none."""
        return accept_actions.revoke(self.history, name)

    def _check(self, pane: Pane) -> Iterator[Incident]:
        """Yield the incidents that end."""
        if not pane.records:
            return
        explanation = self._explanation
        yield from self.history.check(pane, self._new_incident, may_alert=self._may_alert)
        if bool(explanation) != bool(self._explanation):
            self._low_score.restart()
        changed = [
            test.add(n, pane, self._threshold + math.log(len(self._shares)), self._new_incident)
            for n, test in self._shares.items()
        ]
        changed.append(self._test_score(pane))
        yield from (incident for incident in changed if incident and not incident.open)
        self._note_counts(pane)

    def _may_alert(self, change: Change) -> bool:
        """Where the traffic has never explained the labels, a contradiction means nothing, unless
        the reference can tell these two classes apart."""
        scorer, floor = self.history.scorer, self._alerts.score_floor
        if self._low_score.was_sound or self._explanation or not scorer:
            return True
        if not (self._low_score.relapses or scorer.is_no_better_than_chance):
            return True
        return set(change) <= scorer.sizes.keys() and scorer.agreement(change) >= floor

    def _test_score(self, pane: Pane) -> Incident | None:
        if len(set(pane.sample.labels)) > 1:
            self._mixed_pane = pane.number
        elif pane.number - self._mixed_pane >= max(parameters.QUIET_PANES, self._subject.panes):
            self._low_score.restart()
            return self._unexplained.end("unconfirmed")
        if not (len(pane.sample) and pane.sample.features.columns):
            return None
        if not (reading := self._low_score.add(pane, self._columns(pane))):
            return None
        if reading.sign == "sound" and (since := self._unexplained.since):
            self.history.forget_panes(since.pane, reading.stretch.since.pane)
        return self._unexplained.add(reading, bool(self._explanation), self._new_low_incident)

    @staticmethod
    def _columns(pane: Pane) -> list[Feature]:
        return [
            column for column in pane.sample.features.columns if column.name not in pane.ignored
        ]

    @property
    def _explanation(self) -> Incident | None:
        """The open alert that is likeliest to be behind a low score."""
        incidents = (fault.incident for fault in self.history.open.alerting)
        return max(incidents, key=lambda incident: incident.size, default=None)

    def _note_counts(self, pane: Pane) -> None:
        self._sampled |= pane.records > self._battery.sample
        counts = self._counts + Counter(pane.counts)
        self._counts = Counter(dict(counts.most_common(parameters.REFERENCE_SIZE)))

    def _changes(self, before: Sequence[Incident], ended: list[Incident]) -> list[Incident]:
        if not (self._explanation or self._unexplained.incident) and self._unexplained.firing:
            self._unexplained.end("recovered")
        return ended + [one for one in self.incidents if not any(one is old for old in before)]

    def _new_low_incident(self, since: Bound) -> Incident:
        severity: Severity = "critical" if self._low_score.was_sound else "warning"
        return replace(self._new_incident(since), severity=severity)

    def _new_incident(self, since: Bound) -> Incident:
        stream, window, group, *_ = self._subject
        return Incident(self._next_id(since), stream, window, group, None, "notice", since, since)

    def _next_id(self, since: Bound | None = None) -> str:
        """No two tracks of a stream give the same, and it shows nothing of a group's value."""
        stream, window, group, *_ = self._subject
        self._opened += 1
        parts = [stream] + [window] * (window != "default")
        if group is not None:
            salt = self.reference.features.values.tobytes()
            parts.append(format(zlib.crc32(salt + group.encode(errors="replace")), "08x"))
        if since is None:
            parts.append("accepted")
        elif since.time is None:
            parts.append(f"row{since.row or int(since.ordinal) + 1}")
        else:
            parts.append(moment(since.time, "%Y%m%d-%H%M"))
        return "-".join([*parts, str(self._opened)])
