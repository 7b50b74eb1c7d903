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
from monitor.export.verdict import verdict
from monitor.sources.live import Delivery, Save, SourceStatus
from monitor.sources.messages import decode_messages
from monitor.state.store import Store

PACE = 3.0
"""The fewest seconds from one pane to the next."""
_PLACE = "demo:0"


class StorySource:
    """A `LiveSource` that holds each pane back until the one before has been assessed, so that
    a slow machine sees the same story as a fast one."""

    def __init__(self, latest: Callable[[], Assessment], say: Callable[[str], None]) -> None:
        self.status = SourceStatus(up=True, partitions=(_PLACE,), lag=0)
        self._latest, self._say = latest, say
        self._story = Story()
        self._phase: Phase | None = None
        self._delivered = self._told = 0
        self._due = 0.0

    def poll(self, save: Save, paused: bool = False) -> Delivery:
        assessment = self._latest()
        if assessment.records_seen > self._told:
            self._told = assessment.records_seen
            self._say(_line(assessment))
        filling = self._delivered < WINDOW_PANES * PANE_RECORDS
        waiting = self._told < self._delivered or time.monotonic() < self._due
        if paused or (waiting and not filling):
            time.sleep(0.1)
            return Delivery()

        now, self._due = time.time(), time.monotonic() + PACE
        phase, flows = self._story.next_pane(now)
        if phase is not self._phase:
            self._phase = phase
            self._say(f"\n{phase.narration}")
        offsets = self._delivered + np.arange(len(flows))
        self._delivered += len(flows)
        messages = [json.dumps(flow).encode() for flow in flows]
        return Delivery([decode_messages(messages, _PLACE, offsets, np.full(len(flows), now))])

    def commit(self, saved: Tree) -> None:
        """There is nobody to tell."""

    def close(self) -> None:
        """Nothing is open."""


def _line(assessment: Assessment) -> str:
    alerts = ", ".join(alert.name for alert in assessment.findings.alerts)
    if assessment.score and assessment.mislabels:
        score, wrong = assessment.score.overall.value, assessment.mislabels.overall.value
        figures = f"score {score:.2f}, mislabelled {wrong:5.1%}"
    else:
        figures = verdict(assessment, 0).headline
    return f"  {assessment.records_seen:>7,} records: {figures}" + (alerts and f"  ALERT {alerts}")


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
