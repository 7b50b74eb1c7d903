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
from typing import NamedTuple, Protocol

from monitor.assessment import Assessment
from monitor.config.settings import Settings
from monitor.daemon.expiry import unless_expired
from monitor.daemon.rests import Rests
from monitor.drift.findings import Alert
from monitor.export.snapshot import Point, WindowStatus
from monitor.pipeline.judge import Judge
from monitor.pipeline.track import Step, Track
from monitor.state.codec import decode, encode
from monitor.stored import dump, fill

SHOWN_HISTORY = 2000
_log = logging.getLogger(__name__)


class Pool(Protocol):
    def lease(self) -> AbstractContextManager[Executor]:
        """An executor for one piece of work. What is not done at its end is given up."""
        ...

    def close(self) -> None: ...


class Outcome(NamedTuple):
    status: WindowStatus
    ended: float | None = None
    """When the window ended, on Kafka's clock."""
    point: Point | None = None
    """What it adds to the history."""

    @property
    def alerts(self) -> dict[str, Alert]:
        return {alert.name: alert for alert in self.status.assessment.findings.alerts}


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
        self._facts = {"stream": stream, "window": track.key.window}
        if track.key.group is not None:
            self._facts["group"] = track.key.group
        starting = Assessment(stream, track.key.window, track.key.group)
        window, floor = track.sliding.settings, settings.alerts.score_floor
        self.latest = Outcome(WindowStatus(starting, settings=window, score_floor=floor))

    def status(self, now: float) -> WindowStatus:
        status, ended, _ = self.latest
        return unless_expired(status, ended, now, self._settings.expire_after)

    def restore(self, saved: tuple[str, bytes] | None, history: Sequence[Point]) -> None:
        """The alerts are back at once. The figures follow when the window is assessed again."""
        if saved:
            fill(self.judge, decode(saved[1]))
            self.track.sliding.screen = self.judge.screen
        self.saved = saved
        status = replace(self.latest.status, assessment=self._realerted(), history=tuple(history))
        self.latest = Outcome(status)

    def succeed(self, earlier: "Assessor") -> None:
        """Show the result of the assessor that had this track before a reload."""
        (status, ended, _), own = earlier.latest, self.latest.status
        status = replace(status, settings=own.settings, score_floor=own.score_floor)
        self.latest = Outcome(status, ended)

    def assess(self, step: Step, arrived: float | None, pool: Pool, rests: Rests) -> Outcome:
        """Judge the newest window. `arrived` is when Kafka got its last records, if they have an
        event time. A window that was restored adds nothing to the history."""
        newest, unseen = step.panes[-1].number, self.judge.next_pane
        started, limit = time.monotonic(), self._settings.deadline.total_seconds()
        with pool.lease() as executor:
            assessment = self.judge.weigh(step, executor, started + limit, rests.left_out(started))
        rests.note(assessment, time.monotonic())
        with pool.lease() as executor:  # with its own deadline: a hung learner must not stop alerts
            assessment = self.judge.review(step, assessment, executor, time.monotonic() + limit)

        status = self.latest.status
        skipped = Counter(status.skipped_assessments)
        first_full = self.track.sliding.settings.panes - 1
        skipped["coalesced"] += max(0, newest - max(unseen, first_full))
        skipped["battery_failed"] += assessment.reason == "battery_failed"
        status = replace(
            status,
            assessment=assessment,
            assessed_at=time.time(),
            duration=time.monotonic() - started,
            skipped_assessments=dict(skipped),
            learner_failures=Counter(status.learner_failures) + Counter(assessment.failures.keys()),
        )
        point = Point.of(assessment) if newest >= unseen else None
        return self._outcome(status, arrived or assessment.end, point)

    def accept(self, old: str | None, new: str | None) -> Outcome:
        self.judge.accept(old, new)
        status = replace(self.latest.status, assessment=self._realerted())
        note = f"accepted that {old} is now {new}" if old else "accepted the present labelling"
        point = replace(Point.of(status.assessment), note=note)
        return self._outcome(status, self.latest.ended, point)

    def _realerted(self) -> Assessment:
        """The latest assessment, with the judge's present alerts."""
        assessment = self.latest.status.assessment
        findings = replace(assessment.findings, alerts=self.judge.findings.alerts)
        return replace(assessment, findings=findings)

    def _outcome(self, status: WindowStatus, ended: float | None, point: Point | None) -> Outcome:
        self.saved = uuid.uuid4().hex, encode(dump(self.judge))
        history = (*status.history[1 - SHOWN_HISTORY :], point) if point else status.history
        return Outcome(replace(status, history=history), ended, point)

    def publish(self, outcome: Outcome) -> None:
        """Make an outcome the latest, and log what it changes."""
        earlier, self.latest = self.latest, outcome
        before, after = earlier.status.assessment, outcome.status.assessment
        if after.reason != before.reason:
            event = "The window is judged" if after.judged else "The window is not judged"
            _log.info(event, extra=self._facts | ({"reason": after.reason} if after.reason else {}))
        for name, cause in after.failures.items():
            facts = {"reason": name, "cause": cause}
            _log.warning("Part of an assessment gave no result", extra=self._facts | facts)
        for name in outcome.alerts.keys() - earlier.alerts.keys():
            facts = {"alert": name, "summary": outcome.alerts[name].summary}
            _log.info("An alert fires", extra=self._facts | facts)
        for name in earlier.alerts.keys() - outcome.alerts.keys():
            _log.info("An alert has cleared", extra=self._facts | {"alert": name})
