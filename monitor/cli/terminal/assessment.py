"""An assessment and its incidents as text."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from rich.table import Table
from rich.text import Text

from monitor.assessment import Assessment
from monitor.battery.result import BatteryResult
from monitor.cli.terminal.layout import CLASSES_SHOWN, COLOURS, console, plain, table
from monitor.detection.incident import Incident
from monitor.export import incident_text
from monitor.export.verdict import verdict
from monitor.quality.figures import Estimate
from monitor.wording import UNKNOWN, exact_percent, listing, percent

_SEVERITIES = {"critical": "red", "warning": "yellow", "notice": "blue"}


def print_assessment(assessment: Assessment, score_floor: float) -> None:
    """The verdict and any incidents, and then the figures behind them."""
    out, said = console(), verdict(assessment, score_floor, alerts_told=True)
    out.print(said.headline, style=f"bold {COLOURS[said.tone]}", soft_wrap=True)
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
    facts = [
        *track_names(incident, named),
        incident_text.period(incident),
        incident.alert,
        incident.id,
    ]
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
    for name, count in list(assessment.counts.items())[:CLASSES_SHOWN]:
        wrong = percent(ratios[name].value if name in ratios else None)
        score = "set aside" if name in assessment.set_aside else _interval(scores.get(name))
        entities = [f"{assessment.entities[name]:,}"] if name in assessment.entities else []
        grid.add_row(plain(name), f"{count:,}", score, wrong, *entities)
    if (more := len(assessment.counts) - CLASSES_SHOWN) > 0:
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


def track_names(owner: Assessment | Incident, named: bool) -> list[str]:
    names = [owner.window if named else None, owner.group]
    return [plain(name) for name in names if name is not None]
