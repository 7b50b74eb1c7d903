"""Fit a file's records to a schema. A table has dotted names, and text where numbers may be."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from monitor.sources.cells import match_name
from monitor.sources.messages import Record


class Fitter:
    def __init__(self) -> None:
        self.left_out: dict[str, None] = {}
        """The fields for which the schema has no place, in the order in which they were met."""

    def fields(self, record: Any, names: Collection[str], path: str) -> Record:
        """The record's values under the schema's names, without gaps. `a.b` goes into `a`."""
        if not isinstance(record, dict):
            raise ValueError(f"{path.rstrip('.')} has to be an object")
        fitted: Record = {}
        for key, value in record.items():
            first, _, rest = key.partition(".")
            if value is None:
                continue
            if name := match_name(key, names):
                fitted[name] = value
            elif (name := match_name(first, names)) and isinstance(fitted.get(name, {}), dict):
                fitted[name] = {**fitted.get(name, {}), rest: value}
            else:
                self.left_out[path + key] = None
        return fitted


def items_of(value: Any) -> list[Any]:
    """A table holds a list as its items, joined by commas."""
    if isinstance(value, str):
        return value.split(",") if value else []
    return value if isinstance(value, list) else [value]


def whole_number(value: Any) -> int:
    if isinstance(value, float) and not value.is_integer():
        raise ValueError(f"{value} is no whole number")
    return int(value)


def truth(value: Any) -> bool:
    if str(value).lower() not in ("true", "false", "0", "1"):
        raise ValueError(f"{value!r} is neither true nor false")
    return str(value).lower() in ("true", "1")


def seconds(value: Any) -> float:
    """From a number, or from a time in ISO 8601."""
    try:
        return float(value)
    except ValueError:
        time = datetime.fromisoformat(value)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def symbol(value: Any, symbols: Collection[str]) -> str:
    if name := match_name(str(value), symbols):
        return name
    raise ValueError(f"{value!r} is none of {', '.join(list(symbols)[:20])}")
