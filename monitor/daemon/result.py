"""What one track shows: the newest battery's figures, joined with the newest findings."""

import logging
import time
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

from monitor.assessment import Assessment
from monitor.config.settings import Settings
from monitor.daemon.expiry import Dated, unless_expired
from monitor.detection.findings import Findings
from monitor.detection.incident import Incident
from monitor.detection.timeline import updated
from monitor.export.snapshot import Point, WindowStatus
from monitor.pipeline.reviewed import without_reviewed_suspects
from monitor.pipeline.track import Track
from monitor.state.checkpoint import StoredPart

SHOWN_HISTORY = 2000
DETECTOR, REFERENCE = "drift", "reference"
"""The names under which a failure of the detector, and a reference that does not fit, are shown."""

_log = logging.getLogger(__name__)


class BatteryRun(NamedTuple):
    """What the battery thread hands to the detection thread."""

    assessment: Assessment
    ended: float | None
    """When the window ended, on Kafka's clock."""
    duration: float
    new_panes: int
    """Those that closed since the window before. A restored window has none."""
    evaluator: StoredPart


class TrackResult:
    """Any thread may call `status`. All else is the detection thread's, which drafts the next
    result and shows it only with `publish`."""

    def __init__(self, settings: Settings, stream: str, track: Track) -> None:
        group, window = track.key
        self.facts = {"stream": stream, "window": window}
        """For the log."""
        if group is not None:
            self.facts["group"] = group
        self.reviewed: Container[str] = ()
        """The ids of the records that are no longer shown as suspects."""
        self._expire_after = settings.expire_after
        starting = WindowStatus(
            Assessment(stream, window, group),
            settings=track.sliding.settings,
            score_floor=settings.alerts.score_floor,
        )
        self._shown = self._draft = Dated(starting)
        self._alert_changes: list[tuple[str, dict[str, str]]] = []
        self._detector_failure: Mapping[str, str] = {}

    def status(self, now: float) -> WindowStatus:
        return unless_expired(self._shown, now, self._expire_after)

    @property
    def alerts_changed(self) -> bool:
        """Since the last `publish`, even if they have changed back."""
        return bool(self._alert_changes)

    def publish(self) -> None:
        self._shown = self._draft
        for event, facts in self._alert_changes:
            _log.info(event, extra=self.facts | facts)
        self._alert_changes.clear()

    def restore(self, findings: Findings, history: Sequence[Point]) -> None:
        """The alerts are back at once. The figures follow when the window is assessed again."""
        assessment = replace(self._status.assessment, findings=findings.without_figures())
        self._change(assessment=assessment, history=tuple(history))
        self.publish()

    def resume(self, incidents: Iterable[Incident], reviewed: Container[str]) -> None:
        """After `restore`: show the stored incidents, and no suspect that has been reviewed."""
        self.reviewed = reviewed
        self.list_incidents(incidents)
        self._show(self._status.assessment)
        self.publish()

    def continue_from(self, earlier: Self, findings: Findings) -> None:
        """Show the figures that this track had before a reload."""
        own, self._draft = self._status, earlier._shown
        self._change(
            history=own.history,
            incidents=own.incidents,
            settings=own.settings,
            score_floor=own.score_floor,
        )
        self._show(replace(self._status.assessment, findings=findings))
        self.publish()

    def add_pane(self, end: float | None, arrived: float | None) -> None:
        """The detector has checked a pane. `arrived` is its end on Kafka's clock."""
        self._draft = self._draft._replace(checked=arrived)
        self._change(pane_end=end)

    def set_detector_failure(self, failure: Mapping[str, str]) -> None:
        """What went wrong with the newest pane. The next `set_findings` shows it."""
        self._detector_failure = failure
        self._count_failures(failure)

    def set_findings(self, findings: Findings) -> None:
        before, after = _by_incident(self._status.assessment.findings), _by_incident(findings)
        for key in after.keys() - before.keys():
            event = "An alert fires" if "alert" in after[key] else "A notice opens"
            self._alert_changes.append((event, after[key]))
        for key in before.keys() - after.keys():
            event = "An alert has cleared" if "alert" in before[key] else "A notice has ended"
            self._alert_changes.append((event, before[key]))
        self._join(self._status.assessment, findings)

    def add_battery(self, run: BatteryRun, findings: Findings) -> Point | None:
        """Return what it adds to the history."""
        self._log_battery(run.assessment)
        self._count_failures(run.assessment.failures)
        self.set_findings(findings)
        self._join(run.assessment, findings)
        skipped = Counter(self._status.skipped_assessments)
        skipped["coalesced"] += max(0, run.new_panes - 1)
        skipped["battery_failed"] += run.assessment.reason == "battery_failed"
        self._change(
            assessed_at=time.time(), duration=run.duration, skipped_assessments=dict(skipped)
        )
        self._draft = self._draft._replace(ended=run.ended)
        return self.add_point() if run.new_panes > 0 else None

    def list_incidents(self, changed: Iterable[Incident]) -> None:
        self._change(incidents=updated(self._status.incidents, changed))

    def add_point(self, note: str | None = None) -> Point:
        point = replace(Point.of(self._status.assessment), note=note)
        self._change(history=(*self._status.history[1 - SHOWN_HISTORY :], point))
        return point

    @property
    def _status(self) -> WindowStatus:
        return self._draft.status

    def _change(self, **changes: Any) -> None:
        self._draft = self._draft._replace(status=replace(self._status, **changes))

    def _show(self, assessment: Assessment) -> None:
        self._change(assessment=without_reviewed_suspects(assessment, self.reviewed))

    def _join(self, figures: Assessment, findings: Findings) -> None:
        failures = {n: why for n, why in figures.failures.items() if n not in (DETECTOR, REFERENCE)}
        failures.update(self._detector_failure)
        self._show(replace(figures, findings=findings, failures=failures))

    def _count_failures(self, names: Iterable[str]) -> None:
        self._change(learner_failures=Counter(self._status.learner_failures) + Counter(list(names)))

    def _log_battery(self, after: Assessment) -> None:
        if after.reason != self._status.assessment.reason:
            event = "The window is judged" if after.judged else "The window is not judged"
            _log.info(event, extra=self.facts | ({"reason": after.reason} if after.reason else {}))
        for name, cause in after.failures.items():
            facts = {"reason": name, "cause": cause}
            _log.warning("Part of an assessment gave no result", extra=self.facts | facts)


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
