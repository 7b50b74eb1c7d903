"""The stored incidents, with their suspects and the decisions that reviews have made on them."""

import math
import sqlite3
import threading
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from monitor.detection.evidence import Evidence
from monitor.detection.incident import Incident
from monitor.detection.timeline import brief, without_reviewed
from monitor.scoring import parameters
from monitor.state.codec import decode, encode
from monitor.stored import dump, load

MAX_REVIEWS = 50_000
"""The newest decisions that are remembered for each stream."""


class IncidentTable:
    """A row holds its incident twice: `brief` is quick to read, and `data` has the evidence. The
    column `ended` overrules both.

    The methods that write are called inside the store's own lock and transaction.
    """

    def __init__(self, connection: sqlite3.Connection, lock: "threading.Lock") -> None:
        self._connection, self._lock = connection, lock

    def listed(
        self,
        stream: str | None = None,
        since: float = -math.inf,
        *,
        track: str | None = None,
        most: int = -1,
        evidence: bool = False,
    ) -> list[Incident]:
        """Oldest first: the open ones, and the newest of those last changed at or after `since`."""
        query = f"""SELECT rowid, {"data" if evidence else "brief"}, ended FROM incidents
            WHERE stream = coalesce(?, stream) AND track = coalesce(?, track)
            AND (ended IS NULL OR written >= ?) ORDER BY ended IS NULL DESC, rowid DESC LIMIT ?"""
        rows = sorted(self._query(query, stream, track, since, most))
        return [_loaded(data, ended) for _, data, ended in rows]

    def find(self, name: str, stream: str | None = None) -> Incident | None:
        """With its evidence."""
        query = "SELECT data, ended FROM incidents WHERE id = ? AND stream = coalesce(?, stream)"
        return next((_loaded(*row) for row in self._query(query, name, stream)), None)

    def with_suspects(self, name: str, *, reviewed: bool = False) -> Incident | None:
        """With the suspects that are handed out for review in place of its evidence."""
        query = "SELECT brief, ended, suspects FROM incidents WHERE id = ?"
        for data, ended, suspects in self._query(query, name):
            incident = replace(_loaded(data, ended), evidence=load(Evidence, decode(suspects)))
            decided = {} if reviewed else self.decisions(incident.stream)
            return without_reviewed(incident, decided)
        return None

    def decisions(self, stream: str) -> dict[str, str]:
        """The class that a review gave to each record, by the record's id."""
        return dict(self._query("SELECT record, class FROM reviews WHERE stream = ?", stream))

    def write(self, stream: str, track: str, incident: Incident, now: float) -> None:
        """It replaces what was stored of it. Suspects are only added, so that a file that was
        fetched early in a long incident can still be reviewed."""
        execute, identity = self._connection.execute, (stream, track, incident.id)
        query = "SELECT suspects FROM incidents WHERE stream = ? AND track = ? AND id = ?"
        row = execute(query, identity).fetchone()
        suspects = _extended(load(Evidence, decode(row[0])) if row else Evidence.empty(), incident)
        parts = [encode(dump(part)) for part in (brief(incident), incident, suspects)]
        execute(
            """INSERT INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (stream, track, id)
            DO UPDATE SET (written, ended, brief, suspects, data) = (excluded.written,
            excluded.ended, excluded.brief, excluded.suspects, excluded.data)""",
            (*identity, now, incident.ended, parts[0], parts[2], parts[1]),
        )

    def write_decisions(self, stream: str, decisions: Mapping[str, str]) -> None:
        rows = [(stream, record, name) for record, name in decisions.items()]
        self._connection.executemany("REPLACE INTO reviews VALUES (?, ?, ?)", rows)
        self._connection.execute(
            """DELETE FROM reviews WHERE rowid IN (SELECT rowid FROM reviews WHERE stream = ?
            ORDER BY rowid DESC LIMIT -1 OFFSET ?)""",
            (stream, MAX_REVIEWS),
        )

    def prune(
        self, before: float, streams: Collection[str], kept: Collection[str], now: float
    ) -> None:
        """An open incident stays however old it is. It ends if its stream is not among these."""
        execute = self._connection.execute
        others = f"stream NOT IN ({_marks(streams)})"
        ending = "UPDATE incidents SET ended = 'unconfirmed', written = ? WHERE ended IS NULL"
        execute(f"{ending} AND {others}", (now, *streams))
        old = f"ended IS NOT NULL AND written < ? AND id NOT IN ({_marks(kept)})"
        execute(f"DELETE FROM incidents WHERE {old}", (before, *kept))
        execute("DELETE FROM reviews WHERE stream NOT IN (SELECT stream FROM streams)")

    def _query(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()


def _marks(values: Collection[str]) -> str:
    return ", ".join("?" * len(values))


def _loaded(data: bytes, ended: Any) -> Incident:
    return replace(load(Incident, decode(data)), ended=ended)


def _extended(suspects: Evidence, incident: Incident) -> Evidence:
    """Those that still show one of its changes, and its new ones while there is room."""
    if incident.changes:
        suspects = suspects.where(suspects.showing(incident.pairs))
    evidence = incident.evidence
    new = evidence.disputed & ~np.isin(evidence.sample.tags.keys, suspects.sample.tags.keys)
    rows = np.flatnonzero(new)[: parameters.MAX_SUSPECTS - len(suspects)]
    return Evidence.concat([suspects, evidence.take(rows)])
