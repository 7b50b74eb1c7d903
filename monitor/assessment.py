"""The frozen result for one window, and its JSON form."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from monitor.battery.result import BatteryResult
from monitor.detection.findings import Findings
from monitor.quality.figures import Estimate, Mislabels, Score, Suspect

REASONS = {
    "starting": "no window has been assessed yet",
    "window_filling": "the first window is not full yet",
    "no_records": "the window holds no labelled records",
    "too_few_records": "the window holds too few labelled records",
    "one_class": "fewer than two classes have enough records",
    "no_features": "no field can serve as a feature",
    "battery_failed": "no learner of the pool gave a result",
    "expired": "the last result is too old to trust",
    "standby": "other instances read all the partitions",
}
"""Why a window is not judged: the metric's `reason`, and the same in words."""


@dataclass(frozen=True)
class Assessment:
    stream: str
    window: str
    group: str | None = None
    """The value of the stream's `group_by` field."""
    reason: str | None = "starting"
    """A key of `REASONS`, or None when the window was judged."""
    start: float | None = None
    end: float | None = None
    counts: Mapping[str, int] = field(default_factory=dict)
    """Labelled records per class, largest first."""
    set_aside: Mapping[str, str] = field(default_factory=dict)
    """Classes that the battery did not see, each with its reason."""
    sampled: int = 0
    records_seen: int = 0
    unlabelled: int = 0
    rejected: Mapping[str, int] = field(default_factory=dict)
    features: tuple[str, ...] = ()
    ignored: Mapping[str, str] = field(default_factory=dict)
    entity: str | None = None
    """The field for whose values labels are taken to be decided."""
    entities: Mapping[str, int] = field(default_factory=dict)
    """Per class, how many values of that field carry it in the sample."""
    battery: BatteryResult | None = None
    score: Score | None = None
    mislabels: Mislabels | None = None
    findings: Findings = field(default_factory=Findings)
    failures: Mapping[str, str] = field(default_factory=dict)
    """Learners, `mislabels`, `score_by_record` or `drift` that gave no result, with the cause."""

    @property
    def judged(self) -> bool:
        return self.reason is None

    @property
    def records(self) -> int:
        return sum(self.counts.values())

    @property
    def suspects(self) -> tuple[Suspect, ...]:
        """Those that contradict the memory, then those of the window itself, each once."""
        found: dict[tuple[str, int, str], Suspect] = {}
        for suspect in self.findings.suspects + (self.mislabels.suspects if self.mislabels else ()):
            found.setdefault((suspect.place, suspect.offset, suspect.record), suspect)
        return tuple(found.values())

    def to_json(self, suspects: int = 0) -> dict[str, Any]:
        """Strict JSON, in which what is unknown is None, with at most `suspects` in each list."""
        battery, score, mislabels, findings = (
            self.battery,
            self.score,
            self.mislabels,
            self.findings,
        )
        document = {
            "stream": self.stream,
            "window": self.window,
            "group": self.group,
            "status": "judged" if self.judged else "not_judged",
            "reason": self.reason,
            "start": self.start,
            "end": self.end,
            "records": self.records,
            "sampled": self.sampled,
            "records_seen": self.records_seen,
            "unlabelled": self.unlabelled,
            "rejected": sum(self.rejected.values()),
            "rejected_by_reason": self.rejected,
            "features": self.features,
            "ignored": self.ignored,
            "entity": self.entity,
            "classes": {name: self._class(name) for name in self.counts},
            **_estimate("score", score.overall if score else None),
            "score_by_record": score.by_record if score else None,
            "differ_by_entity_only": score.by_address if score else (),
            "slope": score.slope if score else None,
            **_estimate("mislabel_ratio", mislabels.overall if mislabels else None),
            "confusions": [asdict(pair) for pair in mislabels.confusions] if mislabels else [],
            "contradiction_ratio": findings.contradiction_ratio,
            "contradictions": [asdict(pair) for pair in findings.contradictions],
            "familiar_ratio": findings.familiar_ratio,
            "changed_fields": findings.changed_fields,
            "metric": battery.metric if battery else None,
            "positive": battery.positive if battery else None,
            "p_values": _by_level(battery.p_values) if battery else {},
            "learners": {
                name: {
                    "kind": learner.kind,
                    "performance": learner.performance,
                    "p_values": _by_level(learner.p_values),
                }
                for name, learner in (battery.learners if battery else {}).items()
            },
            "failures": self.failures,
            "alerts": list(findings.firing),
            "alert_details": [alert.to_json(suspects) for alert in findings.alerts],
            "incidents": [incident.to_json() for incident in findings.incidents],
            "suspects_total": len(self.suspects),
            "suspects": [asdict(suspect) for suspect in self.suspects[:suspects]],
        }
        return {key: _strict(value) for key, value in document.items()}

    def _class(self, name: str) -> dict[str, Any]:
        return {
            "records": self.counts[name],
            "entities": self.entities.get(name),
            "set_aside": self.set_aside.get(name),
            **_estimate("score", self.score.classes.get(name) if self.score else None),
            **_estimate(
                "mislabel_ratio", self.mislabels.classes.get(name) if self.mislabels else None
            ),
            "contradiction_ratio": self.findings.class_contradictions.get(name),
        }


def _estimate(name: str, estimate: Estimate | None) -> dict[str, Any]:
    if estimate is None:
        return {name: None, f"{name}_interval": None}
    return {name: estimate.value, f"{name}_interval": [estimate.low, estimate.high]}


def _by_level(p_values: Mapping[float, float]) -> dict[str, float]:
    return {format(level, "g"): p_value for level, p_value in p_values.items()}


def _strict(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
