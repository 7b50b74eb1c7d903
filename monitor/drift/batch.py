"""The records that are weighed together: one pane, or a few small ones."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitor.arrays import Floats, Tree
from monitor.stored import dump, load
from monitor.windows.pane import Pane
from monitor.windows.sample import Sample
from monitor.windows.sampling import Sampler, class_rows, smallest

MAX_CLASSES = 64
"""Only so many of a pane's classes, the largest, are looked at."""
_SAMPLER = Sampler(size=2000, least=10)


@dataclass(frozen=True)
class Batch:
    sample: Sample
    weights: Floats
    """How many records each sampled one stands for."""
    start: float | None
    records_before: int
    """The stream's labelled records before the first pane."""
    panes: int

    def __len__(self) -> int:
        return len(self.sample)

    @classmethod
    def of(cls, pane: Pane) -> Self:
        """A bounded part of the pane's sample, and its lookalikes."""
        sample = pane.sample
        largest = dict(Counter(pane.counts).most_common(MAX_CLASSES))
        drawn = np.zeros(len(sample), dtype=bool)
        drawn[_SAMPLER.draw(sample.labels, sample.tags.keys)] = True
        drawn &= ~np.isin(sample.tags.keys, pane.lookalikes.tags.keys)
        both = [sample.take(np.flatnonzero(drawn)), pane.lookalikes]
        sample = Sample.concat(both, sample.features.columns)
        sample = sample.take(np.flatnonzero([label in largest for label in sample.labels]))

        # Within a class, screened records are one uniform sample and the rest are another.
        weights = np.empty(len(sample))
        for label, rows in class_rows(sample.labels).items():
            screened = sample.tags.screened[rows]
            passed = pane.screened.get(label, 0)
            weights[rows[screened]] = passed / max(1, screened.sum())
            weights[rows[~screened]] = (pane.counts[label] - passed) / max(1, (~screened).sum())
        return cls(sample, weights, pane.start, pane.records_seen - pane.records, 1)

    def joined(self, later: Self) -> Self:
        sample = Sample.concat([self.sample, later.sample], later.sample.features.columns)
        weights = np.concatenate([self.weights, later.weights])
        return type(self)(
            sample, weights, self.start, self.records_before, self.panes + later.panes
        )

    def glimpse(self, size: int) -> Sample:
        """At most `size` of the records, drawn evenly."""
        return self.sample.take(smallest(self.sample.tags.keys, size))

    def state(self) -> Tree:
        return vars(self) | {"sample": dump(self.sample)}

    @classmethod
    def restore(cls, state: Tree) -> Self:
        return replace(cls(**state), sample=load(Sample, state["sample"]))
