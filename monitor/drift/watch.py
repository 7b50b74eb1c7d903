"""Decide the four label alerts of one window, step by step."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from monitor.arrays import Tree
from monitor.battery.result import BatteryResult
from monitor.config.alerts import AlertSettings
from monitor.config.stream import WindowSettings
from monitor.drift.alerts import dispute_alert, weakness_alert
from monitor.drift.batch import Batch
from monitor.drift.boxes import draw_screen
from monitor.drift.findings import CONTRADICTED, DROPPED, LOW, UNRELATED, Alert, Findings, Onset
from monitor.drift.history import MAX_SUSPECTS, History
from monitor.drift.weakness import Sign, Weakness, low, unrelated
from monitor.quality.figures import Mislabels, Score
from monitor.windows.pane import Pane, Window
from monitor.windows.screen import Screen

LEAST_BATCH = 200
"""Smaller panes are gathered until they hold so many records, for at most one window."""


class Watch:
    """Everything that one window carries from step to step. Its size is bounded."""

    def __init__(self, settings: AlertSettings, window: WindowSettings, seed: int) -> None:
        self.findings = Findings()
        """The latest."""
        self._settings = settings
        self._window_panes = window.panes
        self._seed = seed
        self._was_judged = self._was_healthy = False
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._history = History(self._settings.min_rise)
        self._weaknesses = {UNRELATED: Weakness(), LOW: Weakness()}
        self._gathered: Batch | None = None

    def observe(self, pane: Pane) -> None:
        """Take the next pane. Nothing is learned while the score is weak."""
        self._take(pane, learn=not any(one.onset for one in self._weaknesses.values()))
        for weakness in self._weaknesses.values():
            weakness.wait(1, self._window_panes)
        self.findings = replace(self.findings, alerts=tuple(self._alerts()))

    def note_score(
        self,
        window: Window,
        battery: BatteryResult | None,
        score: Score | None,
        mislabels: Mislabels | None,
    ) -> None:
        """Take the figures of a window. They are None when it was not judged."""
        signs = {}
        if battery and score:
            signs[UNRELATED] = unrelated(battery, score)
            signs[LOW] = low(window, score, self._settings.score_floor)
            self._was_healthy |= score.overall.low >= max(self._settings.score_floor, 0.1)
        weak = Sign.WEAK in signs.values()
        if weak and not self._was_judged and window.records_seen == window.records:
            self._history = History(self._settings.min_rise)  # it began with a fault
        self._was_judged |= bool(signs)

        if not len(window.sample):
            self.findings = Findings()

        suspects = mislabels.suspects[:MAX_SUSPECTS] if mislabels else ()
        onset = Onset(window.start, window.records_seen - window.records, suspects)
        dropped, disputed = self._history.strays.firing is not None, self._history.firing
        for name, weakness in self._weaknesses.items():
            if score and signs:
                weakness.observe(signs[name], score, onset, 1 if dropped else self._window_panes)
            # Where a fault alone made a second class, its end leaves the battery nothing to judge.
            if weakness.explained and not disputed and signs.get(name) is not Sign.WEAK:
                weakness.clear()
            weakness.explained |= disputed and weakness.onset is not None
        self.findings = replace(self.findings, alerts=tuple(self._alerts()))

    def _take(self, pane: Pane, *, learn: bool) -> None:
        batch = Batch.of(pane)
        batch = self._gathered.joined(batch) if self._gathered else batch
        self._gathered = None
        if not len(batch) or not batch.sample.features.columns:
            return
        if len(batch) < LEAST_BATCH and batch.panes < self._window_panes:
            self._gathered = batch
        else:
            random = np.random.default_rng([self._seed, pane.number])
            self.findings = self._history.review(batch, pane.ignored, random, learn=learn)

    def _alerts(self) -> Iterator[Alert]:
        floor = self._settings.score_floor
        for name, weakness in self._weaknesses.items():
            if weakness.firing and weakness.onset:
                yield weakness_alert(name, weakness, weakness.onset, floor, self._was_healthy)
        disputes = {DROPPED: self._history.strays, CONTRADICTED: self._history.contradictions}
        for name, dispute in disputes.items():
            if dispute.firing:
                yield dispute_alert(name, dispute.firing, dispute.touched(dispute.firing))

    def screen(self) -> Screen:
        """Which of the coming records to sample on top, because they look like a rare class."""
        return draw_screen(self._history.memory, self._history.fields.incomparable)

    def accept(self, old: str | None = None, new: str | None = None) -> None:
        """Take the labelling as it is now for the norm: all of it, or just that what used to be
        called `old` may be called `new`."""
        if old is None or new is None:
            self._start_afresh()
            self.findings = Findings()
        else:
            self._history.accept(old, new)
            self.findings = replace(self.findings, alerts=tuple(self._alerts()))

    def state(self) -> Tree:
        return {
            "findings": self.findings.state(),
            "was_judged": self._was_judged,
            "was_healthy": self._was_healthy,
            "history": self._history.state(),
            "weaknesses": {name: weakness.state() for name, weakness in self._weaknesses.items()},
            "gathered": self._gathered.state() if self._gathered else None,
        }

    def restore(self, state: Tree) -> None:
        """Nothing in the state depends on the settings, so all of it stays valid."""
        self.findings = Findings.restore(state["findings"])
        self._was_judged, self._was_healthy = state["was_judged"], state["was_healthy"]
        self._history.restore(state["history"])
        self._weaknesses = {
            name: Weakness.restore(weakness) for name, weakness in state["weaknesses"].items()
        }
        self._gathered = Batch.restore(state["gathered"]) if state["gathered"] else None
