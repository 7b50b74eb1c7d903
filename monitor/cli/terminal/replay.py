"""A replay as text: a line for each step, and then what it comes to."""

from collections.abc import Sequence

from rich.text import Text

from monitor.assessment import REASONS, Assessment
from monitor.cli.terminal.assessment import print_incident, track_names
from monitor.cli.terminal.layout import COLOURS, console, plain
from monitor.export import incident_text
from monitor.export.lead import replay_lead
from monitor.export.snapshot import WindowStatus
from monitor.export.timeline import incidents_of
from monitor.export.verdict import is_blind
from monitor.wording import UNKNOWN, listing, moment, percent

_LEGEND = (
    "score: how well the labels follow the traffic in the window, from 0 to 1.",
    f"wrong: the share of the window's labels that look wrong. It is {UNKNOWN} when there is no "
    "estimate, or while an alert fires for wrong labels that the window alone does not reveal.",
    "contradicted: the share of familiar records that now carry another label. "
    f"It is {UNKNOWN} while there is nothing to compare them with.",
)


def print_step(assessment: Assessment, named: bool) -> None:
    """One line of a replay. `named` puts the window's name in it."""
    words = [f"{assessment.records_seen:>9,} labelled"]
    if assessment.end is not None:
        words.append(moment(assessment.end))
    words += track_names(assessment, named)
    if assessment.score:
        mislabels = None if is_blind(assessment) else assessment.mislabels
        wrong = mislabels.overall.value if mislabels else None
        words.append(f"score {assessment.score.overall.value:.3f}  wrong {percent(wrong):>5}")
    words.append(f"contradicted {percent(assessment.findings.contradiction_ratio):>5}")
    if assessment.reason:
        words.append(f"not judged: {REASONS[assessment.reason]}")
    if assessment.findings.changed_fields:
        words.append(f"input changed: {listing([*map(plain, assessment.findings.changed_fields)])}")
    alerts = "".join(f"  {name}" for name in assessment.findings.firing)
    console().print(Text.assemble("  ".join(words), (alerts, "bold red")), soft_wrap=True)


def print_legend() -> None:
    """What the figures of `print_step` mean."""
    console().print("", *_LEGEND, sep="\n", soft_wrap=True)


def print_replay(statuses: Sequence[WindowStatus], arguments: Sequence[str]) -> None:
    """What a replay comes to. `arguments` are those of the `labelmon` command."""
    incidents = [incident for status in statuses for incident in incidents_of(status)]
    out, lead = console(), replay_lead(statuses, incidents)
    headline = Text(f"{lead.headline}.", style=f"bold {COLOURS[lead.tone]}")
    out.print("", headline, *filter(None, [lead.remark]), sep="\n", soft_wrap=True)
    named = len({status.assessment.window for status in statuses}) > 1
    for incident in incidents:
        last = incident is incidents[-1]
        print_incident(
            incident, incident_text.file_steps(incident, arguments if last else ()), named
        )
