"""The pipeline over input that ends: files and frames.

What only some of its callers need is imported on use, so that `assess` starts sooner.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from monitor.assessment import REASONS, Assessment
from monitor.battery.tasks import Progress
from monitor.config.battery import BatterySettings
from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings
from monitor.detection.findings import Findings
from monitor.detection.incident import Incident
from monitor.errors import InputError
from monitor.pipeline.assess import assess_window, why_not_judged
from monitor.pipeline.intake import Intake
from monitor.pipeline.track import Key, Track
from monitor.pipeline.whole import EVERYTHING, consume, read_whole, with_large_sample
from monitor.records.labelled import rejections
from monitor.records.values import key
from monitor.sources.chunk import Chunk
from monitor.windows.pane import Window

if TYPE_CHECKING:
    from monitor.comparison.result import Comparison, Options
    from monitor.pipeline.trusted import Trusted

log = logging.getLogger(__name__)


@contextmanager
def threads(workers: int | None) -> Iterator[Executor]:
    """Kernels release the GIL, so threads scale without the cost of starting processes."""
    if not workers:
        from joblib import cpu_count

        workers = cpu_count()
    executor = ThreadPoolExecutor(workers)
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


def read_window(
    chunks: Iterable[Chunk], stream: StreamSettings, battery: BatterySettings
) -> Window:
    """All the input as one window. Only its sample stays in memory."""
    return read_whole(chunks, stream, battery)[0].window()


def assess(
    chunks: Iterable[Chunk],
    settings: Settings,
    progress: Progress | None = None,
    trusted: "Trusted | None" = None,
) -> Assessment:
    """One assessment of all the input, with the settings of the first stream."""
    stream, battery, findings = settings.streams[0], settings.battery, Findings()
    samples = [battery, with_large_sample(battery)] if trusted else [battery]
    read = read_whole(chunks, stream, *samples)
    window = read[0].window()
    if trusted and window.records and len((whole := read[1].closed.panes[0]).sample):
        from monitor.pipeline.against import hold_against

        spellings = {key(name): name for name in window.counts}
        trusted = trusted.spelt(lambda name: spellings.get(key(name), name))
        findings = hold_against(whole, trusted, settings)
    with threads(settings.workers) as executor:
        track = Key(None, EVERYTHING.name)
        assessment = assess_window(stream.name, track, window, battery, executor, progress=progress)
    return replace(assessment, findings=findings)


def compare(
    chunks: Iterable[Chunk],
    settings: Settings,
    options: "Options",
    progress: Progress | None = None,
) -> "Comparison":
    """The learners side by side, on the sample that `assess` would judge."""
    from monitor.comparison.run import compare as compare_learners

    window = read_window(chunks, settings.streams[0], settings.battery)
    if reason := why_not_judged(window, settings.battery):
        raise InputError(f"nothing to compare: {REASONS[reason]}")
    features, labels = window.sample.features, window.sample.labels
    with threads(settings.workers) as executor:
        found = compare_learners(
            features, labels, settings.battery, options, executor, progress, window.sample.context
        )
    return replace(found, set_aside=window.set_aside)


class Replayed(NamedTuple):
    incidents: list[Incident]
    """All of them, with their evidence, in the order in which they opened."""
    rejected: dict[str, int]
    """The records of all the input, by reason."""


def replay(
    chunks: Iterable[Chunk],
    settings: Settings,
    emit: Callable[[Assessment], None],
    trusted: "Trusted | None" = None,
) -> Replayed:
    """Assess every step in the input's own order, and emit each from the first full window on."""
    from monitor.pipeline.evaluator import Evaluator

    stream = settings.streams[0]
    evaluators: dict[Track, Evaluator] = {}
    incidents: dict[str, Incident] = {}
    classes: set[str] = set()
    emitted = False

    def on_close(track: Track) -> None:
        nonlocal emitted, trusted
        if track not in evaluators:
            for gone in evaluators.keys() - intake.tracks.values():
                for incident in evaluators.pop(gone).detector.incidents:
                    incidents[incident.id] = replace(incident, ended="unconfirmed")
            evaluators[track] = Evaluator(settings, stream.name, track)
            trusted = trusted and trusted.spelt(intake.reader.class_name)
        if step := track.step():
            evaluator = evaluators[track]
            peers = [evaluators[one] for one in intake.tracks.values() if one in evaluators]
            for pane in step.panes:
                incidents.update({one.id: one for one in evaluator.detect(pane, peers, trusted)})
                classes.update(pane.counts)
            if evaluator.misfit and len(step.window.sample) >= settings.battery.min_records:
                raise InputError(evaluator.misfit)
            assessment = evaluator.assess(step, executor)
            if step.window.full:
                emitted = True
                emit(replace(assessment, findings=evaluator.detector.findings))

    intake = Intake(stream, settings.battery, on_close)
    with threads(settings.workers) as executor:
        consume(chunks, intake)
    if not emitted:
        log.warning("the %d labelled records do not fill one window", intake.records)
    if trusted and len(trusted.rows) and classes and classes.isdisjoint(trusted.rows.labels):
        trusted.require_classes(classes)
    return Replayed(list(incidents.values()), rejections(intake.skipped))
