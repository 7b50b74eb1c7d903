"""Which keys are joined when not all labels fit in memory."""

import math
from typing import Annotated

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.stored import Stored

BUCKETS = 4096


def buckets_of(hashes: Floats) -> Ints:
    return (np.maximum(hashes, 0) * BUCKETS).astype(np.int64)


class KeySample:
    """The keys whose hash is below `limit`. Flows and labels have the same hash, so a flow that is
    kept has all of its labels.

    A lower limit holds at once. A higher one holds for a flow only when the labels of its whole
    wait have been kept, since otherwise it could get the default wrongly.
    """

    _kept_after: Annotated[Floats, Stored("kept_after")]
    """For each range of hashes, the time after which all its labels are kept. Ascending."""

    def __init__(self) -> None:
        self._kept_after = np.full(BUCKETS, -math.inf)

    @property
    def limit(self) -> float:
        return float(np.mean(self._kept_after < math.inf))

    @property
    def widened(self) -> float:
        """When the limit last rose."""
        return float(self._kept_after.max(where=self._kept_after < math.inf, initial=-math.inf))

    def share(self, since: float) -> float:
        """The share of keys whose labels are all kept from this time on."""
        return min(self.limit, float(np.mean(self._kept_after <= since)))

    def covers(self, hashes: Floats, since: Floats) -> Bools:
        return self._kept_after[buckets_of(hashes)] <= since

    def narrow(self, sizes: Floats, room: float) -> None:
        """Keep as many ranges as fit, given the bytes that each takes."""
        self._kept_after = np.where(np.cumsum(sizes) <= room, self._kept_after, math.inf)

    def widen(self, limit: float, now: float) -> None:
        opened = np.arange(BUCKETS) < limit * BUCKETS
        self._kept_after = np.where(opened, np.minimum(self._kept_after, now), self._kept_after)
