"""Rows with fields that came from elsewhere, such as a file of labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Ints
from monitor.config.field_names import name_key
from monitor.sources.cells import Cells, cells_of, dicts_of, match_name
from monitor.sources.chunk import Rows


@dataclass(frozen=True)
class ExtendedRows:
    rows: Rows
    added: Mapping[str, NDArray[np.object_]]
    """A value for each row, by field. Each replaces the rows' own field of that name."""

    @property
    def schema(self) -> object:
        return self.rows.schema, list(self.added)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        added = {
            name: np.concatenate([one.added[name] for one in parts]) for name in parts[0].added
        }
        return cls(type(parts[0].rows).concat([part.rows for part in parts]), added)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Ints) -> Self:
        added = {name: values[rows] for name, values in self.added.items()}
        return type(self)(self.rows.take(rows), added)

    def field(self, name: str) -> Cells:
        found = match_name(name, self.added)
        return self.rows.field(name) if found is None else cells_of(self.added[found].tolist())

    def fields(self) -> dict[str, Cells]:
        return self._own(self.rows.fields()) | self._added_fields()

    def dicts(self) -> list[dict[str, Any]]:
        pairs = zip(self.rows.dicts(), dicts_of(self._added_fields()), strict=True)
        return [self._own(own) | added for own, added in pairs]

    def _added_fields(self) -> dict[str, Cells]:
        return {name: self.field(name) for name in self.added}

    def _own(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        replaced = set(map(name_key, self.added))
        return {name: value for name, value in fields.items() if name_key(name) not in replaced}
