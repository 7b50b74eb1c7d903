"""The chosen fields as one matrix that means the same in every pane."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

import numpy as np

from monitor.arrays import Bools, Floats32, Ints
from monitor.stored import Stored


class Feature(NamedTuple):
    name: str
    categorical: bool


@dataclass(frozen=True)
class Features:
    columns: Annotated[tuple[Feature, ...], Stored("columns")]
    values: Annotated[Floats32, Stored("values")]
    """(records, columns). A number is itself, a category is a fixed hash of its text, and a gap
    is NaN. Nothing is infinite."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def categorical(self) -> Bools:
        return np.array([column.categorical for column in self.columns], dtype=bool)

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values[rows])

    def aligned(self, columns: Sequence[Feature]) -> Self:
        """The same records under other columns. One that they lack is all gaps."""
        if tuple(columns) == self.columns:
            return self
        position = {column: index for index, column in enumerate(self.columns)}
        picked = np.array([position.get(column, -1) for column in columns], np.int64)
        values = np.full((len(self), len(columns)), np.nan, np.float32)
        values[:, picked >= 0] = self.values[:, picked[picked >= 0]]
        return type(self)(tuple(columns), values)

    def scaled(self, factors: Mapping[str, float]) -> Self:
        """With the named fields multiplied."""
        values = self.values * np.array([factors.get(column.name, 1.0) for column in self.columns])
        largest = np.finfo(np.float32).max
        return replace(self, values=values.clip(-largest, largest).astype(np.float32))

    @classmethod
    def concat(cls, parts: Sequence[Self], columns: Sequence[Feature]) -> Self:
        empty = np.empty((0, len(columns)), dtype=np.float32)
        values = np.concatenate([empty, *(part.aligned(columns).values for part in parts)])
        return cls(tuple(columns), values)
