"""Flows together with the records that labelled them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from monitor.arrays import Ints
from monitor.config.field_names import name_key
from monitor.sources.cells import Cells, dicts_of, match_name
from monitor.sources.decoders.rows import Objects
from monitor.sources.extended import ExtendedRows
from monitor.sources.label_file import PREFIX
from monitor.sources.messages import JsonRows, parse_json

NO_RECORD = b"{}"


@dataclass(frozen=True)
class JoinedRows:
    """`Rows` whose label records stay JSON until their fields are asked for."""

    flows: ExtendedRows
    """With their labels."""
    records: Objects
    left_out: tuple[str, ...]
    """The fields of a label record that only repeat the key and the label."""

    @property
    def schema(self) -> object:
        return self.flows.schema, self.left_out

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        flows = ExtendedRows.concat([part.flows for part in parts])
        return cls(flows, np.concatenate([part.records for part in parts]), parts[0].left_out)

    def __len__(self) -> int:
        return len(self.records)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.flows.take(rows), self.records[rows], self.left_out)

    def field(self, name: str) -> Cells:
        if name_key(name).startswith(PREFIX):
            return self._parsed().field(name.strip()[len(PREFIX) :])
        return self.flows.field(name)

    def fields(self) -> dict[str, Cells]:
        return self.flows.fields() | self._context()

    def dicts(self) -> list[dict[str, Any]]:
        context = dicts_of(self._context()) or [{}] * len(self)
        return [own | added for own, added in zip(self.flows.dicts(), context, strict=True)]

    def _context(self) -> dict[str, Cells]:
        fields = self._parsed().fields().items()
        return {PREFIX + name: one for name, one in fields if not match_name(name, self.left_out)}

    def _parsed(self) -> JsonRows:
        values = map(parse_json, self.records)
        return JsonRows([value if isinstance(value, dict) else {} for value in values])
