"""Give flows the labels that a second file has for them."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from monitor.errors import InputError
from monitor.sources.cells import OBJECT, Value, coded, match_name
from monitor.sources.chunk import Chunk, Rows
from monitor.sources.extended import ExtendedRows

PREFIX = "label_record."
"""Put before the other fields of a label's record. They tell of the labeller, not of the traffic,
and by this name they are never features."""

_WHOLE_NUMBER = re.compile(r"0*(\d{1,40}?)(?:\.0*)?")
_log = logging.getLogger(__name__)


def keys_of(rows: Rows, fields: Sequence[str]) -> list[str | None]:
    """Each row's key, which is the same however a file spells a whole number. None if any part of
    it is missing."""
    columns = [coded(rows.field(name)).map(_key_part).tolist() for name in fields]
    if len(columns) == 1:
        return list(columns[0])
    return [None if None in parts else "\0".join(parts) for parts in zip(*columns, strict=True)]


def _key_part(value: Value) -> str | None:
    if type(value) is str and value[:1].isalpha():  # the usual case, made quick
        return value.rstrip()
    text = "" if value in (None, OBJECT) or value != value else str(value).strip()
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else None if text in ("", "-") else text


class LabelFile:
    """Holds every label in memory. Of several labels for one key, the last one counts."""

    def __init__(self, chunks: Iterable[Chunk], name: str, key: Sequence[str], label: str) -> None:
        self._name, self._key = name, key
        self._rows: dict[str | None, int] = {}
        columns: dict[str, list[Value]] = {}
        count = unreadable = 0
        for chunk in chunks:
            self._rows.update(zip(keys_of(chunk.rows, key), range(count, 2**62), strict=False))
            for field, cells in chunk.rows.fields().items():
                values = columns.setdefault(label if match_name(field, [label]) else field, [])
                values += [None] * (count - len(values)) + coded(cells).map(lambda v: v).tolist()
            count += len(chunk.rows)
            unreadable += sum(map(len, chunk.skipped.values()))
        if not count:
            raise InputError(f"{name} holds no record")
        for field, option in [*((one, "--key") for one in key), (label, "--label")]:
            if not match_name(field, columns):
                raise InputError(
                    f"{name} has no field {field!r}: check {option}. "
                    f"Its fields are: {', '.join(map(repr, list(columns)[:30]))}"
                )
        if unreadable:
            _log.warning("%s: %s records could not be read", name, f"{unreadable:,}")
        self._rows.pop(None, None)
        # One more row, of gaps, is for the flows that have no label.
        self._columns = {
            field if field == label else PREFIX + field: np.array(
                values + [None] * (count + 1 - len(values)), object
            )
            for field, values in columns.items()
            if not match_name(field, key)
        }
        self._used = np.zeros(count + 1, bool)

    def join(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """A flow that has no label in the file is unlabelled, whatever label it came with."""
        flows, example = 0, None
        for chunk in chunks:
            keys = keys_of(chunk.rows, self._key)
            found = np.array([self._rows.get(key, -1) for key in keys], np.int64)
            self._used[found] = True
            flows, example = flows + len(keys), example or next(filter(None, keys), None)
            added = {field: values[found] for field, values in self._columns.items()}
            yield replace(chunk, rows=ExtendedRows(chunk.rows, added))
        used, key = int(self._used[:-1].sum()), ", ".join(self._key)
        if flows and example is None:
            raise InputError(f"no flow has a value in {key}: check --key")
        if flows and not used:
            raise InputError(
                f"no flow has a label in {self._name}: check --key. One flow's {key} is "
                f"{example!r}, and one label's is {next(iter(self._rows), None)!r}"
            )
        if unused := len(self._rows) - used:
            _log.warning("%s: %s labels belong to no flow", self._name, f"{unused:,}")
