"""From a stream's chunks to its windows."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np

from monitor.arrays import Bools
from monitor.config.battery import BatterySettings
from monitor.config.stream import StreamSettings, WindowSettings
from monitor.pipeline.track import Key, Track
from monitor.records.clock import Clock
from monitor.records.labelled import LATE, STRAY, Records
from monitor.records.reader import Reader
from monitor.records.table import texts
from monitor.sources.chunk import Chunk
from monitor.stored import Stored
from monitor.windows.pane import Pane
from monitor.windows.sampling import class_rows

TOO_MANY_GROUPS = "too_many_groups"
NO_GROUP = "(none)"
MAX_GROUP_LENGTH = 128
GROUP_EXPIRY = 86_400
"""Seconds without a record after which a group gives up its place to a new one."""
LARGE_RECORD = 8192
"""A sample of raw records with more bytes than this each would take too much memory."""
MIN_HORIZON = 3600
"""An event time is stray when it is off its neighbours by this, and by the longest window."""
REWIND_AFTER = 1000
"""So many late records in a row mean that event time has gone back for good."""


class Intake:
    """Reads labels, splits by group, and fills each window. One thread uses it at a time.

    `on_close` is called as each pane closes, before any later record is looked at.
    """

    reader: Annotated[Reader, Stored("reader")]
    clock: Annotated[Clock, Stored("clock")]
    _complete_from: Annotated[float | None, Stored("complete_from")]
    _group_seen: Annotated[dict[str, float], Stored("groups")]
    places: Annotated[dict[str | None, frozenset[str]], Stored("places")]
    tracks: Annotated[
        dict[Key, Track], Stored("tracks", new=lambda intake, key: intake._track_to_fill(key))
    ]

    def __init__(
        self,
        stream: StreamSettings,
        battery: BatterySettings,
        on_close: Callable[[Track], None] = lambda track: None,
    ) -> None:
        self.stream = stream
        self.reader = Reader(stream)
        self.span = max((window.length for window in stream.windows if window.timed), default=0)
        """The longest time window, in seconds."""
        self.clock = Clock(max(MIN_HORIZON, self.span))
        self.tracks = {}
        self.records = 0
        self.skipped: Counter[str] = Counter()
        """This and `records` count from the start of the process."""
        self.places = {}
        """Where each group's records have come from."""
        self._battery = battery
        self._on_close = on_close
        self._complete_from = None
        self._group_seen = {}
        self._late_run: Counter[Key] = Counter()
        if stream.group_by is None:
            self._tracks_of(None)

    def feed(self, chunk: Chunk) -> None:
        self._take(self.reader.read(chunk))
        if chunk.size > LARGE_RECORD * len(chunk.rows) > 0:
            for track in self.tracks.values():
                track.sliding.convert_held()

    def begin(self, now: float) -> float:
        """For a first start on Kafka time: return the time from which to read, so that each time
        window is full at once."""
        self._complete_from = now
        starts = [self._begin(track) for track in self.tracks.values()]
        strides = [window.stride for window in self.stream.windows if window.timed]
        return min(starts, default=now - self.span - max(strides, default=0))

    def advance(self, time: float) -> None:
        """Close the time panes that end at or before this time. Slots keep their own time."""
        if self.stream.slots is None:
            self._advance(time)

    def _advance(self, time: float) -> None:
        if self._complete_from is not None:
            self._complete_from = max(self._complete_from, time)
        for track in list(self.tracks.values()):
            track.sliding.advance(time)

    def advance_by_records(self, places: Iterable[str]) -> None:
        """Advance to the event time that all these places have reached, less the lateness."""
        if (progress := self.clock.progress(places)) is not None:
            self.advance(progress - self.stream.time.lateness.total_seconds())

    def finish(self) -> None:
        """The input has ended: take what the reader still holds, and close the time panes."""
        for records in self.reader.flush():
            self._take(records)
        for track in self.tracks.values():
            if track.sliding.settings.timed:
                track.sliding.flush()

    def _take(self, records: Records) -> None:
        self.records += len(records)
        self.skipped.update({reason: len(offsets) for reason, offsets in records.skipped.items()})
        stray = self._strays(records)
        self.skipped[STRAY] += int(stray.sum())
        for group, part, part_stray in self._groups(records, stray):
            timely = _without(part, part_stray, STRAY)
            late = [
                self._fill(track, timely if track.sliding.settings.timed else part)
                for track in self._tracks_of(group)
            ]
            self.skipped[LATE] += min(late)
        self.skipped = +self.skipped
        if self.stream.slots and len(records):
            self._advance(float(records.times[-1]))

    def _strays(self, records: Records) -> Bools:
        if not self.span or self.stream.slots:
            return np.zeros(len(records), dtype=bool)
        stray = self.clock.observe(records.place, records.times)
        return stray if self.stream.time.field else ~np.isfinite(records.times)

    def _fill(self, track: Track, records: Records) -> int:
        if self.stream.time.field and self._late_run[track.key] >= REWIND_AFTER:
            track.sliding.rewind()
        track.sliding.label_field = self.reader.label_field
        late = track.sliding.add(records)
        self._late_run[track.key] = self._late_run[track.key] + late if late == len(records) else 0
        return late

    def _groups(
        self, records: Records, stray: Bools
    ) -> Iterator[tuple[str | None, Records, Bools]]:
        if self.stream.group_by is None:
            yield None, records, stray
            return
        values = texts(records.rows, self.stream.group_by)
        names = np.array([(value or NO_GROUP)[:MAX_GROUP_LENGTH] for value in values], dtype=object)
        now = float(np.nan_to_num(np.fmin.reduce(records.times, initial=np.nan)))
        for group, rows in class_rows(names).items():
            if group in self._group_seen or self._make_room(now):
                self._group_seen[group] = now
                self.places[group] = self.places.get(group, frozenset()) | {records.place}
                yield group, records.take(rows), stray[rows]
            else:
                self.skipped[TOO_MANY_GROUPS] += len(rows)

    def _make_room(self, now: float) -> bool:
        if len(self._group_seen) < self.stream.max_groups:
            return True
        stalest = min(self._group_seen, key=self._group_seen.__getitem__)
        if now - self._group_seen[stalest] < max(GROUP_EXPIRY, self.span):
            return False
        del self._group_seen[stalest], self.places[stalest]
        for window in self.stream.windows:
            self.tracks.pop(Key(stalest, window.name), None)
            self._late_run.pop(Key(stalest, window.name), None)
        return True

    def _tracks_of(self, group: str | None) -> list[Track]:
        for window in self.stream.windows:
            if (key := Key(group, window.name)) not in self.tracks:
                self.tracks[key] = self._new_track(key, window)
                if group is not None:
                    self._begin(self.tracks[key])
        return [self.tracks[Key(group, window.name)] for window in self.stream.windows]

    def _new_track(self, key: Key, window: WindowSettings) -> Track:
        count_only = frozenset(map(self.reader.class_name, self.stream.count_only))
        return Track(key, self.stream, window, self._battery, count_only, self._on_close)

    def _track_to_fill(self, key: Key) -> Track | None:
        windows = (window for window in self.stream.windows if window.name == key.window)
        return next((self._new_track(key, window) for window in windows), None)

    def _begin(self, track: Track) -> float:
        """Start a time window one size before the last step that is known to be complete."""
        window = track.sliding.settings
        if self._complete_from is None or not window.timed:
            return self._complete_from or 0
        start = math.floor(self._complete_from / window.stride) * window.stride - window.length
        track.sliding.begin(start)
        return start

    def resume(self, closed: Mapping[Key, Sequence[Pane]]) -> None:
        """After `fill`: give each track its closed panes, which are stored apart. A track that has
        no entry starts afresh."""
        self.tracks = {key: track for key, track in self.tracks.items() if key in closed}
        for key, track in self.tracks.items():
            track.sliding.closed.panes.extend(closed[key])
            track.waiting.extend(closed[key])
        for group in list(self._group_seen) if self.stream.group_by else [None]:
            self._tracks_of(group)


def _without(records: Records, unwanted: Bools, reason: str) -> Records:
    if not unwanted.any():
        return records
    skipped = {**records.skipped, reason: records.offsets[unwanted]}
    return replace(records.take(np.flatnonzero(~unwanted)), skipped=skipped)
