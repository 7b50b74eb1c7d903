"""What `labelmon accept` does to the incidents, the tests and the reference."""

from dataclasses import replace

from monitor.detection import scope
from monitor.detection.acceptance import Acceptance
from monitor.detection.history import HistoryCheck
from monitor.detection.incident import Incident
from monitor.scoring.scorer import Change


def accept_incident(history: HistoryCheck, incident: Incident) -> Incident:
    """Return the incident, with its latest records if it was still open."""
    fault = next((one for one in history.open.faults if one.incident.id == incident.id), None)
    incident = history.open.end(fault, "accepted") if fault else incident
    if scope.is_noise(incident):
        history.change_detector.tolerate(incident.evidence)
    else:
        history.acceptances.append(Acceptance.of(incident.id, incident, incident.pairs))
    history.change_detector.reset(incident.pairs)
    return incident


def accept_change(history: HistoryCheck, change: Change, acceptance_id: str) -> list[Incident]:
    """Accept it for the traffic of the incidents that show it, or else when it first comes.
    Return the incidents that have no other change, and so end."""
    faults = [
        one for one in history.open.faults if change in one.incident.pairs and not one.is_noise
    ]
    if not faults:
        history.acceptances.append(Acceptance(acceptance_id, (change,), history.pane + 1))
    ended = []
    for fault in faults:
        if fault.incident.evidence.changes.keys() <= {change}:
            ended.append(replace(accept_incident(history, fault.incident), ended="accepted"))
        else:
            history.acceptances.append(
                Acceptance.of(acceptance_id, fault.incident, frozenset([change]))
            )
            fault.strike(change)
    return ended


def revoke(history: HistoryCheck, acceptance_id: str) -> bool:
    """Undo the acceptances of this id, with what was learned under them. False if none."""
    revoked = [one for one in history.acceptances if one.id == acceptance_id]
    history.acceptances = [one for one in history.acceptances if one.id != acceptance_id]
    history.reference.reinstate(acceptance_id)
    for acceptance in revoked:
        history.reference.forget(acceptance.taught)
    return bool(revoked)


def start_afresh(history: HistoryCheck) -> list[Incident]:
    """Forget all that was learned, and return the incidents that this ends. Their changes
    of class stay accepted where they contradict pinned records."""
    ended = [replace(one.incident, ended="accepted") for one in history.open.faults]
    if history.reference.rows.pinned.any():
        for incident in ended:
            accept_incident(history, incident)
    history.forget_learned()
    return ended
