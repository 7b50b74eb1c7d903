"""What a window's past says about its present."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal, Self

from monitor.arrays import Tree
from monitor.quality.figures import Confusion, Suspect

UNRELATED = "LabelsUnrelatedToTraffic"
LOW = "LabelQualityLow"
DROPPED = "LabelQualityDropped"
CONTRADICTED = "LabelsContradictHistory"
ALERTS = (UNRELATED, LOW, DROPPED, CONTRADICTED)


def _suspects(state: Tree) -> tuple[Suspect, ...]:
    return tuple(Suspect(**suspect) for suspect in state["suspects"])


@dataclass(frozen=True)
class Onset:
    """Where the evidence for an alert begins."""

    time: float | None
    record: int
    suspects: tuple[Suspect, ...]

    def state(self) -> Tree:
        return vars(self) | {"suspects": [asdict(suspect) for suspect in self.suspects]}

    @classmethod
    def restore(cls, state: Tree) -> Self:
        return cls(state["time"], state["record"], _suspects(state))


@dataclass(frozen=True)
class Alert:
    """A label alert that is firing."""

    name: str
    severity: Literal["warning", "critical"]
    since: float | None
    """The onset, in seconds since the epoch, where the records have a time."""
    since_record: int
    """The onset, as the number of labelled records before it."""
    classes: tuple[str, ...]
    """The classes most affected, worst first."""
    size: float
    """By how much, from 0 to 1: the share of labels affected, or the score that is missing."""
    summary: str
    """One plain sentence."""
    suspects: tuple[Suspect, ...]
    """Those from the onset."""


@dataclass(frozen=True)
class Findings:
    alerts: tuple[Alert, ...] = ()
    contradiction_ratio: float | None = None
    """The share of familiar records that now carry another label. None without any."""
    class_contradictions: Mapping[str, float] = field(default_factory=dict)
    """The same, by remembered class."""
    contradictions: tuple[Confusion, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    """Contradicted records."""
    familiar_ratio: float | None = None
    """The share of records that the memory recognises. None while it is empty."""
    changed_fields: tuple[str, ...] = ()
    """Fields whose unit or presence changed: a fault of the input, not of the labels."""

    def state(self) -> Tree:
        state: Tree = json.loads(json.dumps(asdict(self)))
        return state

    @classmethod
    def restore(cls, state: Tree) -> Self:
        alerts = (
            Alert(**alert | {"classes": tuple(alert["classes"]), "suspects": _suspects(alert)})
            for alert in state["alerts"]
        )
        rebuilt: Tree = {
            "alerts": tuple(alerts),
            "contradictions": tuple(Confusion(**pair) for pair in state["contradictions"]),
            "suspects": _suspects(state),
            "changed_fields": tuple(state["changed_fields"]),
        }
        return cls(**state | rebuilt)
