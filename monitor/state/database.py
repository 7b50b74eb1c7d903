"""The state file: its format, and refusing one that must not be written to."""

import fcntl
import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from monitor.errors import InputError

FILE = "state.sqlite"
FORMAT = 2
_APPLICATION = int.from_bytes(b"lmon")
_SCHEMA = """
CREATE TABLE instance (id TEXT NOT NULL);
CREATE TABLE streams (stream TEXT PRIMARY KEY, saved REAL NOT NULL, data BLOB NOT NULL);
CREATE TABLE parts (
    stream TEXT NOT NULL, name TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (stream, name)
);
CREATE TABLE history (
    stream TEXT NOT NULL, track TEXT NOT NULL, written REAL NOT NULL, point TEXT NOT NULL
);
CREATE INDEX history_by_track ON history (stream, track);
CREATE INDEX history_by_age ON history (written);
CREATE TABLE incidents (
    stream TEXT NOT NULL, track TEXT NOT NULL, id TEXT NOT NULL,
    written REAL NOT NULL, data BLOB NOT NULL, PRIMARY KEY (stream, track, id)
);
CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT, written REAL NOT NULL,
    stream TEXT NOT NULL, old TEXT, new TEXT, done INTEGER NOT NULL DEFAULT 0, refusal TEXT
);
"""


def damaged(folder: Path | None, cause: object) -> InputError:
    return InputError(
        f"the state in {folder} is damaged ({cause}), and was left as it is. "
        "Restore it from a backup, or move the folder away to start afresh"
    )


def lock(folder: Path) -> int | None:
    """Take the folder for this process until the returned descriptor is closed or the process
    ends. None if another process has it."""
    descriptor = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


@contextmanager
def new_file(path: Path) -> Iterator[sqlite3.Connection]:
    """A private database that gets its name only once it is whole."""
    unfinished = path.with_suffix(".partial")
    try:
        unfinished.unlink(missing_ok=True)
        unfinished.touch(0o600)
        with closing(sqlite3.connect(unfinished)) as connection:
            connection.execute("PRAGMA journal_mode = OFF")
            yield connection
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def create(folder: Path) -> None:
    """Set the file up if there is none. So an empty one is always a sign of damage."""
    try:
        if not (folder / FILE).exists():
            with new_file(folder / FILE) as connection:
                _set_up(connection)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot keep state in {folder}: {error}") from None


def _set_up(connection: sqlite3.Connection) -> None:
    connection.executescript(
        f"""BEGIN; {_SCHEMA} INSERT INTO instance VALUES ('{uuid.uuid4().hex}');
        PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {FORMAT}; COMMIT;"""
    )


def connect(folder: Path | None) -> sqlite3.Connection:
    """Open the folder's file in whichever format it has. Without a folder it is in memory."""
    if folder and not (folder / FILE).stat().st_size:
        raise damaged(folder, f"{FILE} is empty")
    try:
        connection = sqlite3.connect(
            folder / FILE if folder else ":memory:", check_same_thread=False
        )
    except sqlite3.Error as error:
        raise InputError(f"cannot use the state in {folder}: {error}") from None
    try:
        if folder:
            _verify(connection, folder)
        else:
            _set_up(connection)
        connection.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
            PRAGMA journal_size_limit = {2**23};"""
        )
    except (sqlite3.Error, InputError) as error:
        connection.close()
        if isinstance(error, sqlite3.OperationalError):
            raise InputError(f"cannot use the state in {folder}: {error}") from None
        raise error if isinstance(error, InputError) else damaged(folder, error) from None
    return connection


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _verify(connection: sqlite3.Connection, folder: Path | None) -> None:
    application, version, integrity = (
        connection.execute(f"PRAGMA {question}").fetchone()[0]
        for question in ("application_id", "user_version", "quick_check(1)")
    )
    if application != _APPLICATION:
        raise damaged(folder, f"{FILE} is another program's database")
    if version > FORMAT:
        raise InputError(
            f"the state in {folder} is from a newer labelmon (format {version}; this one reads "
            f"{FORMAT}), and was left as it is. Upgrade labelmon, or set another state_dir"
        )
    if integrity != "ok":
        raise damaged(folder, " ".join(integrity.split()))
    if not connection.execute("SELECT id FROM instance").fetchone():
        raise damaged(folder, "it names no instance")
