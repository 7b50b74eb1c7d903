"""A registry's schemas, fetched in the background so that polling never waits for the registry."""

import threading
import time
from collections.abc import Iterable
from typing import NamedTuple

from monitor.config.formats import FormatSettings
from monitor.sources.decoders.confluent import schema_id
from monitor.sources.decoders.registry import Registry, RegistryError
from monitor.sources.decoders.rows import Schema
from monitor.sources.decoders.schemas import registered_schema

RETRY_SECONDS = 1.0
ASK_AGAIN_SECONDS = 60.0
"""How long it is believed that the registry lacks a schema."""
_MAX_UNREADABLE = 10_000
UNKNOWN_SCHEMA = "unknown_schema"


class Unreadable(NamedTuple):
    """Why the messages of one schema are rejected."""

    reason: str
    advice: str
    since: float = 0


class SchemaCache:
    """Schemas by the prefix that names them. One thread calls it, and one of its own fetches."""

    def __init__(self, registry: Registry, settings: FormatSettings) -> None:
        self.error: str | None = None
        """Why the last attempt to fetch a schema failed, until one succeeds."""
        self._registry, self._settings = registry, settings
        self._schemas: dict[bytes, Schema] = {}
        self._unreadable: dict[bytes, Unreadable] = {}
        self._fetcher: threading.Thread | None = None
        self._retry_at = 0.0

    def get(self, prefix: bytes) -> Schema | Unreadable:
        return self._schemas.get(prefix) or self._unreadable.get(prefix) or _unknown(prefix)

    def missing(self, prefixes: Iterable[bytes]) -> list[bytes]:
        """Those on which the registry has not answered yet. It is asked about them."""
        now = time.monotonic()
        missing = [prefix for prefix in prefixes if not self._answered(prefix, now)]
        if missing and now >= self._retry_at and not (self._fetcher and self._fetcher.is_alive()):
            self._fetcher = threading.Thread(
                target=self._fetch, args=(missing[: _MAX_UNREADABLE // 2],), daemon=True
            )
            self._fetcher.start()
        return missing

    def _answered(self, prefix: bytes, now: float) -> bool:
        if prefix in self._schemas:
            return True
        unreadable = self._unreadable.get(prefix)
        return unreadable is not None and now - unreadable.since < ASK_AGAIN_SECONDS

    def _fetch(self, prefixes: list[bytes]) -> None:
        for prefix in prefixes:
            try:
                outcome = self._load(prefix)
            except (RegistryError, OSError) as error:
                self.error, self._retry_at = str(error), time.monotonic() + RETRY_SECONDS
                return
            except Exception as error:  # whatever a library makes of a schema that it cannot use
                advice = f"schema {schema_id(prefix)} of the registry cannot be used: {error}"
                outcome = Unreadable("unusable_schema", advice[:500])
            self.error = None
            if isinstance(outcome, Unreadable):
                self._unreadable[prefix] = outcome._replace(since=time.monotonic())
                if len(self._unreadable) > _MAX_UNREADABLE:
                    del self._unreadable[next(iter(self._unreadable))]
            else:
                self._schemas[prefix] = outcome

    def _load(self, prefix: bytes) -> Schema | Unreadable:
        found = self._registry.schema(schema_id(prefix))
        return registered_schema(found, self._settings) if found else _unknown(prefix)


def _unknown(prefix: bytes) -> Unreadable:
    return Unreadable(
        UNKNOWN_SCHEMA,
        f"the registry has no schema {schema_id(prefix)}: "
        "check that format.registry is the one that the producer uses",
    )
