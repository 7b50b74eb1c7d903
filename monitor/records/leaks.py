"""Find fields that merely name the label: a copy, a finer or coarser category, a rule id."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from monitor.arrays import Floats32, Ints, Texts, Tree
from monitor.records.features import Feature, Features
from monitor.sources.cells import code

WELL_FILLED = 20
DISAGREEMENT = 0.07

_KEPT_PER_CLASS = 100
_KEPT = 2000


@dataclass(frozen=True)
class Evidence:
    """The latest few records of each class, because a pane often holds only one class."""

    features: Features = field(default_factory=lambda: Features((), np.empty((0, 0), np.float32)))
    labels: Texts = field(default_factory=lambda: np.empty(0, object))
    panes: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    def joined(self, features: Features, labels: Texts, pane: int) -> Self:
        """With a pane's records added, under that pane's columns."""
        return type(self)(
            Features.concat([self.features, features], features.columns),
            np.concatenate([self.labels, labels]),
            np.concatenate([self.panes, np.full(len(labels), pane)]),
        )

    def thinned(self) -> Self:
        """Each class keeps its newest panes' records, evenly spaced within a pane."""
        classes = code(self.labels.tolist()).codes
        spread = np.arange(len(classes)) * 0.6180339887 % 1
        order = np.lexsort((spread, -self.panes, classes))
        rank = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
        rows = np.sort(order[rank < _KEPT_PER_CLASS])[-_KEPT:]
        return type(self)(self.features.take(rows), self.labels[rows], self.panes[rows])

    def leaks(self, since: Mapping[str, int]) -> list[str]:
        """Each field is judged from the pane in which it appeared: a gap before that says nothing."""
        classes = code(self.labels.tolist()).codes
        found = []
        for feature, values in zip(self.features.columns, self.features.values.T, strict=True):
            start = np.searchsorted(self.panes, since[feature.name])
            if names_label(feature, values[start:], classes[start:]):
                found.append(feature.name)
        return found

    def state(self) -> Tree:
        return {"features": self.features.state(), "labels": self.labels, "panes": self.panes}

    @classmethod
    def restore(cls, state: Tree) -> Self:
        return cls(Features.restore(state["features"]), state["labels"], state["panes"])


def names_label(feature: Feature, values: Floats32, classes: Ints) -> bool:
    """Whether the field's values, or its mere presence, say what the label says."""
    filled = np.bincount(classes) >= WELL_FILLED
    if filled.sum() < 2:
        return False
    rows = filled[classes]
    values, classes = values[rows], (np.cumsum(filled) - 1)[classes[rows]]
    gaps = np.isnan(values)
    if gaps.any() and _agree(_crossed(gaps.astype(np.int64), classes)):
        return True
    distinct = np.unique(values)
    if len(distinct) > len(values) / 2:
        return False
    counts = _crossed(np.searchsorted(distinct, values), classes)
    return (feature.categorical or _are_codes(distinct, counts)) and _agree(counts)


def _crossed(values: Ints, classes: Ints) -> Ints:
    """Records per (value, class)."""
    shape = (values.max() + 1, classes.max() + 1)
    return np.bincount(values * shape[1] + classes, minlength=shape[0] * shape[1]).reshape(shape)


def _agree(counts: Ints) -> bool:
    """Whether the value gives the class, or the class gives the value, nearly without fail."""
    sizes = counts.sum(axis=0)
    best = counts.max(axis=1)
    # A value seen once agrees with any label.
    wrong = sizes.sum() - best[best > 1].sum()
    if wrong <= min(DISAGREEMENT * sizes.sum(), 0.3 * (sizes.sum() - sizes.max())):
        return True
    steady = counts.max(axis=0) >= (1 - DISAGREEMENT) * sizes
    return bool(steady.all()) and len(set(counts.argmax(axis=0))) > 1


def _are_codes(distinct: Floats32, counts: Ints) -> bool:
    """Tell numbers that stand for categories from a measurement that separates the classes.

    Codes are few, or else whole. Then either one class has a single code ("no rule matched"), or
    the classes take turns along the number line, which no threshold on a measurement would give.
    """
    classes = counts.shape[1]
    common = counts.sum(axis=1) >= 0.002 * counts.sum()
    if common.sum() <= classes + 1 and counts[common].sum() >= (1 - DISAGREEMENT) * counts.sum():
        return True
    numbers = distinct[~np.isnan(distinct)]
    if (numbers != np.floor(numbers)).any():
        return False
    turns = np.count_nonzero(np.diff(counts[common].argmax(axis=1)))
    single = (counts.max(axis=0) >= (1 - DISAGREEMENT) * counts.sum(axis=0)).any()
    like_a_count = len(numbers) > 16 and np.median(numbers) < 1000
    return bool(turns > 2 * classes or (single and not like_a_count))
