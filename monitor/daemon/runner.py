"""One track in the daemon: its evaluator, the result that it shows, and its stored parts."""

import json
import logging
import time
import uuid
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from monitor.assessment import Assessment
from monitor.config.settings import Settings
from monitor.daemon.backoff import BackOff
from monitor.daemon.expiry import unless_expired
from monitor.daemon.workers import Pool
from monitor.detection.detector import Detector
from monitor.detection.findings import Findings
from monitor.detection.incident import Incident
from monitor.detection.pinning import confirmed
from monitor.detection.timeline import updated
from monitor.errors import cause_of
from monitor.export.snapshot import Point, WindowStatus
from monitor.pipeline.evaluator import Evaluator
from monitor.pipeline.reviewed import without_reviewed_suspects
from monitor.pipeline.track import Key, Step, Track
from monitor.pipeline.trusted import Trusted
from monitor.quality.suspects import record_ids
from monitor.state.checkpoint import StoredPart
from monitor.stored import fill
from monitor.windows.pane import Pane

SHOWN_HISTORY = 2000
DETECTOR, REFERENCE = "drift", "reference"
"""The names under which a failure of the detector, and a reference that does not fit, are shown."""

_log = logging.getLogger(__name__)


class BatteryRun(NamedTuple):
    """What the battery lane hands to the detection lane."""

    assessment: Assessment
    ended: float | None
    """When the window ended, on Kafka's clock."""
    duration: float
    new_panes: int
    """Those that closed since the window before. A restored window has none."""
    evaluator: StoredPart


class _Result(NamedTuple):
    status: WindowStatus
    ended: float | None = None
    checked: float | None = None
    """When the assessed window and the detector's newest pane ended, on Kafka's clock."""


class Runner:
    """The battery lane calls `assess`, and any thread `status`. All else is the detection lane's,
    which drafts the next result and shows it only with `publish`."""

    def __init__(self, settings: Settings, stream: str, track: Track) -> None:
        self.track = track
        self.name = track_name(track.key)
        self.evaluator = Evaluator(settings, stream, track)
        self.era = uuid.uuid4().hex
        self.arrived: float | None = None
        self.saved_detector: StoredPart | None = None
        self.saved_evaluator: StoredPart | None = None
        self.finished: BatteryRun | None = None
        """No further battery starts for this track until `conclude` has taken it."""
        self.turn_at = time.monotonic()
        """When it last had a battery."""
        self.reviewed: Container[str] = ()
        """The ids of the records that are no longer shown as suspects."""
        self._settings = settings
        self._facts = {"stream": stream, "window": track.key.window}
        if track.key.group is not None:
            self._facts["group"] = track.key.group
        starting = Assessment(stream, track.key.window, track.key.group)
        window, floor = track.sliding.settings, settings.alerts.score_floor
        self._shown = _Result(WindowStatus(starting, settings=window, score_floor=floor))
        self._draft = self._shown
        self._alert_changes: list[tuple[str, dict[str, str]]] = []
        self._detector_failure: dict[str, str] = {}

    @property
    def detector(self) -> Detector:
        return self.evaluator.detector

    def status(self, now: float) -> WindowStatus:
        return unless_expired(*self._shown, now, self._settings.expire_after)

    def restore(
        self, detector: StoredPart | None, evaluator: StoredPart | None, history: Sequence[Point]
    ) -> None:
        """The alerts are back at once. The figures follow when the window is assessed again."""
        self.saved_detector, self.saved_evaluator = detector, evaluator
        if detector:
            fill(self.evaluator.detector, detector.tree())
            self.evaluator.steer_sampling()
        if evaluator:
            fill(self.evaluator, evaluator.tree())
        status, findings = self._shown.status, self.evaluator.detector.findings
        assessment = replace(status.assessment, findings=findings.without_figures())
        self._shown = _Result(replace(status, assessment=assessment, history=tuple(history)))
        self._draft = self._shown

    def succeed(self, earlier: Self) -> None:
        """Show the figures of the runner that had this track before a reload."""
        (status, ended, checked), own = earlier._shown, self._shown.status
        assessment = replace(status.assessment, findings=self.detector.findings)
        assessment = without_reviewed_suspects(assessment, self.reviewed)
        status = replace(
            status, assessment=assessment, history=own.history, incidents=own.incidents
        )
        status = replace(status, settings=own.settings, score_floor=own.score_floor)
        self._shown = self._draft = _Result(status, ended, checked)

    def assess(self, step: Step, arrived: float | None, pool: Pool, backoff: BackOff) -> BatteryRun:
        started = self.turn_at = time.monotonic()
        deadline = started + self._settings.deadline.total_seconds()
        first_full = self.track.sliding.settings.panes - 1
        newest = step.panes[-1].number
        new_panes = newest + 1 - max(self.evaluator.next_pane, min(first_full, newest))
        with pool.lease() as executor:
            assessment = self.evaluator.assess(step, executor, deadline, backoff.left_out(started))
        sample = step.window.sample
        known = np.flatnonzero(confirmed(self.detector.history.reference.rows, sample))
        assessment = without_reviewed_suspects(assessment, set(record_ids(sample.tags.take(known))))
        backoff.note(assessment, time.monotonic())
        ended, duration = arrived or assessment.end, time.monotonic() - started
        part = StoredPart.of("evaluator", self.evaluator)
        return BatteryRun(assessment, ended, duration, new_panes, part)

    def detect(
        self,
        pane: Pane,
        ended: float | None,
        evaluators: Iterable[Evaluator],
        trusted: Trusted | None,
    ) -> Sequence[Incident]:
        incidents: Sequence[Incident] = ()
        try:
            incidents, self._detector_failure = self.evaluator.detect(pane, evaluators, trusted), {}
            self._draft = self._draft._replace(checked=ended)
            if misfit := self.evaluator.misfit:
                _log.error(
                    "The stream is watched without its reference: %s", misfit, extra=self._facts
                )
                self._detector_failure = {REFERENCE: misfit}
        except Exception as error:  # the same pane would only fail again, and hold up all others
            _log.exception("The detector failed on a pane", extra=self._facts)
            self._detector_failure = {DETECTOR: cause_of(error)}
        self._count_failures(self._detector_failure)
        self._join(self._draft.status.assessment)
        return incidents

    def conclude(self, run: BatteryRun) -> Point | None:
        """Draft the result of a battery, and return what it adds to the history."""
        self.finished = None
        self._log_battery(run.assessment)
        self._count_failures(run.assessment.failures)
        self._join(run.assessment)
        skipped = Counter(self._draft.status.skipped_assessments)
        skipped["coalesced"] += max(0, run.new_panes - 1)
        skipped["battery_failed"] += run.assessment.reason == "battery_failed"
        status = replace(
            self._draft.status,
            assessed_at=time.time(),
            duration=run.duration,
            skipped_assessments=dict(skipped),
        )
        self._draft = self._draft._replace(status=status, ended=run.ended)
        return self.add_point() if run.new_panes > 0 else None

    def refresh(self) -> None:
        """Draft the findings anew, after a request has changed the detector."""
        self.evaluator.steer_sampling()
        self._join(self._draft.status.assessment)

    def resume(self, incidents: Iterable[Incident], reviewed: Container[str]) -> None:
        """After `restore`: show the stored incidents, and no suspect that has been reviewed."""
        self.reviewed = reviewed
        self.list_incidents(incidents)
        assessment = without_reviewed_suspects(self._draft.status.assessment, reviewed)
        self._draft = self._draft._replace(
            status=replace(self._draft.status, assessment=assessment)
        )
        self.publish()

    def list_incidents(self, changed: Iterable[Incident]) -> None:
        status = self._draft.status
        status = replace(status, incidents=updated(status.incidents, changed))
        self._draft = self._draft._replace(status=status)

    def add_point(self, note: str | None = None) -> Point:
        status = self._draft.status
        point = replace(Point.of(status.assessment), note=note)
        history = (*status.history[1 - SHOWN_HISTORY :], point)
        self._draft = self._draft._replace(status=replace(status, history=history))
        return point

    @property
    def alerts_changed(self) -> bool:
        """Since the last `publish`, even if they have changed back."""
        return bool(self._alert_changes)

    def publish(self) -> None:
        self._shown = self._draft
        for event, facts in self._alert_changes:
            _log.info(event, extra=self._facts | facts)
        self._alert_changes.clear()

    def _join(self, assessment: Assessment) -> None:
        """Draft these figures together with the detector's newest findings."""
        status, findings = self._draft.status, self.evaluator.detector.findings
        before, after = _by_incident(status.assessment.findings), _by_incident(findings)
        for key in after.keys() - before.keys():
            event = "An alert fires" if "alert" in after[key] else "A notice opens"
            self._alert_changes.append((event, after[key]))
        for key in before.keys() - after.keys():
            event = "An alert has cleared" if "alert" in before[key] else "A notice has ended"
            self._alert_changes.append((event, before[key]))
        failures = {
            n: why for n, why in assessment.failures.items() if n not in (DETECTOR, REFERENCE)
        }
        joined = replace(assessment, findings=findings, failures=failures | self._detector_failure)
        joined = without_reviewed_suspects(joined, self.reviewed)
        self._draft = self._draft._replace(status=replace(status, assessment=joined))

    def _count_failures(self, names: Iterable[str]) -> None:
        status = self._draft.status
        counts = Counter(status.learner_failures) + Counter(list(names))
        self._draft = self._draft._replace(status=replace(status, learner_failures=counts))

    def _log_battery(self, after: Assessment) -> None:
        if after.reason != self._draft.status.assessment.reason:
            event = "The window is judged" if after.judged else "The window is not judged"
            _log.info(event, extra=self._facts | ({"reason": after.reason} if after.reason else {}))
        for name, cause in after.failures.items():
            facts = {"reason": name, "cause": cause}
            _log.warning("Part of an assessment gave no result", extra=self._facts | facts)


def track_name(key: Key) -> str:
    """In the state."""
    return json.dumps([key.window, key.group])


def _by_incident(findings: Findings) -> dict[tuple[str, str | None], dict[str, str]]:
    """What the log says of each alert of each incident, and of each notice."""
    notices = (incident for incident in findings.incidents if not incident.alert)
    facts: dict[tuple[str, str | None], dict[str, str]] = {
        (one.id, None): {"incident": one.id, "summary": one.summary} for one in notices
    }
    for alert in findings.alerts:
        own = {"alert": alert.name, "incident": alert.incident.id, "summary": alert.summary}
        facts[alert.incident.id, alert.name] = own
    return facts
