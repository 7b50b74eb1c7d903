"""`labelmon clean`: a verdict for every record."""

import json
import logging
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from monitor.cli.options import (
    Bar,
    References,
    Study,
    progress_bar,
    require_writable,
    with_file_options,
)
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.cleaning.stream import StoredGroup
    from monitor.cleaning.summary import Summary
    from monitor.cleaning.survey import Survey
    from monitor.cleaning.verdicts import LabelChecker
    from monitor.detection.incident import Cause

_SHOWN = 25


@with_file_options
def clean(
    study: Study,
    out: Annotated[
        Path, Option("--out", metavar="OUT", help="A .csv, .tsv, .parquet, .jsonl or .json file.")
    ],
    reference: References = None,
    drop: Annotated[bool, Option("--drop", help="Leave the suspects out.")] = False,
) -> None:
    """Write every record with a verdict on its label."""
    from monitor.cleaning.run import clean_files

    require_writable(out, *study.paths, *study.trusted_paths(reference))
    with _rereadable(study) as study, progress_bar() as bar:
        checker = _checker(study, reference, bar)
        summary = clean_files(partial(study.chunks, bar), study.settings, out, checker, drop)
    if study.json:
        print(json.dumps(summary.to_json()))
    else:
        _print(summary, out, drop)


def _checker(
    study: Study, reference: list[Path] | None, bar: Bar
) -> "Callable[[Survey], LabelChecker]":
    """By a Kafka stream's state, or else by trusted files, or else by the input itself."""
    from monitor.cleaning.held_out import HeldOutChecker

    if "kafka" in study.stream.model_fields_set and (stored := _stored(study, reference, bar)):
        from monitor.cleaning.stream import StreamChecker

        return partial(StreamChecker, stored=stored)
    if study.trusted_paths(reference) and (trusted := study.trusted(reference, bar)):
        from monitor.cleaning.referenced import ReferenceChecker

        return partial(ReferenceChecker.of, trusted=trusted)
    return HeldOutChecker


def _stored(
    study: Study, reference: list[Path] | None, bar: Bar
) -> "dict[str | None, StoredGroup]":
    """Of a group's windows, the one with the largest reference gives that."""
    from monitor.cleaning.stream import StoredGroup
    from monitor.pipeline.trusted import Trusted
    from monitor.state.database import FILE
    from monitor.state.reading import stored_detectors, stored_incidents

    folder, name = study.settings.state_dir, study.stream.name
    detectors = stored_detectors(study.settings, study.stream) if (folder / FILE).exists() else {}
    histories = {key: one.history for key, one in detectors.items() if one.history.reference.rows}
    if not histories:
        lack = f"{folder} holds no state of the stream {name} with these settings"
        if not study.trusted_paths(reference):
            raise InputError(f"{lack}. Check state_dir, or give --reference, or leave out -c")
        logging.getLogger(__name__).warning("%s, so no incident is taken into account", lack)
        return {}
    incidents = stored_incidents(folder, name, evidence=True)
    given = study.trusted(reference, bar) if reference else None
    groups = {}
    for group in dict.fromkeys(key.group for key in histories):
        own = [history for key, history in histories.items() if key.group == group]
        rows = max((history.reference.rows for history in own), key=len)
        groups[group] = StoredGroup(
            given or Trusted(f"of the stream {name}", rows),
            [incident for incident in incidents if incident.group == group],
            [acceptance for history in own for acceptance in history.acceptances],
        )
    return groups


@contextmanager
def _rereadable(study: Study) -> Iterator[Study]:
    """The input is read twice, so a pipe is copied to a file first."""

    def copied(path: Path) -> Path:
        if str(path) != "-" and not path.is_fifo():
            return path
        copy = Path(tempfile.mkdtemp(dir=folder), "stdin")
        source = nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb")
        with source as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        return copy

    with tempfile.TemporaryDirectory(prefix="labelmon-") as folder:
        labels = study.labels and copied(study.labels)
        yield replace(study, files=list(map(copied, study.files)), labels=labels)


def _print(summary: "Summary", out: Path, drop: bool) -> None:
    from monitor.cli.terminal import console, plain, table

    screen, totals = console(), summary.verdicts
    grid = table("label", "records", *totals)
    for name, own in list(summary.classes.items())[:_SHOWN]:
        grid.add_row(plain(name), *(f"{count:,}" for count in (sum(own.values()), *own.values())))
    if (more := len(summary.classes) - _SHOWN) > 0:
        grid.add_row(f"and {more} more")
    for reason, count in summary.unread.items():
        grid.add_row(f"({reason})", f"{count:,}", "0", "0", f"{count:,}")
    rows = sum(totals.values())
    grid.add_row("all", *(f"{count:,}" for count in (rows, *totals.values())), style="bold")
    screen.print(grid)
    for (old, new), count in list(summary.changes.items())[:10]:
        causes = "".join(map(_sentence, summary.causes.get((old, new), ())[:3]))
        line = f"{count:,} labelled {plain(new)} look like {plain(old)}.{causes}"
        screen.print(line, soft_wrap=True)
    written = rows - drop * totals["suspect"]
    left_out = f", and left out {totals['suspect']:,} suspects" if drop else ""
    screen.print(f"Wrote {written:,} rows to {plain(str(out))}{left_out}.", soft_wrap=True)


def _sentence(cause: "Cause") -> str:
    from monitor.cli.terminal import plain
    from monitor.wording import percent

    verb = "used to have" if cause.kind == "lost" else "have"
    return f" {percent(cause.share)} {verb} {plain(cause.field)} {plain(cause.value)}."
