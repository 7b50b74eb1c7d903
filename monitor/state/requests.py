"""How `labelmon accept` and `review` reach the daemon: through the state file, which is private."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from monitor.errors import InputError
from monitor.state.database import connect, lock, require_current, require_file

Action = Literal["accept", "accept_incident", "revoke", "review"]
PATIENCE = 60
"""Seconds that a command waits for a running daemon."""


class Decision(NamedTuple):
    """One line of a review. The record is given by its id, or else by its place and offset."""

    record: str | None
    place: str | None
    offset: int | None
    given: str | None
    decision: str | None
    """`right`, or the correct class. None where the reviewer left it open."""


@dataclass(frozen=True)
class Request:
    id: int
    action: Action
    argument: Any
    """For `accept` the old and the new class, which are both None for the whole labelling. For
    `review` the decisions, and otherwise an id."""

    @classmethod
    def of(cls, number: int, old: str | None, new: str | None, task: str | None) -> Self:
        return cls(number, *json.loads(task)) if task else cls(number, "accept", (old, new))


class RequestAnswer(NamedTuple):
    text: str
    refused: bool = False


def request_accept(
    folder: Path, stream: str, old: str | None, new: str | None, seconds: float = PATIENCE
) -> bool:
    """Leave the request, and return whether a running daemon carried it out within `seconds`.

    Otherwise it stays in the state until the daemon gets to it. Every format takes it.
    """
    with _writing(folder) as connection, connection:
        number = connection.execute(
            "INSERT INTO requests (written, stream, old, new) VALUES (?, ?, ?, ?)",
            (time.time(), stream, old, new),
        ).lastrowid
    return await_answer(folder, number, seconds) is not None


def submit(folder: Path, stream: str, action: Action, argument: object) -> int | None:
    """Leave the request, and return its number."""
    with _writing(folder) as connection, connection:
        require_current(connection, folder)
        return connection.execute(
            "INSERT INTO requests (written, stream, task) VALUES (?, ?, ?)",
            (time.time(), stream, json.dumps([action, argument])),
        ).lastrowid


def await_answer(folder: Path, number: int | None, seconds: float = PATIENCE) -> str | None:
    """None if no daemon runs, or it takes longer. A refusal is raised."""
    deadline = time.monotonic() + seconds
    with _writing(folder) as connection:
        connection.row_factory = sqlite3.Row
        while True:
            waiting = _running(folder) and time.monotonic() < deadline
            query = "SELECT * FROM requests WHERE id = ? AND done"
            if row := dict(connection.execute(query, (number,)).fetchone() or {}):
                if row["refusal"]:
                    raise InputError(row["refusal"])
                return str(row.get("answer") or "")
            if not waiting:
                return None
            time.sleep(0.2)


def pending(connection: sqlite3.Connection, stream: str, after: int = 0) -> list[Request]:
    """Those that are not dealt with, and whose id is above `after`."""
    query = """SELECT id, old, new, task FROM requests
        WHERE stream = ? AND id > ? AND NOT done ORDER BY id"""
    return [Request.of(*row) for row in connection.execute(query, (stream, after))]


@contextmanager
def _writing(folder: Path) -> Iterator[sqlite3.Connection]:
    try:
        require_file(folder)
        with closing(connect(folder)) as connection:
            yield connection
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot write to {folder} ({error}): run as the daemon's user") from None


def _running(folder: Path) -> bool:
    if (descriptor := lock(folder)) is not None:
        os.close(descriptor)
    return descriptor is None
