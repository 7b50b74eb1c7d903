"""Read input that ends into one pane."""

import sys
from collections.abc import Iterable

from monitor.config.battery import BatterySettings
from monitor.config.stream import StreamSettings, WindowSettings
from monitor.errors import InputError
from monitor.pipeline.intake import Intake
from monitor.records.problems import LABEL_PATIENCE, with_entity
from monitor.sources.chunk import Chunk
from monitor.windows.sliding import SlidingWindow

EVERYTHING = WindowSettings(name="all", size=sys.maxsize, step=sys.maxsize)
LARGE_SAMPLE = 100_000
"""The records that stand for a trusted file, or for a file that is held against one."""


def read_whole(
    chunks: Iterable[Chunk], stream: StreamSettings, *batteries: BatterySettings
) -> list[SlidingWindow]:
    """For each battery's size of sample, a window whose one pane holds all the input."""
    whole = stream.model_copy(update={"windows": (EVERYTHING,), "group_by": None})
    intakes = [Intake(whole, battery) for battery in batteries]
    consume(chunks, *intakes)
    windows = [track.sliding for intake in intakes for track in intake.tracks.values()]
    for window in windows:
        window.flush()
    return windows


def with_large_sample(battery: BatterySettings) -> BatterySettings:
    return battery.model_copy(update={"sample": max(battery.sample, LARGE_SAMPLE)})


def consume(chunks: Iterable[Chunk], first: Intake, *others: Intake) -> None:
    """Feed all the input to each intake, or say why none of it can be used."""
    for chunk in with_entity(chunks, first.stream):
        for intake in (first, *others):
            intake.feed(chunk)
        if first.reader.label_field is None and first.skipped.total() > LABEL_PATIENCE:
            break
    for intake in (first, *others):
        intake.finish()
    if not first.records and (problem := first.reader.problem()):
        raise InputError(problem)
    if not first.records and not first.skipped:
        raise InputError("the input holds no records")
