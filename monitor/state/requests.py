"""How `labelmon accept` reaches the daemon: through the state file, which is private."""

import os
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from monitor.errors import InputError
from monitor.state.database import FILE, connect, lock


@dataclass(frozen=True)
class Request:
    """Accept that class `old` is now called `new`, or without them the whole present labelling."""

    id: int
    stream: str
    old: str | None
    new: str | None


def request_accept(
    folder: Path, stream: str, old: str | None, new: str | None, seconds: float = 60
) -> bool:
    """Leave the request, and return whether a running daemon carried it out within `seconds`.

    Otherwise it stays in the state until the daemon gets to it.
    """
    try:
        if not (folder / FILE).is_file():
            raise InputError(f"no state in {folder.resolve()}: state_dir must be the daemon's")
        with closing(connect(folder)) as connection:
            with connection:
                number = connection.execute(
                    "INSERT INTO requests (written, stream, old, new) VALUES (?, ?, ?, ?)",
                    (time.time(), stream, old, new),
                ).lastrowid
            deadline = time.monotonic() + seconds
            while _running(folder) and time.monotonic() < deadline:
                query = "SELECT refusal FROM requests WHERE id = ? AND done"
                if answer := connection.execute(query, (number,)).fetchone():
                    if answer[0]:
                        raise InputError(answer[0])
                    return True
                time.sleep(0.2)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot write to {folder} ({error}): run as the daemon's user") from None
    return False


def _running(folder: Path) -> bool:
    if (descriptor := lock(folder)) is not None:
        os.close(descriptor)
    return descriptor is None
