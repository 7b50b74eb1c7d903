"""A cheap test, run on every record, for looking like a rare remembered class."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats32
from monitor.records.encoding import encode
from monitor.records.features import Feature
from monitor.sources.chunk import Rows


class Range(NamedTuple):
    """A closed range of one feature. A gap is outside it."""

    feature: Feature
    low: float
    high: float

    def holds(self, values: Floats32) -> Bools:
        return (values >= self.low) & (values <= self.high)


@dataclass(frozen=True)
class RareClassFilter:
    """A record passes when it is within all the ranges of any one region.

    Only a region's first feature is converted for every record, and each further one for those that
    are still inside, so the most selective range goes first.
    """

    regions: tuple[tuple[Range, ...], ...] = ()

    def passes(self, rows: Rows) -> Bools:
        passed = np.zeros(len(rows), dtype=bool)
        leading = {
            feature: encode(rows, feature) for feature in {b[0].feature for b in self.regions}
        }
        for first, *others in self.regions:
            inside = np.flatnonzero(first.holds(leading[first.feature]))
            for one in others:
                if len(inside):
                    inside = inside[one.holds(encode(rows.take(inside), one.feature))]
            passed[inside] = True
        return passed
