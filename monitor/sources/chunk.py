"""Raw records as a source hands them over."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

from monitor.arrays import Floats, Ints
from monitor.sources.cells import Cells

if TYPE_CHECKING:
    import pyarrow as pa

MAX_RECORD_BYTES = 1 << 20
MAX_FIELDS = 2048
MAX_NAME = 256
ALWAYS_ROOM = 256
_PARTITION = re.compile(r"[\w.-]+:\d+")


def is_partition(place: str) -> bool:
    """Whether a chunk's place is `topic:partition`, and not a file's name."""
    return _PARTITION.fullmatch(place) is not None


def room_for(values_per_record: float) -> int:
    """How many fields to keep. Every field costs a column, so a producer that keeps inventing
    names must not get one for each."""
    return min(MAX_FIELDS, max(ALWAYS_ROOM, round(4 * values_per_record)))


class Rows(Protocol):
    """Records as they were read. A field is converted only when it is asked for, because most
    records are only counted."""

    @property
    def schema(self) -> object:
        """Rows of equal schemas can be concatenated."""
        ...

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self: ...

    def __len__(self) -> int: ...

    def take(self, rows: Ints) -> Self:
        """The given rows, in that order, holding no reference to the others."""
        ...

    def field(self, name: str) -> Cells:
        """One field, by its dotted name in any letter case. All gaps if there is none."""
        ...

    def fields(self) -> dict[str, Cells]:
        """Every field, by its trimmed, dotted name."""
        ...

    def dicts(self) -> list[dict[str, Any]]:
        """The records, ready to be written as JSON."""
        ...


class WrittenCells(NamedTuple):
    """The rows of a text table, with nothing trimmed, rewritten or taken for a gap."""

    names: Sequence[str]
    separator: str
    read: "Callable[[], tuple[pa.Table, list[str]]]"
    """Gives the cells of the readable rows, and the text of each other row."""


@dataclass(frozen=True)
class Chunk:
    """Consecutive records of one place."""

    rows: Rows
    place: str
    """A file's name, or `topic:partition`."""
    offsets: Ints
    """Each row's Kafka offset, or its record number in the file, from 1. Ascending, but the
    rows of one message share its offset."""
    times: Floats | None = None
    """Kafka timestamps, in seconds since the epoch."""
    skipped: Mapping[str, Ints] = field(default_factory=dict)
    """Offsets of what could not be read as a record, by reason."""
    size: int = 0
    """Roughly the bytes of the messages that it was decoded from, where that is known."""
    advice: Mapping[str, str] = field(default_factory=dict)
    """For some of the reasons: what such messages look like, and which setting would read them."""
    written: "WrittenCells | pa.Table | list[bytes] | None" = None
    """From a file: the records as it has them. For JSON, the text of each, readable or not."""
