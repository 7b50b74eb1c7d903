"""The daemon's state at one moment. Metrics, the page and the API are all built from one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Self

from monitor.assessment import Assessment
from monitor.config.stream import WindowSettings
from monitor.detection.incident import Incident
from monitor.stored import Stored


@dataclass(frozen=True)
class Point:
    """One assessment, as the history keeps it."""

    time: Annotated[float | None, Stored("time")]
    records_seen: Annotated[int, Stored("records_seen")]
    score: Annotated[float | None, Stored("score")]
    mislabel_ratio: Annotated[float | None, Stored("mislabel_ratio")]
    contradiction_ratio: Annotated[float | None, Stored("contradiction_ratio")]
    alerts: Annotated[tuple[str, ...], Stored("alerts")]
    note: Annotated[str | None, Stored("note")] = None
    """What an operator did at this point, such as accepting a change."""

    @classmethod
    def of(cls, assessment: Assessment) -> Self:
        return cls(
            time=assessment.end,
            records_seen=assessment.records_seen,
            score=assessment.score.overall.value if assessment.score else None,
            mislabel_ratio=assessment.mislabels.overall.value if assessment.mislabels else None,
            contradiction_ratio=assessment.findings.contradiction_ratio,
            alerts=tuple(assessment.findings.firing),
        )


@dataclass(frozen=True)
class WindowStatus:
    assessment: Assessment
    """The newest. Once it has expired it has no figures, and keeps only its alerts."""
    history: tuple[Point, ...] = ()
    assessed_at: float | None = None
    duration: float | None = None
    """Seconds that the newest assessment took."""
    skipped_assessments: Mapping[str, int] = field(default_factory=dict)
    """Since the start, by reason."""
    learner_failures: Mapping[str, int] = field(default_factory=dict)
    """Since the start, by learner."""
    settings: WindowSettings | None = None
    """The size and step. None for a file that was assessed whole."""
    score_floor: float = 0.5
    incidents: tuple[Incident, ...] = ()
    """Open and past, oldest first. The daemon lists only the newest, and without their evidence."""
    pane_end: float | None = None
    """Where the newest pane that the detector has checked ends."""


@dataclass(frozen=True)
class JoinStatus:
    """Of a stream whose labels arrive on other topics."""

    wait: float
    share: float = 1.0
    """The share of keys that are joined. Below 1 while the labels do not fit in memory."""
    flows: Mapping[str, int] = field(default_factory=dict)
    labels: Mapping[str, int] = field(default_factory=dict)
    """Both since the start, by outcome."""
    waiting: int | None = None
    """Messages of flows whose wait has not ended."""
    label_lag: int | None = None
    size: int = 0
    """Roughly the bytes of the labels that are held."""
    problem: str | None = None
    """Why no flow has met a label, if a setting may be at fault."""


@dataclass(frozen=True)
class StreamStatus:
    name: str
    windows: tuple[WindowStatus, ...]
    source_up: bool = False
    source_error: str | None = None
    """Why the source is down, in words and free of secrets."""
    partitions: tuple[str, ...] = ()
    """Those that this instance judges, as `topic:partition`."""
    lag: int | None = None
    records: int = 0
    """Labelled records since the start. The counters below run from the start too."""
    unlabelled: int = 0
    filtered: int = 0
    rejected: Mapping[str, int] = field(default_factory=dict)
    problem: str | None = None
    """Why no record is usable, until one is."""
    skipped_ahead: int = 0
    """Records passed over because the lag was beyond its limit."""
    offset_resets: int = 0
    join: JoinStatus | None = None


@dataclass(frozen=True)
class Snapshot:
    time: float
    streams: tuple[StreamStatus, ...] = ()
    state_error: str | None = None
    """Why the state cannot be saved, while that is so."""
    worker_restarts: int = 0
    reload_failed: bool = False
    """Whether the last reload was refused, so that the running settings differ from the file."""
    config: str | None = None
    """The path of the configuration, for the commands that the page gives."""
    scheme: str = "http"
    """Of the status page's address."""
