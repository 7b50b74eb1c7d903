"""Where, when and by whom: what is kept beside each sampled record, and never learned from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Ints, Texts
from monitor.records.twins import Fingerprints
from monitor.sources.cells import code
from monitor.stored import Stored

MAX_CONTEXT_FIELDS = 64


@dataclass(frozen=True)
class Context:
    """
    >>> context = Context.of({"src": ["a", None, "a"]}, entity="src")
    >>> context.column("src").tolist(), context.entities.tolist()
    (['a', None, 'a'], [1, 0, 1])
    """

    names: Annotated[tuple[str, ...], Stored("names")]
    """The most useful first."""
    entity: Annotated[str | None, Stored("entity")]
    """The one of `names` for whose values labels are decided."""
    texts: Annotated[Texts, Stored("texts")]
    """Each distinct value once. The first is None, the gap."""
    codes: Annotated[NDArray[np.int32], Stored("codes")]
    """(records, names): positions in `texts`."""
    fingerprints: Annotated[Fingerprints, Stored("fingerprints")]

    @classmethod
    def of(
        cls,
        columns: Mapping[str, Sequence[str | None] | Texts],
        entity: str | None = None,
        flows: Fingerprints | Ints | None = None,
    ) -> Self:
        """`flows` may be numbers that twins share. Without it, no record has a twin."""
        if flows is None:
            flows = Fingerprints.empty(len(next(iter(columns.values()))))
        elif not isinstance(flows, Fingerprints):
            flows = Fingerprints.numbered(flows)
        texts, codes = code([None, *chain.from_iterable(columns.values())])
        by_record = codes[1:].reshape(len(columns), len(flows)).T
        return cls._packed(tuple(columns), entity, np.array(texts, object), by_record, flows)

    @classmethod
    def empty(cls, records: int) -> Self:
        return cls.of({}, None, Fingerprints.empty(records))

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def nbytes(self) -> int:
        """Roughly, for a text of common length."""
        return self.codes.nbytes + 80 * len(self.texts) + 40 * len(self)

    def column(self, name: str | None) -> Texts:
        """All gaps for a field that the records lack."""
        return self.texts[self._codes(name)]

    @property
    def flows(self) -> Ints:
        """Each record's flow, numbered from 0. Twins share a number."""
        return self.fingerprints.flows()

    @property
    def entities(self) -> Ints:
        """Each record's entity, numbered from 0. A flow without one is an entity of its own."""
        named = self._codes(self.entity)
        if not named.all():
            named = np.where(named, named, -1 - self.flows)
        return np.unique(named, return_inverse=True)[1]

    def count_entities(self, rows: Bools | Ints | slice = slice(None)) -> int:
        """How many entities these records name. A record without one adds none."""
        return int(np.count_nonzero(np.unique(self._codes(self.entity)[rows])))

    def take(self, rows: Ints) -> Self:
        fingerprints = self.fingerprints.take(rows)
        return self._packed(self.names, self.entity, self.texts, self.codes[rows], fingerprints)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """The newest parts name the entity, and their fields come first when there are too many.
        Each part's own entities go into the entity's column."""
        parts = [part for part in parts if len(part)]
        entity = next((part.entity for part in reversed(parts) if part.entity), None)
        listed = chain([entity] if entity else [], *(part.names for part in reversed(parts)))
        names = tuple(dict.fromkeys(listed))[:MAX_CONTEXT_FIELDS]
        texts, positions = code([None, *chain.from_iterable(part.texts for part in parts)])
        codes = np.zeros((sum(map(len, parts)), len(names)), np.int64)
        row, first_text = 0, 1
        for part in parts:
            for at, name in enumerate(names):
                own = part._codes(name if name in part.names or name != entity else part.entity)
                codes[row : row + len(part), at] = positions[first_text + own]
            row, first_text = row + len(part), first_text + len(part.texts)
        fingerprints = Fingerprints.concat([part.fingerprints for part in parts])
        return cls._packed(names, entity, np.array(texts, object), codes, fingerprints)

    def _codes(self, name: str | None) -> Ints:
        if name in self.names:
            return self.codes[:, self.names.index(name)].astype(np.int64)
        return np.zeros(len(self), np.int64)

    @classmethod
    def _packed(
        cls,
        names: tuple[str, ...],
        entity: str | None,
        texts: Texts,
        codes: NDArray[np.integer],
        fingerprints: Fingerprints,
    ) -> Self:
        """Without the texts that no record has."""
        used = np.zeros(len(texts), dtype=bool)
        used[0] = used[codes] = True
        positions = (np.cumsum(used) - 1).astype(np.int32)
        return cls(names, entity, texts[used], positions[codes], fingerprints)
