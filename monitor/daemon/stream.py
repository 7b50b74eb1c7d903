"""One stream at run time: its polling thread, its assessors and its checkpoints."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, TypeAlias

from monitor.arrays import Tree
from monitor.assessment import Assessment
from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings
from monitor.daemon.assessor import SHOWN_HISTORY, Assessor, Outcome, Pool
from monitor.daemon.checkpoint import Saved, capture
from monitor.daemon.feeder import Feeder
from monitor.daemon.rests import Rests
from monitor.export.snapshot import Point, StreamStatus, WindowStatus
from monitor.pipeline.intake import Intake
from monitor.pipeline.track import Key, Track
from monitor.records.labelled import FILTERED, UNLABELLED
from monitor.sources.live import LiveSource
from monitor.state.database import damaged
from monitor.state.requests import Request
from monitor.state.store import Store
from monitor.windows.screen import Screen

OpenSource: TypeAlias = Callable[[StreamSettings, Tree, float], LiveSource]
"""Takes the saved positions, and the time from which to read where there is none."""

_log = logging.getLogger(__name__)


class Stream:
    """The polling thread feeds and saves, the scheduler's thread assesses, and any reads `status`.

    The lock guards the intake, and is never held during a poll, a battery or a write.
    """

    def __init__(
        self, settings: Settings, stream: StreamSettings, store: Store, open_source: OpenSource
    ) -> None:
        self.name = stream.name
        self.stopping = False
        self.save_error: str | None = None
        self._settings, self._store = settings, store
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._thread = threading.Thread(target=self._poll, name=f"poll-{self.name}", daemon=True)
        self._intake = Intake(stream, settings.battery, self._pane_closed)
        self._feeder = Feeder(self._intake)
        self._assessors: dict[Key, Assessor] = {}
        self._positions: Tree = {}
        self._arrived: dict[Key, float] = {}
        """With event time: when Kafka got the end of each track's newest pane."""
        self._points: list[tuple[str, dict[str, Any]]] = []
        self._answers: dict[int, str | None] = {}
        """This and the points are not saved yet."""
        self._last_request = 0
        self._changed, self._retired, self._save_due = False, False, -math.inf
        try:
            self._restore(Saved(store, stream))
        except Exception as error:  # whatever is wrong with the bytes, the remedy is the same
            raise damaged(store.folder, f"stream {self.name}: {error!r}") from None
        self._saved_positions: Tree = self._positions
        since = self._feeder.read_from(time.time(), first_start=not self._positions)
        self._source = open_source(stream, self._positions, since)
        self._counts = self._count()

    def _restore(self, saved: Saved) -> None:
        if progress := saved.restore(self._intake):
            self._positions = progress["positions"]
            self._arrived = {Key(group, window): at for group, window, at in progress["arrived"]}
        for key, track in self._intake.tracks.items():
            assessor = self._assessors[key] = Assessor(self._settings, self.name, track)
            assessor.era = saved.tracks.get(key, {}).get("era", assessor.era)
            points = self._store.history(self.name, assessor.name, SHOWN_HISTORY)
            history = [replace(Point(**point), alerts=tuple(point["alerts"])) for point in points]
            assessor.restore(saved.judge(key), history)
        if saved.dropped:
            facts = {"stream": self.name, "windows": saved.dropped}
            _log.warning("The settings changed: these windows' state is dropped", extra=facts)

    def succeed(self, earlier: "Stream") -> None:
        """After a reload: go on counting, and show the last results until there are new ones."""
        self._intake.records = earlier._intake.records
        self._intake.skipped = earlier._intake.skipped
        self._source.status = earlier._source.status
        self._counts = self._count()
        for key, assessor in self._assessors.items():
            if (old := earlier._assessors.get(key)) and old.era == assessor.era:
                assessor.succeed(old)

    def start(self) -> None:
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self.stopping or self._thread.is_alive()

    def stop(self) -> None:
        self.stopping = True

    def join(self, deadline: float) -> None:
        """Wait for the last save. If the thread is stuck in a call to Kafka, make it here."""
        self._thread.join(max(0, deadline - time.monotonic()))
        self._save()
        with self._saving:
            self._retired = True

    def status(self, now: float) -> StreamStatus:
        source = self._source.status
        assessors = self._assessors
        own = [one for key, one in assessors.items() if self._judges(key, source.settled)]
        windows = tuple(assessor.status(now) for assessor in own)
        if not windows:  # other instances judge, or no group has been seen yet
            reason = "standby" if assessors or source.settled == frozenset() else "starting"
            windows = tuple(
                WindowStatus(Assessment(self.name, window.name, reason=reason), settings=window)
                for window in self._intake.stream.windows
            )
        return replace(
            self._counts,
            windows=windows,
            source_up=source.up,
            source_error=source.error,
            partitions=source.partitions,
            lag=source.lag,
            skipped_ahead=source.skipped_ahead,
            offset_resets=source.offset_resets,
        )

    def _judges(self, key: Key, partitions: frozenset[str] | None) -> bool:
        """Not once its partitions have all gone to other instances: no alert could ever clear."""
        if partitions is None:
            return True
        return not partitions.isdisjoint(self._intake.places.get(key.group, partitions))

    def _poll(self) -> None:
        while not self.stopping:
            delivery = self._source.poll(self._save)
            with self._lock:
                self._feeder.feed(delivery)
                self._changed |= delivery.positions != self._positions
                self._positions = delivery.positions
                self._follow_tracks()
                self._counts = self._count()
            if (self._changed or self._positions) and time.monotonic() >= self._save_due:
                self._save_due = time.monotonic() + self._settings.save_every.total_seconds()
                self._source.commit(self._save())
        self._source.commit(self._save())
        self._source.close()

    def _pane_closed(self, track: Track) -> None:
        if self._feeder.event_timed and self._feeder.arrived:
            self._arrived[track.key] = self._feeder.arrived

    def _follow_tracks(self) -> None:
        """Groups come and go."""
        tracks = self._intake.tracks
        if list(tracks.values()) != [assessor.track for assessor in self._assessors.values()]:
            known = {assessor.track: assessor for assessor in self._assessors.values()}
            self._assessors = {
                key: known.get(track) or Assessor(self._settings, self.name, track)
                for key, track in tracks.items()
            }
            self._arrived = {key: at for key, at in self._arrived.items() if key in tracks}

    def _count(self) -> StreamStatus:
        rejected = dict(self._intake.skipped)
        unlabelled, filtered = rejected.pop(UNLABELLED, 0), rejected.pop(FILTERED, 0)
        return StreamStatus(
            self.name,
            (),
            records=self._intake.records,
            unlabelled=unlabelled,
            filtered=filtered,
            rejected=rejected,
            problem=self._feeder.problem,
        )

    def _save(self) -> Tree:
        """Return the positions that are on disk, which are the only ones that may be committed.

        A failure, such as a full disk, is shown, and the next save makes up for it.
        """
        with self._saving:
            if self._retired or not self._changed:
                return self._saved_positions
            try:
                with self._lock:
                    self._changed = False
                    del self._points[:-SHOWN_HISTORY]
                    points, answers = list(self._points), dict(self._answers)
                    arrived = [[*key, at] for key, at in self._arrived.items()]
                    progress: Tree = {"positions": self._positions, "arrived": arrived}
                    checkpoint = capture(self._intake, self._assessors.values(), progress)
                self._store.save(self.name, replace(checkpoint, history=points, answers=answers))
            except Exception as error:
                self._changed, self.save_error = True, f"{self._store.folder}: {error}"
                _log.error(
                    "The state is not saved: %s", self.save_error, extra={"stream": self.name}
                )
                return self._saved_positions
            self.save_error, self._saved_positions = None, progress["positions"]
            with self._lock:
                del self._points[: len(points)]
                self._answers = {n: why for n, why in self._answers.items() if n not in answers}
            return self._saved_positions

    def assess(self, pool: Pool, rests: Rests) -> None:
        """Assess the newest window of each track in which a pane has closed."""
        for key, assessor in self._assessors.items():
            if self.stopping or not assessor.track.waiting:
                continue
            with self._lock:
                step, arrived = assessor.track.step(), self._arrived.get(key)
            if step:
                outcome = assessor.assess(step, arrived, pool, rests)
                screen = assessor.judge.screen
                if self.stopping:  # its workers may have been taken away
                    return
                with self._lock:
                    self._record(assessor, outcome, screen)
                if outcome.alerts.keys() != assessor.latest.alerts.keys():
                    self._save()  # an alert that anyone has seen survives a crash
                    self._save_due = -math.inf
                assessor.publish(outcome)

    def answer_requests(self) -> None:
        for request in self._store.requests(self.name):
            if request.id > self._last_request and not self.stopping:
                self._last_request = request.id
                with self._lock:
                    self._answers[request.id] = self._accept(request)
                    self._changed, self._save_due = True, -math.inf

    def _accept(self, request: Request) -> str | None:
        """Carry out a request, or say why not."""
        facts = {"stream": self.name, "from": request.old, "to": request.new}
        reader = self._intake.reader
        if request.old and not reader.knows(request.old):
            _log.warning("A change is not accepted: its former class is unknown", extra=facts)
            return f"stream {self.name} has had no class {request.old}: check --from"
        old, new = (name and reader.class_name(name) for name in (request.old, request.new))
        for assessor in self._assessors.values():
            outcome = assessor.accept(old, new)
            self._record(assessor, outcome, assessor.judge.screen)
            assessor.publish(outcome)
        _log.info("A change of the labelling is accepted", extra=facts)
        return None

    def _record(self, assessor: Assessor, outcome: Outcome, screen: Screen) -> None:
        assessor.track.sliding.screen = screen
        self._changed = True
        if outcome.point:
            self._points.append((assessor.name, asdict(outcome.point)))
