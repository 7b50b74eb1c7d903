"""One window of one group, and the panes that it has not handed over yet."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from monitor.config.battery import BatterySettings
from monitor.config.stream import StreamSettings, WindowSettings
from monitor.records.catalog import Catalog
from monitor.stored import Stored
from monitor.windows.pane import Pane, Window
from monitor.windows.sampling import Sampler
from monitor.windows.sliding import SlidingWindow

MAX_WAITING_PANES = 32
"""In a longer backlog the oldest panes go unreviewed."""


class Key(NamedTuple):
    group: str | None
    window: str


@dataclass(frozen=True)
class Step:
    """What a judge needs. It is immutable, so another thread may hold it."""

    panes: tuple[Pane, ...]
    """Those that closed since the last step, oldest first."""
    window: Window
    """The one that ends with the newest pane."""


class Track:
    sliding: Annotated[SlidingWindow, Stored("window")]

    def __init__(
        self,
        key: Key,
        stream: StreamSettings,
        window: WindowSettings,
        battery: BatterySettings,
        count_only: frozenset[str],
        on_close: "Callable[[Track], None]",
    ) -> None:
        self.key = key
        self.waiting: deque[Pane] = deque(maxlen=MAX_WAITING_PANES)
        self.sliding = SlidingWindow(
            window,
            Sampler.of(battery),
            Catalog(stream),
            self._closed,
            seed=battery.seed,
            count_only=count_only,
            shown=stream.suspect_fields,
        )
        self._on_close = on_close

    def step(self) -> Step | None:
        """Hand over what has closed since the last call, if anything."""
        if not self.waiting or not self.sliding.closed.panes:
            return None
        panes = tuple(self.waiting)
        self.waiting.clear()
        return Step(panes, self.sliding.window())

    def _closed(self, pane: Pane) -> None:
        self.waiting.append(pane)
        self._on_close(self)
