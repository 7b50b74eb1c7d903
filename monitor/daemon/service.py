"""Wire the streams, the workers, the threads and the port together, and take them down."""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC
from functools import partial
from typing import Self

from apscheduler.schedulers.background import BackgroundScheduler
from joblib import cpu_count

from monitor.config.settings import Settings
from monitor.daemon.batteries.dask import DaskCluster
from monitor.daemon.batteries.turns import Batteries
from monitor.daemon.batteries.workers import Pool, Workers
from monitor.daemon.http.server import Server
from monitor.daemon.polling.kafka import open_kafka
from monitor.daemon.preflight import Access
from monitor.daemon.round_robin import RoundRobin
from monitor.daemon.signals import Signals
from monitor.daemon.stream import OpenSource, Stream
from monitor.errors import InputError
from monitor.export.privacy import Redaction
from monitor.export.snapshot import Snapshot
from monitor.pipeline.trusted import Trusted, read_all_trusted
from monitor.state.store import Store

PRUNE_INTERVAL = 60
STREAMS_STOP, PROCESS_STOP = 4, 9
"""Seconds that the polling threads, and then the whole process, get to end."""

_log = logging.getLogger(__name__)


class Daemon:
    """`with` starts and stops it. The source is Kafka unless another is given."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        open_source: OpenSource | None = None,
        config: str | None = None,
    ) -> None:
        self.ready = False
        self._settings, self._store, self._config = settings, store, config
        self._open_source = open_source or partial(open_kafka, store.instance)
        self._worker_restarts = 0
        self._reload_failed = False
        self.incidents = store.incidents
        self._trusted = read_all_trusted(settings)
        self._streams = self._restore(settings, self._trusted)
        self._pool = self._open_pool()
        self._server = Server(settings.listen, Access.of(settings.http), self)
        self.url = self._server.url
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
        )
        self._scheduler.add_job(self._prune, "interval", seconds=PRUNE_INTERVAL)

    def __enter__(self) -> Self:
        gc.freeze()  # so that the collection of each minute passes over the libraries
        self._start_streams()
        self._scheduler.start()
        self.ready = True
        self._server.start()
        _log.info("Serving", extra={"url": self.url})
        return self

    def __exit__(self, *error: object) -> None:
        self.ready = False
        self._scheduler.shutdown(wait=False)
        self._stop_streams()
        self._server.shutdown()
        self._server.server_close()
        _log.info("Stopped")

    def serve(self, signals: Signals, load: Callable[[], Settings] | None = None) -> None:
        """Run until a signal ends the process. SIGHUP reloads, if there is something to load."""
        while (number := signals.wait(1)) is None or (number == signal.SIGHUP and load):
            if number and load:
                self._reload(load)
            if not self.healthy:
                raise RuntimeError("a polling thread has ended")
        last_resort = threading.Timer(PROCESS_STOP, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()

    @property
    def healthy(self) -> bool:
        return all(stream.alive for stream in self._streams)

    @property
    def _save_error(self) -> str | None:
        return next(filter(None, (stream.state.save_error for stream in self._streams)), None)

    def snapshot(self) -> Snapshot:
        now = time.time()
        return Snapshot(
            time=now,
            streams=tuple(stream.status(now) for stream in self._streams),
            state_error=self._save_error,
            worker_restarts=self._worker_restarts,
            reload_failed=self._reload_failed,
            config=self._config,
            scheme="https" if self._settings.http.tls_certfile else "http",
        )

    def _start_streams(self) -> None:
        group_by = {stream.name: stream.group_by for stream in self._settings.streams}
        self._server.redaction = Redaction(self._store.instance, group_by)
        batteries = Batteries(self._settings, self._pool)
        for stream in self._streams:
            stream.start()
        RoundRobin("detection", self._streams, lambda stream: stream.detection.take_turn()).start()
        RoundRobin(
            "battery", self._streams, lambda stream: batteries.take_turn(stream.state)
        ).start()

    def _prune(self) -> None:
        gc.collect()
        before = time.time() - self._settings.history.total_seconds()
        suspended = [name for stream in self._streams for name in stream.detection.suspended]
        self._store.prune(before, [stream.name for stream in self._streams], suspended)

    def _reload(self, load: Callable[[], Settings]) -> None:
        try:
            settings = load()
            for name in ("listen", "state_dir"):
                if getattr(settings, name) != getattr(self._settings, name):
                    raise InputError(f"a change of {name} needs a restart")
            access = Access.of(settings.http)
            self._switch(settings)
        except InputError as error:
            self._reload_failed = True
            _log.error("The configuration is not reloaded, and the old one stays: %s", error)
        else:
            self._server.access, self._reload_failed = access, False
            _log.info("The configuration is reloaded")

    def _switch(self, settings: Settings) -> None:
        """Go through the saved state, as a restart does."""
        if self._save_error:
            raise InputError(f"the state would be lost: {self._save_error}")
        trusted = read_all_trusted(settings)
        earlier = {stream.name: stream for stream in self._streams}
        self._stop_streams()
        streams = None
        try:
            streams = self._restore(settings, trusted)
            self._settings, self._trusted = settings, trusted
        finally:
            streams = streams or self._restore(self._settings, self._trusted)
            for stream in streams:
                if stream.name in earlier:
                    stream.continue_from(earlier[stream.name])
            self._streams, self._pool = streams, self._open_pool()
            self._start_streams()

    def _restore(self, settings: Settings, trusted: Mapping[str, Trusted]) -> list[Stream]:
        return [
            Stream(settings, one, self._store, self._open_source, trusted[one.name])
            for one in settings.streams
        ]

    def _stop_streams(self) -> None:
        deadline = time.monotonic() + STREAMS_STOP
        for stream in self._streams:
            stream.stop()
        for stream in self._streams:
            stream.join(deadline)
        self._pool.close()

    def _open_pool(self) -> Pool:
        """The cores are those of a container's limit."""
        local = Workers.of(self._settings, cpu_count(), self._count_restart)
        address = self._settings.dask_scheduler
        return DaskCluster(address, local) if address else local

    def _count_restart(self) -> None:
        self._worker_restarts += 1
