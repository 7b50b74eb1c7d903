"""Where, when and by whom: what is kept beside each sampled record, and never learned from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from monitor.arrays import Bools, Ints, Texts
from monitor.sources.cells import code
from monitor.stored import Stored


@dataclass(frozen=True)
class Context:
    names: Annotated[tuple[str, ...], Stored("names")]
    values: Annotated[Texts, Stored("values")]
    """(records, names), as text. None is a gap."""
    entity: Annotated[str | None, Stored("entity")]
    """The one of `names` for whose values labels are decided."""
    flow_keys: Annotated[Ints, Stored("flow_keys")]
    """Twins share a key. 0 is a record that is known to have none."""

    @classmethod
    def empty(cls, records: int) -> Self:
        return cls((), np.empty((records, 0), object), None, np.zeros(records, np.int64))

    def __len__(self) -> int:
        return len(self.values)

    def column(self, name: str | None) -> Texts:
        """All gaps for a field that the records lack."""
        if name in self.names:
            return self.values[:, self.names.index(name)]
        return np.full(len(self), None, dtype=object)

    @property
    def flows(self) -> Ints:
        """Each record's flow, numbered from 0. Twins share a number."""
        return _numbered(code(self.flow_keys.tolist()).codes, self.flow_keys == 0)

    @property
    def entities(self) -> Ints:
        """Each record's entity, numbered from 0. A flow without one is an entity of its own."""
        values = self.column(self.entity)
        named = code(values.tolist()).codes
        gaps = np.equal(values, np.array(None))
        return np.unique(np.where(gaps, -1 - self.flows, named), return_inverse=True)[1]

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values[rows], flow_keys=self.flow_keys[rows])

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Under the fields and the entity of the newest part that has records."""
        newest = next((part for part in reversed(parts) if len(part)), cls.empty(0))
        values = np.empty((sum(map(len, parts)), len(newest.names)), object)
        for at, name in enumerate(newest.names):
            values[:, at] = np.concatenate([part.column(name) for part in parts])
        keys = np.concatenate([np.empty(0, np.int64), *(part.flow_keys for part in parts)])
        return cls(newest.names, values, newest.entity, keys)


def _numbered(codes: Ints, alone: Bools) -> Ints:
    own = -1 - np.arange(len(codes))
    return np.unique(np.where(alone, own, codes), return_inverse=True)[1]
