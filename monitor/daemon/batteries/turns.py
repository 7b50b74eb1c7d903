"""A stream's turn in the battery thread."""

import time

import numpy as np

from monitor.config.settings import Settings
from monitor.daemon.batteries.backoff import BackOff
from monitor.daemon.batteries.workers import Pool
from monitor.daemon.result import BatteryRun
from monitor.daemon.stream_state import StreamState
from monitor.daemon.track_state import TrackState
from monitor.detection.pinning import confirmed
from monitor.pipeline.reviewed import without_reviewed_suspects
from monitor.pipeline.track import Step
from monitor.quality.suspects import record_ids
from monitor.state.checkpoint import StoredPart


class Batteries:
    """One battery runs at a time, with all the workers."""

    def __init__(self, settings: Settings, pool: Pool) -> None:
        self._pool, self._backoff = pool, BackOff(settings)
        self._deadline = settings.deadline.total_seconds()

    def take_turn(self, state: StreamState) -> bool:
        """Run a battery for the track that has waited longest, and return whether any was due.

        A window that cannot be judged costs next to nothing, so it does not end the turn.
        """
        due = [one for one in state.tracks.values() if one.track.due and not one.finished]
        for one in sorted(due, key=lambda one: one.turn_at):
            with state.lock:
                step, arrived = one.track.step(), one.arrived
            if step and not state.stopping:
                run = one.finished = self._run(one, step, arrived)
                if run.assessment.judged or run.assessment.failures:
                    break
        return bool(due)

    def _run(self, one: TrackState, step: Step, arrived: float | None) -> BatteryRun:
        started = one.turn_at = time.monotonic()
        first_full, newest = one.track.sliding.settings.panes - 1, step.panes[-1].number
        new_panes = newest + 1 - max(one.evaluator.next_pane, min(first_full, newest))
        deadline, left_out = started + self._deadline, self._backoff.left_out(started)
        with self._pool.lease() as executor:
            assessment = one.evaluator.assess(step, executor, deadline, left_out)
        self._backoff.note(assessment, time.monotonic())
        sample = step.window.sample
        known = np.flatnonzero(confirmed(one.detector.history.reference.rows, sample))
        assessment = without_reviewed_suspects(assessment, set(record_ids(sample.tags.take(known))))
        ended, duration = arrived or assessment.end, time.monotonic() - started
        part = StoredPart.of("evaluator", one.evaluator)
        return BatteryRun(assessment, ended, duration, new_panes, part)
