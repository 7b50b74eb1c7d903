"""A stream's state as a checkpoint, and what of it is still valid under changed settings."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from monitor.arrays import Tree
from monitor.config.stream import StreamSettings
from monitor.daemon.assessor import Assessor
from monitor.pipeline.intake import Intake
from monitor.pipeline.track import Key
from monitor.state.codec import decode, encode
from monitor.state.store import Checkpoint, Store
from monitor.stored import dump, fill, load
from monitor.windows.pane import Pane


def capture(intake: Intake, assessors: Iterable[Assessor], progress: Tree) -> Checkpoint:
    """Everything that has been fed, with the `progress` of the source that it came from."""
    parts: dict[str, Callable[[], bytes]] = {}
    tracks = []
    for assessor in assessors:
        # A closed pane changes only when it is thinned.
        panes = {
            f"pane {assessor.era} {pane.number} {len(pane.sample)}": partial(_encode_pane, pane)
            for pane in assessor.track.sliding.closed.panes
        }
        parts |= panes
        if saved := assessor.saved:
            parts[saved[0]] = partial(bytes, saved[1])
        tracks.append(
            {
                **assessor.track.key._asdict(),
                "era": assessor.era,
                "panes": list(panes),
                "judge": saved and saved[0],
            }
        )
    head = {
        "reading": _reading(intake.stream),
        "steps": _steps(intake.stream),
        "intake": dump(intake),
        "tracks": tracks,
        "progress": progress,
    }
    return Checkpoint(encode(head), parts)


class Saved:
    """What the store holds of a stream, less whatever the present settings make invalid."""

    def __init__(self, store: Store, stream: StreamSettings) -> None:
        self._part = partial(store.part, stream.name)
        data = store.head(stream.name)
        self._head = decode(data) if data else {}
        self.tracks: dict[Key, Tree] = {}
        self.dropped: list[str] = []
        """The names of the windows that start afresh."""
        if self._head:
            before, now = _meaning(self._head["reading"]), _meaning(_reading(stream))
            steps = _steps(stream) if before == now else {}
            valid = {name for name, step in steps.items() if self._head["steps"].get(name) == step}
            self.dropped = sorted(self._head["steps"].keys() - valid)
            self.tracks = {
                Key(track["group"], track["window"]): track
                for track in self._head["tracks"]
                if track["window"] in valid
            }

    def restore(self, intake: Intake) -> Tree:
        """Resume the valid tracks, and return the source's progress. Empty if there is none."""
        if not self.tracks:
            return {}
        closed = {
            key: [load(Pane, decode(self._part(name))) for name in track["panes"]]
            for key, track in self.tracks.items()
        }
        fill(intake, self._head["intake"]).resume(closed)
        return dict(self._head["progress"])

    def judge(self, key: Key) -> tuple[str, bytes] | None:
        name = self.tracks[key]["judge"] if key in self.tracks else None
        return (name, self._part(name)) if name else None


def _encode_pane(pane: Pane) -> bytes:
    return encode(dump(pane))


def _reading(stream: StreamSettings) -> Any:
    """Defaults are left out, so that a setting which a later version adds is not a change."""
    names = {"label", "features", "time", "slots", "group_by"}
    return json.loads(stream.model_dump_json(include=names, exclude_defaults=True))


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


def _steps(stream: StreamSettings) -> dict[str, list[Any]]:
    return {window.name: [window.timed, window.stride] for window in stream.windows}
