"""Build schemas from files and from a registry's texts. Their libraries are optional, so they are
imported here, when they are needed."""

import importlib.util
from collections.abc import Mapping
from typing import NamedTuple

from monitor.config.formats import FormatSettings
from monitor.errors import InputError
from monitor.sources.decoders.json import JsonSchema
from monitor.sources.decoders.rows import Schema

_MODULES = {"protobuf": "grpc_tools", "avro": "fastavro"}


class SchemaText(NamedTuple):
    """A schema as a registry holds it."""

    type: str
    text: str
    references: Mapping[str, str]
    """The texts of the schemas that it needs, by name. Each comes after those that it needs."""


def require_extra(kind: str) -> None:
    if kind in _MODULES and not importlib.util.find_spec(_MODULES[kind]):
        raise InputError(f"{kind} needs an extra: pip install 'labelmon[{kind}]'")


def configured_schema(settings: FormatSettings) -> Schema | None:
    """The schema of messages that name none. None if only a registry is configured."""
    require_extra(settings.type)
    if settings.type == "json":
        return JsonSchema()
    if (path := settings.schema_file) is None:
        return None
    try:
        if settings.type == "avro":
            from monitor.sources.decoders.avro import AvroSchema

            return AvroSchema(path.read_text(encoding="utf-8-sig", errors="replace"))
        from monitor.sources.decoders.proto_files import load_file, message_type
        from monitor.sources.decoders.protobuf import ProtobufSchema

        descriptor = message_type(load_file(path, settings.import_paths), settings.message)
        return ProtobufSchema(descriptor, settings.length_prefixed)
    except (OSError, InputError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def registered_schema(found: SchemaText, settings: FormatSettings) -> Schema:
    """Of the type that the registry says, so that a topic may move from one to another."""
    require_extra(found.type)
    if found.type == "json":
        return JsonSchema()
    if found.type == "avro":
        from monitor.sources.decoders.avro import AvroSchema

        return AvroSchema(found.text, found.references.values())
    if found.type != "protobuf":
        raise InputError(f"its type is {found.type}")
    from monitor.sources.decoders.proto_files import load_texts
    from monitor.sources.decoders.protobuf import IndexedSchema

    return IndexedSchema(load_texts(found.text, found.references), settings.length_prefixed)
