"""Notice when an exporter changes a field's unit, drops a field or adds one."""

import math
from collections.abc import Collection
from typing import Annotated, NamedTuple

import numpy as np

from monitor.arrays import Floats, Floats32, Ints, Texts
from monitor.records.features import Features
from monitor.scoring import parameters
from monitor.stored import Stored
from monitor.windows.sample import Sample
from monitor.windows.sampling import class_rows, smallest

_SLACK = 1 - parameters.MOST


class _Excerpt(NamedTuple):
    """Some records of consecutive panes."""

    features: Annotated[Features, Stored("features")]
    labels: Annotated[Texts, Stored("labels")]
    first_pane: Annotated[int, Stored("first_pane")]


class FieldDetector:
    """Compares the newest records with the two excerpts before: a change may fall amid one."""

    _excerpts: Annotated[list[_Excerpt], Stored("glimpses")]
    _reports: Annotated[dict[str, int], Stored("reports")]
    """The pane in which each field changed."""
    _absent: Annotated[set[str], Stored("absent")]
    _added: Annotated[set[str], Stored("added")]
    _ignored: Annotated[set[str], Stored("ignored")]
    """The fields that are no features, and the features that were none at first."""

    def __init__(self, threshold: float) -> None:
        self._excerpts, self._reports, self._absent, self._added = [], {}, set(), set()
        self._ignored, self._threshold = set(), threshold

    @property
    def changed(self) -> tuple[str, ...]:
        """A field that was there before it became a feature is no change of the input."""
        return tuple(sorted(self._reports.keys() - (self._added & self._ignored)))

    @property
    def incomparable(self) -> set[str]:
        """Fields that either the reference or the present lacks."""
        return self._absent | self._added

    def add(
        self, sample: Sample, ignored: Collection[str], pane: int
    ) -> tuple[dict[str, float], int]:
        """Return the factor of each field whose unit has just changed, and the first pane in the
        new units. `ignored` names the fields that the input has, but that are not features."""
        self._reports = {
            n: p for n, p in self._reports.items() if p > pane - parameters.QUIET_PANES
        }
        self._ignored &= {column.name for column in sample.features.columns}
        self._ignored.update(ignored)
        newest = self._extended(sample, pane)
        if len(newest.labels) < parameters.REFIT_RECORDS / 2:
            self._excerpts.append(newest)
            return {}, pane
        columns, filled = {column.name for column in newest.features.columns}, _filled(newest)
        factors: dict[str, float] = {}
        added, dropped = filled & self._absent, set[str]()
        for earlier in self._excerpts:
            steady, rescaled = self._compare(earlier, newest)
            factors |= rescaled
            # New traffic can lack a field that most records had, but an exporter's change is the
            # only cause when the traffic is the same.
            share = _SLACK if steady else parameters.CONFIDENT
            added |= _filled(newest, share, beside=earlier) - _filled(earlier)
            dropped |= _filled(earlier, share, beside=newest) - filled
        dropped -= set(ignored) - columns
        self._reports |= dict.fromkeys([*added, *dropped, *factors], pane)
        self._absent = ((dropped | self._absent) - filled) & columns
        self._added = (added | self._added) & self._reports.keys()
        self._excerpts = [*([] if factors or added or dropped else self._excerpts[-1:]), newest]
        return factors, newest.first_pane

    def _extended(self, sample: Sample, pane: int) -> _Excerpt:
        """The pane's excerpt, joined to the one before if that was too small to compare."""
        rows = smallest(sample.tags.keys, 2 * parameters.REFIT_RECORDS)
        features, labels = sample.features.take(rows), sample.labels[rows]
        if not self._excerpts or len(self._excerpts[-1].labels) >= parameters.REFIT_RECORDS / 2:
            return _Excerpt(features, labels, pane)
        small = self._excerpts.pop()
        features = Features.concat([small.features, features], features.columns)
        return _Excerpt(features, np.concatenate([small.labels, labels]), small.first_pane)

    def _compare(self, earlier: _Excerpt, later: _Excerpt) -> tuple[bool, dict[str, float]]:
        """Whether the traffic stayed much as it was. If so, also the fields that kept their shape
        but moved by a factor, the same in every class."""
        shared = _shared_classes(earlier, later)
        if 2 * sum(len(new) for _, new in shared) < len(later.labels):
            return False, {}
        columns = later.features.columns
        before, after = (
            _logs(earlier.features.aligned(columns).values),
            _logs(later.features.values),
        )
        classes = [
            (np.sort(before[old], axis=0), np.sort(after[new], axis=0)) for old, new in shared
        ]
        factors, moved = {}, []
        for at, column in enumerate(columns):
            pairs = [(_known(old[:, at]), _known(new[:, at])) for old, new in classes]
            pairs = [pair for pair in pairs if min(map(len, pair)) >= parameters.LEAST_RECORDS]
            if not pairs:
                continue
            shift = 0 if column.categorical else self._common_shift(pairs)
            # Wrong labels move a class too, but not the traffic as a whole.
            if shift and 2 * _shift(_known(before[:, at]), _known(after[:, at])) / shift > 1:
                factors[column.name] = math.exp(shift)
            else:
                moved.append(any(self._differ(old, new, _SLACK) for old, new in pairs))
        steady = sum(moved) <= _SLACK * (len(moved) + len(factors))
        return steady, factors if steady else {}

    def _common_shift(self, classes: list[tuple[Floats, Floats]]) -> float:
        """The logarithm of the factor by which each class has moved. 0 if there is none."""
        before, after = max(classes, key=lambda pair: min(map(len, pair)))
        shift = _shift(before, after)
        if abs(shift) < math.log(parameters.LEAST_FACTOR) or not self._differ(before, after, 0):
            return 0
        # One value that gives way to another, in one class, is as likely a new kind of flow.
        if len(classes) == 1 and len(np.unique(before)) < parameters.LEAST_RECORDS:
            return 0
        for old, new in classes:
            left = _distance(old, new - shift, abs(shift) * (1 - parameters.CONFIDENT))
            if left > _SLACK * _distance(old, new) + self._chance(old, new) / 2 * (
                old is not before
            ):
                return 0
        return shift

    def _differ(self, first: Floats, second: Floats, by: float) -> bool:
        return _distance(first, second) > self._chance(first, second) + by

    def _chance(self, first: Floats, second: Floats) -> float:
        """The distance that two samples of one distribution pass only within the budget."""
        return math.sqrt(self._threshold / 2 * (1 / len(first) + 1 / len(second)))


def _distance(first: Floats, second: Floats, blur: float = 0) -> float:
    """The Kolmogorov-Smirnov distance of two sorted samples, whose values may be off by `blur`."""

    def lead(ahead: Floats, behind: Floats) -> float:
        reached = np.searchsorted(behind, ahead + blur, side="right") / len(behind)
        return float(np.max(np.arange(1, len(ahead) + 1) / len(ahead) - reached))

    return max(lead(first, second), lead(second, first))


def _shared_classes(one: _Excerpt, other: _Excerpt) -> list[tuple[Ints, Ints]]:
    """The rows, in each, of the classes that both hold enough of."""
    theirs = class_rows(other.labels)
    pairs = [
        (rows, theirs[name]) for name, rows in class_rows(one.labels).items() if name in theirs
    ]
    return [pair for pair in pairs if min(map(len, pair)) >= parameters.LEAST_RECORDS]


def _filled(excerpt: _Excerpt, share: float = 0, beside: _Excerpt | None = None) -> set[str]:
    """The fields that more than this share of the records have, in the classes of `beside`."""
    values = excerpt.features.values
    if beside:
        rows = [own for own, _ in _shared_classes(excerpt, beside)]
        values = values[np.concatenate([np.empty(0, np.int64), *rows])]
    enough = np.sum(~np.isnan(values), axis=0) > share * len(values)
    return {column.name for at, column in enumerate(excerpt.features.columns) if enough[at]}


def _logs(values: Floats32) -> Floats:
    return np.log(np.abs(np.where(values == 0, np.nan, values)), dtype=float)


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _shift(before: Floats, after: Floats) -> float:
    """The distance between the medians."""
    return float(np.median(after) - np.median(before))
