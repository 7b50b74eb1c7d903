"""One window of one group, over time."""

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


class Key(NamedTuple):
    group: str | None
    window: str


@dataclass(frozen=True)
class Step:
    """What a battery needs. It is immutable, so another thread may hold it."""

    panes: tuple[Pane, ...]
    """Those of the window that closed since the last step, oldest first."""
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
        self.count_only = count_only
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
        self._next_pane = 0

    @property
    def due(self) -> bool:
        """Whether `step` has anything. Any thread may ask."""
        try:
            return self.sliding.closed.panes[-1].number >= self._next_pane
        except IndexError:
            return False

    def step(self) -> Step | None:
        """The newest window, unless the last call gave it already."""
        panes = tuple(pane for pane in self.sliding.closed.panes if pane.number >= self._next_pane)
        if not panes:
            return None
        self._next_pane = panes[-1].number + 1
        return Step(panes, self.sliding.window())

    def _closed(self, pane: Pane) -> None:
        self._on_close(self)
