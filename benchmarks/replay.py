"""The intake and the detector of `labelmon replay`, fed one pane at a time, and able to branch."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from monitor.config.settings import Settings
from monitor.detection.detector import Detector
from monitor.detection.findings import Findings
from monitor.detection.incident import Incident
from monitor.pipeline.evaluator import Evaluator
from monitor.pipeline.intake import Intake
from monitor.pipeline.track import Track
from monitor.sources.frames import read_frame

START = 1_700_000_000


class Replay:
    """A pane may have any size, and lasts a second. A frame's index gives its rows, from 0."""

    def __init__(self, seed: int = 0, panes: int = 2, alerts: Any = None, **stream: Any) -> None:
        windows = [{"size": f"{panes}s", "step": "1s"}]
        self._settings = Settings.model_validate(
            {
                "battery": {"seed": seed},
                "alerts": alerts or {},
                "streams": [{"name": "table", "windows": windows, **stream}],
            }
        )
        self._time = START
        self._intake = Intake(self._settings.streams[0], self._settings.battery)
        self.evaluators: dict[Track, Evaluator] = {}
        self.incidents: dict[str, Incident] = {}
        """All so far, open or ended, by id."""

    @property
    def detector(self) -> Detector:
        """That of the first group."""
        return next(iter(self.evaluators.values())).detector

    def step(self, pane: pd.DataFrame) -> Findings:
        for chunk in read_frame(pane):
            rows = pane.index.to_numpy()[chunk.offsets - 1] + 1
            times = np.full(len(rows), self._time + 0.5)
            self._intake.feed(replace(chunk, offsets=rows, times=times))
        self._time += 1
        self._intake.advance(self._time)
        for track in self._intake.tracks.values():
            if track not in self.evaluators:
                self.evaluators[track] = Evaluator(self._settings, "table", track)
            for closed in list(track.sliding.closed.panes)[-1:]:
                if closed.number >= (evaluator := self.evaluators[track]).next_pane:
                    evaluator.next_pane = closed.number + 1
                    self.note(evaluator.detect(closed, self.evaluators.values()))
        return self.detector.findings

    def note(self, incidents: Iterable[Incident]) -> None:
        self.incidents |= {incident.id: incident for incident in incidents}

    def fires(self, pane: pd.DataFrame) -> bool:
        return bool(self.step(pane).alerts)

    def steps_until(self, firing: bool, panes: Iterable[pd.DataFrame]) -> int | None:
        steps = (step for step, pane in enumerate(panes, 1) if self.fires(pane) == firing)
        return next(steps, None)

    def branch(self) -> Self:
        return copy.deepcopy(self)
