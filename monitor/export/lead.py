"""The line that a report, or the status page, opens with."""

from collections.abc import Sequence
from typing import NamedTuple

from monitor.detection.incident import Incident
from monitor.export.snapshot import WindowStatus
from monitor.export.verdict import Tone, verdict
from monitor.wording import counted, listing


class Lead(NamedTuple):
    tone: Tone
    headline: str
    remark: str = ""


def replay_lead(statuses: Sequence[WindowStatus], incidents: Sequence[Incident]) -> Lead:
    """What a whole replay comes to, whatever its last window looks like."""
    alerts = sum(bool(one.alert) for one in incidents)
    notices = len(incidents) - alerts
    if alerts:
        found = [counted(alerts, "incident")] + [counted(notices, "notice")] * bool(notices)
        return Lead("alerting", f"The replay found {listing(found)}")
    if not statuses:
        remark = (
            "The input does not fill one window. Give a smaller --size, or use labelmon assess."
        )
        return Lead("not_judged", "Nothing was judged", remark)
    remark = f"There would have been {counted(notices, 'notice')}." if notices else ""
    verdicts = [verdict(status.assessment, status.score_floor) for status in statuses]
    worst = min(verdicts, key=lambda one: one.rank)
    if worst.tone != "good":
        remark = f"The last window's verdict: {worst.headline}. {remark}".strip()
    return Lead(worst.tone, "No alert would have fired", remark)


def reference_lead(incidents: Sequence[Incident]) -> Lead | None:
    """For a file that is assessed whole. Without an alert, its verdict comes first."""
    alerts = sum(bool(one.alert) for one in incidents)
    headline = f"The reference shows {counted(alerts, 'incident')}"
    return Lead("alerting", headline) if alerts else None
