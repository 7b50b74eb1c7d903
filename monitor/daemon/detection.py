"""One stream's turns in the detection thread: check its panes, apply requests, publish results."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace

from monitor.battery.tasks import seconds_until
from monitor.daemon.requests.apply import Requests
from monitor.daemon.result import DETECTOR, REFERENCE
from monitor.daemon.stream_state import StreamState
from monitor.daemon.track_state import TrackState, track_name
from monitor.detection.incident import Incident
from monitor.detection.timeline import SHOWN_INCIDENTS
from monitor.errors import InputError, cause_of
from monitor.export.snapshot import Point
from monitor.pipeline.track import Key
from monitor.pipeline.trusted import Trusted
from monitor.state.checkpoint import StoredPart
from monitor.state.requests import Request, RequestAnswer
from monitor.state.store import Additions, Store
from monitor.stored import dump
from monitor.windows.pane import Pane

TURN = 1.0
"""Seconds after which a stream with a backlog lets the others have their turns."""

_log = logging.getLogger(__name__)


class Detection:
    """Encoding a detector costs about as much as a pane, so it is done once in `save_every`, and
    whenever an alert or an incident changes. Such a change is saved before it is shown."""

    def __init__(
        self,
        state: StreamState,
        store: Store,
        save_every: float,
        assigned: Callable[[str | None], bool | None],
        trusted: Trusted | None = None,
    ) -> None:
        """`assigned` says whether this instance has a partition of a group, or None before the
        first assignment."""
        self._state, self._store, self._save_every = state, store, save_every
        self._assigned = assigned
        self._busy = threading.Lock()
        self._requests: deque[tuple[int, Request]] = deque()
        """Each with the number of panes that had closed before it came."""
        self._last_request = 0
        self._unstored: set[TrackState] = set()
        """Those whose detector has changed since it was encoded."""
        self._additions = Additions()
        """What follows from those changes, and so is saved together with them."""
        self._store_at = time.monotonic() + save_every
        self._trusted = trusted and trusted.spelt(state.intake.reader.class_name)
        self._reviewed = store.incidents.decisions(state.name)
        self._with_incidents: set[TrackState] = set()
        self._away: set[TrackState] = set()
        """Those among them whose partitions are with other instances. It is replaced whole."""
        self._resume()

    @property
    def suspended(self) -> list[str]:
        """The ids of the incidents that are stored as ended only while their partitions are away.
        The store must keep them, since a restart learns from them which tracks are away."""
        shown = (track.result.status(time.time()) for track in self._away)
        return [one.id for status in shown for one in status.incidents if one.open]

    def judges(self, group: str | None) -> bool:
        """Not once its partitions have all gone to other instances: no alert could ever clear.
        Until the first assignment, a group with incidents stays where it was before the restart."""
        if (assigned := self._assigned(group)) is not None:
            return assigned
        return all(one.track.key.group != group for one in self._away)

    def _resume(self) -> None:
        """Make the store agree with the detectors. A migration opens incidents that it lacks, and
        changed settings drop the detectors of some that it has."""
        table, stream = self._store.incidents, self._state.name
        held = [one for track in self._state.tracks.values() for one in track.detector.incidents]
        stored_open = {one.id for one in table.listed(stream, since=math.inf)}
        others = {one.id for one in held} - stored_open
        ended = {one.id: one.ended for name in others if (one := table.find(name, stream))}
        for track in self._state.tracks.values():
            if track.detector.incidents:
                self._with_incidents.add(track)
            if any(ended.get(one.id) == "unconfirmed" for one in track.detector.incidents):
                self._away.add(track)
        self._add_incidents(one for one in held if one.id in others and one.id not in ended)
        dropped = stored_open - {one.id for one in held}
        self._end(filter(None, (table.find(name, stream) for name in sorted(dropped))))
        changed = self._additions.incidents
        for track in self._state.tracks.values():
            listed = table.listed(stream, track=track.name, most=SHOWN_INCIDENTS)
            own = tuple(one for (name, _), one in changed.items() if name == track.name)
            track.result.resume([*listed, *own, *track.detector.incidents], self._reviewed)

    def take_turn(self) -> bool:
        """Return whether there was anything to do."""
        with self._busy:
            if self._state.stopping:
                return False
            touched = self._check_panes() | self._conclude_batteries()
            self._follow_tracks()
            additions = self._additions
            changes = (track.result.alerts_changed for track in self._unstored)
            urgent = any(changes) or bool(additions.incidents or additions.answers)
            try:
                if urgent or self._state.waiting.full or time.monotonic() >= self._store_at:
                    self._store_detectors()
                if urgent:
                    self._state.save()
            finally:  # an alert that cannot be saved is shown all the same
                for track in touched:
                    track.result.publish()
            return bool(touched)

    def finish(self, deadline: float) -> None:
        """If a pane takes too long, the detectors stay as last stored, with the panes since."""
        if self._busy.acquire(timeout=seconds_until(deadline)):
            try:
                self._store_detectors()
            finally:
                self._busy.release()

    def _check_panes(self) -> set[TrackState]:
        waiting, touched, until = self._state.waiting, set[TrackState](), time.monotonic() + TURN
        for request in self._store.requests(self._state.name, after=self._last_request):
            self._requests.append((waiting.added, request))
            self._last_request = request.id
        while not self._state.stopping:
            if self._requests and self._requests[0][0] <= waiting.taken:
                self._save()  # a request reads the store, which must have all that came before it
                touched |= self._apply(self._requests.popleft()[1])
            elif entry := waiting.take():
                self._check_pane(*entry)
                touched.add(entry.track)
                if time.monotonic() >= until:
                    break
            else:
                break
        return touched

    def _check_pane(self, track: TrackState, pane: Pane, ended: float | None) -> None:
        result, incidents, failure = track.result, list[Incident](), {}
        evaluators = (one.evaluator for one in self._state.tracks.values())
        try:
            incidents += track.evaluator.detect(pane, evaluators, self._trusted)
            result.add_pane(pane.end, ended)
            if misfit := track.evaluator.misfit:
                event = "The stream is watched without its reference: %s"
                _log.error(event, misfit, extra=result.facts)
                failure = {REFERENCE: misfit}
        except Exception as error:  # the same pane would only fail again, and hold up all others
            _log.exception("The detector failed on a pane", extra=result.facts)
            failure = {DETECTOR: cause_of(error)}
        result.set_detector_failure(failure)
        self._detector_changed(track, incidents)
        self._add_incidents(incidents)

    def _conclude_batteries(self) -> set[TrackState]:
        runs = {one: run for one in self._state.tracks.values() if (run := one.finished)}
        for track, run in runs.items():
            track.finished = None
            point = track.result.add_battery(run, track.detector.findings)
            with self._state.lock:
                track.saved_evaluator = run.evaluator
                self._state.add(_history(track, point) if point else Additions())
        return set(runs)

    def _follow_tracks(self) -> None:
        """Store anew the open incidents of a track that has gone, or has lost or regained its
        partitions."""
        for track in self._with_incidents.difference(self._state.tracks.values()):
            self._end(track.detector.incidents)
            self._with_incidents.remove(track)
        away = {one for one in self._with_incidents if not self.judges(one.track.key.group)}
        for track in (away ^ self._away) & self._with_incidents:
            self._add_incidents(track.detector.incidents)
        self._away = away

    def _apply(self, request: Request) -> set[TrackState]:
        """A request that fails is answered all the same, or it would fail at every start."""
        facts = {"stream": self._state.name}
        try:
            outcome = Requests(self._state, self._store.incidents).apply(request)
        except Exception as error:
            unexpected = not isinstance(error, InputError)
            refusal = f"the request failed: {cause_of(error)}" if unexpected else str(error)
            _log.warning("A request is refused: %s", refusal, extra=facts, exc_info=unexpected)
            self._additions += Additions(answers={request.id: RequestAnswer(refusal, refused=True)})
            return set()
        self._reviewed |= outcome.decisions
        self._add_incidents(outcome.incidents)
        for track in outcome.tracks:
            track.evaluator.steer_sampling()
            own = [one for one in outcome.incidents if _track(one) == track.name]
            self._detector_changed(track, own)
            self._additions += _history(track, track.result.add_point(outcome.note))
        answers = {request.id: RequestAnswer(outcome.answer)}
        self._additions += Additions(answers=answers, decisions=outcome.decisions)
        _log.info("A request is carried out", extra=facts | {"note": outcome.note})
        return set(outcome.tracks)

    def _detector_changed(self, track: TrackState, incidents: Iterable[Incident]) -> None:
        track.result.reviewed = self._reviewed
        track.result.set_findings(track.detector.findings)
        track.result.list_incidents(incidents)
        self._unstored.add(track)
        if track.detector.incidents:
            self._with_incidents.add(track)
        else:
            self._with_incidents.discard(track)

    def _add_incidents(self, incidents: Iterable[Incident]) -> None:
        """One whose partitions are with other instances is stored as ended until they return."""
        kept = (
            _unconfirmed(one) if one.open and not self.judges(one.group) else one
            for one in incidents
        )
        self._additions += Additions(incidents={(_track(one), one.id): one for one in kept})

    def _end(self, incidents: Iterable[Incident]) -> None:
        self._add_incidents(map(_unconfirmed, incidents))

    def _save(self) -> None:
        self._store_detectors()
        self._state.save()

    def _store_detectors(self) -> None:
        """Hand the detectors to the next save, in place of the panes that they have seen."""
        self._store_at = time.monotonic() + self._save_every
        if self._unstored or self._additions.answers or self._additions.incidents:
            parts = {
                one: StoredPart.of("detector", one.evaluator.detector) for one in self._unstored
            }
            with self._state.lock:
                for track, part in parts.items():
                    track.saved_detector = part
                self._state.waiting.release()
                self._state.add(self._additions)
            self._unstored, self._additions = set(), Additions()


def _unconfirmed(incident: Incident) -> Incident:
    """Its records no longer come here, so nothing can show whether the labels were repaired."""
    return replace(incident, ended="unconfirmed")


def _history(track: TrackState, point: Point) -> Additions:
    return Additions(history=((track.name, dump(point)),))


def _track(incident: Incident) -> str:
    return track_name(Key(incident.group, incident.window))
