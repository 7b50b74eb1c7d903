"""The detector of one track, as the evaluator uses it."""

from collections.abc import Sequence
from typing import Annotated, Protocol

from monitor.arrays import Tree
from monitor.assessment import Assessment
from monitor.config.alerts import AlertSettings
from monitor.config.stream import WindowSettings
from monitor.drift.findings import Findings
from monitor.drift.watch import Watch
from monitor.stored import Stored
from monitor.windows.pane import Pane, Window
from monitor.windows.screen import Screen


class Incident(Protocol):
    """It declares what is stored of it. A later state of it replaces the stored one."""

    @property
    def id(self) -> str: ...


class Detector:
    """One thread uses it at a time."""

    wants_peers = False
    """Whether `observe` needs the references of the same window's other groups."""
    reference = None

    def __init__(self, settings: AlertSettings, window: WindowSettings, seed: int) -> None:
        self.watch = Watch(settings, window, seed)

    @property
    def findings(self) -> Findings:
        return self.watch.findings

    @property
    def screen(self) -> Screen:
        return self.watch.screen()

    def observe(self, pane: Pane, peers: Sequence[None]) -> Sequence[Incident]:
        self.watch.observe(pane)
        return ()

    def note_score(self, window: Window, assessment: Assessment) -> None:
        """Decide the two alerts that rest on the battery."""
        self.watch.note_score(window, assessment.battery, assessment.score, assessment.mislabels)

    def accept(self, old: str | None, new: str | None) -> Sequence[Incident]:
        self.watch.accept(old, new)
        return ()

    @property
    def _state(self) -> Annotated[Tree, Stored("watch")]:
        return self.watch.state()

    @_state.setter
    def _state(self, state: Tree) -> None:
        self.watch.restore(state)
