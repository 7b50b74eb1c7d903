"""Leave out for a while an added learner that missed the deadline, since all batteries wait."""

from collections.abc import Mapping
from typing import NamedTuple

from monitor.assessment import Assessment
from monitor.battery.tasks import LATE
from monitor.config.settings import Settings

LEFT_OUT = "is left out for now, because it did not finish in time"
FIRST, LONGEST = 6, 144
"""Pauses, in deadlines. Each further miss in a row doubles the pause."""


class _Pause(NamedTuple):
    deadlines: int
    until: float


class BackOff:
    """Shared by all windows, and used by the battery thread only. Times are monotonic."""

    def __init__(self, settings: Settings) -> None:
        self._added = {learner.name for learner in settings.battery.extra}
        self._deadline = settings.deadline.total_seconds()
        self._pauses: dict[str, _Pause] = {}

    def left_out(self, now: float) -> Mapping[str, str]:
        """They return one at a time, since a learner is also late when it waits for a hung one."""
        due = [name for name, pause in self._pauses.items() if pause.until <= now]
        return {name: LEFT_OUT for name in self._pauses if name not in due[:1]}

    def note(self, assessment: Assessment, now: float) -> None:
        late = {name for name, cause in assessment.failures.items() if cause == LATE}
        if late <= self._added:  # or else time ran out before the added learners began
            for name in late:
                earlier = self._pauses.get(name)
                deadlines = min(2 * earlier.deadlines, LONGEST) if earlier else FIRST
                self._pauses[name] = _Pause(deadlines, now + deadlines * self._deadline)
        reported = assessment.battery.learners if assessment.battery else ()
        raised = [
            name for name, cause in assessment.failures.items() if cause not in (LATE, LEFT_OUT)
        ]
        for name in (*reported, *raised):
            self._pauses.pop(name, None)
