"""Where among its records a fault begins and ends."""

import math
from collections.abc import Mapping

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.detection.incident import Bound
from monitor.sources.chunk import is_partition
from monitor.windows.pane import Pane
from monitor.windows.sample import Tags
from monitor.windows.sampling import class_rows


def change_point(hits: Bools, weights: Floats, usual: float, least: int = 1) -> int:
    """The position from which a steady share of hits, after the `usual` one, is likeliest. It
    leaves at least `least` hits.

    >>> change_point(np.array([0, 1] + [0] * 50 + [1, 1, 0, 1], dtype=bool), np.ones(56), 0.01)
    52
    """
    starts = np.flatnonzero(hits)
    starts = starts[: max(1, len(starts) + 1 - least)]
    found, total = ((weights * marks)[::-1].cumsum()[::-1][starts] for marks in (hits, True))
    shares = np.clip(found / total, usual, np.nextafter(1, 0))
    ratios = found * np.log(shares / usual) + (total - found) * np.log((1 - shares) / (1 - usual))
    return int(starts[ratios.argmax()])


def last_faulty(
    hits: Bools, weights: Floats, usual: float, rate: float, level: float, threshold: float
) -> tuple[int | None, float]:
    """Follow a fault of this `rate` record by record, by Wald's test against the `usual` one.

    `level` is the evidence since the last faulty record, from 0 down to minus `threshold`, where
    the fault is over. Returns the last position at which it rose above 0, and the new level.

    >>> last_faulty(np.arange(40) < 10, np.ones(40), 0.01, 0.5, 0, 9)
    (9, -9.0)
    """
    steps = np.where(hits, math.log(rate / usual), math.log((1 - rate) / (1 - usual)))
    last = None
    for position, step in enumerate((steps * weights).tolist()):
        level = max(-threshold, level + step)
        if level > 0:
            last, level = position, 0
    return last, float(level)


def bound_at(tags: Tags, row: int, ordinal: float, pane: int) -> Bound:
    time = None if math.isnan(tags.times[row]) else float(tags.times[row])
    in_file = not is_partition(tags.places[row])
    return Bound(time, int(tags.offsets[row]) if in_file else None, float(ordinal), int(pane))


def pane_bounds(pane: Pane) -> tuple[Bound, Bound]:
    """Its first and last record, as far as the sample tells."""
    before, tags = pane.records_seen - pane.records, pane.sample.tags
    if not len(tags):
        last = Bound(pane.end, None, pane.records_seen - 1, pane.number)
        return Bound(pane.start, None, before, pane.number), last
    last = bound_at(tags, len(tags) - 1, pane.records_seen - 1, pane.number)
    return bound_at(tags, 0, before, pane.number), last


def widened(offsets: Mapping[str, tuple[int, int]], tags: Tags) -> dict[str, tuple[int, int]]:
    """The first and last offset in each place, with these records included."""
    ends = dict(offsets)
    for place, rows in class_rows(tags.places).items():
        own = [*ends.get(place, ()), int(tags.offsets[rows].min()), int(tags.offsets[rows].max())]
        ends[place] = (min(own), max(own))
    return ends
