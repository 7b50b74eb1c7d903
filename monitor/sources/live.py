"""What the daemon needs from a source that never ends."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from monitor.arrays import Tree
from monitor.sources.chunk import Chunk


@dataclass(frozen=True)
class Delivery:
    """The outcome of one poll."""

    chunks: Iterable[Chunk] = ()
    reached: float | None = None
    """Every record stamped before this time has now been delivered. None while that is unknown."""
    behind: Sequence[str] = ()
    """The places that have more records waiting."""
    positions: Tree = field(default_factory=dict)
    """Where a new source would resume, to deliver exactly the records after these."""


@dataclass(frozen=True)
class SourceStatus:
    up: bool = False
    error: str | None = None
    partitions: tuple[str, ...] = ()
    settled: frozenset[str] | None = None
    """The partitions of the last assignment, also while the source is down. None before one."""
    lag: int | None = None
    skipped_ahead: int = 0
    offset_resets: int = 0


class LiveSource(Protocol):
    """Only `status` may be used from a second thread."""

    status: SourceStatus

    def poll(self) -> Delivery:
        """Wait a moment for records. A fault is not raised: it shows in `status`."""
        ...

    def commit(self) -> None:
        """Tell others how far the records have been delivered."""
        ...

    def close(self) -> None: ...
