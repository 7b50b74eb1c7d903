"""Disputed records, counted per class."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitor.drift.batch import Batch
from monitor.drift.hearing import Opinion
from monitor.windows.sampling import class_rows


@dataclass(frozen=True)
class Count:
    """The heard records of one likely class."""

    records: float
    """How many of the stream's they stand for."""
    size: float
    """The size of a uniform sample that would be as precise."""
    shares: dict[str, float]
    """The share that carries each other label."""

    @property
    def rate(self) -> float:
        return min(1.0, sum(self.shares.values()))

    def trimmed(self, labels: int) -> Self:
        """With only the largest shares."""
        largest = sorted(self.shares.items(), key=lambda item: -item[1])[:labels]
        return replace(self, shares=dict(largest))

    @classmethod
    def pooled(cls, counts: Iterable[Self]) -> Self:
        """Several classes, or several batches, as one."""
        parts = list(counts)
        records = sum(part.records for part in parts)
        shares: dict[str, float] = {}
        for part in parts:
            for label, share in part.shares.items():
                shares[label] = shares.get(label, 0) + share * part.records / records
        squares = sum(part.records**2 / part.size for part in parts)
        return cls(records, records**2 / squares if parts else 0, shares)


def tally(batch: Batch, opinion: Opinion) -> dict[str, Count]:
    """By likely class."""
    heard = np.flatnonzero(opinion.heard)
    counts = {}
    for likely, members in class_rows(opinion.likely[heard]).items():
        rows = heard[members]
        records = float(batch.weights[rows].sum())
        disputed = rows[opinion.disputed[rows]]
        shares = {
            given: float(batch.weights[disputed[at]].sum()) / records
            for given, at in class_rows(batch.sample.labels[disputed]).items()
        }
        counts[likely] = Count(
            records, records**2 / float(np.sum(batch.weights[rows] ** 2)), shares
        )
    return counts
