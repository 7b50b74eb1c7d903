"""The options that `assess`, `replay` and `compare` share."""

import functools
import inspect
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Argument, Option

from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.config.settings import Settings
    from monitor.config.stream import StreamSettings
    from monitor.export.report import Provenance
    from monitor.pipeline.trusted import Trusted
    from monitor.sources.chunk import Chunk

Bar: TypeAlias = Callable[[str, float], None]
"""Shows what is going on, and the share of it that is done."""


@dataclass(frozen=True)
class Study:
    """Files, and how to judge them."""

    files: list[Path]
    settings: "Settings"
    json: bool
    columns: Sequence[str] = ()
    labels: Path | None = None
    key: Sequence[str] = ()

    @property
    def paths(self) -> list[Path]:
        """Everything that is read."""
        return [*self.files, *filter(None, [self.labels])]

    @property
    def stream(self) -> "StreamSettings":
        return self.settings.streams[0]

    @property
    def origin(self) -> "Provenance":
        from monitor.export.report import Provenance

        title = ", ".join(path.name for path in self.files)
        return Provenance.of(title, self.settings, sys.argv[1:], time.time())

    def chunks(self, bar: Bar, activity: str = "Reading") -> "Iterator[Chunk]":
        return read_records(
            self.files,
            functools.partial(bar, activity),
            self.stream.label.name,
            self.columns,
            self.labels,
            self.key,
        )

    def trusted_paths(self, given: Sequence[Path] | None) -> list[Path]:
        """`--reference` takes the place of the stream's setting."""
        return list(given or self.stream.reference)

    def trusted(self, given: Sequence[Path] | None, bar: Bar) -> "Trusted | None":
        if not (paths := self.trusted_paths(given)):
            return None
        from monitor.pipeline.trusted import read_trusted

        progress = functools.partial(bar, "Reading the reference")
        return read_trusted(paths, self.stream, self.settings.battery, progress, self.columns)


def read_records(
    files: list[Path],
    progress: Callable[[float], None],
    label: str,
    columns: Sequence[str],
    labels: Path | None,
    key: Sequence[str],
) -> "Iterator[Chunk]":
    """The files' records, with the labels of `labels` if that is given."""
    from monitor.sources.files import read_files
    from monitor.sources.label_file import LabelFile

    if bool(labels) != bool(key):
        raise InputError("--labels FILE and --key FIELD go together")
    # A file without labels has its key in the header, to tell that from a title above it.
    chunks = read_files(files, progress, key[0] if key else label, columns)
    if labels is None:
        return chunks
    return LabelFile(read_files([labels], label=label), str(labels), key, label).join(chunks)


def _text(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


Columns = Annotated[
    str | None, _text("LIST", "Names for the columns of a file without a header, such as a,b,c.")
]
Labels = Annotated[Path | None, _text("FILE", "Take the labels from this file. Needs --key.")]
Key = Annotated[
    list[str] | None, _text("FIELD", "What a flow and its label have in common. Repeatable.")
]
References = Annotated[
    list[Path] | None,
    _text("FILE", "Hold the input against these trusted records. Repeatable.", "--reference"),
]


def _study(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Flow records, or a folder of them. - is standard input."),
    ],
    label: Annotated[
        str | None, _text("FIELD", "The label's field. [default: label, in any case]", "--label")
    ] = None,
    labels: Labels = None,
    key: Key = None,
    columns: Columns = None,
    entity: Annotated[
        str | None,
        _text(
            "FIELD",
            "Whose labels are decided together, or none. [default: the source address]",
            "--entity",
        ),
    ] = None,
    ignore: Annotated[list[str] | None, _text("FIELD", "Never a feature. Repeatable.")] = None,
    feature: Annotated[
        list[str] | None, _text("FIELD", "Use only the features named so. Repeatable.")
    ] = None,
    count_only: Annotated[
        list[str] | None, _text("CLASS", "Count this class, but do not judge it. Repeatable.")
    ] = None,
    time: Annotated[str | None, _text("FIELD", "The field that holds the event time.")] = None,
    time_format: Annotated[str | None, _text("FORMAT", "Such as '%d/%m/%Y %H:%M'.")] = None,
    slots: Annotated[
        str | None, _text("DURATION", "Judge time slots, such as 1s, instead of records.")
    ] = None,
    slot_target: Annotated[
        str | None, _text("CLASS", "Label each slot by whether this class is in it.")
    ] = None,
    pool: Annotated[str | None, _text("NAME", "default, paper or crowd.")] = None,
    learners: Annotated[str | None, _text("LIST", "Only these, such as knn,rf,adaboost.")] = None,
    metric: Annotated[str | None, _text("NAME", "What the p-values test. [default: kappa]")] = None,
    positive: Annotated[str | None, _text("CLASS", "The positive class of f1 and recall.")] = None,
    levels: Annotated[
        str | None, _text("LIST", "Shares to shuffle. [default: 1,0.5,0.25,0.1,0.05,0.01]")
    ] = None,
    resamples: Annotated[int | None, _text("N", "Per level. [default: 100]")] = None,
    folds: Annotated[int | None, _text("N", "[default: 2; in compare 10]")] = None,
    sample: Annotated[int | None, _text("N", "The most records to judge. [default: 5000]")] = None,
    seed: Annotated[int | None, _text("N", "[default: 0]")] = None,
    workers: Annotated[int | None, _text("N", "[default: one per CPU]")] = None,
    config: Annotated[Path | None, _text("FILE", "A configuration.", "-c", "--config")] = None,
    stream: Annotated[str | None, _text("NAME", "Which of its streams' settings apply.")] = None,
    json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> Study:
    from monitor.config.load import load_settings
    from monitor.config.overrides import study_settings
    from monitor.logs import configure_logging

    configure_logging()
    settings = study_settings(
        load_settings(config),
        stream=stream,
        label=label,
        entity=entity,
        ignore=ignore or (),
        features=feature or (),
        count_only=count_only or (),
        time=time,
        time_format=time_format,
        slots=slots,
        slot_target=slot_target,
        workers=workers,
        pool=pool,
        learners=split_list(learners),
        metric=metric,
        positive=positive,
        levels=split_list(levels),
        resamples=resamples,
        folds=folds,
        sample=sample,
        seed=seed,
    )
    return Study(files, settings, json, split_list(columns) or (), labels, key or ())


def split_list(items: str | None) -> list[str] | None:
    return None if items is None else [item.strip() for item in items.split(",")]


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options, which reach it as a `Study` in its first argument."""
    shared = inspect.signature(_study).parameters
    _, *own = inspect.signature(command).parameters.values()

    def wrapper(**options: Any) -> None:
        study = _study(**{name: options.pop(name) for name in shared})
        command(study, **options)

    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *shared.values())]
    wrapper.__name__, wrapper.__doc__ = command.__name__, command.__doc__
    wrapper.__annotations__ = {one.name: one.annotation for one in parameters}
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return wrapper


def require_writable(output: Path | None, *inputs: Path) -> None:
    """Refuse an output file before the work starts, not after."""
    if output is None:
        return
    if output.resolve() in {path.resolve() for path in inputs}:
        raise InputError(f"{output} is also an input, and would be overwritten")
    if folder := next((one for one in inputs if one.resolve() in output.resolve().parents), None):
        raise InputError(f"{output} is inside the input {folder}, and would be read next time")
    if output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
        raise InputError(f"cannot write {output}: give a file in a folder that you can write to")


def write_text(text: str, output: Path) -> None:
    try:
        output.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from None


@contextmanager
def progress_bar() -> Iterator[Bar]:
    """A bar on standard error, when that is a terminal."""
    if not os.isatty(2):
        yield lambda activity, done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=os.isatty(1)
    ) as progress:
        task = progress.add_task("Starting", total=1)
        yield lambda activity, done: progress.update(task, description=activity, completed=done)
