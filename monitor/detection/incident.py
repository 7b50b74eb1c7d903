"""One fault, from its onset to its end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from monitor.detection.evidence import Evidence
from monitor.quality.figures import Suspect
from monitor.scoring.scorer import Change
from monitor.stored import Stored

UNRELATED = "LabelsUnrelatedToTraffic"
LOW = "LabelQualityLow"
DROPPED = "LabelQualityDropped"
CONTRADICTED = "LabelsContradictHistory"
SHIFTED = "LabelShareShifted"
ALERTS = (UNRELATED, LOW, DROPPED, CONTRADICTED, SHIFTED)

Severity = Literal["critical", "warning", "notice"]
Ending = Literal["recovered", "unconfirmed", "accepted"]


@dataclass(frozen=True)
class ClassChange:
    """`share` of the familiar records that should be `old` are labelled `new`."""

    old: Annotated[str, Stored("from")]
    new: Annotated[str, Stored("to")]
    share: Annotated[float, Stored("share")]


@dataclass(frozen=True)
class Cause:
    """`share` of an incident's records have this value, or used to."""

    field: Annotated[str, Stored("field")]
    value: Annotated[str, Stored("value")]
    share: Annotated[float, Stored("share")]
    kind: Annotated[Literal["new", "lost", "context", "entity", "feature"], Stored("kind")]
    """`new` came with the onset, and `lost` went with it. The others were there before."""
    selective: Annotated[bool, Stored("selective")] = True
    """False if rightly labelled records have it too, such as a new version or the label's rule."""


@dataclass(frozen=True)
class Bound:
    """The first or the last faulty record."""

    time: Annotated[float | None, Stored("time")]
    row: Annotated[int | None, Stored("row")]
    """Its number in its file, from 1. None for Kafka."""
    ordinal: Annotated[float, Stored("ordinal")]
    """How many of the stream's labelled records came before it."""
    pane: Annotated[int, Stored("pane")]


@dataclass(frozen=True)
class Incident:
    id: Annotated[str, Stored("id")]
    stream: Annotated[str, Stored("stream")]
    window: Annotated[str, Stored("window")]
    group: Annotated[str | None, Stored("group")]
    alert: Annotated[str | None, Stored("alert")]
    """None for a notice."""
    severity: Annotated[Severity, Stored("severity")]
    since: Annotated[Bound, Stored("since")]
    until: Annotated[Bound, Stored("until")]
    """While it is open, the newest faulty record so far."""
    summary: Annotated[str, Stored("summary")] = ""
    size: Annotated[float, Stored("size")] = 0
    """From 0 to 1: the share of labels affected, or the score that is missing."""
    classes: Annotated[tuple[str, ...], Stored("classes")] = ()
    """The most affected first."""
    changes: Annotated[tuple[ClassChange, ...], Stored("changes")] = ()
    """The one with the most records first."""
    offsets: Annotated[Mapping[str, tuple[int, int]], Stored("offsets")] = field(
        default_factory=dict
    )
    """The first and the last faulty record in each file or partition."""
    entities: Annotated[int, Stored("entities")] = 0
    causes: Annotated[tuple[Cause, ...], Stored("causes")] = ()
    """The best first."""
    scattered: Annotated[bool, Stored("scattered")] = False
    """Whether the wrong labels lie among right ones, and not on traffic of their own."""
    evidence: Annotated[Evidence, Stored("evidence")] = field(
        default_factory=Evidence.empty, compare=False
    )
    """A sample of its records, and of the rightly labelled ones beside them."""
    ended: Annotated[Ending | None, Stored("ended")] = None

    @property
    def open(self) -> bool:
        return self.ended is None

    @property
    def pairs(self) -> frozenset[Change]:
        return frozenset((change.old, change.new) for change in self.changes)

    def suspects(self, most: int | None = None) -> tuple[Suspect, ...]:
        return self.evidence.suspects(most)

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "stream": self.stream,
            "window": self.window,
            "group": self.group,
            "alert": self.alert,
            "severity": self.severity,
            "open": self.open,
            "ended": self.ended,
            "since": self.since.time,
            "until": None if self.open else self.until.time,
            "since_row": self.since.row,
            "until_row": None if self.open else self.until.row,
            "offsets": {place: list(ends) for place, ends in self.offsets.items()},
            "changes": [{"from": c.old, "to": c.new, "share": c.share} for c in self.changes],
            "entities": self.entities,
            "causes": [{"field": c.field, "value": c.value, "share": c.share} for c in self.causes],
            "summary": self.summary,
        }
