"""The signals that steer the daemon, as a queue that its main thread reads."""

import queue
import signal


class Signals:
    """Make this first, so that a signal during a slow start is kept and not fatal."""

    def __init__(self) -> None:
        self._received: queue.SimpleQueue[int] = queue.SimpleQueue()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda received, frame: self._received.put(received))

    def wait(self, seconds: float) -> int | None:
        try:
            return self._received.get(timeout=seconds)
        except queue.Empty:
            return None
