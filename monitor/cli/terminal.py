"""Assessments as text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from monitor.assessment import REASONS, Assessment
from monitor.battery.result import BatteryResult
from monitor.detection.incident import Incident
from monitor.export import incident_text
from monitor.export.lead import replay_lead
from monitor.export.snapshot import WindowStatus
from monitor.export.timeline import incidents_of
from monitor.export.verdict import is_blind, verdict
from monitor.quality.figures import Estimate
from monitor.wording import UNKNOWN, exact_percent, listing, moment, percent, quoted

_COLOURS = {"alerting": "red", "poor": "red", "not_judged": "", "fair": "yellow", "good": "green"}
_SEVERITIES = {"critical": "red", "warning": "yellow", "notice": "blue"}
_CLASSES_SHOWN = 25


def console() -> Console:
    """Names from the data are never read as markup."""
    return Console(markup=False, highlight=False, emoji=False)


def table(first: str, *numeric: str, title: str | None = None) -> Table:
    grid = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    grid.add_column(first, overflow="fold")
    for header in numeric:
        grid.add_column(header, justify="right", no_wrap=True)
    return grid


def plain(name: str) -> str:
    """A name from the data, quoted only if it holds more than printable text."""
    return name if name.isprintable() else quoted(name)


def print_assessment(assessment: Assessment, score_floor: float) -> None:
    """The verdict and any incidents, and then the figures behind them."""
    out, said = console(), verdict(assessment, score_floor, alerts_told=True)
    out.print(said.headline, style=f"bold {_COLOURS[said.tone]}", soft_wrap=True)
    for incident in assessment.findings.incidents:
        print_incident(incident, incident_text.file_steps(incident, ()))
    if assessment.findings.incidents:
        out.print()
    for sentence in said.details:
        out.print(f"- {sentence}", soft_wrap=True)
    if said.advice:
        out.print(f"What to do: {said.advice}", soft_wrap=True)
    out.print()
    for line in _input_lines(assessment):
        out.print(line)
    out.print(_class_table(assessment))
    if assessment.battery:
        out.print(_p_value_table(assessment.battery))
    for name, cause in assessment.failures.items():
        out.print(f"{name} failed: {plain(cause)}", style="yellow")


def print_incident(
    incident: Incident, steps: Sequence[incident_text.NextStep], named: bool = False
) -> None:
    """`named` puts the window's name in it. No line is broken, so a command can be copied."""
    severity = (incident.severity.capitalize(), f"bold {_SEVERITIES[incident.severity]}")
    heading = Text.assemble(severity, ": ", (plain(incident_text.title(incident)), "bold"))
    facts = [*_names(incident, named), incident_text.period(incident), incident.alert, incident.id]
    ending = incident_text.ENDINGS[incident.ended] if incident.ended else "It has not ended."
    lines = [" | ".join(filter(None, facts)), incident.summary, ending]
    for step in steps:
        lines += [f"- {step.text}", *([f"    {step.command}"] if step.command else [])]
    console().print("", heading, *(f"  {plain(line)}" for line in lines), sep="\n", soft_wrap=True)


def _input_lines(assessment: Assessment) -> Iterator[str]:
    yield (
        f"{assessment.records:,} labelled records, {assessment.sampled:,} sampled, "
        f"{len(assessment.features)} features"
    )
    if assessment.unlabelled:
        yield f"Unlabelled: {assessment.unlabelled:,}"
    for reason, count in assessment.rejected.items():
        yield f"Rejected ({reason}): {count:,}"
    by_reason = sorted(assessment.ignored.items(), key=lambda item: item[1])
    for reason, fields in groupby(by_reason, key=lambda item: item[1]):
        yield f"Ignored ({reason}): {listing([plain(name) for name, _ in fields], 12)}"


def _class_table(assessment: Assessment) -> Table:
    scores = assessment.score.classes if assessment.score else {}
    ratios = assessment.mislabels.classes if assessment.mislabels else {}
    grid = table(
        "class", "records", "score", "looks wrong", *(["entities"] if assessment.entities else [])
    )
    for name, count in list(assessment.counts.items())[:_CLASSES_SHOWN]:
        wrong = percent(ratios[name].value if name in ratios else None)
        score = "set aside" if name in assessment.set_aside else _interval(scores.get(name))
        entities = [f"{assessment.entities[name]:,}"] if name in assessment.entities else []
        grid.add_row(plain(name), f"{count:,}", score, wrong, *entities)
    if (more := len(assessment.counts) - _CLASSES_SHOWN) > 0:
        grid.add_row(f"and {more} more")
    if assessment.score:
        wrong = percent(assessment.mislabels.overall.value if assessment.mislabels else None)
        overall = _interval(assessment.score.overall)
        grid.add_row("all", f"{assessment.records:,}", overall, wrong, style="bold")
    return grid


def _interval(estimate: Estimate | None) -> str:
    if estimate is None:
        return UNKNOWN
    return f"{estimate.value:.3f} ({estimate.low:.2f}-{estimate.high:.2f})"


def _p_value_table(battery: BatteryResult) -> Table:
    def cells(p_values: Mapping[float, float]) -> Iterator[Text]:
        for p_value in p_values.values():
            yield Text(
                f"{p_value:.3f}", style="red" * (battery.conclusive and p_value > battery.alpha)
            )

    levels = [exact_percent(level) for level in battery.levels]
    metric = battery.metric + (f" of {plain(battery.positive)}" if battery.positive else "")
    grid = table("learner", metric, *levels, title="P-values, by share of labels shuffled")
    for name, learner in battery.learners.items():
        grid.add_row(name, f"{learner.performance:.3f}", *cells(learner.p_values))
    best = max(battery.learners[name].performance for name in battery.confusions)
    if not battery.conclusive:
        grid.caption = f"With so few resamples, no p-value can reach {battery.alpha:g}."
    grid.add_row("pool", f"{best:.3f}", *cells(battery.p_values), style="bold")
    return grid


def print_step(assessment: Assessment, named: bool) -> None:
    """One line of a replay. `named` puts the window's name in it."""
    words = [f"{assessment.records_seen:>9,} labelled"]
    if assessment.end is not None:
        words.append(moment(assessment.end))
    words += _names(assessment, named)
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


def print_replay(statuses: Sequence[WindowStatus], arguments: Sequence[str]) -> None:
    """What a replay comes to. `arguments` are those of the `labelmon` command."""
    incidents = [incident for status in statuses for incident in incidents_of(status)]
    out, lead = console(), replay_lead(statuses, incidents)
    headline = Text(f"{lead.headline}.", style=f"bold {_COLOURS[lead.tone]}")
    out.print("", headline, *filter(None, [lead.remark]), sep="\n", soft_wrap=True)
    named = len({status.assessment.window for status in statuses}) > 1
    for incident in incidents:
        last = incident is incidents[-1]
        print_incident(
            incident, incident_text.file_steps(incident, arguments if last else ()), named
        )


def _names(owner: Assessment | Incident, named: bool) -> list[str]:
    names = [owner.window if named else None, owner.group]
    return [plain(name) for name in names if name is not None]
