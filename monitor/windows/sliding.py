"""Cut a stream into panes, by count or by time."""

import json
import math
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Annotated, TypeAlias

import numpy as np

from monitor.arrays import Floats, Ints, Texts
from monitor.config.stream import WindowSettings
from monitor.records.catalog import Catalog
from monitor.records.encoding import category_texts
from monitor.records.labelled import LATE, Records
from monitor.records.table import Table
from monitor.stored import Stored
from monitor.windows.closed import ClosedPanes
from monitor.windows.filling import OpenPane
from monitor.windows.pane import Pane, Window
from monitor.windows.rare_filter import RareClassFilter
from monitor.windows.sample import Sample
from monitor.windows.sampling import Sampler, random_keys

OnClose: TypeAlias = Callable[[Pane], None]


class SlidingWindow:
    """Routes records to open panes, and closes those in order.

    A pane's index is its start divided by the step. A count pane closes when it is full, and a
    time pane when `advance` passes its end. A record whose pane has closed joins the oldest open
    one, unless it is older than the whole window: then it is counted as late.

    The closed panes are large and seldom change, so each is stored as a part of its own.
    """

    _open: Annotated[dict[int, OpenPane], Stored("open", new=lambda window, _: window._new_pane())]
    _catalog: Annotated[Catalog, Stored("catalog")]
    _first: Annotated[float, Stored("first")]
    _next: Annotated[int | None, Stored("next")]
    _left_at: Annotated[float, Stored("left_at")]
    _arrived: Annotated[int, Stored("arrived")]
    _records_closed: Annotated[int, Stored("records_closed")]
    _panes_closed: Annotated[int, Stored("panes_closed")]
    _newest_time: Annotated[float | None, Stored("newest_time")]
    _previous_end: Annotated[float | None, Stored("previous_end")]

    def __init__(
        self,
        settings: WindowSettings,
        sampler: Sampler,
        catalog: Catalog,
        on_close: OnClose,
        *,
        seed: int = 0,
        count_only: Collection[str] = (),
        shown: Collection[str] = (),
    ) -> None:
        self.settings = settings
        self.rare_filter = RareClassFilter()
        self.label_field: str | None = None
        self.closed = ClosedPanes(settings.panes, sampler, count_only)
        self._catalog = catalog
        self._on_close = on_close
        self._seed = seed
        self._shown = shown
        self._new_pane = partial(OpenPane, sampler, count_only)
        self._open = {}
        self._next = None if settings.timed else 0
        """The index of the next pane to close."""
        self._first = -math.inf
        """The index of the first pane, once `begin` has set one."""
        self._left_at = -math.inf
        """The index that the window had come to when time went back."""
        self._arrived = 0
        self._records_closed = 0
        self._panes_closed = 0
        self._newest_time = None
        self._previous_end = None

    def window(self) -> Window:
        """The window that ends with the newest closed pane."""
        return self.closed.window(self._catalog.columns, self._catalog.ignored)

    def add(self, records: Records, watermarks: Floats | None = None) -> int:
        """Take the next records, and return how many of them were too late. With event time,
        `watermarks` says how far time had come as each arrived."""
        keys = random_keys(self._arrived, len(records), self._seed)
        if self.settings.timed:
            indices, late, counted = self._by_time(records.times, watermarks)
        else:
            indices = (self._arrived + np.arange(len(records))) // int(self.settings.stride)
            late = counted = np.empty(0, np.int64)
        self._count_skipped(records, indices, {**records.skipped, LATE: records.offsets[counted]})

        timely = np.delete(np.arange(len(records)), late)
        timely = timely[np.argsort(indices[timely], kind="stable")]
        for rows in np.split(timely, np.flatnonzero(np.diff(indices[timely])) + 1):
            if len(rows):
                piece = records if len(rows) == len(records) else records.take(rows)
                self._fill(int(indices[rows[0]]), piece, keys[rows])
        self._arrived += len(late)
        return len(late)

    def convert_held(self) -> int:
        """Convert the open panes' raw records now, which then take less memory, and count them."""
        return sum(len(pane.contents()[0]) for pane in self._open.values())

    def begin(self, time: float) -> None:
        """Say that a time window will get every record from this pane boundary on."""
        if self._next is None:
            self._first = self._next = round(time / self.settings.stride)

    def advance(self, time: float) -> None:
        """Close each time pane that ends at or before this time."""
        if self.settings.timed and math.isfinite(time):
            self._close_before(math.floor(time / self.settings.stride))

    def flush(self, time: float = math.inf) -> None:
        """Close the open panes that begin at or before this time, full or not."""
        if begun := [index for index in self._open if index * self.settings.stride <= time]:
            self._close_before(max(begun) + 1)

    def restart(self) -> None:
        """Go on from the time of the next record, because time has gone back. The closed panes stay
        until new ones push them out, so the window is not emptied, nor if time then returns."""
        self.flush()
        if self._next is not None:
            self._left_at = max(self._left_at, self._next)
        self._first, self._next = -math.inf, None

    def _by_time(self, times: Floats, watermarks: Floats | None) -> tuple[Ints, Ints, Ints]:
        """Each record's pane, the positions of the late ones, and of those among them that the
        window counts: what was read back for a longer window is none of its business."""
        indices = np.floor(times / self.settings.stride)
        oldest_open = -math.inf if self._next is None else self._next
        reached = oldest_open if watermarks is None else np.floor(watermarks / self.settings.stride)
        late = np.flatnonzero(indices < np.maximum(self._first, reached - self.settings.panes))
        panes = np.maximum(indices, np.maximum(reached, oldest_open)).astype(np.int64)
        return panes, late, late[indices[late] >= self._first]

    def _count_skipped(self, records: Records, indices: Ints, skipped: Mapping[str, Ints]) -> None:
        """A skipped record belongs to the pane of the labelled record that follows it."""
        if not any(map(len, skipped.values())):
            return
        if not self.settings.timed:
            current = (self._arrived + len(records)) // int(self.settings.stride)
        elif len(indices):
            current = int(indices[-1])
        elif self._next is not None:
            current = self._next
        else:
            return
        panes = np.append(indices, current)
        for reason, offsets in skipped.items():
            found = np.unique_counts(panes[np.searchsorted(records.offsets, offsets)])
            for index, count in zip(found.values.tolist(), found.counts.tolist(), strict=True):
                self._pane(index).skipped[reason] += count

    def _pane(self, index: int) -> OpenPane:
        if index not in self._open:
            self._open[index] = self._new_pane()
        return self._open[index]

    def _fill(self, index: int, records: Records, keys: Floats) -> None:
        self._pane(index).add(records, keys, self.rare_filter.passes(records.rows))
        self._arrived += len(records)
        if not self.settings.timed:
            if not np.isnan(newest := np.fmax.reduce(records.times)):
                self._newest_time = float(newest)
            self._close_before(self._arrived // int(self.settings.stride))

    def _close_before(self, end: int) -> None:
        if self._next is None and self._open and min(self._open) < end:
            self._next = min(self._open)
        while self._next is not None and self._next < end:
            index = self._next
            if index not in self._open and self.closed.idle:
                self._next = min([end, *self._open])
                continue
            if index not in self._open and index < self._left_at:  # it has been through these
                self._next = min([end, int(self._left_at), *self._open])
                continue
            pane = self._seal(index, self._pane(index))
            del self._open[index]
            self._next = index + 1
            self._records_closed, self._previous_end = pane.records_seen, pane.end
            self._panes_closed += 1
            self.closed.append(pane)
            self._on_close(pane)

    def _seal(self, index: int, pane: OpenPane) -> Pane:
        table, tags = pane.contents()
        features, context = self._catalog.read(table, tags.labels, self.label_field)
        held = Sample(features, tags, self._shown_values(table), context)
        sampled, rare_sample = pane.choose(tags)
        start, end = self._previous_end, self._newest_time
        if self.settings.timed:
            start, end = index * self.settings.stride, (index + 1) * self.settings.stride
        elif start is None and np.isfinite(tags.times).any():
            start = float(np.nanmin(tags.times))
        return Pane(
            counts=dict(pane.counts),
            skipped=dict(pane.skipped),
            sample=held.take(sampled),
            start=start,
            end=end,
            records_seen=self._records_closed + pane.counts.total(),
            number=self._panes_closed,
            rare_sample=held.take(rare_sample),
            rare_counts=dict(pane.rare_counts),
            ignored=self._catalog.ignored,
            width=pane.width,
            categories=category_texts(table, features),
        )

    def _shown_values(self, table: Table) -> Texts:
        shown = np.full(len(table), None, dtype=object)
        if self._shown:
            rows = zip(*(table.texts(name) for name in self._shown), strict=True)
            shown[:] = [json.dumps(dict(zip(self._shown, row, strict=True))) for row in rows]
        return shown
