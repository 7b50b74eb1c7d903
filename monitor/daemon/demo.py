"""The demo's source: it tells the story at the pace at which the daemon assesses it."""

import json
import logging
import time
from collections.abc import Callable

import numpy as np

from monitor.arrays import Tree
from monitor.assessment import Assessment
from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings, WindowSettings
from monitor.daemon.service import Daemon
from monitor.daemon.signals import Signals
from monitor.demo.story import PANE_RECORDS, WINDOW_PANES, Phase, Story
from monitor.detection.incident import Incident
from monitor.sources.live import Delivery, Save, SourceStatus
from monitor.sources.messages import decode_messages
from monitor.state.store import Store

PACE = 2.0
"""The fewest seconds from one pane to the next."""
_PLACE = "demo:0"


class Narrator:
    """Says what each step found: its score, and the incidents that opened, changed or ended."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._phase: Phase | None = None
        self._open: dict[str, Incident] = {}

    def announce(self, phase: Phase) -> None:
        if phase is not self._phase:
            self._phase = phase
            self._say(f"\n{phase.narration}")

    def report(self, assessment: Assessment) -> None:
        score = f"score {assessment.score.overall.value:.2f}" if assessment.score else "no score"
        alerts = ", ".join(assessment.findings.firing) or "no alert"
        self._say(f"  {assessment.records_seen:>7,} records: {score}, {alerts}")
        before, self._open = self._open, {one.id: one for one in assessment.findings.incidents}
        for incident in before.values():
            if incident.alert and incident.id not in self._open:
                self._say(f"  RESOLVED {incident.id}")
        for incident in self._open.values():
            if incident.id not in before or _alert_and_cause(incident) != _alert_and_cause(
                before[incident.id]
            ):
                kind = "ALERT" if incident.alert else "NOTICE"
                self._say(f"  {kind} {incident.id}: {incident.summary}")


def _alert_and_cause(incident: Incident) -> tuple[str | None, list[str]]:
    return incident.alert, [cause.value for cause in incident.causes[:1]]


class StorySource:
    """A `LiveSource` that holds each pane back until the one before has been assessed, so that
    a slow machine sees the same story as a fast one."""

    def __init__(self, latest: Callable[[], Assessment], say: Callable[[str], None]) -> None:
        self.status = SourceStatus(up=True, partitions=(_PLACE,), lag=0)
        self._latest, self._narrator = latest, Narrator(say)
        self._story = Story()
        self._delivered = self._told = 0
        self._due = 0.0

    def poll(self, save: Save, paused: bool = False) -> Delivery:
        assessment = self._latest()
        if assessment.records_seen > self._told:
            self._told = assessment.records_seen
            self._narrator.report(assessment)
        filling = self._delivered < WINDOW_PANES * PANE_RECORDS
        waiting = self._told < self._delivered or time.monotonic() < self._due
        if paused or (waiting and not filling):
            time.sleep(0.1)
            return Delivery()

        now, self._due = time.time(), time.monotonic() + PACE
        phase, flows = self._story.next_pane(now)
        self._narrator.announce(phase)
        offsets = self._delivered + np.arange(len(flows))
        self._delivered += len(flows)
        messages = [json.dumps(flow).encode() for flow in flows]
        return Delivery([decode_messages(messages, _PLACE, offsets, np.full(len(flows), now))])

    def commit(self, saved: Tree) -> None:
        """There is nobody to tell."""

    def close(self) -> None:
        """Nothing is open."""


def run_demo(listen: str, signals: Signals, say: Callable[[str], None]) -> None:
    """The whole daemon on generated flows, with its state in memory."""
    logging.getLogger("monitor.daemon").setLevel(logging.WARNING)  # the narration says the rest
    window = WindowSettings(size=WINDOW_PANES * PANE_RECORDS, step=PANE_RECORDS)
    settings = Settings(listen=listen, streams=(StreamSettings(name="demo", windows=(window,)),))
    source = StorySource(lambda: daemon.snapshot().streams[0].windows[0].assessment, say)
    with Store(None) as store:
        daemon: Daemon = Daemon(settings, store, lambda *resume: source)
        say(f"Status page: {daemon.url}\nMetrics:     {daemon.url}metrics\nCtrl-C stops the demo.")
        with daemon:
            daemon.serve(signals)
