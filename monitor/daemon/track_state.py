"""One track in the daemon: its evaluator, its result, and what of them is stored."""

import json
import time
import uuid
from collections.abc import Sequence

from monitor.config.settings import Settings
from monitor.daemon.result import BatteryRun, TrackResult
from monitor.detection.detector import Detector
from monitor.export.snapshot import Point
from monitor.pipeline.evaluator import Evaluator
from monitor.pipeline.track import Key, Track
from monitor.state.checkpoint import StoredPart
from monitor.stored import fill


class TrackState:
    def __init__(self, settings: Settings, stream: str, track: Track) -> None:
        self.track = track
        self.name = track_name(track.key)
        self.evaluator = Evaluator(settings, stream, track)
        self.result = TrackResult(settings, stream, track)
        self.era = uuid.uuid4().hex
        self.arrived: float | None = None
        self.saved_detector: StoredPart | None = None
        self.saved_evaluator: StoredPart | None = None
        self.finished: BatteryRun | None = None
        """No further battery starts for this track until the detection thread has taken it."""
        self.turn_at = time.monotonic()
        """When it last had a battery."""

    @property
    def detector(self) -> Detector:
        return self.evaluator.detector

    def restore(
        self, detector: StoredPart | None, evaluator: StoredPart | None, history: Sequence[Point]
    ) -> None:
        self.saved_detector, self.saved_evaluator = detector, evaluator
        if detector:
            fill(self.detector, detector.tree())
            self.evaluator.steer_sampling()
        if evaluator:
            fill(self.evaluator, evaluator.tree())
        self.result.restore(self.detector.findings, history)


def track_name(key: Key) -> str:
    """In the state."""
    return json.dumps([key.window, key.group])
