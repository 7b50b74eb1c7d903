"""One source out of two: the flows, each read only once its labels are in, and the labels."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol, TypeAlias

from monitor.arrays import Tree
from monitor.export.snapshot import JoinStatus
from monitor.records.join import LabelJoin
from monitor.sources.chunk import Chunk
from monitor.sources.kafka.partition import GRACE
from monitor.sources.kafka.timed import Interval
from monitor.sources.live import Delivery, LiveSource, Save, SourceStatus

OpenLabels: TypeAlias = Callable[[Tree, float], LiveSource]
"""Takes the saved positions, and the time from which to read where there is none."""

TURN = 1.0
"""Each source is polled at least once in so many seconds, however busy the other is."""
MARGIN_LIMITS = (5.0, 60.0)
"""Labels are held for one more `wait`, within these seconds, so that the flows of a partition that
is taken over seldom need them to be read again."""
LOG_EVERY = 60

_log = logging.getLogger(__name__)


class Delayed(LiveSource, Protocol):
    due: Interval
    """Only flows of these times may be delivered."""

    @property
    def oldest(self) -> float: ...


class JoinedSource:
    """A `LiveSource` of labelled flows. Its time is the flows' own, and so trails by `wait`.

    Flows wait in Kafka and not in memory. They are due when the label topics have been read to
    `wait` after them, and never by the clock alone. Labels that are needed and no longer held, as
    after a rebalance, are read again. `lock` guards the join against a save on another thread.
    """

    def __init__(
        self, flows: Delayed, open_labels: OpenLabels, join: LabelJoin, lock: threading.Lock
    ) -> None:
        self._flows, self._open_labels, self._join, self._lock = flows, open_labels, join, lock
        self._facts = {"stream": join.stream}
        self._margin = min(max(join.wait, MARGIN_LIMITS[0]), MARGIN_LIMITS[1])
        self._labels = open_labels(join.positions, join.since) if join.positions else None
        self._opened_at = join.since
        self._until = -math.inf
        """The flows up to this time have all their labels."""
        self._last = Delivery()
        """The flows' last delivery, without its chunks."""
        self._flows_at = self._labels_at = self._log_at = -math.inf
        self._advice: str | None = None
        self._share, self._label_resets = 1.0, 0
        self.summary = self._summarise()
        """Replaced whole, so any thread may read it."""

    @property
    def status(self) -> SourceStatus:
        flows = self._flows.status
        if (labels := self._labels) is None or not flows.partitions:
            return flows
        error = labels.status.error and f"label topics: {labels.status.error}"
        return replace(
            flows,
            up=flows.up and labels.status.up,
            error=flows.error or error,
            offset_resets=flows.offset_resets + self._label_resets,
        )

    @status.setter
    def status(self, status: SourceStatus) -> None:
        self._flows.status = status

    def poll(self, save: Save, paused: bool = False) -> Delivery:
        """A poll of a quiet source takes its time, so the one that has work gets the turns."""
        last, until = self._last, self._until
        if last.reached is not None:
            self._follow(last.reached)
        if self._labels and (not last.behind or time.monotonic() >= self._labels_at + TURN):
            awaited = last.reached is not None and not last.behind
            self._read_labels(self._labels, paused=not awaited and self._join.half_full)
        self._report()
        newly_due = until < self._until and (last.reached or -math.inf) + GRACE <= self._until
        turn = last.behind or newly_due or time.monotonic() >= self._flows_at + TURN
        if self._labels and not turn:
            return self._joined(last)
        self._flows.due = Interval(self._join.since + self._join.wait, self._until)
        # A lag that comes from broken label topics is no reason to skip flows.
        paused |= self._labels is not None and self._labels.status.error is not None
        delivery = self._flows.poll(save, paused)
        self._last = replace(delivery, chunks=(), behind=() if paused else delivery.behind)
        self._flows_at = time.monotonic()
        return self._joined(delivery)

    def commit(self, saved: Tree) -> None:
        self._flows.commit(saved)

    def close(self) -> None:
        self._flows.close()
        if self._labels:
            self._labels.close()

    def _joined(self, delivery: Delivery) -> Delivery:
        reached = min(delivery.reached or -math.inf, self._flows.due.until)
        chunks = map(self._join.label, delivery.chunks)
        return replace(delivery, chunks=chunks, reached=reached if reached > -math.inf else None)

    def _follow(self, reached: float) -> None:
        """Hold the labels that the flows from this time on can need."""
        join = self._join
        since = min(reached, self._flows.oldest) - join.wait - self._margin
        if (
            self._labels is None
            or self._flows.oldest < join.since + join.wait
            or self._outdated(since)
        ):
            self._restart(since)
        with self._lock:
            join.expire(since)

    def _outdated(self, since: float) -> bool:
        """Whether the next labels are of no use, as after the flows have skipped ahead."""
        reached = max(self._until + self._join.wait, self._opened_at)
        lagging = self._labels and self._labels.status.lag and self._until > -math.inf
        return bool(lagging) and reached < since - MARGIN_LIMITS[1]

    def _restart(self, since: float) -> None:
        if self._labels:
            self._labels.close()
        _log.info("Reading the label topics", extra=self._facts | {"since": since})
        with self._lock:
            self._join.restart(since)
        self._labels = self._open_labels({}, since)
        self._opened_at, self._until = since, -math.inf

    def _read_labels(self, labels: LiveSource, paused: bool) -> None:
        """Unless a flow waits for them, labels are read only while memory is plentiful."""
        resets = labels.status.offset_resets
        delivery = labels.poll(dict, paused)
        with self._lock:
            if resets := labels.status.offset_resets - resets:
                self._label_resets += resets
                self._join.lost_until = time.time()
            for chunk in delivery.chunks:
                self._join.add(chunk)
                self._note_rejected(chunk)
            self._join.positions = delivery.positions
        if delivery.reached is not None and labels.status.up:
            self._until = max(self._until, delivery.reached - self._join.wait)
        self._labels_at = time.monotonic()

    def _note_rejected(self, chunk: Chunk) -> None:
        """The flows of labels that cannot be read get the default, so the cause must be known."""
        self._advice = next(iter(chunk.advice.values()), self._advice)
        for reason, offsets in chunk.skipped.items():
            facts = {"reason": reason, "records": len(offsets), "partition": chunk.place}
            facts |= {"offset": int(offsets[0]), "advice": chunk.advice.get(reason)}
            _log.warning("Label records rejected", extra=self._facts | facts)

    def _report(self) -> None:
        self.summary = summary = self._summarise()
        if summary.share != self._share:
            self._share = summary.share
            facts = self._facts | {"share": round(summary.share, 4)}
            if summary.share < 1:
                _log.warning(
                    "The labels do not fit in labels.memory_mb: only a share of the keys is "
                    "joined and counted",
                    extra=facts,
                )
            else:
                _log.info("All keys are joined again", extra=facts)
        if summary.problem and time.monotonic() >= self._log_at:
            self._log_at = time.monotonic() + LOG_EVERY
            _log.warning("No flow has met a label: %s", summary.problem, extra=self._facts)

    def _summarise(self) -> JoinStatus:
        join = self._join
        return JoinStatus(
            wait=join.wait,
            share=join.share(self._last.reached or math.inf),
            flows=dict(join.counts.flows),
            labels=dict(join.counts.labels),
            waiting=self._flows.status.waiting,
            label_lag=self._labels.status.lag if self._labels else None,
            size=join.size,
            problem=self._problem(),
        )

    def _problem(self) -> str | None:
        """What points to a wrong setting, for as long as no flow has met a label."""
        settings, counts = self._join.settings, self._join.counts
        flows, labels = counts.flows, counts.labels
        if flows["matched"]:
            return None
        if flows["no_key"] and not flows["unmatched"]:
            return f"no flow has a value in {', '.join(settings.key)}. Check labels.key."
        if labels["unmatched"] and flows["unmatched"]:
            return (
                "labels arrive, but none has the key of a flow within the wait. Check that both "
                "sides write the key alike, and that labels.wait is long enough."
            )
        if labels["matched"] or labels["unmatched"] or self._join.batches:
            return None
        if labels["no_key"]:
            fields = ", ".join(settings.label_fields)
            return f"no label record has a value in {fields}. Check labels.label_key."
        if labels["no_label"]:
            return f"no record on the label topics has a value in {self._join.field}. Check label."
        if self._advice:
            return f"the label topics cannot be read with labels.format: {self._advice}"
        return None
