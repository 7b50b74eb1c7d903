"""What the daemon needs from a source that never ends."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from monitor.arrays import Tree
from monitor.sources.chunk import Chunk

Save: TypeAlias = Callable[[], Tree]
"""Saves all that was delivered so far, and returns the positions that are on disk. After a failure
these are the ones from before."""


@dataclass(frozen=True)
class Delivery:
    """The outcome of one poll."""

    chunks: Iterable[Chunk] = ()
    reached: float | None = None
    """Every record stamped before this time has now been delivered. None while that is unknown."""
    behind: Sequence[str] = ()
    """The places that have records in this delivery, or waiting after it."""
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
    waiting: int | None = None
    """Messages that are left in Kafka on purpose, and so are not part of the lag."""
    skipped_ahead: int = 0
    offset_resets: int = 0


class LiveSource(Protocol):
    """Only `status` may be used from a second thread."""

    status: SourceStatus

    def poll(self, save: Save, paused: bool = False) -> Delivery:
        """Wait a moment for records. A fault is not raised: it shows in `status`.

        Before the source hands partitions to another instance it calls `save`, on any thread, and
        commits the result. A `paused` poll delivers no records and no time, but keeps the source
        in its group and its status current.
        """
        ...

    def commit(self, saved: Tree) -> None:
        """Tell other instances where to resume. Only positions that are on disk may be given."""
        ...

    def close(self) -> None: ...
