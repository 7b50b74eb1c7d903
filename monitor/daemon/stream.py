"""One stream at run time: its polling thread, its turns in the two lanes, and its status."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Self, TypeAlias

from monitor.arrays import Tree
from monitor.assessment import Assessment
from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings
from monitor.daemon.backoff import BackOff
from monitor.daemon.detection import Detection
from monitor.daemon.joined import JoinedSource
from monitor.daemon.kafka import join_kafka
from monitor.daemon.stream_state import StreamState
from monitor.daemon.workers import Pool
from monitor.export.snapshot import StreamStatus, WindowStatus
from monitor.pipeline.track import Key
from monitor.pipeline.trusted import Trusted
from monitor.records.labelled import FILTERED, UNLABELLED
from monitor.sources.live import LiveSource
from monitor.state.store import Store

OpenSource: TypeAlias = Callable[[StreamSettings, Tree, float], LiveSource]
"""Takes the saved positions, and the time from which to read where there is none."""


class Stream:
    def __init__(
        self,
        settings: Settings,
        stream: StreamSettings,
        store: Store,
        open_source: OpenSource,
        trusted: Trusted | None = None,
    ) -> None:
        self.name = stream.name
        self.stopping = False
        self._save_every = settings.save_every.total_seconds()
        self._state = state = StreamState(settings, stream, store)
        self._detection = Detection(state, store, self._save_every, trusted)
        self._thread = threading.Thread(target=self._poll, name=f"poll-{self.name}", daemon=True)
        since = state.feeder.read_from(time.time() - stream.delay, first_start=not state.positions)
        self._source = open_source(stream, state.positions, since)
        if state.join:
            self._source = join_kafka(stream, self._source, state.join, state.lock)
        self._counts = self._count()

    def succeed(self, earlier: Self) -> None:
        """After a reload: go on counting, and show the last results until there are new ones."""
        self._state.intake.records = earlier._state.intake.records
        self._state.intake.skipped = earlier._state.intake.skipped
        self._source.status = earlier._source.status
        if self._state.join and earlier._state.join:
            self._state.join.counts = earlier._state.join.counts
        self._counts = self._count()
        for key, runner in self._state.runners.items():
            if (old := earlier._state.runners.get(key)) and old.era == runner.era:
                runner.succeed(old)

    def start(self) -> None:
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self.stopping or self._thread.is_alive()

    @property
    def save_error(self) -> str | None:
        return self._state.save_error

    def stop(self) -> None:
        self.stopping = True

    def join(self, deadline: float) -> None:
        """Make the last save, even if the polling thread is stuck in a call to Kafka."""
        self._detection.finish(deadline)
        self._thread.join(max(0, deadline - time.monotonic()))
        self._state.retire()

    def detect(self) -> bool:
        """A turn in the detection lane. Return whether there was anything to do."""
        return self._detection.take_turn(lambda: self.stopping)

    def assess(self, pool: Pool, backoff: BackOff) -> bool:
        """A turn in the battery lane: one battery, for the track that has waited longest.

        A window that cannot be judged costs next to nothing, so it does not end the turn.
        """
        due = [one for one in self._state.runners.values() if one.track.due and not one.finished]
        for runner in sorted(due, key=lambda runner: runner.turn_at):
            with self._state.lock:
                step, arrived = runner.track.step(), runner.arrived
            if step and not self.stopping:
                run = runner.finished = runner.assess(step, arrived, pool, backoff)
                if run.assessment.judged or run.assessment.failures:
                    break
        return bool(due)

    def status(self, now: float) -> StreamStatus:
        source, runners = self._source.status, self._state.runners
        own = [one for key, one in runners.items() if self._judges(key, source.settled)]
        windows = tuple(runner.status(now - self._state.intake.stream.delay) for runner in own)
        if not windows:  # other instances judge, or no group has been seen yet
            reason = "standby" if runners or source.settled == frozenset() else "starting"
            windows = tuple(
                WindowStatus(Assessment(self.name, window.name, reason=reason), settings=window)
                for window in self._state.intake.stream.windows
            )
        return replace(
            self._counts,
            windows=windows,
            source_up=source.up,
            source_error=source.error,
            partitions=source.partitions,
            lag=source.lag,
            skipped_ahead=source.skipped_ahead,
            offset_resets=source.offset_resets,
            join=self._source.summary if isinstance(self._source, JoinedSource) else None,
        )

    def _judges(self, key: Key, partitions: frozenset[str] | None) -> bool:
        """Not once its partitions have all gone to other instances: no alert could ever clear."""
        if partitions is None:
            return True
        return not partitions.isdisjoint(self._state.intake.places.get(key.group, partitions))

    def _poll(self) -> None:
        state, source, save_at = self._state, self._source, -math.inf
        while not self.stopping:
            state.feed(source.poll(state.save, paused=state.waiting.full))
            self._counts = self._count()
            if (state.changed or state.positions) and time.monotonic() >= save_at:
                source.commit(state.save())
                save_at = time.monotonic() + self._save_every
        source.commit(state.save())
        source.close()

    def _count(self) -> StreamStatus:
        rejected = dict(self._state.intake.skipped)
        unlabelled, filtered = rejected.pop(UNLABELLED, 0), rejected.pop(FILTERED, 0)
        return StreamStatus(
            self.name,
            (),
            records=self._state.intake.records,
            unlabelled=unlabelled,
            filtered=filtered,
            rejected=rejected,
            problem=self._state.feeder.problem,
        )
