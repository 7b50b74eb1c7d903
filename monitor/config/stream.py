"""Settings for one stream and its windows."""

import re
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_validator,
)

from monitor.config.base import Section, format_duration, parse_duration
from monitor.config.formats import FormatSettings
from monitor.config.kafka import KafkaSettings
from monitor.config.labels import JoinSettings
from monitor.config.records import RecordSettings

MAX_PANES = 1440


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError("a name is up to 64 letters, digits, _, . or -, without spaces")
    return name


Name = Annotated[str, AfterValidator(_check_name)]


def _parse_extent(value: object) -> int | timedelta:
    extent = int(str(value)) if str(value).isdecimal() else parse_duration(value)
    if not extent:
        raise ValueError("must be above zero")
    return extent


def _format_extent(extent: int | timedelta) -> int | str:
    return format_duration(extent) if isinstance(extent, timedelta) else extent


Extent = Annotated[
    int | timedelta,
    PlainValidator(_parse_extent),
    PlainSerializer(_format_extent, when_used="json"),
]
"""A number of records (`2000`) or a duration (`10m`)."""


def require_unique(names: Iterable[str], kind: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise ValueError(f"two {kind} are named {name!r}")
        seen.add(name)


def _amount(extent: int | timedelta) -> float:
    return extent.total_seconds() if isinstance(extent, timedelta) else extent


class WindowSettings(Section):
    name: Name = "default"
    size: Extent = timedelta(minutes=10)
    step: Extent = timedelta(minutes=1)

    @property
    def timed(self) -> bool:
        return isinstance(self.size, timedelta)

    @property
    def length(self) -> float:
        """The size, in seconds or records."""
        return _amount(self.size)

    @property
    def stride(self) -> float:
        """The step, in seconds or records."""
        return _amount(self.step)

    @property
    def panes(self) -> int:
        return round(self.length / self.stride)

    @model_validator(mode="after")
    def _whole_panes(self) -> Self:
        if type(self.size) is not type(self.step):
            raise ValueError("size and step must both be counts or both be durations")
        if abs(self.panes * self.stride - self.length) > 1e-6:
            raise ValueError("size must be a whole multiple of step")
        if self.panes > MAX_PANES:
            raise ValueError(f"size may be at most {MAX_PANES} steps: take a longer step")
        return self


class StreamSettings(RecordSettings):
    name: Name
    kafka: KafkaSettings | None = None
    """Where the daemon reads. The file commands need none."""
    format: FormatSettings = FormatSettings()
    """How the messages on Kafka are encoded."""
    labels: JoinSettings | None = None
    """Labels that arrive on other topics. The file commands take `--labels` instead."""
    windows: tuple[WindowSettings, ...] = Field((WindowSettings(),), min_length=1)
    reference: tuple[Path, ...] = ()
    """Files whose labels are trusted. The stream is held against them from its first record."""
    count_only: tuple[str, ...] = ()
    """Classes that are counted but never judged, because flows cannot explain them."""
    group_by: str | None = None
    """Each value of this field gets windows and alerts of its own."""
    max_groups: int = Field(32, ge=1, le=1024)
    """Records of further values are rejected, and counted."""

    @field_validator("windows")
    @classmethod
    def _unique_windows(cls, windows: tuple[WindowSettings, ...]) -> tuple[WindowSettings, ...]:
        require_unique((window.name for window in windows), "windows")
        return windows

    @property
    def delay(self) -> float:
        """Seconds for which each flow waits for its label."""
        return self.labels.wait.total_seconds() if self.labels else 0

    @property
    def joins_labels(self) -> bool:
        return self.labels is not None

    @property
    def expects_copies(self) -> bool:
        return bool(self.kafka and self.labels and {*self.labels.topics} & {*self.kafka.topics})

    @model_validator(mode="after")
    def _joinable(self) -> Self:
        if not (labels := self.labels):
            return self
        if self.expects_copies and not self.id.fields:
            raise ValueError(
                "a topic of both flows and labels needs `id`, so that a flow and its corrected "
                "copy count once"
            )
        if labels.default and not re.search(self.label.pattern or "", labels.default):
            raise ValueError("label.pattern must match labels.default, as it does any label")
        return self

    @model_validator(mode="after")
    def _slots_or_groups(self) -> Self:
        if self.slots and self.group_by:
            raise ValueError("slots and group_by cannot be combined: use a stream for each group")
        return self
