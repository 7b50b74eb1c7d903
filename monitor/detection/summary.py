"""An incident in a sentence or two."""

from monitor.detection.incident import Cause, ClassChange, Incident
from monitor.wording import listing, moment, percent


def change_summary(incident: Incident) -> str:
    if incident.scattered and not incident.causes:
        return (
            f"{percent(incident.size)} of the labels on familiar traffic are now wrong, scattered "
            f"among right ones. For example, {_change(incident.changes[0])}."
        )
    first, *others = map(_change, incident.changes)
    more = f", and {len(others) - 1} more changes" if len(others) > 2 else ""
    story = ", and ".join([first, *others[: 1 if more else 2]]) + more
    return " ".join([f"{story}.", *_causes(incident)])


def _change(change: ClassChange) -> str:
    return f"{percent(change.share)} of what was {change.old} is now labelled {change.new}"


def _causes(incident: Incident) -> list[str]:
    if not incident.causes:
        return []
    best = [cause for cause in incident.causes if cause.field == incident.causes[0].field]
    values = listing([cause.value for cause in best], conjunction="or")
    share, field = percent(sum(cause.share for cause in best)), best[0].field
    if best[0].kind == "lost":
        sentence = f"{share} of it used to have {field} {values}, and no longer does."
    else:
        sentence = f"{share} of it has {field} {values}{_first_seen(best[0], incident)}."
    features = [one for one in incident.causes if one.kind == "feature" and one not in best]
    traffic = listing([f"{cause.field} {cause.value}" for cause in features])
    return [sentence, f"The traffic has {traffic}."] if traffic else [sentence]


def _first_seen(cause: Cause, incident: Incident) -> str:
    since = incident.since
    if cause.kind != "new":
        return ""
    if since.time is not None:
        return f", first seen at {moment(since.time, '%H:%M')}"
    return f", first seen in row {since.row:,}" if since.row else ", which is new"
