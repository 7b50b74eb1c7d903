"""The commands that judge files: `assess` and `replay`."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from monitor.cli.options import (
    References,
    Study,
    progress_bar,
    require_writable,
    with_file_options,
    write_text,
)
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.assessment import Assessment
    from monitor.config.stream import WindowSettings

Report = Annotated[
    Path | None, Option(metavar="OUT.html", help="Write a self-contained HTML report.")
]


@with_file_options
def assess(
    study: Study,
    reference: References = None,
    report: Report = None,
    suspects: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Write the likeliest mislabelled records.")
    ] = None,
    fail_under: Annotated[
        float | None,
        Option(
            metavar="SCORE",
            min=0,
            max=1,
            help="Exit with 1 under this score, or on a fault that the reference shows.",
        ),
    ] = None,
) -> None:
    """Judge the labels of a file."""
    from monitor.pipeline import offline

    _require_outputs(study, reference, report, suspects)
    with progress_bar() as bar:
        trusted = study.trusted(reference, bar)
        assessment = offline.assess(
            study.chunks(bar),
            study.settings,
            lambda done, total: bar("Judging", done / total),
            trusted,
        )
    if suspects:
        from monitor.export.suspects import suspects_csv

        write_text(suspects_csv(assessment.suspects), suspects)
    if report:
        from monitor.export.report import render_report
        from monitor.export.snapshot import WindowStatus

        status = WindowStatus(assessment, score_floor=study.settings.alerts.score_floor)
        write_text(render_report(study.origin, [status]), report)
    if study.json:
        _print_json(assessment)
    else:
        from monitor.cli.terminal.assessment import print_assessment

        print_assessment(assessment, study.settings.alerts.score_floor)
    if fail_under is not None and not _passes(assessment, fail_under):
        raise Exit(1)


def _passes(assessment: "Assessment", least: float) -> bool:
    """Consistently wrong labels score well, so what a reference says of them counts too."""
    score, findings = assessment.score, assessment.findings
    agreement = 1 - (findings.contradiction_ratio or 0)
    return bool(score and min(score.overall.value, agreement) >= least and not findings.alerts)


def _require_outputs(study: Study, reference: list[Path] | None, *outputs: Path | None) -> None:
    given = [output.resolve() for output in outputs if output]
    if len(set(given)) < len(given):
        raise InputError("two outputs have the same file, and one would overwrite the other")
    for output in outputs:
        require_writable(output, *study.paths, *study.trusted_paths(reference))


@with_file_options
def replay(
    study: Study,
    size: Annotated[
        str | None, Option(metavar="N", help="The window: records (2000) or a duration (10m).")
    ] = None,
    step: Annotated[
        str | None, Option(metavar="N", help="How far it slides. [default: its size]")
    ] = None,
    reference: References = None,
    report: Report = None,
    incidents: Annotated[
        Path | None, Option(metavar="OUT.json", help="Write every incident, open or ended.")
    ] = None,
    suspects: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Write the suspects of every incident.")
    ] = None,
    fail_on_alert: Annotated[
        bool, Option("--fail-on-alert", help="Exit with 1 if an alert fired.")
    ] = False,
) -> None:
    """Run windows, battery and alerts over a file, as the daemon would have."""
    from monitor.assessment import Assessment
    from monitor.cli.terminal.replay import print_legend, print_replay, print_step
    from monitor.config.overrides import revised
    from monitor.export.snapshot import Point, WindowStatus
    from monitor.export.suspects import incidents_csv
    from monitor.pipeline import offline

    _require_outputs(study, reference, report, incidents, suspects)
    stream = revised(study.stream, windows=_windows(study, size, step))
    histories: dict[tuple[str, str | None], list[Point]] = defaultdict(list)
    newest: dict[tuple[str, str | None], Assessment] = {}

    def emit(assessment: "Assessment") -> None:
        histories[assessment.window, assessment.group].append(Point.of(assessment))
        newest[assessment.window, assessment.group] = assessment
        if study.json:
            _print_json(assessment)
        else:
            print_step(assessment, named=len(stream.windows) > 1)

    with progress_bar() as bar:
        settings, trusted = revised(study.settings, streams=[stream]), study.trusted(reference, bar)
        found, rejected = offline.replay(study.chunks(bar, "Replaying"), settings, emit, trusted)
    if histories and not study.json:
        print_legend()
    for one in found:  # against a reference, a fault can be found before a window is full
        filling = Assessment(one.stream, one.window, one.group, reason="window_filling")
        newest.setdefault((one.window, one.group), filling)
    statuses = [
        WindowStatus(
            assessment,
            tuple(histories[key]),
            settings=next(one for one in stream.windows if one.name == assessment.window),
            score_floor=settings.alerts.score_floor,
            incidents=tuple(one for one in found if (one.window, one.group) == key),
        )
        for key, assessment in newest.items()
    ]
    if incidents:
        write_text(json.dumps([one.to_json() for one in found], indent=2) + "\n", incidents)
    if suspects:
        write_text(incidents_csv(found), suspects)
    notes = [f"Rejected in all the input ({why}): {n:,}" for why, n in rejected.items()]
    if report:
        from monitor.export.report import render_report

        write_text(render_report(study.origin, statuses, notes, replay=True), report)
    if not study.json:
        print_replay(statuses, sys.argv[1:])
    for note in notes:
        print(note, file=sys.stderr if study.json else sys.stdout)
    if fail_on_alert and any(one.alert for one in found):
        raise Exit(1)


def _windows(study: Study, size: str | None, step: str | None) -> "tuple[WindowSettings, ...]":
    from monitor.config.load import validate
    from monitor.config.stream import WindowSettings

    windows = study.stream.windows
    if size is not None:
        windows = (validate(WindowSettings, {"size": size, "step": step or size}, "options"),)
    elif step is not None or not {"windows", "kafka"} & study.stream.model_fields_set:
        raise InputError("give the window, such as --size 2000 --step 1000")
    if any(window.timed for window in windows) and not study.stream.time.field:
        raise InputError("a window in time needs the field that holds the time: give --time FIELD")
    return windows


def _print_json(assessment: "Assessment") -> None:
    print(json.dumps(assessment.to_json(), allow_nan=False), flush=True)
