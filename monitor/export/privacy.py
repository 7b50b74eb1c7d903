"""Take the values of records out of what is served to strangers. The names of fields stay."""

import hmac
import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np

from monitor.assessment import Assessment
from monitor.battery.result import BatteryResult
from monitor.detection.evidence import Evidence
from monitor.detection.findings import Alert
from monitor.detection.incident import Cause, Incident
from monitor.detection.summary import change_summary
from monitor.export.snapshot import Point, StreamStatus
from monitor.quality.figures import Suspect
from monitor.records.classes import LABEL_NOT_MATCHED
from monitor.records.context import Context
from monitor.records.features import Features
from monitor.records.labelled import BAD_TIME
from monitor.records.names import Role, role_of
from monitor.windows.sample import Sample

HIDDEN = "(hidden)"
"""Stands for a cause's value."""
_SEE_LOG = "the log says why"
_PERSONAL = (Role.ADDRESS, Role.USER, Role.IDENTIFIER)

T = TypeVar("T")


@dataclass(frozen=True)
class Redaction:
    """Call it on a snapshot, an incident or a list of them, before anything is rendered."""

    key: str = ""
    """A secret that outlives a restart, so that a group keeps its pseudonym."""
    group_by: Mapping[str, str | None] | None = None
    """By stream. A group keeps its name only if its field is known, and names no host or person."""

    def __call__(self, shown: T) -> T:
        return cast(T, self._redact(shown))

    def _redact(self, shown: Any) -> Any:
        """It goes through every dataclass, so an incident is found wherever it is kept."""
        match shown:
            case Point() | BatteryResult():
                return shown
            case Suspect():
                return replace(shown, fields={})
            case Incident():
                return self._incident(shown)
            case Alert() if shown.summary == shown.incident.summary:
                incident = self._incident(shown.incident)
                return replace(shown, incident=incident, summary=incident.summary)
            case Assessment():
                failures = dict.fromkeys(shown.failures, _SEE_LOG)
                shown = replace(shown, group=self._group(shown), failures=failures)
            case StreamStatus() if _quotes_a_record(shown):
                shown = replace(shown, problem=_SEE_LOG)
            case tuple() | list() if type(shown) in (tuple, list):
                return type(shown)(map(self._redact, shown))
            case Mapping():
                return {key: self._redact(value) for key, value in shown.items()}
        if not is_dataclass(shown) or isinstance(shown, type):
            return shown
        parts = {part.name: self._redact(getattr(shown, part.name)) for part in fields(shown)}
        return replace(shown, **parts)

    def _incident(self, incident: Incident) -> Incident:
        causes: dict[str, Cause] = {}
        for cause in incident.causes:
            first = causes.get(cause.field) or replace(cause, value=HIDDEN, share=0)
            causes[cause.field] = replace(first, share=min(1, first.share + cause.share))
        incident = replace(
            incident,
            group=self._group(incident),
            causes=tuple(causes.values()),
            evidence=_positions_only(incident.evidence),
        )
        return replace(incident, summary=change_summary(incident)) if causes else incident

    def _group(self, owner: Assessment | Incident) -> str | None:
        group, field = owner.group, (self.group_by or {}).get(owner.stream)
        if group is None or (field and role_of(field) not in _PERSONAL and not _is_address(group)):
            return group
        digest = hmac.digest(self.key.encode(), group.encode(errors="replace"), "sha256")
        return f"hidden-{digest[:4].hex()}"


def _positions_only(evidence: Evidence) -> Evidence:
    """Where each record is and how it is labelled, and nothing that it holds."""
    size = len(evidence)
    features, context = Features((), np.empty((size, 0), np.float32)), Context.empty(size)
    sample = Sample(features, evidence.sample.tags, np.full(size, None), context)
    return replace(evidence, sample=sample, former=context)


def _quotes_a_record(stream: StreamStatus) -> bool:
    """While no record is usable, these three problems are explained with a value from one."""
    quoting = (stream.filtered, *map(stream.rejected.get, (BAD_TIME, LABEL_NOT_MATCHED)))
    return bool(stream.problem and not stream.records and any(quoting))


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        return "@" in text
    return True
