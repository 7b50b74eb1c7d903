"""Assessments as text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from monitor.assessment import REASONS, Assessment
from monitor.battery.result import BatteryResult
from monitor.detection.incident import ALERTS
from monitor.export.snapshot import WindowStatus
from monitor.export.verdict import verdict
from monitor.quality.figures import Estimate
from monitor.wording import UNKNOWN, listing, moment, percent, quoted

_COLOURS = {"alerting": "red", "poor": "red", "not_judged": "", "fair": "yellow", "good": "green"}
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
    out = console()
    for line in _input_lines(assessment):
        out.print(line)
    out.print(_class_table(assessment))
    if assessment.battery:
        out.print(_p_value_table(assessment.battery))
    for name, cause in assessment.failures.items():
        out.print(f"{name} failed: {plain(cause)}", style="yellow")
    said = verdict(assessment, score_floor)
    out.print(said.headline, style=f"bold {_COLOURS[said.tone]}", soft_wrap=True)
    out.print(" ".join(said.details))
    if said.advice:
        out.print(said.advice)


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
            yield Text(f"{p_value:.3f}", style="red" if p_value > battery.alpha else "")

    levels = [f"{level * 100:g}%" for level in battery.levels]
    metric = battery.metric + (f" of {plain(battery.positive)}" if battery.positive else "")
    grid = table("learner", metric, *levels, title="P-values, by share of labels shuffled")
    for name, learner in battery.learners.items():
        grid.add_row(name, f"{learner.performance:.3f}", *cells(learner.p_values))
    best = max(battery.learners[name].performance for name in battery.confusions)
    grid.add_row("pool", f"{best:.3f}", *cells(battery.p_values), style="bold")
    return grid


def print_step(assessment: Assessment, named: bool) -> None:
    """One line of a replay. `named` puts the window's name in it."""
    words = [f"record {assessment.records_seen:>9,}"]
    if assessment.end is not None:
        words.append(moment(assessment.end))
    words += _names(assessment, named)
    if assessment.score:
        wrong = assessment.mislabels.overall.value if assessment.mislabels else None
        words.append(f"score {assessment.score.overall.value:.3f}  wrong {percent(wrong):>5}")
    words.append(f"contradicted {percent(assessment.findings.contradiction_ratio):>5}")
    if assessment.reason:
        words.append(f"not judged: {REASONS[assessment.reason]}")
    if assessment.findings.changed_fields:
        words.append(f"input changed: {listing([*map(plain, assessment.findings.changed_fields)])}")
    alerts = "".join(f"  {name}" for name in assessment.findings.firing)
    console().print(Text.assemble("  ".join(words), (alerts, "bold red")), soft_wrap=True)


def print_episodes(statuses: Sequence[WindowStatus]) -> None:
    lines = [line for status in statuses for line in _episodes(status, len(statuses) > 1)]
    if statuses:
        console().print("", *lines or ["No alert would have fired."], sep="\n", soft_wrap=True)


def _episodes(status: WindowStatus, named: bool) -> Iterator[str]:
    where = "".join(f"{name}: " for name in _names(status.assessment, named))
    for alert in ALERTS:
        for firing, run in groupby(status.history, key=lambda point: alert in point.alerts):
            points = list(run)
            if firing:
                ended = points[-1] is not status.history[-1]
                last = f"record {points[-1].records_seen:,}" if ended else "the end"
                yield f"{where}{alert} fired from record {points[0].records_seen:,} to {last}."


def _names(assessment: Assessment, named: bool) -> list[str]:
    names = [assessment.window if named else None, assessment.group]
    return [plain(name) for name in names if name is not None]
