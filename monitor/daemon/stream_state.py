"""All that a restart keeps of one stream: how it is restored, fed and saved."""

import logging
import threading
from dataclasses import replace
from functools import partial
from typing import Self

from monitor.arrays import Tree
from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings
from monitor.daemon.polling.feeder import Feeder
from monitor.daemon.result import SHOWN_HISTORY
from monitor.daemon.track_state import TrackState
from monitor.daemon.waiting import WaitingPanes
from monitor.errors import cause_of
from monitor.export.snapshot import Point
from monitor.pipeline.intake import Intake
from monitor.pipeline.track import Key, Track
from monitor.records.join import LabelJoin
from monitor.records.label_batch import PackedBatch
from monitor.sources.live import Delivery
from monitor.state.checkpoint import Head, SavedTrack, StoredPart, reading_of, steps_of
from monitor.state.codec import decode, encode
from monitor.state.database import damaged
from monitor.state.store import Additions, Checkpoint, Store
from monitor.stored import dump, fill, load
from monitor.windows.pane import Pane

_log = logging.getLogger(__name__)


class StreamState:
    """Whoever changes what is saved holds `lock`, so that each save is of one moment. It is never
    held during a poll, a battery, a detector's work or a write."""

    def __init__(self, settings: Settings, stream: StreamSettings, store: Store) -> None:
        self.name = stream.name
        self.lock = threading.Lock()
        self.intake = Intake(stream, settings.battery, self._pane_closed)
        self.feeder = Feeder(self.intake)
        self.join = LabelJoin(stream) if stream.labels else None
        self.tracks: dict[Key, TrackState] = {}
        """It is replaced whole, so any thread may read it."""
        self.waiting = WaitingPanes()
        self.positions: Tree = {}
        self.changed = self.stopping = False
        self.save_error: str | None = None
        self._additions = Additions()
        self._settings, self._store = settings, store
        self._saving, self._closed = threading.Lock(), False
        try:
            self._restore()
        except Exception as error:  # whatever is wrong with the bytes, the remedy is the same
            raise damaged(store.folder, f"stream {self.name}: {error!r}") from None
        self._saved_positions = self.positions

    def continue_from(self, earlier: Self) -> None:
        self.intake.records, self.intake.skipped = earlier.intake.records, earlier.intake.skipped
        if self.join and earlier.join:
            self.join.counts = earlier.join.counts
        for key, own in self.tracks.items():
            if (old := earlier.tracks.get(key)) and old.era == own.era:
                own.result.continue_from(old.result, own.detector.findings)

    def feed(self, delivery: Delivery) -> None:
        with self.lock:
            self.feeder.feed(delivery)
            self.changed |= delivery.positions != self.positions
            self.positions = delivery.positions
            self._follow_tracks()

    def add(self, additions: Additions) -> None:
        """Have the next save write these too. The caller holds the lock."""
        self._additions, self.changed = self._additions + additions, True

    def save(self) -> Tree:
        """Return the positions that are on disk, which are the only ones that may be committed.

        A failure, such as a full disk, is shown, and the next save makes up for it.
        """
        with self._saving:
            if self._closed or not self.changed:
                return self._saved_positions
            additions = Additions()
            try:
                with self.lock:
                    additions, self._additions, self.changed = self._additions, additions, False
                    head, parts = self._capture()
                self._store.save(self.name, Checkpoint(encode(dump(head)), dict(parts), additions))
                self.save_error, self._saved_positions = None, head.positions
                self._release({part.name for part in parts})
            except Exception as error:
                with self.lock:
                    self._additions, self.changed = additions + self._additions, True
                self.save_error = f"{self._store.folder}: {cause_of(error)}"
                facts = {"stream": self.name}
                _log.error("The state is not saved: %s", self.save_error, extra=facts)
            return self._saved_positions

    def close(self) -> None:
        """Save for the last time. After a reload, another object saves this stream."""
        self.save()
        with self._saving:
            self._closed = True

    def _release(self, written: set[str]) -> None:
        """Free the bytes of the detectors and evaluators that are on disk now."""

        def released(part: StoredPart | None) -> StoredPart | None:
            return self._part(part.name) if part and part.name in written else part

        with self.lock:
            for own in self.tracks.values():
                own.saved_detector = released(own.saved_detector)
                own.saved_evaluator = released(own.saved_evaluator)

    def _pane_closed(self, track: Track) -> None:
        if track.key not in self.tracks or self.tracks[track.key].track is not track:
            self._follow_tracks()
        own = self.tracks[track.key]
        if self.feeder.event_timed and self.feeder.arrived:
            own.arrived = self.feeder.arrived
        pane = track.sliding.closed.panes[-1]
        self.waiting.add(own, pane, own.arrived or pane.end)
        self.changed = True

    def _follow_tracks(self) -> None:
        """Groups come and go."""
        tracks = self.intake.tracks
        if list(tracks.values()) != [own.track for own in self.tracks.values()]:
            known = {own.track: own for own in self.tracks.values()}
            self.tracks = {
                key: known.get(track) or TrackState(self._settings, self.name, track)
                for key, track in tracks.items()
            }

    def _capture(self) -> tuple[Head, list[StoredPart]]:
        parts: list[StoredPart] = []

        def named(part: StoredPart) -> str:
            parts.append(part)
            return part.name

        tracks = {
            key: SavedTrack(
                one.era,
                tuple(
                    named(StoredPart.of_pane(one.era, pane))
                    for pane in one.track.sliding.closed.panes
                ),
                named(one.saved_detector) if one.saved_detector else None,
                named(one.saved_evaluator) if one.saved_evaluator else None,
                one.arrived,
            )
            for key, one in self.tracks.items()
        }
        waiting = tuple(
            (own.track.key, named(StoredPart.of_pane(own.era, pane)))
            for own, pane, _ in self.waiting
            if self.tracks.get(own.track.key) is own
        )
        stream, intake = self.intake.stream, dump(self.intake)
        head = Head(reading_of(stream), steps_of(stream), intake, self.positions, tracks, waiting)
        if self.join:
            head = replace(head, join=dump(self.join))
            parts += map(StoredPart.of_labels, self.join.batches)
        return head, parts

    def _restore(self) -> None:
        """Whatever the present settings make invalid starts afresh."""
        tracks: dict[Key, SavedTrack] = {}
        waiting: list[tuple[Key, str]] = []
        if data := self._store.head(self.name):
            head = load(Head, decode(data))
            valid = head.valid_windows(self.intake.stream)
            if dropped := sorted(head.steps.keys() - valid):
                facts = {"stream": self.name, "windows": dropped}
                _log.warning("The settings changed: these windows' state is dropped", extra=facts)
            tracks = {key: track for key, track in head.tracks.items() if key.window in valid}
            waiting = [(key, name) for key, name in head.waiting if key in tracks]
            if tracks:
                closed = {key: list(map(self._pane, track.panes)) for key, track in tracks.items()}
                fill(self.intake, head.intake).resume(closed)
                self.positions = head.positions
            if self.join and head.join:
                fill(self.join, head.join).resume(self._labels)
        self._follow_tracks()
        for key, own in self.tracks.items():
            saved = tracks.get(key) or SavedTrack(own.era, (), None, None, None)
            own.era, own.arrived = saved.era, saved.arrived
            points = self._store.history(self.name, own.name, SHOWN_HISTORY)
            history = [load(Point, point) for point in points]
            own.restore(self._part(saved.detector), self._part(saved.evaluator), history)
        for key, name in waiting:
            self.waiting.add(self.tracks[key], self._pane(name))

    def _pane(self, name: str) -> Pane:
        return load(Pane, decode(self._store.part(self.name, name)))

    def _labels(self, name: str) -> PackedBatch:
        return load(PackedBatch, decode(self._store.part(self.name, name)))

    def _part(self, name: str | None) -> StoredPart | None:
        return StoredPart(name, partial(self._store.part, self.name, name)) if name else None
