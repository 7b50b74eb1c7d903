"""Bring a state file of an earlier format up to the present one, after a backup."""

import logging
import sqlite3
from pathlib import Path

from monitor.state.codec import decode, encode
from monitor.state.database import FORMAT, damaged, format_of, new_file
from monitor.state.migrations import MIGRATIONS, Migration

_log = logging.getLogger(__name__)


def upgrade(connection: sqlite3.Connection, folder: Path) -> None:
    """The caller holds the folder's lock. One transaction does it all, so a failure or a kill
    leaves the earlier format whole."""
    found = format_of(connection)
    if found == FORMAT:
        return
    backup = folder / f"state.format-{found}.sqlite"
    with new_file(backup) as copy:
        connection.backup(copy)
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for step in range(found, FORMAT):
            for statement in MIGRATIONS[step].statements:
                connection.execute(statement)
            for (stream,) in connection.execute("SELECT stream FROM streams").fetchall():
                try:
                    _migrate(connection, stream, MIGRATIONS[step])
                except sqlite3.OperationalError:
                    raise
                except Exception as error:  # whatever is wrong with the bytes
                    raise damaged(folder, f"stream {stream}: {error!r}") from None
        connection.execute(f"PRAGMA user_version = {FORMAT}")
    _log.info("The state is upgraded", extra={"format": FORMAT, "backup": str(backup)})


def _migrate(connection: sqlite3.Connection, stream: str, migration: Migration) -> None:
    execute = connection.execute
    (data,) = execute("SELECT data FROM streams WHERE stream = ?", (stream,)).fetchone()
    rows = execute("SELECT name, data FROM parts WHERE stream = ?", (stream,))
    head, parts = migration.stream(
        stream, decode(data), {name: decode(part) for name, part in rows}
    )
    execute("UPDATE streams SET data = ? WHERE stream = ?", (encode(head), stream))
    execute("DELETE FROM parts WHERE stream = ?", (stream,))
    for name, part in parts.items():
        execute("INSERT INTO parts VALUES (?, ?, ?)", (stream, name, encode(part)))
