"""One stream's turns in the detection lane: weigh its panes, apply requests, publish results."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

from monitor.daemon.runner import Runner
from monitor.daemon.stream_state import StreamState
from monitor.detection.incident import Incident
from monitor.export.snapshot import Point
from monitor.state.checkpoint import Part
from monitor.state.requests import Request
from monitor.state.store import Additions, Store
from monitor.stored import dump

TURN = 1.0
"""Seconds after which a stream with a backlog lets the others have their turns."""

_log = logging.getLogger(__name__)


class Detection:
    """Encoding a detector costs about as much as a pane, so it is done once in `save_every`, and
    whenever an alert or an incident changes. Such a change is saved before it is shown."""

    def __init__(self, state: StreamState, store: Store, save_every: float) -> None:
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

    def take_turn(self, stopping: Callable[[], bool]) -> bool:
        """Return whether there was anything to do."""
        with self._busy:
            if stopping():
                return False
            touched = self._weigh_panes(stopping) | self._conclude_batteries()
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

    def _weigh_panes(self, stopping: Callable[[], bool]) -> set[Runner]:
        waiting, touched, until = self._state.waiting, set[Runner](), time.monotonic() + TURN
        for request in self._store.requests(self._state.name, after=self._last_request):
            self._requests.append((waiting.added, request))
            self._last_request = request.id
        while not stopping():
            if self._requests and self._requests[0][0] <= waiting.taken:
                touched |= self._accept(self._requests.popleft()[1])
            elif entry := waiting.take():
                runner, pane, ended = entry
                evaluators = (one.evaluator for one in self._state.runners.values())
                self._note(runner, runner.detect(pane, ended, evaluators))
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

    def _accept(self, request: Request) -> set[Runner]:
        name, reader = self._state.name, self._state.intake.reader
        facts = {"stream": name, "from": request.old, "to": request.new}
        with self._state.lock:
            if request.old and not reader.knows(request.old):
                _log.warning("A change is not accepted: its former class is unknown", extra=facts)
                refusal = f"stream {name} has had no class {request.old}: check --from"
                self._additions += Additions(answers={request.id: refusal})
                return set()
            old, new = (one and reader.class_name(one) for one in (request.old, request.new))
        note = f"accepted that {old} is now {new}" if old else "accepted the present labelling"
        runners = list(self._state.runners.values())
        for runner in runners:
            self._note(runner, runner.accept(old, new))
            self._additions += _history(runner, runner.add_point(note))
        self._additions += Additions(answers={request.id: None})
        _log.info("A change of the labelling is accepted", extra=facts)
        return set(runners)

    def _note(self, runner: Runner, incidents: Sequence[Incident]) -> None:
        self._unstored.add(runner)
        self._additions += Additions(incidents={(runner.name, i.id): dump(i) for i in incidents})

    def _store_detectors(self) -> None:
        """Hand the detectors to the next save, in place of the panes that they have seen."""
        self._store_at = time.monotonic() + self._save_every
        if self._unstored or self._additions.answers:
            parts = {one: Part.of("detector", one.evaluator.detector) for one in self._unstored}
            with self._state.lock:
                for runner, part in parts.items():
                    runner.saved_detector = part
                self._state.waiting.release()
                self._state.add(self._additions)
            self._unstored, self._additions = set(), Additions()


def _history(runner: Runner, point: Point) -> Additions:
    return Additions(history=((runner.name, dump(point)),))
