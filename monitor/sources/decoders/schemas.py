"""Build schemas from files and from a registry's texts. Their libraries are optional, so they are
imported here, when they are needed."""

from collections.abc import Mapping
from typing import NamedTuple

from monitor.config.formats import FormatSettings
from monitor.errors import InputError
from monitor.extras import require_extra
from monitor.sources.decoders.json import JsonSchema
from monitor.sources.decoders.rows import Schema


class SchemaText(NamedTuple):
    """A schema as a registry holds it."""

    type: str
    text: str
    references: Mapping[str, str]
    """The texts of the schemas that it needs, by name. Each comes after those that it needs."""


def configured_schema(settings: FormatSettings) -> Schema | None:
    """The schema of messages that name none. None if only a registry is configured."""
    if settings.type == "json":
        return JsonSchema()
    require_extra(settings.type, f"format.type {settings.type}")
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
    if found.type == "json":
        return JsonSchema()
    if found.type not in ("avro", "protobuf"):
        raise InputError(f"its type is {found.type}")
    require_extra(found.type, found.type)
    if found.type == "avro":
        from monitor.sources.decoders.avro import AvroSchema

        return AvroSchema(found.text, found.references.values())
    from monitor.sources.decoders.proto_files import load_texts
    from monitor.sources.decoders.protobuf import IndexedSchema

    return IndexedSchema(load_texts(found.text, found.references), settings.length_prefixed)
