"""`assess`, `compare` and `clean` on pandas frames. Results show themselves in a notebook."""

import html
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from monitor.arrays import Floats
from monitor.assessment import Assessment
from monitor.cleaning.frames import clean_frame
from monitor.cleaning.held_out import HeldOutChecker
from monitor.cleaning.referenced import ReferenceChecker
from monitor.cleaning.survey import Survey
from monitor.cleaning.verdicts import LabelChecker
from monitor.comparison.result import Comparison, Options
from monitor.config.load import load_settings
from monitor.config.overrides import study_settings
from monitor.config.settings import Settings
from monitor.errors import InputError
from monitor.export.report import Provenance, render_comparison, render_fragment
from monitor.export.verdict import Verdict, verdict
from monitor.pipeline import offline
from monitor.pipeline.trusted import Trusted, read_trusted, trusted_of
from monitor.records.slots import slot_starts
from monitor.sources.chunk import Chunk
from monitor.sources.frames import read_frame

References = pd.DataFrame | str | Path | Sequence[str | Path] | None


@dataclass(frozen=True, repr=False, eq=False)
class AssessResult:
    assessment: Assessment
    _index: "pd.Index[Any]"
    _score_floor: float
    _slot_starts: Floats | None = None
    """With slots: when each row's slot began."""

    @property
    def score(self) -> float | None:
        """From 0, chance, to 1. None when the frame was not judged: `verdict` says why."""
        return self.assessment.score.overall.value if self.assessment.score else None

    @property
    def mislabel_ratio(self) -> float | None:
        return self.assessment.mislabels.overall.value if self.assessment.mislabels else None

    @property
    def verdict(self) -> Verdict:
        return verdict(self.assessment, self._score_floor)

    @property
    def p_values(self) -> pd.DataFrame:
        """A row for each learner and one for the pool, and a column for each level."""
        if (battery := self.assessment.battery) is None:
            return pd.DataFrame()
        rows = {name: learner.p_values for name, learner in battery.learners.items()}
        return pd.DataFrame.from_dict(rows | {"pool": battery.p_values}, orient="index")

    @property
    def classes(self) -> pd.DataFrame:
        return pd.DataFrame.from_dict(self.to_json()["classes"], orient="index")

    @property
    def suspects(self) -> pd.DataFrame:
        """The likeliest mislabelled rows first, under the frame's own index. With slots, these are
        all the rows of each suspect slot, with the slot's labels and its start in `slot`."""
        suspects = self.assessment.suspects
        table = pd.DataFrame(
            [(suspect.given, suspect.suggested, suspect.confidence) for suspect in suspects],
            columns=["given", "suggested", "confidence"],
        )
        if self._slot_starts is None:
            return table.set_index(self._index[[suspect.offset - 1 for suspect in suspects]])
        table["slot"] = pd.array([suspect.time for suspect in suspects], dtype=float)
        table = table.merge(pd.DataFrame({"slot": self._slot_starts}).reset_index(), on="slot")
        table["slot"] = pd.to_datetime(table["slot"], unit="s", utc=True).dt.round("us")
        return table.set_index(self._index[table.pop("index")])

    def to_json(self) -> dict[str, Any]:
        """What `labelmon assess --json` prints."""
        return self.assessment.to_json()

    def __repr__(self) -> str:
        return " ".join([f"{self.verdict.headline}.", *self.verdict.details])

    def _repr_html_(self) -> str:
        return render_fragment(self.assessment, self._score_floor)


@dataclass(frozen=True, repr=False)
class CompareResult:
    comparison: Comparison

    @property
    def table(self) -> pd.DataFrame:
        """A row for each learner, the best first."""
        columns = ["mean_auc", "accuracy", "kappa", "cpu_seconds"]
        return pd.DataFrame.from_dict(self.to_json()["learners"], orient="index")[columns]

    @property
    def auc(self) -> pd.DataFrame:
        """A row for each learner, and a column for each class against the rest."""
        rows = {name: figures.auc for name, figures in self.comparison.learners.items()}
        return pd.DataFrame.from_dict(rows, orient="index")

    def to_json(self) -> dict[str, Any]:
        """What `labelmon compare --json` prints."""
        return self.comparison.to_json()

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        report = html.escape(render_comparison(Provenance("a data frame"), self.comparison))
        return (
            f'<iframe sandbox srcdoc="{report}" style="width:100%;height:48em;border:0"></iframe>'
        )


def assess(
    frame: pd.DataFrame,
    label: str | None = None,
    *,
    reference: References = None,
    ignore: Sequence[str] = (),
    config: str | Path | None = None,
    **options: Any,
) -> AssessResult:
    """Judge a frame's labels, as `labelmon assess` judges a file's.

    `reference` is a frame or files of trusted records to hold them against.
    `options` are the command's, with lists as lists: `pool="paper"`, `learners=["knn", "rf"]`,
    `levels=[1, 0.1]`, `seed=1` and so on. Bad input raises `InputError`, a `ValueError`.
    """
    settings = _settings(config, label=label, ignore=ignore, **options)
    with threadpool_limits(1):
        assessment = offline.assess(_chunks(frame), settings, trusted=_trusted(reference, settings))
    stream = settings.streams[0]
    starts = slot_starts(_chunks(frame), stream.time, stream.slots) if stream.slots else None
    return AssessResult(assessment, frame.index, settings.alerts.score_floor, starts)


def compare(
    frame: pd.DataFrame,
    label: str | None = None,
    *,
    ignore: Sequence[str] = (),
    config: str | Path | None = None,
    grid: bool = False,
    balance: bool = False,
    **options: Any,
) -> CompareResult:
    """Put learners side by side, as `labelmon compare` does. `options` are as in `assess`."""
    settings = _settings(config, label=label, ignore=ignore, **options)
    with threadpool_limits(1):
        return CompareResult(offline.compare(_chunks(frame), settings, Options(grid, balance)))


def clean(
    frame: pd.DataFrame,
    label: str | None = None,
    *,
    reference: References = None,
    drop: bool = False,
    ignore: Sequence[str] = (),
    config: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A copy of the frame with the three columns that `labelmon clean` adds.

    `reference` is a frame or files of trusted records, and `drop` leaves the suspects out.
    `attrs["labelmon"]` of the result has the summary. `options` are as in `assess`.
    """
    settings = _settings(config, label=label, ignore=ignore, **options)
    checker: Callable[[Survey], LabelChecker] = HeldOutChecker
    with threadpool_limits(1):
        if trusted := _trusted(reference, settings):
            checker = partial(ReferenceChecker.of, trusted=trusted)
        return clean_frame(frame, lambda _: _chunks(frame), settings, checker, drop)


def _trusted(reference: References, settings: Settings) -> Trusted | None:
    """Without a `reference`, that of the configuration, if it has one."""
    stream, battery = settings.streams[0], settings.battery
    if isinstance(reference, pd.DataFrame):
        return trusted_of(_chunks(reference), stream, battery, "frame")
    paths = [reference] if isinstance(reference, str | Path) else reference or stream.reference
    return read_trusted(list(map(Path, paths)), stream, battery) if paths else None


def _chunks(frame: object) -> Iterator[Chunk]:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"give a pandas DataFrame with a label column, not {type(frame).__name__}")
    return read_frame(frame)


def _settings(config: str | Path | None, **options: Any) -> Settings:
    """None means unset, and one value stands for a list of one."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"ignore", "features", "count_only", "learners", "levels"}:
        value = given[name]
        given[name] = list(value) if pd.api.types.is_list_like(value) else [value]
    return study_settings(load_settings(Path(config) if config else None), **given)
