"""One track's judge, with its latest result and what a restart needs of it."""

import json
import logging
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Protocol

from monitor.assessment import Assessment
from monitor.config.settings import Settings
from monitor.daemon.expiry import unless_expired
from monitor.drift.findings import Findings
from monitor.export.snapshot import Point, WindowStatus
from monitor.pipeline.judge import Judge
from monitor.pipeline.track import Step, Track
from monitor.state.codec import decode, encode

SHOWN_HISTORY = 2000
_log = logging.getLogger(__name__)


class Pool(Protocol):
    def lease(self) -> AbstractContextManager[Executor]:
        """An executor for one piece of work. What is not done at its end is given up."""
        ...

    def close(self) -> None: ...


class Assessor:
    """One thread assesses and accepts. Others read attributes, which are replaced whole."""

    def __init__(self, settings: Settings, stream: str, track: Track) -> None:
        self.track = track
        self.name = json.dumps([track.key.window, track.key.group])
        self.era = uuid.uuid4().hex
        """Tells this track's stored panes from those of an earlier one with the same name."""
        self.saved: tuple[str, bytes] | None = None
        """The judge's state after its last change, under a name of its own."""
        self.judge = Judge(settings, stream, track.key, track.sliding.settings)
        self._settings = settings
        self._facts = {"stream": stream, **track.key._asdict()}
        self.latest: tuple[WindowStatus, float | None] = (
            WindowStatus(
                Assessment(stream, track.key.window, track.key.group),
                settings=track.sliding.settings,
                score_floor=settings.alerts.score_floor,
            ),
            None,
        )
        """The status, and the time on Kafka's clock at which its window ended."""

    def status(self, now: float) -> WindowStatus:
        return unless_expired(*self.latest, now, self._settings.expire_after)

    def restore(self, saved: tuple[str, bytes] | None, history: Sequence[Point]) -> None:
        """The alerts are back at once. The figures follow when the window is assessed again."""
        if saved:
            self.judge.restore(decode(saved[1]))
            self.track.sliding.screen = self.judge.screen
        self.saved = saved
        status, _ = self.latest
        findings = Findings(alerts=self.judge.findings.alerts)
        assessment = replace(status.assessment, findings=findings)
        self.latest = replace(status, assessment=assessment, history=tuple(history)), None

    def succeed(self, earlier: "Assessor") -> None:
        """Show the result of the assessor that had this track before a reload."""
        (status, ended), (own, _) = earlier.latest, self.latest
        self.latest = replace(status, settings=own.settings, score_floor=own.score_floor), ended

    def assess(self, step: Step, arrived: float | None, pool: Pool) -> Point | None:
        """Judge the newest window. Return its point in the history, unless it has one already.

        `arrived` is when Kafka got the window's last records, if they have an event time.
        """
        started, steps = time.monotonic(), step.panes[-1].number + 1 - self.judge.next_pane
        limit = self._settings.deadline.total_seconds()
        with pool.lease() as executor:
            assessment = self.judge.weigh(step, executor, started + limit)
        with pool.lease() as executor:  # with its own deadline: a hung learner must not stop alerts
            assessment = self.judge.review(step, assessment, executor, time.monotonic() + limit)

        status, _ = self.latest
        skipped = Counter(status.skipped_assessments)
        skipped["coalesced"] += max(0, steps - 1)
        skipped["battery_failed"] += assessment.reason == "battery_failed"
        point = Point.of(assessment) if steps > 0 else None
        status = replace(
            status,
            assessed_at=time.time(),
            duration=time.monotonic() - started,
            skipped_assessments=dict(skipped),
            learner_failures=Counter(status.learner_failures) + Counter(assessment.failures.keys()),
        )
        self._publish(status, assessment, point, arrived or assessment.end)
        return point

    def accept(self, old: str | None, new: str | None) -> Point:
        self.judge.accept(old, new)
        status, ended = self.latest
        findings = replace(status.assessment.findings, alerts=self.judge.findings.alerts)
        assessment = replace(status.assessment, findings=findings)
        note = f"accepted that {old} is now {new}" if old else "accepted the present labelling"
        point = replace(Point.of(assessment), note=note)
        self._publish(status, assessment, point, ended)
        return point

    def _publish(
        self, status: WindowStatus, assessment: Assessment, point: Point | None, ended: float | None
    ) -> None:
        self.saved = uuid.uuid4().hex, encode(self.judge.state())
        history = (*status.history[1 - SHOWN_HISTORY :], point) if point else status.history
        self.latest = replace(status, assessment=assessment, history=history), ended
        self._log_changes(status.assessment, assessment)

    def _log_changes(self, before: Assessment, after: Assessment) -> None:
        if after.reason != before.reason:
            event = "The window is judged" if after.judged else "The window is not judged"
            _log.info(event, extra=self._facts | ({"reason": after.reason} if after.reason else {}))
        was, now = ({alert.name: alert for alert in one.findings.alerts} for one in (before, after))
        for name in now.keys() - was.keys():
            facts = {"alert": name, "summary": now[name].summary}
            _log.info("An alert fires", extra=self._facts | facts)
        for name in was.keys() - now.keys():
            _log.info("An alert has cleared", extra=self._facts | {"alert": name})
