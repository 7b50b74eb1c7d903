"""The threads in which the streams take turns."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from monitor.daemon.batteries.workers import WorkersClosed
from monitor.daemon.stream import Stream

IDLE = 0.1
"""Seconds that a thread sleeps when no stream has work. The wall clock plays no part in it."""

_log = logging.getLogger(__name__)


class RoundRobin(threading.Thread):
    """Gives each stream one turn in every round, and ends when they have stopped.

    `turn` returns whether there was anything to do.
    """

    def __init__(
        self, name: str, streams: Sequence[Stream], turn: Callable[[Stream], bool]
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._streams, self._turn = streams, turn

    def run(self) -> None:
        while running := [stream for stream in self._streams if not stream.state.stopping]:
            if not sum(map(self._give_turn, running)):
                time.sleep(IDLE)

    def _give_turn(self, stream: Stream) -> bool:
        try:
            return self._turn(stream)
        except (Exception, WorkersClosed):
            if not stream.state.stopping:  # or else its workers were taken away on purpose
                facts = {"stream": stream.name, "thread": self.name}
                _log.exception("An assessment failed", extra=facts)
            return False
