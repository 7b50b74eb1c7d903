"""One stream at run time: its state, its source and its polling thread, and their status."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Self, TypeAlias

from monitor.arrays import Tree
from monitor.assessment import Assessment
from monitor.battery.tasks import seconds_until
from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings
from monitor.daemon.detection import Detection
from monitor.daemon.polling.joined import JoinedSource
from monitor.daemon.polling.kafka import join_kafka
from monitor.daemon.polling.poller import Poller
from monitor.daemon.stream_state import StreamState
from monitor.export.snapshot import StreamStatus, WindowStatus
from monitor.pipeline.trusted import Trusted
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
        save_every = settings.save_every.total_seconds()
        self.name, self._settings = stream.name, stream
        self.state = state = StreamState(settings, stream, store)
        since = state.feeder.read_from(time.time() - stream.delay, first_start=not state.positions)
        self._source = open_source(stream, state.positions, since)
        if state.join:
            self._source = join_kafka(stream, self._source, state.join, state.lock)
        self.detection = Detection(state, store, save_every, self._assigned, trusted)
        self._poller = Poller(state, self._source, save_every)

    def continue_from(self, earlier: Self) -> None:
        """After a reload: go on counting, and show the last results until there are new ones."""
        self._source.status = earlier._source.status
        self.state.continue_from(earlier.state)
        self._poller.count()

    def start(self) -> None:
        self._poller.start()

    @property
    def alive(self) -> bool:
        return self.state.stopping or self._poller.is_alive()

    def stop(self) -> None:
        self.state.stopping = True

    def join(self, deadline: float) -> None:
        """Make the last save, even if the polling thread is stuck in a call to Kafka."""
        self.detection.finish(deadline)
        self._poller.join(seconds_until(deadline))
        self.state.close()

    def status(self, now: float) -> StreamStatus:
        source, tracks = self._source.status, self.state.tracks
        own = [one for key, one in tracks.items() if self.detection.judges(key.group)]
        windows = tuple(one.result.status(now - self._settings.delay) for one in own)
        if not windows:  # other instances judge, or no group has been seen yet
            reason = "standby" if tracks or source.settled == frozenset() else "starting"
            windows = tuple(
                WindowStatus(Assessment(self.name, window.name, reason=reason), settings=window)
                for window in self._settings.windows
            )
        return replace(
            self._poller.counts,
            windows=windows,
            source_up=source.up,
            source_error=source.error,
            partitions=source.partitions,
            lag=source.lag,
            skipped_ahead=source.skipped_ahead,
            offset_resets=source.offset_resets,
            join=self._source.summary if isinstance(self._source, JoinedSource) else None,
        )

    def _assigned(self, group: str | None) -> bool | None:
        if (partitions := self._source.status.settled) is None:
            return None
        return not partitions.isdisjoint(self.state.intake.places.get(group, partitions))
