"""Evaluate one track over time. The daemon and `replay` both do it with this."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Annotated, Self

from monitor.assessment import Assessment
from monitor.battery.carried import Carried
from monitor.config.settings import Settings
from monitor.detection.detector import Detector, Subject
from monitor.detection.incident import Incident
from monitor.pipeline.assess import assess_window
from monitor.pipeline.track import Step, Track
from monitor.stored import Stored
from monitor.windows.pane import Pane


class Evaluator:
    """It has two halves that share nothing, so each may have a thread of its own: `detect` takes
    every pane, and `assess` takes as many windows as there is time for.

    The detector is stored as a part of its own.
    """

    _online: Annotated[Carried, Stored("learners")]
    next_pane: Annotated[int, Stored("next_pane")]
    """The number of the first pane that no assessed window has held."""

    def __init__(self, settings: Settings, stream: str, track: Track) -> None:
        window = track.sliding.settings
        self.track = track
        subject = Subject(stream, window.name, track.key.group, window.panes, track.count_only)
        self.detector = Detector(subject, settings.alerts, settings.battery)
        self.next_pane = 0
        self._online = Carried(settings.battery, window.panes)
        self._battery = settings.battery
        self._stream = stream

    def detect(self, pane: Pane, evaluators: Iterable[Self]) -> Sequence[Incident]:
        """Give the next pane to the detector, and return the incidents that it opened, changed or
        ended. `evaluators` are all those of the stream."""
        peers = [
            other.detector.reference
            for other in (evaluators if self.detector.wants_peers else ())
            if other is not self and other.track.key.window == self.track.key.window
        ]
        incidents = self.detector.observe(pane, peers)
        self.steer_sampling()
        return incidents

    def steer_sampling(self) -> None:
        """Have the coming panes sample what the detector wants to see more of."""
        self.track.sliding.screen = self.detector.screen

    def assess(
        self,
        step: Step,
        executor: Executor,
        deadline: float | None = None,
        left_out: Mapping[str, str] = {},
    ) -> Assessment:
        """The window's own figures, without findings. `deadline` is on the monotonic clock."""
        for pane in step.panes:
            if pane.number >= self.next_pane:
                self._online.observe(pane.sample.features, pane.sample.labels, pane.sample.context)
                self.next_pane = pane.number + 1
        return assess_window(
            self._stream,
            self.track.key,
            step.window,
            self._battery,
            executor,
            carried=self._online,
            deadline=deadline,
            left_out=left_out,
        )

    def evaluate(self, step: Step, evaluators: Iterable[Self], executor: Executor) -> Assessment:
        """Both halves in turn, for a caller that takes a step as each pane closes."""
        for pane in step.panes:
            self.detect(pane, evaluators)
        assessment = self.assess(step, executor)
        return replace(assessment, findings=self.detector.findings)
