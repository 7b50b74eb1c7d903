"""Feed a live source's deliveries to the intake, and move its clock."""

import logging
import math
import time
from collections import Counter

from monitor.daemon.expiry import SLACK
from monitor.pipeline.intake import Intake
from monitor.records.labelled import DUPLICATE, rejections
from monitor.records.repeats import CORRECTED
from monitor.sources.chunk import Chunk
from monitor.sources.live import Delivery

INTERNAL_ERROR = "internal_error"
EXPLAIN_EVERY, LOG_EVERY, ADVISE_FOR = 1, 60, 600
_log = logging.getLogger(__name__)


class Feeder:
    def __init__(self, intake: Intake) -> None:
        self.event_timed = bool(intake.stream.time.field or intake.stream.slots)
        """Whether the records move the windows' clock themselves, in place of Kafka's."""
        self.arrived: float | None = None
        """When Kafka got what is being fed."""
        self.problem: str | None = None
        """Why no record is usable so far, such as that no field is the label. Or else, what the
        messages that were rejected lately look like."""
        self._intake = intake
        self._facts = {"stream": intake.stream.name}
        self._active: dict[str, float] = {}
        """The places that event time waits for, each with the Kafka time of its last record."""
        self._explain_at = self._log_at = -math.inf
        self._advice: str | None = None
        self._advise_until = -math.inf

    def read_from(self, now: float, first_start: bool) -> float:
        """The Kafka time from which to read a new partition, so that the windows fill at once."""
        intake, stream = self._intake, self._intake.stream
        if not self.event_timed:
            return intake.begin(now) if first_start else now - intake.span
        # Event time need not keep pace with Kafka's, so there is a margin.
        slot = stream.slots.length.total_seconds() if stream.slots else 0
        spans = [window.length * (1 if window.timed else slot) for window in stream.windows]
        return now - 2 * max(spans) - stream.time.lateness.total_seconds() - SLACK

    def feed(self, delivery: Delivery) -> None:
        for chunk in delivery.chunks:
            if chunk.times is not None and len(chunk.times):
                self.arrived = self._active[chunk.place] = float(chunk.times[-1])
            self._feed(chunk, {*self._active, *delivery.behind})
        self._explain()
        try:
            if delivery.reached is not None and self.event_timed:
                self._note_silence(delivery, delivery.reached)
            elif delivery.reached is not None:
                self._intake.advance(delivery.reached)
        except Exception:  # a restart would only meet the same pane again
            _log.exception("A pane could not be closed", extra=self._facts)

    def _note_silence(self, delivery: Delivery, reached: float) -> None:
        """A partition that is silent for the lateness is not waited for. When all are, the last
        panes close, so that a burst is judged."""
        lateness = self._intake.stream.time.lateness.total_seconds()
        latest = max(self._active.values(), default=None)
        self._active = {place: at for place, at in self._active.items() if at >= reached - lateness}
        if not self._active and not delivery.behind:
            self.arrived = self.arrived if latest is None else latest + lateness
            self._intake.fall_silent()

    def _explain(self) -> None:
        now, reader = time.monotonic(), self._intake.reader
        if reader.label_field or not self.problem or now >= self._explain_at:
            advice = self._advice if now < self._advise_until or not reader.label_field else None
            self.problem = "; ".join(filter(None, [reader.problem(), advice])) or None
            self._explain_at = now + EXPLAIN_EVERY
        if self.problem and not reader.label_field and now >= self._log_at:
            self._log_at = now + LOG_EVERY
            _log.warning("No record is usable so far: %s", self.problem, extra=self._facts)

    def _feed(self, chunk: Chunk, awaited: set[str]) -> None:
        before, corrections = Counter(self._intake.skipped), self._intake.reader.corrections
        try:
            self._intake.feed(chunk, awaited)
        except Exception:  # reading the same records again would only fail again
            self._intake.skipped[INTERNAL_ERROR] += len(chunk.offsets)
            _log.exception("Records could not be processed", extra=self._facts)
        corrected = self._intake.reader.corrections > corrections
        advice = {**chunk.advice, DUPLICATE: CORRECTED} if corrected else chunk.advice
        for reason, count in rejections(self._intake.skipped - before).items():
            facts = {"reason": reason, "records": count, "partition": chunk.place}
            if reason in chunk.skipped:
                facts["offset"] = int(chunk.skipped[reason][0])
            elif len(chunk.offsets):
                facts["among_offsets"] = chunk.offsets[[0, -1]].tolist()
            if reason in advice:
                self._advice = facts["advice"] = advice[reason]
                self._advise_until = time.monotonic() + ADVISE_FOR
            _log.warning("Records rejected", extra=self._facts | facts)
