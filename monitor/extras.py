"""Optional libraries, each of which is installed as an extra of labelmon."""

import importlib.util

from monitor.errors import InputError

_MODULES = {
    "avro": "fastavro",
    "dask": "distributed",
    "kerberos": "gssapi",
    "msk": "botocore",
    "protobuf": "grpc_tools",
}


def require_extra(extra: str, needed_by: str) -> None:
    if not importlib.util.find_spec(_MODULES[extra]):
        raise InputError(f"{needed_by} needs an extra: pip install 'labelmon[{extra}]'")
