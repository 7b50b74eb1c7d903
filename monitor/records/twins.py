"""Tell which records describe the same flow: delivered twice, or seen by two exporters.

Each record gets a fingerprint that depends on that record alone. Twins are then found among any
set of records, however many panes lie between them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints, joined_arrays, take_rows
from monitor.stored import Stored

SIZES = 4
"""The measurements of a record are folded into this many figures."""
SKEW = 2.0
"""Seconds by which two exporters' clocks may differ."""
INSTANT = 0.01
"""Records of one conversation that start this close together are one flow."""
ALIKE = 0.15
"""How far the logarithms of two exporters' measurements may differ."""
MAX_COPIES = 8
"""A longer run of like records is a flood, unless most flows come that often."""

_MANY_FLOWS = 50


@dataclass(frozen=True)
class Fingerprints:
    """One entry per record in each array."""

    keys: Annotated[Ints, Stored("keys")]
    """A hash of the addresses, ports and protocol. 0 where nothing identifies the flow."""
    times: Annotated[Floats, Stored("times")]
    """When the flow started, in seconds. 0 where that is unknown."""
    sizes: Annotated[Floats32, Stored("sizes")]
    """(records, SIZES): mean logarithms of the measurements."""
    per_connection: Annotated[Bools, Stored("per_connection")]
    """Whether the key tells a host's connections apart, as a source port does."""
    per_conversation: Annotated[Bools, Stored("per_conversation")]
    """Whether the key holds both ends."""

    @classmethod
    def empty(cls, records: int) -> Self:
        return cls.numbered(np.full(records, -1))

    @classmethod
    def numbered(cls, flows: Ints) -> Self:
        """For flows that are known already, numbered from 0."""
        known, sizes = flows >= 0, np.zeros((len(flows), SIZES), np.float32)
        return cls(flows.astype(np.int64) + 1, np.zeros(len(flows)), sizes, known, known)

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: Ints) -> Self:
        return take_rows(self, rows)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(**joined_arrays([cls.empty(0), *parts]))

    def flows(self) -> Ints:
        """Each record's flow, numbered from 0 in the order of the records."""
        if not self.keys.any():
            return np.arange(len(self))
        order = np.lexsort((*self.sizes.T, self.times, self.keys))
        runs = _runs(self.take(order)._follows_its_twin())
        copies = np.bincount(runs)
        usual = np.median(copies) if len(copies) >= _MANY_FLOWS else 1
        flood = copies[runs] > max(MAX_COPIES, 2 * usual)
        first = np.minimum.reduceat(order, np.cumsum(copies) - copies)
        leaders = np.empty(len(self), np.int64)
        leaders[order] = np.where(flood, order, first[runs])
        return np.unique(leaders, return_inverse=True)[1]

    def _follows_its_twin(self) -> Bools:
        """For records sorted by key and time: whether each is a twin of the one before it."""
        gaps = np.diff(self.times, prepend=-np.inf)
        near = (np.diff(self.keys, prepend=0) == 0) & (self.keys != 0) & (gaps <= SKEW)
        difference = np.abs(np.diff(self.sizes, axis=0, prepend=0)).max(axis=1)
        alike = difference <= ALIKE

        # In a flood or a steady exchange, like records follow each other all the time. There a
        # twin has to be far closer than the others.
        series = _runs(near)
        length = np.bincount(series)[series]
        span = np.bincount(series, np.where(near, gaps, 0))[series]
        precise = np.bincount(series, self.times % 1)[series] > 0
        short = length <= MAX_COPIES
        stands_out = short | (span == 0) | (precise & (100 * gaps <= span / length))

        same_connection = self.per_connection & alike & (short | (stands_out & (gaps == 0)))
        matching = np.where(precise, self.per_conversation | alike, difference == 0)
        twins: Bools = near & (same_connection | (stands_out & (gaps <= INSTANT) & matching))
        return twins


def _runs(continues: Bools) -> Ints:
    """Number the runs of neighbours, from 0. The first entry continues nothing."""
    return np.cumsum(~continues) - 1
