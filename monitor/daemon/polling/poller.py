"""A stream's polling thread: it feeds the windows, saves, and commits what is saved."""

import math
import threading
import time

from monitor.daemon.stream_state import StreamState
from monitor.export.snapshot import StreamStatus
from monitor.records.labelled import FILTERED, UNLABELLED
from monitor.sources.live import LiveSource

SMALL_POLL = 100
"""Records for each track. Under that, a poll's cost comes from the tracks and not the records."""
REST, LONGEST_REST = 20, 2.0
"""After a small poll, the thread rests for so many times its cost, up to so many seconds."""
CURRENT = 6.0
"""It never rests while the source is more than so many seconds behind."""


class Poller(threading.Thread):
    def __init__(self, state: StreamState, source: LiveSource, save_every: float) -> None:
        super().__init__(name=f"poll-{state.name}", daemon=True)
        self._state, self._source, self._save_every = state, source, save_every
        self.count()

    def run(self) -> None:
        state, source, save_at = self._state, self._source, -math.inf
        while not state.stopping:
            delivery = source.poll(state.save, paused=state.waiting.full)
            started, before = time.thread_time(), state.intake.records
            state.feed(delivery)
            cost, records = time.thread_time() - started, state.intake.records - before
            self.count()
            if (state.changed or state.positions) and time.monotonic() >= save_at:
                source.commit(state.save())
                save_at = time.monotonic() + self._save_every
            behind = time.time() - state.intake.stream.delay - (delivery.reached or 0)
            if 0 < records < SMALL_POLL * len(state.tracks) and behind < CURRENT:
                time.sleep(min(REST * cost, LONGEST_REST))
        source.commit(state.save())
        source.close()

    def count(self) -> None:
        """Other threads read `counts`, since the intake's own counters change under them."""
        state = self._state
        rejected = dict(state.intake.skipped)
        unlabelled, filtered = rejected.pop(UNLABELLED, 0), rejected.pop(FILTERED, 0)
        self.counts = StreamStatus(
            state.name,
            (),
            records=state.intake.records,
            unlabelled=unlabelled,
            filtered=filtered,
            rejected=rejected,
            problem=state.feeder.problem,
        )
