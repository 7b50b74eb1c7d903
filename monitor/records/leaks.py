"""Find fields that merely name the label: a copy, a finer or coarser category, a rule id."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Annotated, Self

import numpy as np

from monitor.arrays import Bools, Floats32, Ints, Texts
from monitor.records.classes import BENIGN
from monitor.records.features import Feature, Features
from monitor.records.names import is_placeholder
from monitor.records.thinning import lowest_per_group, scattered
from monitor.sources.cells import code
from monitor.stored import Stored

WELL_FILLED = 20
DISAGREEMENT = 0.07

_MANY = 16
_SERIAL = 1e6
"""Whole numbers this large repeat when they are rule ids, and seldom when they are measured."""
_KEPT_PER_CLASS = 100
_KEPT = 2000


class Finding(Enum):
    LEAK = auto()
    INNOCENT = auto()
    UNSURE = auto()


@dataclass(frozen=True)
class Evidence:
    """The latest few records of each class, because a pane often holds only one class."""

    features: Annotated[Features, Stored("features")] = field(
        default_factory=lambda: Features((), np.empty((0, 0), np.float32))
    )
    labels: Annotated[Texts, Stored("labels")] = field(default_factory=lambda: np.empty(0, object))
    panes: Annotated[Ints, Stored("panes")] = field(default_factory=lambda: np.empty(0, np.int64))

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

    def findings(self, since: Mapping[str, int], anonymous: bool) -> dict[str, Finding]:
        """Each field is judged from the pane in which it appeared. Earlier gaps say nothing.

        In an `anonymous` table, with names such as f0, an unfamiliar name is no ground for doubt.
        There, only numbers that look like codes are judged.
        """
        names, classes = code(self.labels.tolist())
        benign = np.array([bool(BENIGN.search(str(name))) for name in names])
        found = {}
        for feature, values in zip(self.features.columns, self.features.values.T, strict=True):
            spared = anonymous and is_placeholder(feature.name) and not feature.categorical
            if spared and _are_levels(values, len(names)):
                continue
            start = np.searchsorted(self.panes, since[feature.name])
            found[feature.name] = _judge(feature, values[start:], classes[start:], benign)
        return found


def is_mixed(labels: Texts) -> bool:
    """Whether there are two well-filled classes. With one, every field agrees with the label."""
    return int((np.bincount(code(labels.tolist()).codes) >= WELL_FILLED).sum()) > 1


def _judge(feature: Feature, values: Floats32, classes: Ints, benign: Bools) -> Finding:
    """`benign` has an entry for each class."""
    filled = np.bincount(classes, minlength=len(benign)) >= WELL_FILLED
    if filled.sum() < 2:
        return Finding.UNSURE
    rows = filled[classes]
    values, classes, benign = values[rows], (np.cumsum(filled) - 1)[classes[rows]], benign[filled]
    gaps = np.isnan(values)
    if gaps.any() and (
        _presence_tells(gaps, classes, benign)
        or _judge(feature, values[~gaps], classes[~gaps], benign) is Finding.LEAK
    ):
        return Finding.LEAK
    distinct = np.unique(values)
    if len(distinct) > len(values) / 2:
        return Finding.INNOCENT
    counts = _crossed(np.searchsorted(distinct, values), classes)
    if feature.categorical:
        leaks = _gives_class(counts) or _follows_class(counts)
    else:
        leaks = _codes_a_group(counts, benign) or (
            _gives_class(counts) and _are_codes(distinct, counts, benign)
        )
    if leaks:
        return Finding.LEAK
    # Far from both: the value does not give the class, and the class does not give the value.
    loose = counts.max(axis=0) < (1 - 3 * DISAGREEMENT) * counts.sum(axis=0)
    shared = counts.max(axis=1).sum() < (1 - 2 * DISAGREEMENT) * counts.sum()
    measured = not feature.categorical and len(distinct) > _MANY and loose.all()
    return Finding.INNOCENT if measured or (shared and loose.any()) else Finding.UNSURE


def _are_levels(values: Floats32, classes: int) -> bool:
    """Codes have gaps, start at 0 or 1, are serial numbers, or number the classes in a row."""
    return bool(1 < values.min() < _SERIAL and np.ptp(values) >= classes)


def _presence_tells(gaps: Bools, classes: Ints, benign: Bools) -> bool:
    counts = _crossed(gaps.astype(np.int64), classes)
    shares = counts[0] / counts.sum(axis=0)
    # A rule's output may be on only some records of an attack, but it is on no harmless ones.
    on_attacks = benign.any() and shares[benign].max() <= 0.02 and shares.max() >= 0.3
    return bool(on_attacks) or _gives_class(counts) or _follows_class(counts)


def _codes_a_group(counts: Ints, benign: Bools) -> bool:
    """Whether a number is a coarser label. One that marks a small attack or two out of many is more
    likely the trace that they leave."""
    if not _follows_class(counts):
        return False
    sizes, usual = counts.sum(axis=1), counts.argmax(axis=0)
    of_one_class = np.bincount(usual, minlength=len(sizes)) == 1
    telling = of_one_class[sizes.argmax()] or of_one_class[usual[benign]].any()
    return bool(telling or sizes.max() < 0.8 * sizes.sum())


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


def _are_codes(distinct: Floats32, counts: Ints, benign: Bools) -> bool:
    """Tell numbers that stand for categories from a measurement that separates the classes.

    Codes are few, or else whole. Then they are serial numbers, or the harmless class has a single
    code ("no rule matched"), or the classes take turns along consecutive numbers.
    """
    classes = counts.shape[1]
    common = counts.sum(axis=1) >= 0.002 * counts.sum()
    if common.sum() <= classes + 1 and counts[common].sum() >= (1 - DISAGREEMENT) * counts.sum():
        return True
    numbers = distinct[~np.isnan(distinct)]
    if (numbers != np.floor(numbers)).any():
        return False
    if numbers.min() >= _SERIAL:
        return True
    harmless = benign if benign.any() else ~(distinct[counts.argmax(axis=0)] > 0)
    like_a_count = len(numbers) > _MANY and np.median(numbers) < 1000
    if (_steady(counts) & harmless).any() and not like_a_count:
        return True
    turns = np.count_nonzero(np.diff(counts[common].argmax(axis=1)))
    return bool(turns > classes and np.ptp(numbers) < 1.5 * len(numbers))
