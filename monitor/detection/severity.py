"""Whether a change of class is worth an alert, a notice or nothing."""

from collections import Counter

import numpy as np

from monitor.detection import scope
from monitor.detection.faults import PaneInputs
from monitor.detection.incident import Incident
from monitor.detection.units import decision_units
from monitor.scoring import parameters
from monitor.scoring.scorer import Scorer


def is_tied_to_labeller(incident: Incident) -> bool:
    """Whether a rule or a version came or went with it. Then one host is worth an alert."""
    return _has_lost_rule(incident) or any(cause.kind == "new" for cause in incident.causes)


def is_tied_to_sensor(incident: Incident, inputs: PaneInputs) -> bool:
    """Whether its records share a value that many hosts have, unlike the network of a few."""
    known = inputs.scorer.reference.context
    return any(
        known.count_entities(scope.carrying([cause], known)) >= parameters.FEW_ENTITIES
        for cause in incident.causes
        if cause.kind == "context" and cause.selective and cause.field not in inputs.hostlike
    )


def is_new_for_a_host(incident: Incident, scorer: Scorer) -> bool:
    """Whether one of its hosts has mostly had the old label. Some always have much of both."""
    evidence, change = incident.evidence, incident.changes[0]
    old, new = (scorer.entities.get(name, Counter()) for name in (change.old, change.new))
    context = evidence.sample.context
    hosts = set(context.column(context.entity)[evidence.disputed])
    return any(2 * new[host] <= old[host] for host in hosts)


def _has_lost_rule(incident: Incident) -> bool:
    """Whether a value has left a gap while the class's others go on. A value that all of the
    class has goes with any change of class, and says nothing."""
    evidence, lost = incident.evidence, incident.causes[:1]
    if not lost or lost[0].kind != "lost":
        return False
    values = evidence.sample.context.column(lost[0].field)
    # What the wrong records have in its place is a blank, however it is written.
    gaps = {None, lost[0].value, *values[evidence.disputed]}
    others = values[evidence.expecting(incident.pairs) & ~evidence.disputed]
    return sum(value not in gaps for value in others) >= parameters.LEAST_RECORDS


def marks(incident: Incident) -> set[tuple[str, str]]:
    """The context values that set it apart, and do not merely go with a kind of traffic."""
    return {
        (cause.field, cause.value)
        for cause in incident.causes
        if cause.kind == "new" or (cause.kind == "context" and incident.scattered)
    }


def is_set_apart(incident: Incident) -> bool:
    """Whether a rule or a sensor marks just its records. A version that all records have
    does not: sooner or later one comes out while a few hosts change."""
    selective = {(cause.field, cause.value) for cause in incident.causes if cause.selective}
    return _has_lost_rule(incident) or bool(marks(incident) & selective)


def needs_less_evidence(incident: Incident) -> bool:
    """Whether it has lasted beyond a pane, and is set apart."""
    return incident.until.pane > incident.since.pane and is_set_apart(incident)


def is_minor(incident: Incident, inputs: PaneInputs) -> bool:
    """Whether it has too few records to matter, or is a few hosts: one or two, or no more than
    those of their class that keep their label."""
    evidence = incident.evidence
    if is_set_apart(incident):
        return False
    # A trickle in a part of one class over many panes is how a threat list ages.
    slow = incident.until.pane - incident.since.pane > parameters.QUIET_PANES
    share = incident.changes[0].share
    trickle = slow and share < parameters.MOST
    if max(incident.size, 0 if trickle else share) < inputs.min_rise / 2:
        return True
    if is_tied_to_sensor(incident, inputs):
        return False
    units, peers = decision_units(evidence, inputs.scorer), evidence.expecting(incident.pairs)
    changed, active = (len(np.unique(units[rows])) for rows in (evidence.disputed, peers))
    return changed < parameters.FEW_ENTITIES and changed <= max(
        active - changed, parameters.NOTICE_HOSTS
    )
