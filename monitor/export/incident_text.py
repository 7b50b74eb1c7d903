"""An incident in plain words: its title, when it was, and what to do about it."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from monitor.detection.incident import (
    CONTRADICTED,
    DROPPED,
    LOW,
    SHIFTED,
    UNRELATED,
    Incident,
)
from monitor.export.privacy import HIDDEN
from monitor.wording import counted, listing, moment, span

ENDINGS = {
    "recovered": "The labels are right again.",
    "unconfirmed": "Its traffic stopped, so nobody knows whether the fault was mended. "
    "An incident opens again if the fault returns.",
    "accepted": "The change was accepted as normal.",
}
CHECK_JOIN = "Check that each label is joined to its own flow, and that the right field is read."
CHECK_CLASSES = (
    "Check the suspects. If their labels are right, the fields cannot tell the classes apart: "
    "add a field that can, or list such a class under count_only."
)
_FIND_CHANGE = "Find what changed in the labeller at the onset."


class AlertWords(NamedTuple):
    headline: str
    check: str
    """What to look at, where no cause is known."""


ALERT_WORDS = {
    UNRELATED: AlertWords("Labels are unrelated to the traffic", CHECK_JOIN),
    DROPPED: AlertWords("Label quality has dropped", _FIND_CHANGE),
    CONTRADICTED: AlertWords("Familiar traffic now carries other labels", _FIND_CHANGE),
    LOW: AlertWords("Label quality is low", CHECK_CLASSES),
    SHIFTED: AlertWords(
        "A counted class has changed its share of the traffic",
        "Check the list or the rule behind that class.",
    ),
}
"""The alert that says most about the cause comes first."""


class NextStep(NamedTuple):
    """One thing to do."""

    text: str
    command: str | None = None


def title(incident: Incident) -> str:
    if incident.alert and (incident.alert != CONTRADICTED or not incident.changes):
        return ALERT_WORDS[incident.alert].headline
    if not incident.changes:
        return "Labels changed"
    first = incident.changes[0]
    swapped = (first.new, first.old) in incident.pairs
    how = "swapped between {} and {}" if swapped else "changed from {} to {}"
    words = f"Labels {how.format(first.old, first.new)}"
    if not incident.alert and incident.entities:
        words += f" for {counted(incident.entities, 'entity', 'entities')}"
    more = len(incident.changes) - 1 - swapped
    return f"{words}, and {counted(more, 'more change')}" if more else words


def period(incident: Incident) -> str:
    """Its first and last faulty record, as the file's own rows or as times, or as both."""
    words = ", ".join(filter(None, [_rows(incident), _times(incident)]))
    return words or f"from labelled record {incident.since.ordinal + 1:,.0f}"


def daemon_steps(incident: Incident, config: str) -> list[NextStep]:
    """For an incident of a running stream. `config` is the path of the daemon's configuration."""

    def command(name: str, *arguments: str) -> str:
        return shlex.join(["labelmon", name, "-c", config, *arguments])

    stream, steps = incident.stream, []
    if incident.ended == "accepted":
        return []
    if incident.ended != "recovered":
        steps.append(_check(incident))
    if incident.open and incident.alert in (CONTRADICTED, SHIFTED, None):
        accepting = command("accept", stream, "--incident", incident.id)
        steps.append(NextStep("If the change was meant, take it as normal:", accepting))
    if incident.alert != SHIFTED:
        asking = 'To judge suspects, add a column "decision": right, or the true class.'
        steps.append(NextStep(asking, command("review", stream, suspects_file(incident))))
    if incident.alert and incident.alert != SHIFTED:
        cleaning = command("clean", "--stream", stream, "FLOWS.csv", "--out", "clean.csv")
        steps.append(
            NextStep("Before you train on a file of these flows, mark its wrong labels:", cleaning)
        )
    return steps


def file_steps(incident: Incident, arguments: Sequence[str]) -> list[NextStep]:
    """For an incident in a file, found by `labelmon` with these arguments."""
    steps = [_check(incident)]
    if incident.alert and incident.alert != SHIFTED:
        steps.append(NextStep("If the labels are wrong, mend these rows before you train on them."))
    if arguments and incident.alert != SHIFTED and not any("--suspects" in a for a in arguments):
        again = shlex.join(["labelmon", *arguments, "--suspects", "suspects.csv"])
        steps.append(NextStep("To write the suspects of all incidents to one file:", again))
    return steps


def suspects_file(incident: Incident) -> str:
    """The name under which a browser saves its suspects."""
    return f"{incident.id}-suspects.csv"


def _check(incident: Incident) -> NextStep:
    if not incident.alert:
        return NextStep("Nothing, as a rule. A few hosts often change class, so nobody is paged.")
    if not incident.causes or (cause := incident.causes[0]).kind == "feature":
        return NextStep(ALERT_WORDS[incident.alert].check)
    named = f"that {cause.field}" if cause.value == HIDDEN else f"{cause.field} {cause.value}"
    if cause.kind == "lost":
        return NextStep(f"Find out why {named} is no longer applied.")
    if cause.kind == "new":
        return NextStep(f"Check {named}, which came with the first of these labels.")
    return NextStep(f"Check how the labeller treats records with {named}.")


def _rows(incident: Incident) -> str | None:
    first, last = incident.since.row, incident.until.row
    if first is None or last is None:
        return None
    if len(incident.offsets) > 1:
        return listing([f"rows {a:,} to {b:,} of {at}" for at, (a, b) in incident.offsets.items()])
    return f"rows {first:,} to {last:,}"


def _times(incident: Incident) -> str | None:
    first, last = incident.since.time, incident.until.time
    if first is None or last is None:
        return None
    if incident.open and incident.since.row is None:
        return f"since {moment(first)}"
    same_day = first // 86400 == last // 86400
    end = moment(last, "%H:%M:%S UTC") if same_day else moment(last)
    return f"{moment(first, '%Y-%m-%d %H:%M:%S')} to {end} ({span(last - first)})"
