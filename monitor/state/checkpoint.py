"""The layout of a saved stream, and what of it is still valid under changed settings."""

import json
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NamedTuple, Self

from monitor.arrays import Tree
from monitor.config.stream import StreamSettings
from monitor.pipeline.track import Key
from monitor.records.label_batch import LabelBatch
from monitor.state.codec import decode, encode
from monitor.stored import Stored, dump
from monitor.windows.pane import Pane


class StoredPart(NamedTuple):
    """A large piece of a stream's state. It never changes under its name."""

    name: str
    data: Callable[[], bytes]

    @classmethod
    def of(cls, kind: str, value: object) -> Self:
        """The value as it is now."""
        return cls(f"{kind} {uuid.uuid4().hex}", partial(bytes, encode(dump(value))))

    @classmethod
    def of_pane(cls, era: str, pane: Pane) -> Self:
        """A closed pane changes only when it is thinned, so it is encoded only if it is new."""
        return cls(f"pane {era} {pane.number} {len(pane.sample)}", lambda: encode(dump(pane)))

    @classmethod
    def of_labels(cls, batch: LabelBatch) -> Self:
        return cls(batch.name, lambda: encode(dump(batch.packed())))

    def tree(self) -> Tree:
        return decode(self.data())


@dataclass(frozen=True)
class SavedTrack:
    """Its parts are given by name."""

    era: Annotated[str, Stored("era")]
    """Tells this track's panes from those of an earlier one with the same key."""
    panes: Annotated[tuple[str, ...], Stored("panes")]
    detector: Annotated[str | None, Stored("detector")]
    evaluator: Annotated[str | None, Stored("evaluator")]
    arrived: Annotated[float | None, Stored("arrived")]
    """With event time: when Kafka got the end of the newest pane."""


@dataclass(frozen=True)
class Head:
    """What is written anew at every save."""

    reading: Annotated[Tree, Stored("reading")]
    """The settings by which records were read, under their names in the configuration."""
    steps: Annotated[Mapping[str, tuple[bool, float]], Stored("steps")]
    """For each window, whether it is by time, and its step."""
    intake: Annotated[Tree, Stored("intake")]
    positions: Annotated[Tree, Stored("positions")]
    tracks: Annotated[Mapping[Key, SavedTrack], Stored("tracks")]
    waiting: Annotated[tuple[tuple[Key, str], ...], Stored("waiting")]
    """The panes that the stored detectors have not seen, in the order in which they closed."""
    join: Annotated[Tree | None, Stored("join")] = None

    def valid_windows(self, stream: StreamSettings) -> set[str]:
        """Those whose state still means the same under these settings."""
        if _meaning(self.reading) != _meaning(reading_of(stream)):
            return set()
        return {name for name, step in steps_of(stream).items() if self.steps.get(name) == step}


def reading_of(stream: StreamSettings) -> Any:
    """Defaults are left out, so that a setting which a later version adds is not a change."""
    names = {"label", "features", "time", "slots", "group_by"}
    return json.loads(stream.model_dump_json(include=names, exclude_defaults=True))


def steps_of(stream: StreamSettings) -> dict[str, tuple[bool, float]]:
    return {window.name: (window.timed, window.stride) for window in stream.windows}


def _meaning(reading: Tree) -> tuple[Any, ...]:
    """The settings that decide what a record, its label and its time are. Those that only refine
    them keep the state, because starting afresh during a fault would make the fault the norm."""
    label, time, slots = reading.get("label", {}), reading.get("time", {}), reading.get("slots")
    return (
        (label.get("field", "label"), label.get("pattern")),
        (time.get("field"), time.get("format")),
        slots and (slots, reading.get("features")),
        reading.get("group_by"),
    )
