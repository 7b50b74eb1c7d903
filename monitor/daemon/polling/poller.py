"""A stream's polling thread: it feeds the windows, saves, and commits what is saved."""

import math
import threading
import time

from monitor.daemon.stream_state import StreamState
from monitor.export.snapshot import StreamStatus
from monitor.records.labelled import FILTERED, UNLABELLED
from monitor.sources.live import LiveSource


class Poller(threading.Thread):
    def __init__(self, state: StreamState, source: LiveSource, save_every: float) -> None:
        super().__init__(name=f"poll-{state.name}", daemon=True)
        self._state, self._source, self._save_every = state, source, save_every
        self.count()

    def run(self) -> None:
        state, source, save_at = self._state, self._source, -math.inf
        while not state.stopping:
            state.feed(source.poll(state.save, paused=state.waiting.full))
            self.count()
            if (state.changed or state.positions) and time.monotonic() >= save_at:
                source.commit(state.save())
                save_at = time.monotonic() + self._save_every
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
