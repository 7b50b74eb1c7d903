"""One of the daemon's streams in this process, on a source that the test scripts."""

import queue
import time
from concurrent.futures import ThreadPoolExecutor

from monitor.config.settings import Settings
from monitor.daemon.batteries.turns import Batteries
from monitor.daemon.stream import Stream
from monitor.pipeline.trusted import read_all_trusted
from monitor.sources.live import Delivery, SourceStatus
from monitor.state.store import Store
from tests.flows import chunk_of
from tests.services.daemon import QUICK_BATTERY


class Rig:
    """`with` resumes from `folder`, and saves to it at the end."""

    def __init__(self, folder, battery=QUICK_BATTERY, **stream):
        stream = {"name": "edge", "windows": [{"size": 1000, "step": 500}]} | stream
        self.settings = Settings(battery=battery, streams=[stream])
        self._folder = folder
        self._deliveries = queue.Queue()
        self._taken = self.paused = False
        self.status = SourceStatus(up=True)

    def __enter__(self):
        self.store = Store(self._folder)
        try:
            (stream,) = self.settings.streams
            trusted = read_all_trusted(self.settings)[stream.name]
            self.stream = Stream(self.settings, stream, self.store, self._open, trusted)
        except BaseException:
            self.store.__exit__()
            raise
        self.stream.start()
        return self

    def __exit__(self, *error):
        self.stream.stop()
        self.stream.join(time.monotonic() + 60)
        self.store.__exit__()

    def feed(self, *records, **delivery):
        """Deliver the records, and take turns in both threads until all that they close is done."""
        self.deliver(*records, **delivery)
        while self.detect() or Batteries(self.settings, self).take_turn(self.stream.state):
            pass
        return self.assessments()

    def detect(self):
        return self.stream.detection.take_turn()

    def deliver(self, records=(), at=None, reached=None, behind=(), place="flows:0"):
        """Deliver the records, stamped `at`, and wait until the stream has taken them."""
        first = self.positions.get(place, 0)
        times = [time.time() if at is None else at] * len(records)
        chunks = [chunk_of(records, times, first, place)] if records else []
        positions = self.positions | {place: first + len(records)}
        self._deliveries.put(Delivery(chunks, reached, behind, positions))
        self._deliveries.join()

    def assessments(self, now=None):
        return [window.assessment for window in self.windows(now)]

    def windows(self, now=None):
        return self.stream.status(now or time.time()).windows

    # As the stream's pool:

    def lease(self):
        return ThreadPoolExecutor(1)

    # As its source:

    def _open(self, stream, positions, since):
        self.positions = positions
        return self

    def poll(self, save, paused=False):
        self.save, self.paused = save, paused
        if self._taken:
            self._deliveries.task_done()
        try:
            delivery, self._taken = self._deliveries.get(timeout=0.01), True
        except queue.Empty:
            delivery, self._taken = Delivery(positions=self.positions), False
        self.positions = delivery.positions
        return delivery

    def commit(self, saved):
        self.committed = saved

    def close(self):
        pass
