"""Records into messages that a stream's `format` reads, for `publish`."""

import json
import logging
from collections.abc import Callable
from typing import Any

from monitor.config.field_names import name_key
from monitor.config.formats import FormatSettings
from monitor.errors import InputError
from monitor.sources.decoders.binary import varint
from monitor.sources.decoders.confluent import indexes_prefix
from monitor.sources.decoders.registry import Registry
from monitor.sources.decoders.schemas import configured_schema, registered_schema
from monitor.sources.decoders.writing import Fitter
from monitor.sources.messages import Record

_log = logging.getLogger(__name__)
_to_json = json.JSONEncoder(separators=(",", ":")).encode


class Encoder:
    """With a registry, it writes in the newest schema of the subject `<topic>-value`."""

    def __init__(self, settings: FormatSettings, topic: str, label: str) -> None:
        self._settings, self._label = settings, label
        self._fitter = Fitter()
        self._prefix = b""
        self._count = 0
        self._write: Callable[[Record], bytes] = lambda record: _to_json(record).encode()
        if settings.type != "json":
            self._write = self._writer(topic)

    def encode(self, record: Record) -> bytes:
        self._count += 1
        for key in reversed(
            self._settings.records_at.split(".") if self._settings.records_at else ()
        ):
            record = {key: record}
        known = len(self._fitter.left_out)
        try:
            payload = self._write(record)
        except (ValueError, TypeError, OverflowError) as error:
            raise InputError(f"record {self._count:,} does not fit the schema: {error}") from None
        if len(self._fitter.left_out) > known:
            self._report(list(self._fitter.left_out)[known:])
        length = varint(len(payload)) if self._settings.length_prefixed else b""
        return self._prefix + length + payload

    def _report(self, left_out: list[str]) -> None:
        if name_key(self._label) in map(name_key, left_out):
            raise InputError(f"the schema has no field {self._label}, so the labels would be lost")
        _log.warning("Fields that the schema lacks are not sent: %s", ", ".join(left_out))

    def _writer(self, topic: str) -> Callable[[Record], bytes]:
        schema: Any = self._registered(topic) or configured_schema(self._settings)
        if self._settings.type == "avro":
            from monitor.sources.decoders.avro_writing import avro_writer

            return avro_writer(schema, self._fitter)
        from monitor.sources.decoders.proto_files import message_type
        from monitor.sources.decoders.protobuf_writing import protobuf_writer

        if not self._prefix:
            return protobuf_writer(schema.descriptor, self._fitter)
        paths = {one.descriptor: path for path, one in schema.types.items()}
        descriptor = message_type([schema.file], self._settings.message)
        if descriptor not in paths:
            raise InputError(f"{descriptor.full_name} is only imported by the registry's schema")
        self._prefix += indexes_prefix(paths[descriptor])
        return protobuf_writer(descriptor, self._fitter)

    def _registered(self, topic: str) -> Any:
        """The subject's schema. A new subject gets the one in `format.schema`."""
        settings, subject = self._settings, f"{topic}-value"
        if settings.registry is None:
            return None
        registry = Registry(settings.registry)
        if not (latest := registry.latest(subject)) and settings.schema_file:
            configured_schema(settings)
            text = settings.schema_file.read_text(encoding="utf-8-sig", errors="replace")
            registry.register(subject, settings.type, text)
            latest = registry.latest(subject)
        if not latest:
            raise InputError(f"the registry has no subject {subject}: give format.schema")
        number, found = latest
        if found.type != settings.type:
            raise InputError(f"the subject {subject} holds {found.type}, and not {settings.type}")
        self._prefix = b"\0" + number.to_bytes(4)
        return registered_schema(found, settings)
