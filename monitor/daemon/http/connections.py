"""Limits on the HTTP port's connections, so that slow clients cannot use it up."""

import contextlib
import socket
import threading
import time

MAX_CONNECTIONS, MAX_PAGES = 128, 32
"""Pages take only some of the connections, so that a probe can always have one."""
REQUEST_SECONDS, ANSWER_SECONDS = 10.0, 30.0


class Connections:
    """Bounds the number of connections and their time. Ending one also ends its thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._asking: dict[socket.socket, float] = {}
        self._answering: dict[socket.socket, float] = {}
        """Each connection's deadline, oldest first."""

    def add(self, connection: socket.socket) -> None:
        """At the limit, the client that has taken longest over its request makes room."""
        with self._lock:
            if len(self._asking) + len(self._answering) >= MAX_CONNECTIONS:
                self._end(next(iter(self._asking)))
            self._asking[connection] = time.monotonic() + REQUEST_SECONDS

    def begin_page(self, connection: socket.socket) -> bool:
        with self._lock:
            if len(self._answering) >= MAX_PAGES or self._asking.pop(connection, None) is None:
                return False
            self._answering[connection] = time.monotonic() + ANSWER_SECONDS
            return True

    def end_overdue(self) -> None:
        with self._lock:
            now = time.monotonic()
            for connection, deadline in (self._asking | self._answering).items():
                if now > deadline:
                    self._end(connection)

    def remove(self, connection: socket.socket) -> None:
        with self._lock:
            self._asking.pop(connection, None)
            self._answering.pop(connection, None)

    def _end(self, connection: socket.socket) -> None:
        self._asking.pop(connection, None)
        with contextlib.suppress(OSError):
            # A TLS socket's own method would take its session away from the thread that reads it.
            socket.socket.shutdown(connection, socket.SHUT_RDWR)
