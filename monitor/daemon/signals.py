"""The signals that steer the daemon, for its main thread to read."""

import queue
import signal


class Signals:
    """Make this first, so that a signal during a slow start is kept and not fatal."""

    def __init__(self) -> None:
        self._received: queue.SimpleQueue[int] = queue.SimpleQueue()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda received, frame: self._received.put(received))

    def wait(self, seconds: float) -> int | None:
        """One signal for all that have come: a stop goes first, and many reloads are one."""
        try:
            received = {self._received.get(timeout=seconds)}
        except queue.Empty:
            return None
        received.update(self._received.get() for _ in range(self._received.qsize()))
        return min(received, key=lambda number: number == signal.SIGHUP)
