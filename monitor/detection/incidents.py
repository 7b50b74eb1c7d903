"""The state machine for changes of class: alarms open incidents, and evidence ends them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np

from monitor.arrays import Bools
from monitor.detection import scope, severity
from monitor.detection.evidence import Evidence
from monitor.detection.faults import Fault, PaneInputs
from monitor.detection.incident import CONTRADICTED, DROPPED, Bound, Ending, Incident
from monitor.detection.scored import ScoredPane
from monitor.detection.sequential import Alarm
from monitor.scoring import parameters
from monitor.stored import Stored


class OpenIncidents:
    """Each fault is one incident, however many tests it sets off."""

    faults: Annotated[list[Fault], Stored("faults")]
    """Oldest first."""

    def __init__(self) -> None:
        self.faults = []

    @property
    def alerting(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.incident.alert]

    def claimed(self, records: Evidence) -> Bools:
        """The disputes that an alert explains, so that no test need look at them. Noise explains
        none for certain: another fault may begin among it."""
        claimed = np.zeros(len(records), dtype=bool)
        for fault in self.alerting:
            if not (fault.is_noise and fault.incident.alert == DROPPED):
                claimed |= scope.claimed(fault.incident, records)
        return claimed

    def held_back(self, scored: ScoredPane) -> Bools:
        """The records that may be an incident's, judged or not. All others are learned."""
        records, held = scored.records, np.zeros(len(scored.records), dtype=bool)
        for fault in self.faults:
            if fault.is_noise:
                held |= scored.scores.familiar
            else:
                held |= scope.claimed(fault.incident, records)
                held |= scope.swapped(fault.incident, records)
        return held

    def follow(self, judged: Evidence, inputs: PaneInputs | None) -> Iterator[Incident]:
        """Yield the incidents that a pane ends. A record counts for the oldest that claims it,
        and noise comes last."""
        for fault in sorted(self.faults, key=lambda one: one.is_noise):
            ending = fault.follow(judged, inputs) if inputs else fault.pass_silently()
            if not fault.is_noise:
                judged = judged.where(~scope.claimed(fault.incident, judged))
            if ending:
                yield self.end(fault, ending)

    def end(self, fault: Fault, ending: Ending) -> Incident:
        self.faults = [other for other in self.faults if other is not fault]
        return replace(fault.incident, ended=ending)

    def take_alarms(
        self,
        found: Iterable[tuple[Alarm, Fault]],
        inputs: PaneInputs,
        new_incident: Callable[[Bound], Incident],
    ) -> None:
        """Each alarm opens an alert, unless it is about a fault that has one."""
        opened = []
        for alarm, fault in found:
            if same := next((one for one in self.faults if is_same(one, fault, alarm)), None):
                same.join(fault, inputs)
            else:
                self._add(same := fault, new_incident)
            if not same.incident.alert:
                same.raise_alert(inputs)
                opened.append(same)
        # The name has to last, so it waits for all the alarms of this pane.
        for fault in opened:
            fault.incident = replace(
                fault.incident, alert=DROPPED if fault.is_noise else CONTRADICTED
            )

    def take_notice(
        self, fault: Fault, inputs: PaneInputs, new_incident: Callable[[Bound], Incident]
    ) -> None:
        """A few hosts that change class are named, and page nobody."""
        pairs = fault.incident.pairs
        if same := next((one for one in self.faults if pairs <= one.incident.pairs), None):
            if not same.incident.alert:
                same.explained = 0
                same.join(fault, inputs)
        else:
            self._add(fault, new_incident)

    def _add(self, fault: Fault, new_incident: Callable[[Bound], Incident]) -> None:
        named = new_incident(fault.incident.since)
        fault.incident = replace(
            fault.incident, id=named.id, stream=named.stream, window=named.window, group=named.group
        )
        self.faults.append(fault)

    def outlived(self, pane: int) -> list[Fault]:
        """The notices whose hosts have kept their new class for long enough to be believed."""
        return [
            fault
            for fault in self.faults
            if not fault.incident.alert
            and fault.incident.until.pane == pane
            and fault.panes_since_last_host > parameters.QUIET_PANES
        ]


def is_same(known: Fault, found: Fault, alarm: Alarm) -> bool:
    """Whether an alarm is about an open incident: it has the same cause, or it may have begun at
    the same time and has no other cause."""
    ours, theirs = severity.marks(known.incident), severity.marks(found.incident)
    if ours and theirs:
        return bool(ours & theirs)
    if known.is_noise and known.incident.alert:
        # Heavy noise takes most of a small class, which then looks like a consistent change.
        change = found.incident.changes[0]
        noise = {(one.old, one.new): one.share for one in known.incident.changes}
        if found.is_noise or 2 * noise.get((change.old, change.new), 0) > change.share:
            return True
    if not known.incident.alert and not known.incident.pairs & found.incident.pairs:
        return False
    began, found_at = known.incident.since.pane, found.incident.since.pane
    return min(alarm.healthy, found_at - 1) <= began <= found_at + 1
