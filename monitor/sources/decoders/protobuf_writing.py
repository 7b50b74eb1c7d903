"""Records as protobuf."""

from collections.abc import Callable
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import EncodeError
from google.protobuf.message_factory import GetMessageClass

from monitor.sources.decoders.binary import bytes_of
from monitor.sources.decoders.protobuf import SECONDS, WRAPPERS, is_map
from monitor.sources.decoders.writing import Fitter, items_of, seconds, symbol, truth, whole_number
from monitor.sources.messages import Record

_SCALARS: dict[int, Callable[[Any], Any]] = {
    FieldDescriptor.TYPE_STRING: str,
    FieldDescriptor.TYPE_BYTES: lambda value: bytes_of(str(value)),
    FieldDescriptor.TYPE_BOOL: truth,
    FieldDescriptor.TYPE_FLOAT: float,
    FieldDescriptor.TYPE_DOUBLE: float,
}


def protobuf_writer(descriptor: Descriptor, fitter: Fitter) -> Callable[[Record], bytes]:
    make = GetMessageClass(descriptor)

    def arguments(inner: Descriptor, value: Any, path: str) -> Record:
        if inner.full_name in SECONDS:
            whole = int(time := seconds(value))
            return {"seconds": whole, "nanos": int((time - whole) * 1e9)}
        given = {"value": value} if inner.file.name == WRAPPERS else value
        fields = inner.fields_by_name
        fitted = fitter.fields(given, fields, path)
        return {name: several(fields[name], one, path + name) for name, one in fitted.items()}

    def several(field: FieldDescriptor, value: Any, path: str) -> Any:
        if field.message_type and is_map(field):
            key, item = field.message_type.fields
            return {single(key, k, path): single(item, v, path) for k, v in dict(value).items()}
        if field.is_repeated:
            return [single(field, item, path) for item in items_of(value)]
        return single(field, value, path)

    def single(field: FieldDescriptor, value: Any, path: str) -> Any:
        if field.message_type:
            return GetMessageClass(field.message_type)(
                **arguments(field.message_type, value, f"{path}.")
            )
        try:
            if field.enum_type and not isinstance(value, int):
                return symbol(value, field.enum_type.values_by_name)
            return _SCALARS[field.type](value) if field.type in _SCALARS else whole_number(value)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}: {error}") from None

    def write(record: Record) -> bytes:
        try:
            return make(**arguments(descriptor, record, "")).SerializeToString()
        except EncodeError as error:
            raise ValueError(str(error)) from None

    return write
