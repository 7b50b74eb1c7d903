"""Incidents as they are shown: a bounded list of the open and the past ones."""

from collections.abc import Container, Iterable
from dataclasses import replace

import numpy as np

from monitor.detection.evidence import Evidence
from monitor.detection.incident import Incident
from monitor.quality.suspects import record_ids

SHOWN_INCIDENTS = 200
_NO_EVIDENCE = Evidence.empty()


def brief(incident: Incident) -> Incident:
    """Without its evidence, which is nearly all of its size."""
    return replace(incident, evidence=_NO_EVIDENCE)


def updated(timeline: Iterable[Incident], changed: Iterable[Incident]) -> tuple[Incident, ...]:
    """In the order in which they opened, without evidence. The oldest ended ones make room."""
    incidents = {one.id: one for one in timeline} | {one.id: brief(one) for one in changed}
    ended = [one.id for one in incidents.values() if not one.open]
    for name in ended[: max(0, len(incidents) - SHOWN_INCIDENTS)]:
        del incidents[name]
    return tuple(incidents.values())


def without_reviewed(incident: Incident, records: Container[str]) -> Incident:
    """With these records no longer among its suspects."""
    if not records:
        return incident
    ids = record_ids(incident.evidence.sample.tags)
    kept = np.array([one not in records for one in ids], dtype=bool)
    return replace(incident, evidence=incident.evidence.where(kept))
