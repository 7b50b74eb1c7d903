"""The one way from a topic's messages to a chunk of rows, whatever their encoding."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.config.formats import FormatSettings
from monitor.sources.chunk import Chunk
from monitor.sources.decoders.advice import advise
from monitor.sources.decoders.cache import SchemaCache, Unreadable
from monitor.sources.decoders.confluent import after_prefix, prefix_of, shared_prefix, split_indexes
from monitor.sources.decoders.json import JsonSchema, records_of
from monitor.sources.decoders.registry import Registry
from monitor.sources.decoders.rows import MAX_MESSAGE_BYTES, Decoded, Schema, positions
from monitor.sources.decoders.schemas import configured_schema
from monitor.sources.messages import Refusal

_MAX_LEAD = 20


class Decoder:
    """Reads the files that the settings name, and raises `InputError` if one is at fault. After
    that nothing raises or waits. One thread uses it, and the rows that it gives."""

    def __init__(self, settings: FormatSettings) -> None:
        self._settings = settings
        self._schema = configured_schema(settings)
        self._cache = None
        if settings.registry and settings.type != "json":  # JSON is read without its schema
            self._cache = SchemaCache(Registry(settings.registry), settings)
        self._inner_json = JsonSchema()
        self._prefix_lead = 0
        """How many more Avro messages could lately be read after a prefix than without one."""

    @property
    def error(self) -> str | None:
        """Why `ready` holds messages back, if that is more than a moment's wait."""
        return self._cache.error if self._cache else None

    @property
    def asks_registry(self) -> bool:
        """If not, every message is `ready`."""
        return self._cache is not None

    def ready(self, values: Sequence[bytes | None]) -> int:
        """How many of these messages, from the first on, can be decoded now. The next one waits
        for its schema, which is being fetched: keep it and those after it, and ask again."""
        if self._cache is None:
            return len(values)
        shared = shared_prefix(values)
        prefixes = [shared] if shared else [prefix_of(value or b"") for value in values]
        missing = self._cache.missing(filter(None, dict.fromkeys(prefixes)))
        return prefixes.index(missing[0]) if missing else len(values)

    def decode(
        self, values: Sequence[bytes | None], place: str, offsets: Ints, times: Floats | None = None
    ) -> Chunk:
        """Messages that are `ready`. The rows of one message share its offset and its time."""
        decoded = self._read_sized(values)
        if self._settings.records_at:
            decoded = self._unwrap(decoded, self._settings.records_at)
        offsets = np.asarray(offsets, np.int64)
        skipped, advice = {}, {}
        for reason, faults in positions(reason for _, reason in decoded.rejected).items():
            messages = [decoded.rejected[fault][0] for fault in faults]
            skipped[reason] = offsets[messages]
            if words := self._advise(values[messages[0]], reason):
                advice[reason] = words
        times = None if times is None else np.asarray(times)[decoded.messages]
        return Chunk(decoded.rows, place, offsets[decoded.messages], times, skipped, advice=advice)

    def _read_sized(self, values: Sequence[Any]) -> Decoded:
        if all(values) and max(map(len, values), default=0) <= MAX_MESSAGE_BYTES:
            return self._read(list(values))
        faults = positions(
            "tombstone" if value is None else "too_large" if len(value) > MAX_MESSAGE_BYTES else ""
            for value in values
        )
        kept = faults.pop("", [])
        rejected = Decoded.nothing((one, why) for why, some in faults.items() for one in some)
        return Decoded.merge([self._read([values[one] for one in kept]).renumbered(kept), rejected])

    def _read(self, values: list[bytes]) -> Decoded:
        if self._cache:
            return self._read_registered(values, self._cache)
        assert self._schema is not None
        if not values or min(values) >= b"\1":  # none begins as a prefix does
            return self._schema.read(values)
        if self._settings.type == "avro":
            return self._read_avro(values, self._schema)
        return self._schema.read(list(map(self._without_prefix, values)))

    def _read_registered(self, values: list[bytes], cache: SchemaCache) -> Decoded:
        shared = shared_prefix(values)
        if shared and not isinstance(only := cache.get(shared), Unreadable):
            return only.read([value[5:] for value in values])
        parts = []
        for prefix, messages in positions(map(prefix_of, values)).items():
            schema = cache.get(prefix) if prefix else self._schema or Unreadable("no_schema_id", "")
            if isinstance(schema, Unreadable):
                parts.append(Decoded.nothing((message, schema.reason) for message in messages))
            else:
                some = [values[message] for message in messages]
                payloads = list(map(after_prefix, some)) if prefix else some
                parts.append(schema.read(payloads).renumbered(messages))
        return Decoded.merge(parts)

    def _without_prefix(self, value: bytes) -> bytes:
        """Neither JSON nor protobuf begins with a zero byte of its own."""
        if value[:1] != b"\0":
            return value
        try:
            return value[5:] if self._settings.type == "json" else split_indexes(value[5:])[1]
        except ValueError:
            return b""

    def _read_avro(self, values: list[bytes], schema: Schema) -> Decoded:
        """Avro may well begin with a zero. So try both ways, and go by the way in which most of
        the topic's messages can be read."""
        bare = schema.read(values)
        framed = schema.read([value[5:] if value[:1] == b"\0" else value for value in values])
        lead = self._prefix_lead + len(bare.rejected) - len(framed.rejected)
        self._prefix_lead = max(-_MAX_LEAD, min(lead, _MAX_LEAD))
        return framed if lead > 0 else bare

    def _unwrap(self, outer: Decoded, path: str) -> Decoded:
        inner = outer.rows.values(path)
        texts = [row for row, value in enumerate(inner) if isinstance(value, str)]
        others = [
            (row, Refusal("nothing_at_records_at") if value is None else value)
            for row, value in enumerate(inner)
            if not isinstance(value, str)
        ]
        written = self._inner_json.read([inner[row].encode(errors="replace") for row in texts])
        records = Decoded.merge([written.renumbered(texts), records_of(others)])
        return Decoded.merge([records.renumbered(outer.messages), Decoded.nothing(outer.rejected)])

    def _advise(self, value: bytes | None, reason: str) -> str | None:
        if self._cache and value and (prefix := prefix_of(value)):
            schema = self._cache.get(prefix)
            if isinstance(schema, Unreadable) and schema.reason == reason:
                return schema.advice
        return advise(value, reason, self._settings)
