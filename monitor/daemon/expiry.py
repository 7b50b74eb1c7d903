"""Withdraw a result that has become too old to pass for the present."""

from dataclasses import replace
from datetime import timedelta

from monitor.assessment import Assessment
from monitor.drift.findings import Findings
from monitor.export.snapshot import WindowStatus

STEPS = 3
SLACK = 30.0
COUNTED_LIMITS = (300.0, 3600.0)
"""A window by count has no fixed pace, so its lifetime follows its traffic within these bounds."""


def unless_expired(
    status: WindowStatus, ended: float | None, now: float, expire_after: timedelta | None
) -> WindowStatus:
    """The status, or one with no figures and the same alerts. An empty window does not age."""
    old = status.assessment
    lifetime = expire_after.total_seconds() if expire_after else _lifetime(status)
    if ended is None or now - ended <= lifetime or old.reason == "no_records":
        return status
    expired = Assessment(
        old.stream,
        old.window,
        old.group,
        reason="expired",
        start=old.start,
        end=old.end,
        records_seen=old.records_seen,
        findings=Findings(alerts=old.findings.alerts),
    )
    return replace(status, assessment=expired)


def _lifetime(status: WindowStatus) -> float:
    """A few steps, and the time that this result and the next take to compute."""
    window, assessment = status.settings, status.assessment
    assert window is not None
    if window.timed:
        waiting = STEPS * window.stride + SLACK
    else:
        step = ((assessment.end or 0) - (assessment.start or 0)) / window.panes
        waiting = min(max(STEPS * step, COUNTED_LIMITS[0]), COUNTED_LIMITS[1])
    return waiting + 2 * (status.duration or 0)
