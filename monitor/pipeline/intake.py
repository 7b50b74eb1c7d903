"""From a stream's chunks to its windows."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.config.battery import BatterySettings
from monitor.config.stream import StreamSettings, WindowSettings
from monitor.pipeline.track import Key, Track
from monitor.records.labelled import LATE, STRAY_TIME, Records
from monitor.records.reader import Reader
from monitor.records.table import texts
from monitor.records.watermark import Segment, Watermark, in_no_order
from monitor.sources.chunk import Chunk
from monitor.stored import Stored
from monitor.windows.pane import Pane
from monitor.windows.sampling import class_rows
from monitor.windows.sliding import SlidingWindow

TOO_MANY_GROUPS = "too_many_groups"
NO_GROUP = "(none)"
MAX_GROUP_LENGTH = 128
GROUP_EXPIRY = 86_400
"""Seconds without a record after which a group gives up its place to a new one."""
LARGE_RECORD = 8192
"""A sample of raw records with more bytes than this each would take too much memory."""
MAX_HELD = 500_000
"""The most sampled records that wait for the end of a file whose times are in no order."""
_CONVERT_EVERY = 50_000

_log = logging.getLogger(__name__)


class Intake:
    """Reads labels, splits by group, and fills each window. One thread uses it at a time.

    `on_close` is called as each pane closes, before any later record is looked at.
    """

    reader: Annotated[Reader, Stored("reader")]
    _watermark: Annotated[Watermark, Stored("watermark")]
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
        self._watermark = Watermark(stream.time.lateness.total_seconds(), self.span)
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
        self._unordered = False
        if stream.group_by is None:
            self._tracks_of(None)

    def feed(self, chunk: Chunk, awaited: Collection[str] = ()) -> None:
        """Event time does not pass the `awaited` places, which have more records to come."""
        records = self.reader.read(chunk, awaited)
        event_timed = self.span and self.stream.time.field
        if self.stream.slots:
            self._take_slots(records)
        elif not event_timed or (chunk.times is None and self._holds_panes_open(records)):
            self._take(records)
        else:
            for segment in self._watermark.observe(records, awaited):
                self._take_segment(segment)
        if chunk.size > LARGE_RECORD * len(chunk.rows) > 0:
            self._convert_held()

    def begin(self, now: float) -> float:
        """For a first start on Kafka time: return the time from which to read, so that each time
        window is full at once."""
        self._complete_from = now
        starts = [self._begin(track) for track in self.tracks.values()]
        strides = [window.stride for window in self.stream.windows if window.timed]
        return min(starts, default=now - self.span - max(strides, default=0))

    def advance(self, time: float) -> None:
        """Close the time panes that end at or before this time."""
        if self._complete_from is not None:
            self._complete_from = max(self._complete_from, time)
        for sliding in self._timed_windows():
            sliding.advance(time)

    def finish(self) -> None:
        """The input has ended: take what the reader still holds, and close the time panes."""
        self._flush(math.inf)

    def fall_silent(self) -> None:
        """No input has come for a while: close the panes that event time has come to."""
        self._flush(self._watermark.newest)

    def _flush(self, time: float) -> None:
        for records in self.reader.flush():
            self._take_slots(records)
        for sliding in self._timed_windows():
            sliding.flush(time)

    def _timed_windows(self) -> list[SlidingWindow]:
        return [track.sliding for track in self.tracks.values() if track.sliding.settings.timed]

    def _convert_held(self) -> int:
        return sum(track.sliding.convert_held() for track in self.tracks.values())

    def _holds_panes_open(self, records: Records) -> bool:
        """A file that is in no order is taken in the order of its times, while memory allows."""
        if not self.records and in_no_order(records.times, self._watermark.lateness):
            self._unordered = True
            _log.warning(
                "the times in %s are in no order, so each record is put in the window of its "
                "time. The daemon would reject many of them as late",
                records.place,
            )
        due = self.records % _CONVERT_EVERY + len(records) >= _CONVERT_EVERY
        if self._unordered and due and self._convert_held() > MAX_HELD:
            self._unordered = False
            _log.warning("too many records are in no order: sort the input by time to use them all")
        return self._unordered

    def _take_segment(self, segment: Segment) -> None:
        self._take(segment.records, segment)
        self.advance(self._watermark.time)
        if segment.restarts:
            self._restart(float(segment.records.times[-1]))

    def _take_slots(self, slots: Records) -> None:
        """Slots close in the order of their times, unless their own watermark starts again."""
        if len(slots) and slots.times[0] < self._watermark.time:
            self._restart(float(slots.times[0]))
        self._take(slots)
        if len(slots):
            self._watermark.time = float(slots.times[-1])
            self.advance(self._watermark.time)

    def _restart(self, time: float) -> None:
        facts = {"stream": self.stream.name, "from": self._watermark.time, "to": time}
        _log.warning("Event time has gone back, and the windows restart from there", extra=facts)
        for sliding in self._timed_windows():
            sliding.restart()

    def _take(self, records: Records, segment: Segment | None = None) -> None:
        self.records += len(records)
        self.skipped.update({reason: len(offsets) for reason, offsets in records.skipped.items()})
        stray_time = (
            segment.stray_time if segment else ~np.isfinite(records.times) & bool(self.span)
        )
        self.skipped[STRAY_TIME] += int(stray_time.sum())
        for group, part, rows in self._groups(records):
            timely = _without(part, stray_time[rows], STRAY_TIME)
            marks = segment.watermarks[rows][~stray_time[rows]] if segment else None
            late = []
            for track in self._tracks_of(group):
                sliding = track.sliding
                sliding.label_field = self.reader.label_field
                late.append(sliding.add(timely if sliding.settings.timed else part, marks))
            self.skipped[LATE] += min(late)
        self.skipped = +self.skipped

    def _groups(self, records: Records) -> Iterator[tuple[str | None, Records, Ints | slice]]:
        if self.stream.group_by is None:
            yield None, records, slice(None)
            return
        values = texts(records.rows, self.stream.group_by)
        names = np.array([(value or NO_GROUP)[:MAX_GROUP_LENGTH] for value in values], dtype=object)
        now = float(np.nan_to_num(np.fmin.reduce(records.times, initial=np.nan)))
        for group, rows in class_rows(names).items():
            if group in self._group_seen or self._make_room(now):
                self._group_seen[group] = now
                self.places[group] = self.places.get(group, frozenset()) | {records.place}
                yield group, records.take(rows), rows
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
        for group in list(self._group_seen) if self.stream.group_by else [None]:
            self._tracks_of(group)


def _without(records: Records, unwanted: Bools, reason: str) -> Records:
    if not unwanted.any():
        return records
    skipped = {**records.skipped, reason: records.offsets[unwanted]}
    return replace(records.take(np.flatnonzero(~unwanted)), skipped=skipped)
