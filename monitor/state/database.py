"""The state file: its format, and refusing one that must not be written to."""

import fcntl
import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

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
    stream TEXT NOT NULL, track TEXT NOT NULL, id TEXT NOT NULL, written REAL NOT NULL, ended TEXT,
    brief BLOB NOT NULL, suspects BLOB NOT NULL, data BLOB NOT NULL, PRIMARY KEY (stream, track, id)
);
CREATE TABLE reviews (
    stream TEXT NOT NULL, record TEXT NOT NULL, class TEXT NOT NULL, PRIMARY KEY (stream, record)
);
CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT, written REAL NOT NULL,
    stream TEXT NOT NULL, old TEXT, new TEXT, done INTEGER NOT NULL DEFAULT 0, refusal TEXT
);
ALTER TABLE requests ADD COLUMN task TEXT;
ALTER TABLE requests ADD COLUMN answer TEXT;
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
    if folder:
        require_file(folder)
    try:
        connection = sqlite3.connect(
            folder / FILE if folder else ":memory:", check_same_thread=False
        )
    except sqlite3.Error as error:
        raise InputError(f"cannot use the state in {folder}: {error}") from None
    try:
        if folder:
            verify(connection, folder)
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


def require_file(folder: Path) -> None:
    if not (folder / FILE).is_file():
        raise InputError(f"no state in {folder.resolve()}: state_dir must be the daemon's")
    if not (folder / FILE).stat().st_size:
        raise damaged(folder, f"{FILE} is empty")


def require_current(connection: sqlite3.Connection, folder: Path) -> None:
    """For the commands that leave an upgrade to the daemon."""
    if (found := format_of(connection)) < FORMAT:
        raise InputError(
            f"the state in {folder} is from an earlier labelmon (format {found}), and is not "
            "upgraded yet. Start this version's daemon once with `labelmon run`, which upgrades it"
        )


def verify(connection: sqlite3.Connection, folder: Path | None, *, thoroughly: bool = True) -> None:
    """A thorough check reads the whole file."""

    def ask(question: str) -> Any:
        return connection.execute(f"PRAGMA {question}").fetchone()[0]

    application, version = ask("application_id"), ask("user_version")
    integrity = ask("quick_check(1)") if thoroughly else "ok"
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
