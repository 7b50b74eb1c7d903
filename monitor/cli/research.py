"""The commands that follow the two papers: `compare` and `toys`."""

import json
import sys
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from monitor.cli.files import Report
from monitor.cli.options import Study, progress_bar, require_writable, with_file_options, write_text

if TYPE_CHECKING:
    from monitor.assessment import Assessment


@with_file_options
def compare(
    study: Study,
    grid: Annotated[
        bool, Option("--grid", help="Search each learner's parameters in each training fold.")
    ] = False,
    balance: Annotated[
        bool, Option("--balance", help="Balance the classes of each training fold by bootstrap.")
    ] = False,
    report: Report = None,
) -> None:
    """Put learners side by side: ROC AUC per class, accuracy, precision, recall and cost."""
    from monitor.comparison.result import Options
    from monitor.pipeline import offline

    require_writable(report, *study.paths)
    with progress_bar() as bar:
        comparison = offline.compare(
            study.chunks(bar),
            study.settings,
            Options(grid, balance),
            lambda done, total: bar("Comparing", done / total),
        )
    if report:
        from monitor.export.report import render_comparison

        write_text(render_comparison(study.origin, comparison), report)
    if study.json:
        print(json.dumps(comparison.to_json(), allow_nan=False))
    else:
        from monitor.cli.terminal.comparison import print_comparison

        print_comparison(comparison)


def toys(
    report: Report = None,
    seed: Annotated[int, Option(metavar="N", help="Draw other toy sets, and other resamples.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Reproduce Camacho and Wasielewska's Table I and permutation charts on four toy sets."""
    import pandas as pd

    from monitor.config.overrides import study_settings
    from monitor.config.settings import Settings
    from monitor.export.snapshot import WindowStatus
    from monitor.logs import configure_logging
    from monitor.pipeline import offline
    from monitor.sources.frames import read_frame
    from monitor.sources.toys import TOYS, toy

    configure_logging()
    require_writable(report)
    settings = study_settings(Settings(), pool="paper", metric="f1", seed=seed)
    assessments: dict[str, Assessment] = {}
    with progress_bar() as bar:
        for name in TOYS:
            bar(f"Judging the {name} set", len(assessments) / len(TOYS))
            chunks = read_frame(pd.DataFrame(toy(name, seed)), name)
            assessments[name] = replace(offline.assess(chunks, settings), stream=name)
    if report:
        from monitor.export.report import Provenance, render_report

        statuses = [WindowStatus(assessment) for assessment in assessments.values()]
        origin = Provenance.of("four toy data sets", settings, sys.argv[1:], time.time())
        write_text(render_report(origin, statuses), report)
    if as_json:
        print(json.dumps({name: one.to_json() for name, one in assessments.items()}))
        return
    from monitor.cli.terminal.assessment import print_assessment
    from monitor.cli.terminal.layout import console

    for name, assessment in assessments.items():
        console().rule(f"The {name} set", align="left")
        print_assessment(assessment, settings.alerts.score_floor)
