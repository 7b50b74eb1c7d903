"""Raw records as a source hands them over."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self

from monitor.arrays import Floats, Ints


class Rows(Protocol):
    """Records as they were read. A field is converted only when it is asked for, because most
    records are only counted."""

    def __len__(self) -> int: ...

    def take(self, rows: Ints) -> Self:
        """The given rows, in that order, holding no reference to the others."""
        ...


@dataclass(frozen=True)
class Chunk:
    """Consecutive records of one place."""

    rows: Rows
    place: str
    """A file's name, or `topic:partition`."""
    offsets: Ints
    """Each row's Kafka offset, or its record number in the file, from 1. Ascending."""
    times: Floats | None = None
    """Kafka timestamps, in seconds since the epoch."""
    skipped: Mapping[str, Ints] = field(default_factory=dict)
    """Offsets of what could not be read as a record, by reason."""
