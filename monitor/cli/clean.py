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
    from monitor.cleaning.stored_groups import StoredGroup
    from monitor.cleaning.survey import Survey
    from monitor.cleaning.verdicts import LabelChecker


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
        from monitor.cli.terminal.cleaning import print_summary

        print_summary(summary, out, drop)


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
    """`--reference` takes the place of the stored references."""
    from monitor.cleaning.stored_groups import read_groups

    if not (groups := read_groups(study.settings, study.stream)):
        folder, name = study.settings.state_dir, study.stream.name
        lack = f"{folder} holds no state of the stream {name} with these settings"
        if not study.trusted_paths(reference):
            raise InputError(f"{lack}. Check state_dir, or give --reference, or leave out -c")
        logging.getLogger(__name__).warning("%s, so no incident is taken into account", lack)
    elif reference and (given := study.trusted(reference, bar)):
        return {name: replace(group, reference=given) for name, group in groups.items()}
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
