"""JSON records that are parsed in full, and how a dotted name finds its field in them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, NamedTuple, Self

import numpy as np
from jiter import from_json

from monitor.arrays import Floats, Ints
from monitor.config.field_names import name_key
from monitor.sources.cells import Cells, cells_of
from monitor.sources.chunk import MAX_FIELDS, MAX_NAME, MAX_RECORD_BYTES, Chunk, room_for

Record = dict[str, Any]

MAX_DEPTH = 200
"""The parser refuses deeper nesting."""

_FEW_KEYS = 128
_SMALL = 4 * MAX_FIELDS
"""A message of fewer bytes cannot be past the limits on size or on fields."""


@dataclass(frozen=True)
class JsonRows:
    records: list[Record]
    schema = "any"

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(list(chain.from_iterable(part.records for part in parts)))

    def __len__(self) -> int:
        return len(self.records)

    def take(self, rows: Ints) -> Self:
        return type(self)(list(map(self.records.__getitem__, rows.tolist())))

    def field(self, name: str) -> Cells:
        return cells_of(find(self.records, name))

    def fields(self) -> dict[str, Cells]:
        found: dict[str, tuple[list[Any], set[type]]] = {}
        _flatten(self.records, "", found)
        return {name: cells_of(*column) for name, column in found.items()}

    def dicts(self) -> list[Record]:
        return self.records


def decode_messages(
    values: Sequence[bytes | None], place: str, offsets: Ints, times: Floats | None = None
) -> Chunk:
    """Never raises: a message that is no record is skipped, with a reason."""
    outcomes = list(map(parse_record, values))
    offsets = np.asarray(offsets, np.int64)
    if set(map(type, outcomes)) <= {dict}:
        return Chunk(JsonRows(outcomes), place, offsets, times)

    kept, skipped = [], defaultdict(list)
    for row, outcome in enumerate(outcomes):
        if isinstance(outcome, dict):
            kept.append(row)
        else:
            skipped[fault_of(outcome) or ""].append(row)
    return Chunk(
        JsonRows([outcomes[row] for row in kept]),
        place,
        offsets[kept],
        None if times is None else np.asarray(times)[kept],
        {reason: offsets[rows] for reason, rows in skipped.items()},
    )


class Refusal(NamedTuple):
    reason: str


def parse_record(message: bytes | None) -> Any:
    """A JSON value within the limits of one record, or a `Refusal`."""
    if message is None:
        return Refusal("tombstone")
    if len(message) > MAX_RECORD_BYTES:
        return Refusal("too_large")
    value = parse_json(message)
    if len(message) >= _SMALL and _count(value) > MAX_FIELDS:
        return Refusal("too_many_fields")
    return value


def parse_json(message: bytes) -> Any:
    """Any JSON value, or a `Refusal`. A byte that is no UTF-8 is replaced."""
    try:
        return from_json(message, cache_mode="keys")
    except ValueError:
        mended = message.decode("utf-8-sig", "replace").encode()
    try:
        return from_json(mended, cache_mode="keys")
    except ValueError as error:
        return Refusal("too_deep" if "recursion limit" in str(error) else "invalid_json")


def fault_of(value: object) -> str | None:
    """Why a parsed value is no record."""
    if isinstance(value, Refusal):
        return value.reason
    if not isinstance(value, dict):
        return "not_an_object"
    flat = dict not in map(type, value.values())
    return "too_many_fields" if (len(value) if flat else _count(value)) > MAX_FIELDS else None


def _count(value: object) -> int:
    return sum(map(_count, value.values())) if value and isinstance(value, dict) else 1


def _get(records: list[Record], key: str) -> list[Any]:
    return list(map(dict.get, records, repeat(key)))


def _objects(values: list[Any]) -> list[Record]:
    nothing: Record = {}
    return [value if type(value) is dict else nothing for value in values]


def _either(first: list[Any], second: list[Any]) -> list[Any]:
    return [other if one is None else one for one, other in zip(first, second, strict=True)]


def find(records: list[Record], name: str) -> list[Any]:
    """The values of `a.b`, whether that is one key or two, and in whatever letter case."""
    values = _get(records, name)
    if None not in values:
        return values
    wanted = name_key(name)
    for key in keys_toward(name, set[str]().union(*records) - {name}):
        found = _get(records, key)
        if rest := wanted[len(name_key(key)) + 1 :]:
            found = find(_objects(found), rest)
        values = _either(values, found)
    return values


def keys_toward(name: str, keys: Iterable[str]) -> list[str]:
    """The keys that could hold the field, those that are spelled as in its name first."""
    wanted = f"{name_key(name)}."
    found = [key for key in keys if wanted.startswith(f"{name_key(key)}.")]
    # The slice bounds the work when a producer spells one key in thousands of ways.
    return sorted(found, key=lambda key: (not f"{name}.".startswith(f"{key}."), key))[:8]


def _keys(records: list[Record], room: int) -> list[str]:
    """The commonest keys that there is room for. A few records with a great many keys of their own
    would cost a column each, so in such a case the rare keys are left out."""
    keys = set[str]().union(*records)
    room = min(room, room_for(sum(map(len, records)) / max(len(records), 1)))
    sparse = len(keys) > _FEW_KEYS and len(keys) * len(records) > 20 * sum(map(len, records))
    if len(keys) > room or sparse:
        commonest = Counter(chain.from_iterable(records)).most_common(room)
        keys = {key for key, count in commonest if count > max(len(records) / 500, sparse)}
    return sorted(keys)


def _flatten(
    records: list[Record], prefix: str, found: dict[str, tuple[list[Any], set[type]]]
) -> None:
    """Add each field's values and their types."""
    nested = []
    for key in _keys(records, MAX_FIELDS - len(found)):
        name = prefix + key.strip()
        if len(name) > MAX_NAME:
            continue
        values = _get(records, key)
        kinds = set(map(type, values))
        if dict in kinds:
            nested.append((name, key))
            if kinds <= {dict, type(None)}:
                continue
            values = [None if type(value) is dict else value for value in values]
        if name in found:
            values = _either(found[name][0], values)
            kinds |= found[name][1]
        found[name] = values, kinds - {dict}
    for name, key in nested:
        if len(found) < MAX_FIELDS:
            _flatten(_objects(_get(records, key)), f"{name}.", found)
