"""Withdraw a result that has become too old to pass for the present."""

from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from monitor.assessment import Assessment
from monitor.export.snapshot import WindowStatus

STEPS, STEPS_WHILE_QUEUED = 3, 10
SLACK = 30.0
COUNTED_LIMITS = (300.0, 3600.0)
"""A window by count has no fixed pace, so its lifetime follows its traffic within these bounds."""


class Dated(NamedTuple):
    status: WindowStatus
    ended: float | None = None
    checked: float | None = None
    """When the assessed window and the detector's newest pane ended, on Kafka's clock."""


def unless_expired(result: Dated, now: float, expire_after: timedelta | None) -> WindowStatus:
    """The status, or one with no figures and the same alerts. An empty window does not age.

    While the detector's newest pane is recent, the findings stay and the score only waits for its
    next battery.
    """
    status, ended, checked = result

    def is_recent(time: float, steps: int) -> bool:
        lifetime = expire_after.total_seconds() if expire_after else _lifetime(status, steps)
        return now - time <= lifetime

    old, current = status.assessment, checked is not None and is_recent(checked, STEPS)
    steps = STEPS_WHILE_QUEUED if current else STEPS
    if ended is None or is_recent(ended, steps) or old.reason == "no_records":
        return status
    expired = Assessment(
        old.stream,
        old.window,
        old.group,
        reason="expired",
        start=old.start,
        end=old.end,
        records_seen=old.records_seen,
        findings=old.findings if current else old.findings.without_figures(),
    )
    return replace(status, assessment=expired)


def _lifetime(status: WindowStatus, steps: int) -> float:
    """A few steps, and the time that this result and the next take to compute."""
    window, assessment = status.settings, status.assessment
    assert window is not None
    if window.timed:
        waiting = steps * window.stride + SLACK
    else:
        step = ((assessment.end or 0) - (assessment.start or 0)) / window.panes
        waiting = min(max(steps * step, COUNTED_LIMITS[0]), COUNTED_LIMITS[1])
    return waiting + 2 * (status.duration or 0)
