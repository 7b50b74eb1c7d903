"""Evaluate one track over time. The daemon and `replay` both do it with this."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Annotated, Self

from monitor.assessment import Assessment
from monitor.battery.online import OnlineLearners
from monitor.config.settings import Settings
from monitor.detection.detector import Detector, Subject
from monitor.detection.incident import Incident
from monitor.detection.pinning import holds
from monitor.errors import InputError
from monitor.pipeline.assess import assess_window
from monitor.pipeline.track import Step, Track
from monitor.pipeline.trusted import Trusted
from monitor.stored import Stored
from monitor.windows.pane import Pane

_log = logging.getLogger(__name__)


class Evaluator:
    """It has two halves that share nothing, so each may have a thread of its own: `detect` takes
    every pane, and `assess` takes as many windows as there is time for.

    The detector is stored as a part of its own.
    """

    _online: Annotated[OnlineLearners, Stored("learners")]
    next_pane: Annotated[int, Stored("next_pane")]
    """The number of the first pane that no assessed window has held."""

    def __init__(self, settings: Settings, stream: str, track: Track) -> None:
        window = track.sliding.settings
        self.track = track
        subject = Subject(stream, window.name, track.key.group, window.panes, track.count_only)
        self.detector = Detector(subject, settings.alerts, settings.battery)
        self.next_pane = 0
        self.misfit: str | None = None
        """Why the trusted records are not in use, while that is so."""
        self._online = OnlineLearners(settings.battery, window.panes)
        self._battery = settings.battery
        self._stream = stream

    def detect(
        self, pane: Pane, evaluators: Iterable[Self], trusted: Trusted | None = None
    ) -> Sequence[Incident]:
        """Give the next pane to the detector, and return the incidents that it opened, changed or
        ended. `evaluators` are all those of the stream. Without `trusted`, the detector keeps the
        trusted records that it has."""
        if (
            trusted
            and len(pane.sample)
            and not holds(self.detector.history.reference, trusted.rows)
        ):
            self._trust(trusted, pane)
        peers = [
            other.detector.reference
            for other in (evaluators if self.detector.wants_peers else ())
            if other is not self and other.track.key.window == self.track.key.window
        ]
        incidents = self.detector.observe(pane, peers)
        self.steer_sampling()
        return incidents

    def _trust(self, trusted: Trusted, pane: Pane) -> None:
        """Labels that are all wrong look like classes that do not fit, so those stop nothing."""
        try:
            if len(trusted.rows):
                trusted.require_fields(pane.sample.features)
        except InputError as error:
            self.misfit = str(error)
            return
        self.misfit = None
        self.detector.trust(trusted.rows)
        try:
            if len(trusted.rows):
                trusted.require_classes(set(pane.sample.labels))
        except InputError as error:
            _log.warning("%s", error)

    def steer_sampling(self) -> None:
        """Have the coming panes sample what the detector wants to see more of."""
        self.track.sliding.rare_filter = self.detector.rare_filter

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
            online=self._online,
            deadline=deadline,
            left_out=left_out,
        )
