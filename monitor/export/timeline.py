"""Incidents as the page and the reports list them, each with its place on a shared axis."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, get_args

from monitor.detection.incident import Incident, Severity
from monitor.export.charts import Axis, Band, time_mark
from monitor.export.incident_text import NextStep
from monitor.export.snapshot import WindowStatus

MOST_PAST = 50
"""The status page lists no more past incidents than this."""
_THINNEST = 1.5


@dataclass(frozen=True)
class Entry:
    incident: Incident
    band: Band
    steps: Sequence[NextStep]
    download: str | None
    """The address of its suspects, as CSV."""


@dataclass(frozen=True)
class Timeline:
    entries: Sequence[Entry]
    start: str
    end: str
    """What the two ends of the axis are called."""

    @classmethod
    def by_time(
        cls,
        statuses: Sequence[WindowStatus],
        now: float,
        steps: Callable[[Incident], Sequence[NextStep]],
        download: Callable[[Incident], str | None],
    ) -> Self:
        """The open ones come first, gravest first, and then the past ones, newest first."""
        incidents = sorted(_all(statuses), key=_urgency)
        del incidents[sum(one.open for one in incidents) + MOST_PAST :]
        times = [bound.time for one in incidents for bound in (one.since, one.until)]
        for status in statuses:
            times += [status.assessment.end, *(point.time for point in status.history[:1])]
        known = [time for time in times if time is not None] or [now]
        axis = Axis(min(known), max(known))
        entries = []
        for one in incidents:
            last = axis.end if one.open else one.until.time or axis.start
            band = _band(axis, one.since.time or axis.start, last)
            entries.append(Entry(one, band, steps(one), download(one)))
        return cls(
            entries, *(time_mark(end, axis.end - axis.start) for end in (axis.start, axis.end))
        )

    @classmethod
    def by_record(
        cls,
        statuses: Sequence[WindowStatus],
        steps: Callable[[Incident], Sequence[NextStep]],
        download: Callable[[Incident], str | None],
    ) -> Self:
        """In the order of the input."""
        entries = []
        for status in statuses:
            for one in incidents_of(status):
                axis = Axis(0, max(status.assessment.records_seen, one.until.ordinal))
                band = _band(axis, one.since.ordinal, one.until.ordinal)
                entries.append(Entry(one, band, steps(one), download(one)))
        return cls(sorted(entries, key=lambda entry: entry.band.start), "first row", "last row")


def incidents_of(status: WindowStatus) -> list[Incident]:
    """Oldest first. The findings have the newest form of those that are open."""
    found = (*status.incidents, *status.assessment.findings.incidents)
    return list({incident.id: incident for incident in found}.values())


def _all(statuses: Iterable[WindowStatus]) -> list[Incident]:
    return [incident for status in statuses for incident in incidents_of(status)]


def _urgency(incident: Incident) -> tuple[bool, int, float]:
    if incident.open:
        return False, get_args(Severity).index(incident.severity), incident.since.time or 0
    return True, 0, -(incident.until.time or 0)


def _band(axis: Axis, first: float, last: float) -> Band:
    start = min(axis.at(first), 100 - _THINNEST)
    return Band(start, round(max(axis.at(last) - start, _THINNEST), 1), "")
