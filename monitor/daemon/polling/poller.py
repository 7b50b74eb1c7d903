"""A stream's polling thread: it feeds the windows, saves, and commits what is saved."""

import math
import threading
import time

from monitor.daemon.stream_state import StreamState
from monitor.export.snapshot import StreamStatus
from monitor.records.labelled import FILTERED, UNLABELLED, rejections
from monitor.sources.live import LiveSource

WORTH_A_POLL = 100
"""Records for each track."""
DELAY_PER_TRACK, LONGEST_DELAY = 0.02, 2.0


def poll_delay(tracks: int, lag: int | None, max_lag: float) -> float:
    """Seconds to wait before the next poll. A poll costs about as much for one record of a track as
    for a hundred, so with many groups a few large polls are far cheaper than many small ones.

    >>> poll_delay(1, 0, 1e6), poll_delay(11, 0, 1e6), poll_delay(500, 0, 1e6)
    (0.0, 0.2, 2.0)

    There is no delay during a backlog, nor at a lag for which records may be skipped.

    >>> poll_delay(11, 5000, 1e6), poll_delay(11, 500, 400), poll_delay(11, None, 1e6)
    (0.0, 0.0, 0.0)
    """
    if lag is None or lag >= min(WORTH_A_POLL * tracks, max_lag):
        return 0.0
    return min(DELAY_PER_TRACK * (tracks - 1), LONGEST_DELAY)


class Poller(threading.Thread):
    def __init__(self, state: StreamState, source: LiveSource, save_every: float) -> None:
        super().__init__(name=f"poll-{state.name}", daemon=True)
        self._state, self._source, self._save_every = state, source, save_every
        self.count()

    def run(self) -> None:
        state, source, save_at = self._state, self._source, -math.inf
        kafka = state.intake.stream.kafka
        while not state.stopping:
            state.feed(source.poll(state.save, paused=state.waiting.full))
            self.count()
            if (state.changed or state.positions) and time.monotonic() >= save_at:
                source.commit(state.save())
                save_at = time.monotonic() + self._save_every
            if kafka and not state.join:  # the lag of a join does not show its labels' backlog
                time.sleep(poll_delay(len(state.tracks), source.status.lag, kafka.max_lag))
        source.commit(state.save())
        source.close()

    def count(self) -> None:
        """Other threads read `counts`, since the intake's own counters change under them."""
        state = self._state
        skipped = state.intake.skipped
        self.counts = StreamStatus(
            state.name,
            (),
            records=state.intake.records,
            unlabelled=skipped[UNLABELLED],
            filtered=skipped[FILTERED],
            rejected=rejections(skipped),
            problem=state.feeder.problem,
        )
