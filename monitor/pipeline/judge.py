"""Assess one window step after step, with what it has learned from the steps before."""

from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Annotated

from monitor.arrays import Tree
from monitor.assessment import Assessment
from monitor.battery.carried import Carried
from monitor.config.settings import Settings
from monitor.config.stream import WindowSettings
from monitor.drift.findings import Findings
from monitor.drift.watch import Watch
from monitor.pipeline.track import MAX_WAITING_PANES, Key, Step
from monitor.pipeline.weigh import outcome, weigh
from monitor.stored import Stored
from monitor.windows.pane import Pane, Window
from monitor.windows.screen import Screen


class Judge:
    """One thread uses it at a time. The heavy work goes to the executor that each call is given,
    and deadlines are on the clock of `time.monotonic`."""

    _carried: Annotated[Carried, Stored("learners")]
    next_pane: Annotated[int, Stored("next_pane")]

    def __init__(self, settings: Settings, stream: str, key: Key, window: WindowSettings) -> None:
        self.watch = Watch(settings.alerts, window, settings.battery.seed)
        self.next_pane = 0
        """The number of the first pane that it has not been given yet."""
        self._battery = settings.battery
        self._stream = stream
        self._key = key
        self._carried = Carried(settings.battery, window.panes)
        self._unreviewed: deque[Pane] = deque(maxlen=MAX_WAITING_PANES)

    @property
    def findings(self) -> Findings:
        """The newest, also right after `restore` or `accept`."""
        return self.watch.findings

    @property
    def screen(self) -> Screen:
        return self.watch.screen()

    def judge(self, step: Step, executor: Executor) -> Assessment:
        return self.review(step, self.weigh(step, executor), executor)

    def weigh(
        self,
        step: Step,
        executor: Executor,
        deadline: float | None = None,
        left_out: Mapping[str, str] = {},
    ) -> Assessment:
        """The window's own figures. Panes that it has been given before do not count again."""
        for pane in step.panes:
            if pane.number >= self.next_pane:
                self._carried.observe(pane.sample.features, pane.sample.labels)
                self._unreviewed.append(pane)
                self.next_pane = pane.number + 1
        return weigh(
            self._stream,
            self._key,
            step.window,
            self._battery,
            executor,
            carried=self._carried,
            deadline=deadline,
            left_out=left_out,
        )

    def review(
        self, step: Step, weighed: Assessment, executor: Executor, deadline: float | None = None
    ) -> Assessment:
        """Add what the past says: contradictions and alerts. If that fails, the alerts keep their
        state and the panes wait for the next step."""
        failures = dict(weighed.failures)
        if self._unreviewed:
            panes = tuple(self._unreviewed)
            advancing = executor.submit(_advance, self.watch, panes, step.window, weighed)
            if watch := outcome("drift", advancing, deadline, failures):
                self.watch = watch
                self._unreviewed.clear()
        return replace(weighed, findings=self.findings, failures=failures)

    def accept(self, old: str | None = None, new: str | None = None) -> None:
        self.watch.accept(old, new)

    @property
    def _watch_state(self) -> Annotated[Tree, Stored("watch")]:
        return self.watch.state()

    @_watch_state.setter
    def _watch_state(self, state: Tree) -> None:
        self.watch.restore(state)


def _advance(watch: Watch, panes: Sequence[Pane], window: Window, weighed: Assessment) -> Watch:
    watch.advance(panes, window, weighed.battery, weighed.score, weighed.mislabels)
    return watch
