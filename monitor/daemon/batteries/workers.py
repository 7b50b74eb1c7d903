"""Spawned processes behind an `Executor`. One that dies or hangs takes no other with it.

The standard process pool is broken for good by one dead worker, and cannot stop a running task.
"""

import logging
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Protocol, Self

from monitor.config.settings import Settings
from monitor.logs import configure_logging
from monitor.runtime import tune_interpreter

MAX_DEFAULT_WORKERS = 8
GIVING_WAY = 5
"""A niceness at which a worker gets a quarter of a core that a thread of the daemon wants too."""

_SPAWN = multiprocessing.get_context("spawn")
_log = logging.getLogger(__name__)


class Pool(Protocol):
    def lease(self) -> AbstractContextManager[Executor]:
        """An executor for one piece of work. What is not done at its end is given up."""
        ...

    def close(self) -> None: ...


class WorkerLostError(RuntimeError):
    """The process ended before its task did."""


class WorkersClosed(BaseException):
    """The daemon is stopping. Like a cancellation, this is not caught as a task's failure."""


class Workers(Executor):
    def __init__(self, count: int, on_restart: Callable[[], None], niceness: int = 0) -> None:
        self._workers = [_Worker(on_restart, niceness) for _ in range(count)]
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(count, thread_name_prefix="worker")
        self._abandoned = threading.Event()
        self._closed = False

    @classmethod
    def of(cls, settings: Settings, cores: int, on_restart: Callable[[], None]) -> Self:
        """One core is left to polling, unless groups queue for their batteries. Workers that have
        every core give way to polling and detection."""
        grouped = any(stream.group_by for stream in settings.streams)
        count = settings.workers or min(
            cores if grouped else max(1, cores - 1), MAX_DEFAULT_WORKERS
        )
        return cls(count, on_restart, GIVING_WAY if count >= cores else 0)

    def submit(self, task: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        return self._threads.submit(
            self._run, partial(task, *arguments, **options), self._abandoned
        )

    @contextmanager
    def lease(self) -> Iterator[Executor]:
        """For one piece of work. Tasks that are not done at its end are ended by force."""
        try:
            yield self
        finally:
            abandoned, self._abandoned = self._abandoned, threading.Event()
            abandoned.set()
            for worker in self._workers:
                worker.interrupt()

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False)
        self._abandoned.set()
        for worker in self._workers:
            worker.close()

    def _run(self, task: Callable[[], Any], abandoned: threading.Event) -> Any:
        """A task gets a second try, since its worker may have been killed for another's memory."""
        worker = self._idle.get()
        try:
            with suppress(WorkerLostError):
                return worker.call(task, abandoned)
            if self._closed:
                raise WorkersClosed
            return worker.call(task, abandoned)
        finally:
            self._idle.put(worker)


class _Worker:
    """One process, started when it is needed. One thread calls it, and any may stop it."""

    def __init__(self, on_restart: Callable[[], None], niceness: int) -> None:
        self._on_restart, self._niceness = on_restart, niceness
        self._lock = threading.Lock()
        self._running: tuple[Any, Connection] | None = None
        self._busy = False

    def call(self, task: Callable[[], Any], abandoned: threading.Event) -> Any:
        with self._lock:
            if abandoned.is_set():
                raise WorkerLostError("the task was given up")
            process, pipe = self._running = self._running or _spawn(self._niceness)
            self._busy = True
        try:
            pipe.send(task)
            result, error = pipe.recv()
        except (EOFError, OSError):
            process.join()
            pipe.close()
            if self._running:
                self._running = None
                self._on_restart()
                cause = "its task was overdue" if abandoned.is_set() else "it died"
                _log.warning(
                    "Replacing a worker", extra={"reason": cause, "exit": process.exitcode}
                )
            raise WorkerLostError(f"its worker ended with status {process.exitcode}") from None
        finally:
            self._busy = False
        if error:
            raise error
        return result

    def interrupt(self) -> None:
        with self._lock:
            if self._busy and (running := self._running):
                running[0].kill()

    def close(self) -> None:
        with self._lock:
            running, self._running = self._running, None
        if running:
            running[0].kill()
            running[0].join()


def _spawn(niceness: int) -> tuple[Any, Connection]:
    ours, theirs = _SPAWN.Pipe()
    process = _SPAWN.Process(target=_serve, args=(theirs, niceness), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def _serve(pipe: Connection, niceness: int) -> None:
    tune_interpreter()
    os.nice(niceness)
    for number in (signal.SIGINT, signal.SIGHUP):  # a terminal sends these to the whole group
        signal.signal(number, signal.SIG_IGN)
    configure_logging()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    while True:
        try:
            answer: tuple[Any, Exception | None] = (pipe.recv()(), None)
        except Exception as error:
            answer = (None, error)
        try:
            pipe.send(answer)
        except OSError:  # the daemon is gone
            return


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(0)
