"""The closed panes of one stream that the stored detectors have not seen yet."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from monitor.daemon.track_state import TrackState
from monitor.windows.pane import Pane

MAX_BYTES = 64 * 2**20
"""Beyond this, polling pauses until the detectors have caught up."""


class WaitingPane(NamedTuple):
    track: TrackState
    pane: Pane
    ended: float | None
    """On Kafka's clock. Unknown after a restart."""


class WaitingPanes:
    """In closing order, across groups. A pane that the detector has taken stays until the detector
    is stored too, so that after a crash it is taken again.

    `take` needs no lock, since only the detection thread calls it and `release`.
    """

    def __init__(self) -> None:
        self.added = self.taken = 0
        self._panes: deque[WaitingPane] = deque()
        self._released = self._bytes = 0

    def __iter__(self) -> Iterator[WaitingPane]:
        return iter(self._panes)

    @property
    def full(self) -> bool:
        return self._bytes > MAX_BYTES

    def add(self, track: TrackState, pane: Pane, ended: float | None = None) -> None:
        self._panes.append(WaitingPane(track, pane, ended))
        self._bytes += _size(pane)
        self.added += 1

    def take(self) -> WaitingPane | None:
        if self.taken == self.added:
            return None
        self.taken += 1
        return self._panes[self.taken - 1 - self._released]

    def release(self) -> None:
        """Let go of the panes that were taken."""
        for _ in range(self.taken - self._released):
            self._bytes -= _size(self._panes.popleft().pane)
        self._released = self.taken


def _size(pane: Pane) -> int:
    """Roughly, in bytes. Even an empty pane has its two dozen arrays and dictionaries."""
    return 4096 + sum(
        sample.features.values.nbytes + sample.context.nbytes + 100 * len(sample)
        for sample in (pane.sample, pane.rare_sample)
    )
