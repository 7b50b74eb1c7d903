"""Records as Avro."""

import io
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import fastavro

from monitor.sources.decoders.avro import AvroSchema
from monitor.sources.decoders.binary import bytes_of
from monitor.sources.decoders.writing import Fitter, items_of, symbol, truth, whole_number
from monitor.sources.messages import Record

_SCALARS: dict[str, Callable[[Any], Any]] = {
    "string": str,
    "boolean": truth,
    "int": whole_number,
    "long": whole_number,
    "float": float,
    "double": float,
}


def avro_writer(schema: AvroSchema, fitter: Fitter) -> Callable[[Record], bytes]:
    def fit(node: Any, value: Any, path: str) -> Any:
        if isinstance(node, list):
            return first_fit(node, value, path)
        if isinstance(node, str):
            node = schema.named.get(node, {"type": node})
        if node["type"] == "record":
            types = {field["name"]: field["type"] for field in node["fields"]}
            given = fitter.fields(value, types, path and f"{path}.")
            # A gap is a null where the schema allows one, and else the field's default.
            gaps = {
                name: None for name, one in types.items() if isinstance(one, list) and "null" in one
            }
            prefix = path and f"{path}."
            return gaps | {
                name: fit(types[name], one, prefix + name) for name, one in given.items()
            }
        if node["type"] == "array":
            return [fit(node["items"], item, path) for item in items_of(value)]
        if node["type"] == "map":
            return {key: fit(node["values"], item, path) for key, item in dict(value).items()}
        try:
            return _scalar(node, value)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}: {error}") from None

    def first_fit(branches: list[Any], value: Any, path: str) -> Any:
        if value is None:
            return None
        *others, last = [branch for branch in branches if branch != "null"] or ["null"]
        for branch in others:
            with suppress(ValueError, TypeError):
                return fit(branch, value, path)
        return fit(last, value, path)

    def write(record: Record) -> bytes:
        payload = io.BytesIO()
        fastavro.schemaless_writer(payload, schema.definition, fit(schema.definition, record, ""))
        return payload.getvalue()

    return write


def _scalar(node: dict[str, Any], value: Any) -> Any:
    if node["type"] == "enum":
        return symbol(value, node["symbols"])
    if node["type"] in _SCALARS:
        return _SCALARS[node["type"]](value)
    if "logicalType" in node:  # a decimal, the only one that the schema keeps
        unscaled = round(float(value) * 10 ** node.get("scale", 0))
        return int(unscaled).to_bytes(node.get("size", unscaled.bit_length() // 8 + 1), signed=True)
    return bytes_of(str(value), node.get("size"))
