"""Turn low scores into an incident, unless an open one explains them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import numpy as np

from monitor.detection.bounds import widened
from monitor.detection.evidence import Evidence
from monitor.detection.findings import Alert
from monitor.detection.incident import LOW, Bound, Ending, Incident
from monitor.detection.low_score import Reading, Stretch
from monitor.quality.chance import NO_BETTER_THAN_CHANCE
from monitor.quality.mislabels import find_mislabels
from monitor.scoring import parameters
from monitor.stored import Stored


class Unexplained:
    """It takes two weak stretches with no sound one between, or one during another incident."""

    _first: Annotated[Stretch | None, Stored("first")]
    """The weak stretch that has not been confirmed yet."""
    incident: Annotated[Incident | None, Stored("incident")]
    _alerts: Annotated[tuple[str, ...], Stored("alerts")]
    _score: Annotated[float, Stored("score")]

    def __init__(self, floor: float, seed: int) -> None:
        self._first, self.incident, self._alerts, self._score = None, None, (), 0
        self._floor, self._seed = floor, seed

    @property
    def firing(self) -> bool:
        return bool(self._alerts)

    @property
    def since(self) -> Bound | None:
        """Of its own incident, or of the weak stretch that may become one."""
        source = self.incident or self._first
        return source.since if source else None

    def add(
        self, reading: Reading, explained: bool, new_incident: Callable[[Bound], Incident]
    ) -> Incident | None:
        """Return the incident if this reading opens, prolongs or ends it."""
        if reading.sign == "sound":
            return self.end("recovered")
        if reading.sign == "unclear":
            return None
        if not (self._first or self.incident or explained):
            self._first = reading.stretch
            return None
        self._alerts, self._score = reading.alerts, reading.score
        if self._first and not explained:
            first, opened = self._first, new_incident(self._first.since)
            opened = replace(opened, alert=reading.alerts[0], offsets=first.offsets)
            self.incident = replace(opened, scattered=True, evidence=self._suspects(first))
        self._first = None
        if not self.incident:
            return None
        sample = reading.stretch.sample
        self.incident = replace(
            self.incident,
            until=reading.stretch.until,
            offsets=widened(self.incident.offsets, sample.tags),
            entities=max(self.incident.entities, sample.context.count_entities()),
            size=1 - reading.score,
            classes=reading.classes,
            summary=self._summary(self.incident.alert),
        )
        return self.incident

    def end(self, ending: Ending) -> Incident | None:
        ended = self.incident and replace(self.incident, ended=ending)
        self._first, self.incident, self._alerts = None, None, ()
        return ended

    def alerts(self, cause: Incident | None) -> list[Alert]:
        """Under its own incident, or else under the one that explains it."""
        if not (incident := self.incident or cause):
            return []
        own = [incident.alert] if self.incident and incident.alert else []
        names = dict.fromkeys([*own, *self._alerts])
        size = 1 - self._score
        return [
            Alert(name, incident.severity, size, self._summary(name), incident) for name in names
        ]

    def _summary(self, alert: str | None) -> str:
        if alert == LOW:
            score = f"the score is {self._score:.2f}, under the floor of {self._floor:g}"
            return f"The traffic does not explain the labels: {score}."
        return f"The traffic does not explain the labels: they fit it {NO_BETTER_THAN_CHANCE}."

    def _suspects(self, stretch: Stretch) -> Evidence:
        """The records that the stretch's other records dispute."""
        sample, weights = stretch.sample, np.ones(len(stretch.sample))
        found = find_mislabels(sample, weights, self._seed).suspects[: parameters.MAX_SUSPECTS]
        tags = sample.tags
        row_of = {
            key: row
            for row, key in enumerate(
                zip(tags.places, tags.offsets.tolist(), tags.labels, strict=True)
            )
        }
        rows = np.array([row_of[one.place, one.offset, one.given] for one in found], np.int64)
        size = len(rows)
        return Evidence(
            sample=sample.take(rows),
            former=sample.context.empty(size),
            expected=np.array([one.suggested for one in found], dtype=object),
            doubt=np.array([one.confidence for one in found], dtype=float),
            weights=np.ones(size),
            panes=np.full(size, stretch.since.pane),
            ordinals=np.full(size, stretch.since.ordinal),
            strays=np.ones(size, dtype=bool),
        )
