"""What a window's past says about its present."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Self

from monitor.detection.evidence import Evidence
from monitor.detection.incident import Incident, Severity
from monitor.quality.figures import Confusion, Suspect
from monitor.scoring import parameters
from monitor.scoring.scorer import Change
from monitor.stored import Stored

NAMED_CLASSES = 5


@dataclass(frozen=True)
class Alert:
    """An open incident, under the name of an alert that it raises."""

    name: str
    severity: Severity
    size: float
    """From 0 to 1: the share of labels affected, or the score that is missing."""
    summary: str
    incident: Incident

    @classmethod
    def of(cls, incident: Incident, name: str) -> Self:
        return cls(name, incident.severity, incident.size, incident.summary, incident)

    @property
    def since(self) -> float | None:
        return self.incident.since.time

    @property
    def since_record(self) -> int:
        """The onset, as the number of labelled records before it."""
        return round(self.incident.since.ordinal)

    @property
    def classes(self) -> tuple[str, ...]:
        """The most affected first."""
        return self.incident.classes[:NAMED_CLASSES]

    @property
    def suspects(self) -> tuple[Suspect, ...]:
        return self.incident.suspects()

    def to_json(self, suspects: int) -> dict[str, Any]:
        names = ("name", "severity", "since", "since_record", "classes", "size", "summary")
        listed = self.incident.suspects(suspects) if suspects else ()
        own = {"incident": self.incident.id, "suspects": [asdict(one) for one in listed]}
        total = {"suspects_total": int(self.incident.evidence.disputed.sum())}
        return {name: getattr(self, name) for name in names} | own | total


@dataclass(frozen=True)
class Findings:
    incidents: tuple[Incident, ...] = ()
    """The open ones, notices included, oldest first."""
    alerts: tuple[Alert, ...] = ()
    """One name may be there several times, for different incidents."""
    contradiction_ratio: float | None = None
    """The share of familiar records that now carry another label. None without any."""
    class_contradictions: Mapping[str, float] = field(default_factory=dict)
    """The same, by expected class."""
    contradictions: tuple[Confusion, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    """Contradicted records of the newest pane."""
    familiar_ratio: float | None = None
    """The share of records that the reference recognises. None while it is empty."""
    changed_fields: tuple[str, ...] = ()
    """Fields whose unit or presence changed: a fault of the input, not of the labels."""

    @property
    def firing(self) -> dict[str, Alert]:
        """By name. Of several incidents that raise one alert, the oldest stands for them."""
        oldest: dict[str, Alert] = {}
        for alert in self.alerts:
            oldest.setdefault(alert.name, alert)
        return oldest

    def without_figures(self) -> "Findings":
        """What stays true when the newest pane is no longer recent."""
        return Findings(self.incidents, self.alerts)


@dataclass(frozen=True)
class ConfusionCounts:
    """The newest records, by expected class and label. Small panes are added up."""

    judged: Annotated[Mapping[Change, float], Stored("judged")] = field(default_factory=dict)
    records: Annotated[float, Stored("records")] = 0

    def followed_by(self, judged: Evidence, records: int, sampled: int) -> Self:
        kept = max(0, 1 - sampled / parameters.REFIT_RECORDS)
        totals = {
            pair: count * kept for pair, count in self.judged.items() if count * kept >= 1 / 2
        }
        pairs = zip(judged.expected, judged.sample.labels, strict=True)
        for pair, weight in zip(pairs, judged.weights.tolist(), strict=True):
            totals[pair] = totals.get(pair, 0) + weight
        return type(self)(totals, self.records * kept + records)

    def findings(self) -> Findings:
        expected, labelled, wrong = (defaultdict[str, float](float) for _ in range(3))
        for (old, new), count in self.judged.items():
            expected[old] += count
            labelled[new] += count
            wrong[old] += count * (old != new)
        total = sum(expected.values())
        changes = sorted((p for p in self.judged if p[0] != p[1]), key=lambda p: -self.judged[p])
        return Findings(
            contradiction_ratio=sum(wrong.values()) / total if total else None,
            class_contradictions={name: wrong[name] / expected[name] for name in expected},
            contradictions=tuple(
                Confusion(new, old, self.judged[old, new] / labelled[new]) for old, new in changes
            ),
            familiar_ratio=min(1, total / self.records) if self.records else None,
        )
