"""The pipeline over input that ends: files and frames."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from loky import cpu_count

from monitor.assessment import REASONS, Assessment
from monitor.battery.tasks import Progress
from monitor.comparison.result import Comparison, Options
from monitor.comparison.run import compare as compare_learners
from monitor.config.battery import BatterySettings
from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings, WindowSettings
from monitor.errors import InputError
from monitor.pipeline.assess import assess_window, why_not_judged
from monitor.pipeline.evaluator import Evaluator
from monitor.pipeline.intake import Intake
from monitor.pipeline.track import Key, Track
from monitor.records.labelled import FILTERED, UNLABELLED
from monitor.records.problems import with_entity
from monitor.sources.chunk import Chunk
from monitor.windows.pane import Window

log = logging.getLogger(__name__)
_EVERYTHING = WindowSettings(name="all", size=sys.maxsize, step=sys.maxsize)
_PATIENCE = 200_000
"""Input that has no label field in so many records is refused without reading the rest."""


@contextmanager
def threads(workers: int | None) -> Iterator[Executor]:
    """Kernels release the GIL, so threads scale without the cost of starting processes."""
    executor = ThreadPoolExecutor(workers or cpu_count())
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


def read_window(
    chunks: Iterable[Chunk], stream: StreamSettings, battery: BatterySettings
) -> Window:
    """All the input as one window. Only its sample stays in memory."""
    whole = stream.model_copy(update={"windows": (_EVERYTHING,), "group_by": None})
    intake = Intake(whole, battery)
    _consume(chunks, intake)
    (track,) = intake.tracks.values()
    track.sliding.flush()
    return track.sliding.window()


def assess(
    chunks: Iterable[Chunk], settings: Settings, progress: Progress | None = None
) -> Assessment:
    """One assessment of all the input, with the settings of the first stream."""
    stream = settings.streams[0]
    window = read_window(chunks, stream, settings.battery)
    with threads(settings.workers) as executor:
        key = Key(None, _EVERYTHING.name)
        return assess_window(
            stream.name, key, window, settings.battery, executor, progress=progress
        )


def compare(
    chunks: Iterable[Chunk], settings: Settings, options: Options, progress: Progress | None = None
) -> Comparison:
    """The learners side by side, on the sample that `assess` would judge."""
    window = read_window(chunks, settings.streams[0], settings.battery)
    if reason := why_not_judged(window, settings.battery):
        raise InputError(f"nothing to compare: {REASONS[reason]}")
    features, labels = window.sample.features, window.sample.labels
    with threads(settings.workers) as executor:
        found = compare_learners(
            features, labels, settings.battery, options, executor, progress, window.sample.context
        )
    return replace(found, set_aside=window.set_aside)


def replay(
    chunks: Iterable[Chunk], settings: Settings, emit: Callable[[Assessment], None]
) -> dict[str, int]:
    """Assess every step in the input's own order, and emit each from the first full window on.
    Return how many records of all the input were rejected, by reason."""
    stream = settings.streams[0]
    evaluators: dict[Track, Evaluator] = {}
    emitted = False

    def on_close(track: Track) -> None:
        nonlocal emitted
        if track not in evaluators:
            for gone in evaluators.keys() - intake.tracks.values():
                del evaluators[gone]
            evaluators[track] = Evaluator(settings, stream.name, track)
        if step := track.step():
            peers = [evaluators[one] for one in intake.tracks.values() if one in evaluators]
            assessment = evaluators[track].evaluate(step, peers, executor)
            if step.window.full:
                emitted = True
                emit(assessment)

    intake = Intake(stream, settings.battery, on_close)
    with threads(settings.workers) as executor:
        _consume(chunks, intake)
    if not emitted:
        log.warning("the %d labelled records do not fill one window", intake.records)
    return {why: n for why, n in intake.skipped.items() if why not in (UNLABELLED, FILTERED)}


def _consume(chunks: Iterable[Chunk], intake: Intake) -> None:
    for chunk in with_entity(chunks, intake.stream):
        intake.feed(chunk)
        if intake.reader.label_field is None and intake.skipped.total() > _PATIENCE:
            break
    intake.finish()
    if not intake.records and (problem := intake.reader.problem()):
        raise InputError(problem)
    if not intake.records and not intake.skipped:
        raise InputError("the input holds no records")
