"""Read the state without changing it, whether or not a daemon is using it."""

import math
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings
from monitor.detection.detector import Detector, Subject
from monitor.detection.incident import Incident
from monitor.errors import InputError
from monitor.pipeline.track import Key
from monitor.state.checkpoint import Head
from monitor.state.codec import decode
from monitor.state.database import FILE, damaged, require_current, require_file, verify
from monitor.state.incidents import IncidentTable
from monitor.stored import fill, load


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, so all that is read is of one moment."""
    try:
        require_file(folder)
        address = f"{(folder / FILE).resolve().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.execute("BEGIN")
            verify(connection, folder, thoroughly=False)
            require_current(connection, folder)
            yield connection
    except InputError:
        raise
    except (OSError, sqlite3.OperationalError) as error:
        advice = "run as the daemon's user"
        raise InputError(f"cannot read the state in {folder} ({error}): {advice}") from None
    except (sqlite3.Error, zlib.error, ValueError) as error:
        raise damaged(folder, error) from None


def incident_table(connection: sqlite3.Connection) -> IncidentTable:
    return IncidentTable(connection, threading.Lock())


def stored_incidents(
    folder: Path, stream: str | None = None, since: float = -math.inf, *, evidence: bool = False
) -> list[Incident]:
    """Oldest first: the open ones, and those that ended at or after `since`."""
    with reading(folder) as connection:
        return incident_table(connection).listed(stream, since, evidence=evidence)


def stored_head(connection: sqlite3.Connection, stream: str) -> Head | None:
    row = connection.execute("SELECT data FROM streams WHERE stream = ?", (stream,)).fetchone()
    return load(Head, decode(row[0])) if row else None


def stored_detectors(settings: Settings, stream: StreamSettings) -> dict[Key, Detector]:
    """As they were last saved, each with its reference and its acceptances in `history`. Those
    that were saved under another label, time or step are left out."""
    detectors, windows = {}, {window.name: window for window in stream.windows}
    with reading(settings.state_dir) as connection:
        head = stored_head(connection, stream.name)
        valid = head.valid_windows(stream) if head else ()
        for key, track in head.tracks.items() if head else ():
            if track.detector and key.window in valid:
                query = "SELECT data FROM parts WHERE stream = ? AND name = ?"
                (data,) = connection.execute(query, (stream.name, track.detector)).fetchone()
                subject = Subject(stream.name, key.window, key.group, windows[key.window].panes)
                detector = Detector(subject, settings.alerts, settings.battery)
                detectors[key] = fill(detector, decode(data))
    return detectors
