"""Find fields that merely name the label: a copy, a finer or coarser category, a rule id."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from monitor.arrays import Bools, Floats32, Ints, Texts, Tree
from monitor.records.features import Feature, Features
from monitor.records.thinning import lowest_per_group, scattered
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
        """Each class keeps its newest panes' records."""
        classes = code(self.labels.tolist()).codes
        ranks = scattered(np.arange(len(classes))) - self.panes
        rows = lowest_per_group(classes, ranks, _KEPT_PER_CLASS)[-_KEPT:]
        return type(self)(self.features.take(rows), self.labels[rows], self.panes[rows])

    def leaks(self, since: Mapping[str, int]) -> list[str]:
        """Each field is judged from the pane in which it appeared. Earlier gaps say nothing."""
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
    presence = _crossed(gaps.astype(np.int64), classes)
    if _gives_class(presence) or _follows_class(presence):
        return True
    distinct = np.unique(values)
    if len(distinct) > len(values) / 2:
        return False
    counts = _crossed(np.searchsorted(distinct, values), classes)
    if feature.categorical:
        return _gives_class(counts) or _follows_class(counts)
    # A number that marks one small class out of many is more likely the mark of that attack.
    coarser = _follows_class(counts) and (
        counts.sum(axis=1).max() < 0.9 * len(values)
        or np.bincount(counts.argmax(axis=0))[counts.sum(axis=1).argmax()] == 1
    )
    return bool(coarser) or (_gives_class(counts) and _are_codes(distinct, counts))


def _crossed(values: Ints, classes: Ints) -> Ints:
    """Records per (value, class)."""
    shape = (values.max() + 1, classes.max() + 1)
    return np.bincount(values * shape[1] + classes, minlength=shape[0] * shape[1]).reshape(shape)


def _gives_class(counts: Ints) -> bool:
    """Whether the value tells the class nearly always, and far better than a guess."""
    sizes = counts.sum(axis=0)
    best = counts.max(axis=1)
    # A value seen once agrees with any label.
    wrong = sizes.sum() - best[best > 1].sum()
    return bool(wrong <= min(DISAGREEMENT * sizes.sum(), 0.3 * (sizes.sum() - sizes.max())))


def _follows_class(counts: Ints) -> bool:
    """Whether each class has one value, and not all the same one."""
    return bool(_steady(counts).all()) and len(set(counts.argmax(axis=0))) > 1


def _steady(counts: Ints) -> Bools:
    """Whether each class nearly always has the same value."""
    steady: Bools = counts.max(axis=0) >= (1 - DISAGREEMENT) * counts.sum(axis=0)
    return steady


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
    like_a_count = len(numbers) > 16 and np.median(numbers) < 1000
    return bool(turns > 2 * classes or (_steady(counts).any() and not like_a_count))
