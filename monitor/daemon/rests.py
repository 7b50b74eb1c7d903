"""Leave out for a while an added learner that missed the deadline, since all streams wait."""

from collections.abc import Mapping
from typing import NamedTuple

from monitor.assessment import Assessment
from monitor.battery.tasks import LATE
from monitor.config.settings import Settings

RESTING = "is left out for now, because it did not finish in time"
FIRST, LONGEST = 6, 144
"""Rests, in deadlines. Each further miss in a row doubles the rest."""


class _Rest(NamedTuple):
    deadlines: int
    until: float


class Rests:
    """Shared by all windows, and used by the assessing thread only. Times are monotonic."""

    def __init__(self, settings: Settings) -> None:
        self._added = {learner.name for learner in settings.battery.extra}
        self._deadline = settings.deadline.total_seconds()
        self._rests: dict[str, _Rest] = {}

    def left_out(self, now: float) -> Mapping[str, str]:
        """They return one at a time, since a learner is also late when it waits for a hung one."""
        due = [name for name, rest in self._rests.items() if rest.until <= now]
        return {name: RESTING for name in self._rests if name not in due[:1]}

    def note(self, assessment: Assessment, now: float) -> None:
        late = {name for name, cause in assessment.failures.items() if cause == LATE}
        if late <= self._added:  # or else time ran out before the added learners began
            for name in late:
                earlier = self._rests.get(name)
                deadlines = min(2 * earlier.deadlines, LONGEST) if earlier else FIRST
                self._rests[name] = _Rest(deadlines, now + deadlines * self._deadline)
        reported = assessment.battery.learners if assessment.battery else ()
        raised = [
            name for name, cause in assessment.failures.items() if cause not in (LATE, RESTING)
        ]
        for name in (*reported, *raised):
            self._rests.pop(name, None)
