"""One stream's turns in the detection lane: check its panes, apply requests, publish results."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace

from monitor.daemon.requests import Requests
from monitor.daemon.runner import Runner, track_name
from monitor.daemon.stream_state import StreamState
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

TURN = 1.0
"""Seconds after which a stream with a backlog lets the others have their turns."""

_log = logging.getLogger(__name__)


class Detection:
    """Encoding a detector costs about as much as a pane, so it is done once in `save_every`, and
    whenever an alert or an incident changes. Such a change is saved before it is shown."""

    def __init__(
        self, state: StreamState, store: Store, save_every: float, trusted: Trusted | None = None
    ) -> None:
        self._state, self._store, self._save_every = state, store, save_every
        self._busy = threading.Lock()
        self._requests: deque[tuple[int, Request]] = deque()
        """Each with the number of panes that had closed before it came."""
        self._last_request = 0
        self._unstored: set[Runner] = set()
        """Those whose detector has changed since it was encoded."""
        self._additions = Additions()
        """What follows from those changes, and so is saved together with them."""
        self._store_at = time.monotonic() + save_every
        self._trusted = trusted and trusted.spelt(state.intake.reader.class_name)
        self._reviewed = store.incidents.decisions(state.name)
        self._with_incidents: set[Runner] = set()
        self._resume()

    def _resume(self) -> None:
        """Make the store agree with the detectors. A migration opens incidents that it lacks, and
        changed settings drop the detectors of some that it has."""
        table, name = self._store.incidents, self._state.name
        stored = {one.id for one in table.listed(name, since=math.inf)}
        for runner in self._state.runners.values():
            own = runner.detector.incidents
            self._add_incidents(one for one in own if one.id not in stored)
            stored -= {one.id for one in own}
        self._end(filter(None, (table.find(one, name) for one in sorted(stored))))
        changed = self._additions.incidents
        for runner in self._state.runners.values():
            listed = table.listed(name, track=runner.name, most=SHOWN_INCIDENTS)
            own = tuple(one for (track, _), one in changed.items() if track == runner.name)
            runner.resume([*listed, *own], self._reviewed)
            self._with_incidents |= {runner} if runner.detector.incidents else set()

    def take_turn(self, stopping: Callable[[], bool]) -> bool:
        """Return whether there was anything to do."""
        with self._busy:
            if stopping():
                return False
            touched = self._check_panes(stopping) | self._conclude_batteries()
            for runner in self._with_incidents.difference(self._state.runners.values()):
                self._end(runner.detector.incidents)
                self._with_incidents.remove(runner)
            additions = self._additions
            changes = (runner.alerts_changed for runner in self._unstored)
            urgent = any(changes) or bool(additions.incidents or additions.answers)
            try:
                if urgent or self._state.waiting.full or time.monotonic() >= self._store_at:
                    self._store_detectors()
                if urgent:
                    self._state.save()
            finally:  # an alert that cannot be saved is shown all the same
                for runner in touched:
                    runner.publish()
            return bool(touched)

    def finish(self, deadline: float) -> None:
        """If a pane takes too long, the detectors stay as last stored, with the panes since."""
        if self._busy.acquire(timeout=max(0, deadline - time.monotonic())):
            try:
                self._store_detectors()
            finally:
                self._busy.release()

    def _check_panes(self, stopping: Callable[[], bool]) -> set[Runner]:
        waiting, touched, until = self._state.waiting, set[Runner](), time.monotonic() + TURN
        for request in self._store.requests(self._state.name, after=self._last_request):
            self._requests.append((waiting.added, request))
            self._last_request = request.id
        while not stopping():
            if self._requests and self._requests[0][0] <= waiting.taken:
                self._save()  # a request reads the store, which must have all that came before it
                touched |= self._apply(self._requests.popleft()[1])
            elif entry := waiting.take():
                runner, pane, ended = entry
                evaluators = (one.evaluator for one in self._state.runners.values())
                runner.reviewed = self._reviewed
                incidents = runner.detect(pane, ended, evaluators, self._trusted)
                runner.list_incidents(incidents)
                self._note(runner)
                self._add_incidents(incidents)
                touched.add(runner)
                if time.monotonic() >= until:
                    break
            else:
                break
        return touched

    def _conclude_batteries(self) -> set[Runner]:
        runs = {one: run for one in self._state.runners.values() if (run := one.finished)}
        for runner, run in runs.items():
            point = runner.conclude(run)
            with self._state.lock:
                runner.saved_evaluator = run.evaluator
                self._state.add(_history(runner, point) if point else Additions())
        return set(runs)

    def _apply(self, request: Request) -> set[Runner]:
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
        for runner in outcome.runners:
            runner.reviewed = self._reviewed
            runner.refresh()
            runner.list_incidents(one for one in outcome.incidents if _track(one) == runner.name)
            self._note(runner)
            self._additions += _history(runner, runner.add_point(outcome.note))
        answers = {request.id: RequestAnswer(outcome.answer)}
        self._additions += Additions(answers=answers, decisions=outcome.decisions)
        _log.info("A request is carried out", extra=facts | {"note": outcome.note})
        return set(outcome.runners)

    def _note(self, runner: Runner) -> None:
        self._unstored.add(runner)
        if runner.detector.incidents:
            self._with_incidents.add(runner)
        else:
            self._with_incidents.discard(runner)

    def _add_incidents(self, incidents: Iterable[Incident]) -> None:
        self._additions += Additions(incidents={(_track(one), one.id): one for one in incidents})

    def _end(self, incidents: Iterable[Incident]) -> None:
        """Their track has gone, so nothing can show whether the labels were repaired."""
        self._add_incidents(replace(one, ended="unconfirmed") for one in incidents)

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
                for runner, part in parts.items():
                    runner.saved_detector = part
                self._state.waiting.release()
                self._state.add(self._additions)
            self._unstored, self._additions = set(), Additions()


def _history(runner: Runner, point: Point) -> Additions:
    return Additions(history=((runner.name, dump(point)),))


def _track(incident: Incident) -> str:
    return track_name(Key(incident.group, incident.window))
