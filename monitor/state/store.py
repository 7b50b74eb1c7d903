"""Save each stream in one transaction, and load it again."""

import fcntl
import json
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from monitor.arrays import Tree
from monitor.detection.incident import Incident
from monitor.errors import InputError
from monitor.state.database import connect, create, lock
from monitor.state.incidents import IncidentTable
from monitor.state.requests import Request, RequestAnswer, pending
from monitor.state.upgrade import upgrade

_log = logging.getLogger(__name__)
MAX_UNSAVED_POINTS = 20_000
"""While saving fails, older points than these are lost."""


@dataclass(frozen=True)
class Additions:
    """The rows that a save adds to those before. A track is given by its name."""

    history: Sequence[tuple[str, Tree]] = ()
    """Points, each with its track."""
    incidents: Mapping[tuple[str, str], Incident] = field(default_factory=dict)
    """By track and id. Each replaces what was stored of it."""
    answers: Mapping[int, RequestAnswer] = field(default_factory=dict)
    """To the requests that were dealt with."""
    decisions: Mapping[str, str] = field(default_factory=dict)
    """The class that a review gave to each record."""

    def __add__(self, later: Self) -> Self:
        return type(self)(
            (*self.history, *later.history)[-MAX_UNSAVED_POINTS:],
            {**self.incidents, **later.incidents},
            {**self.answers, **later.answers},
            {**self.decisions, **later.decisions},
        )


@dataclass(frozen=True)
class Checkpoint:
    """A stream at one moment."""

    head: bytes
    """The offsets, with whatever changes from record to record."""
    parts: Mapping[str, Callable[[], bytes]]
    """The large rest. A part never changes under its name, so each is encoded and written once."""
    additions: Additions = field(default_factory=Additions)


class InUseError(InputError):
    """Another process has the state."""


class Store:
    """The state folder, held against other processes. Any thread may use it.

    Without a folder, the state lives in memory. Whoever wants a state that is held `briefly` waits
    for it.
    """

    def __init__(self, folder: Path | None, *, briefly: bool = False) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._held = _claim(folder, briefly) if folder else ExitStack()
        try:
            if folder:
                create(folder)
            self._connection = connect(folder)
        except InputError:
            self._held.close()
            raise
        try:
            if folder:
                upgrade(self._connection, folder)
        except (OSError, sqlite3.Error, InputError) as error:
            self.__exit__()
            failed = f"the state in {folder} is not upgraded ({error}), and was left as it is"
            raise error if isinstance(error, InputError) else InputError(failed) from None
        self.instance: str = self._query("SELECT id FROM instance")[0][0]
        """Names this state, and so this instance in its consumer groups."""
        self.incidents = IncidentTable(self._connection, self._lock)

    def head(self, stream: str) -> bytes | None:
        rows = self._query("SELECT data FROM streams WHERE stream = ?", stream)
        return rows[0][0] if rows else None

    def part(self, stream: str, name: str) -> bytes:
        rows = self._query("SELECT data FROM parts WHERE stream = ? AND name = ?", stream, name)
        return bytes(rows[0][0])

    def history(self, stream: str, track: str, limit: int) -> list[dict[str, Any]]:
        """The newest points, oldest first."""
        query = (
            "SELECT point FROM history WHERE stream = ? AND track = ? ORDER BY rowid DESC LIMIT ?"
        )
        return [json.loads(row[0]) for row in reversed(self._query(query, stream, track, limit))]

    def requests(self, stream: str, after: int = 0) -> list[Request]:
        """Those that are not dealt with, and whose id is above `after`."""
        with self._lock:
            return pending(self._connection, stream, after)

    def save(self, stream: str, checkpoint: Checkpoint) -> None:
        """Write all of it, or raise and write nothing. One thread saves a stream at a time."""
        now, execute = time.time(), self._connection.execute
        stored = {row[0] for row in self._query("SELECT name FROM parts WHERE stream = ?", stream)}
        new = {name: data() for name, data in checkpoint.parts.items() if name not in stored}
        with self._lock, self._connection:
            execute("REPLACE INTO streams VALUES (?, ?, ?)", (stream, now, checkpoint.head))
            for name in stored - checkpoint.parts.keys():
                execute("DELETE FROM parts WHERE stream = ? AND name = ?", (stream, name))
            for name, data in new.items():
                # Given as a parameter, the data would be copied twice.
                row = (stream, name, len(data))
                number = execute("INSERT INTO parts VALUES (?, ?, zeroblob(?))", row).lastrowid
                with self._connection.blobopen("parts", "data", number or 0) as blob:
                    blob.write(data)
            self._add(stream, now, checkpoint.additions)

    def _add(self, stream: str, now: float, additions: Additions) -> None:
        execute = self._connection.execute
        for track, point in additions.history:
            row = (stream, track, now, json.dumps(point))
            execute("INSERT INTO history VALUES (?, ?, ?, ?)", row)
        for (track, _), incident in additions.incidents.items():
            self.incidents.write(stream, track, incident, now)
        if additions.decisions:
            self.incidents.write_decisions(stream, additions.decisions)
        for number, (text, refused) in additions.answers.items():
            execute(
                "UPDATE requests SET done = 1, answer = ?, refusal = ? WHERE id = ?",
                (text, text if refused else None, number),
            )

    def prune(self, before: float, streams: Sequence[str], kept: Sequence[str] = ()) -> None:
        """Forget the history from before this time, but for the incidents with the ids in `kept`,
        and streams not among these or saved since."""
        execute = self._connection.execute
        try:
            with self._lock, self._connection:
                execute("DELETE FROM history WHERE written < ?", (before,))
                execute("DELETE FROM requests WHERE done AND written < ?", (before,))
                stale = execute("SELECT stream FROM streams WHERE saved < ?", (before,)).fetchall()
                for stream in {row[0] for row in stale}.difference(streams):
                    execute("DELETE FROM streams WHERE stream = ?", (stream,))
                    execute("DELETE FROM parts WHERE stream = ?", (stream,))
                self.incidents.prune(before, streams, kept, time.time())
        except sqlite3.Error as error:
            _log.warning("Old history is not deleted: %s", error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._connection.close()
        self._held.close()

    def _query(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()


def _claim(folder: Path, briefly: bool) -> ExitStack:
    """The samples in the state are the user's traffic, so nobody else may read them.

    Claimants queue at a lock on the folder itself, which a brief holder keeps until it is done.
    """
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as queue:
            queue.callback(os.close, turn := os.open(folder, os.O_RDONLY))
            fcntl.flock(turn, fcntl.LOCK_EX)
            # `labelmon accept` takes the lock for an instant, to see whether a daemon is running.
            for _ in range(5):
                if (descriptor := lock(folder)) is not None:
                    held = queue.pop_all() if briefly else ExitStack()
                    held.callback(os.close, descriptor)
                    return held
                time.sleep(0.1)
    except OSError as error:
        raise InputError(f"cannot keep state in {folder}: {error.strerror}") from None
    raise InUseError(
        f"the state in {folder} is in use by another process: stop that one, "
        "or give each instance its own state_dir"
    )
