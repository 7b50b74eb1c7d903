"""The two alerts that rest on the battery alone: labels unrelated to traffic, and a low score."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Self

from monitor.arrays import Tree
from monitor.battery.result import BatteryResult
from monitor.drift.findings import Onset
from monitor.quality.figures import Score
from monitor.windows.pane import Window

CHANCE = 0.1
"""A score under this is as good as none."""
LEAST_MINORITY = 50
"""With fewer records outside the largest class, right labels often score low."""


class Sign(Enum):
    """What one window shows."""

    WEAK = auto()
    SOUND = auto()
    UNCLEAR = auto()


def unrelated(battery: BatteryResult, score: Score) -> Sign:
    significant = battery.p_values[1] <= battery.alpha
    if battery.conclusive and not significant and score.overall.high < CHANCE:
        return Sign.WEAK
    related = score.overall.low >= CHANCE or (significant and score.overall.value >= CHANCE)
    return Sign.SOUND if related else Sign.UNCLEAR


def low(window: Window, score: Score, floor: float) -> Sign:
    judged = [count for name, count in window.counts.items() if name not in window.set_aside]
    if score.overall.high < floor and sum(judged) - max(judged) >= LEAST_MINORITY:
        return Sign.WEAK
    return Sign.SOUND if score.overall.value >= floor else Sign.UNCLEAR


@dataclass
class Weakness:
    """Fires on two weak windows that share no pane, with no sound one between them."""

    onset: Onset | None = None
    """That of the first weak window."""
    waited: int = 0
    """Panes since then."""
    firing: bool = False
    score: float = 0
    classes: tuple[str, ...] = ()
    """The newest weak window's score, and its classes from the worst to the best."""
    explained: bool = False
    """Whether it came with stray or contradicting labels."""

    def wait(self, panes: int, window_panes: int) -> None:
        """Let panes pass. A first weak window counts for three windows' time."""
        self.waited += panes
        if not self.firing and self.waited > 3 * window_panes:
            self.clear()

    def observe(self, sign: Sign, score: Score, onset: Onset, patience: int) -> None:
        """`patience` is how many panes must lie between the two windows' ends."""
        if sign is Sign.SOUND:
            self.clear()
        elif sign is Sign.WEAK:
            if self.onset is None:
                self.onset, self.waited = onset, 0
            self.firing |= self.waited >= patience
            self.score = score.overall.value
            self.classes = tuple(sorted(score.classes, key=lambda name: score.classes[name].value))

    def clear(self) -> None:
        self.onset, self.firing, self.explained = None, False, False

    def state(self) -> Tree:
        return vars(self) | {"onset": self.onset and self.onset.state(), "classes": [*self.classes]}

    @classmethod
    def restore(cls, state: Tree) -> Self:
        onset = Onset.restore(state["onset"]) if state["onset"] else None
        return replace(cls(**state), onset=onset, classes=tuple(state["classes"]))
