"""Notice when an exporter changes a field's unit, drops a field or adds one."""

import math
from collections.abc import Collection

import numpy as np

from monitor.arrays import Floats, Floats32, Ints, Tree
from monitor.windows.sample import Sample
from monitor.windows.sampling import class_rows

NORM_AFTER = 8
"""Batches for which a change is reported."""
LEAST_FACTOR = 4
"""Traffic by itself often moves a field by less."""
ENOUGH = 20
"""Values that it takes to describe a field in a class."""
UPSET = 0.15
"""A field whose distribution moved by more than this, beyond chance, speaks for new traffic."""
_QUANTILES = np.linspace(0.1, 0.9, 17)


class Fields:
    """Compares each batch with the two before it: a change may fall in the middle of one."""

    def __init__(self) -> None:
        self._recent: list[Sample] = []
        self._reports: dict[str, int] = {}
        """For how many more batches each change is reported."""
        self.absent: list[str] = []
        self._added: list[str] = []

    @property
    def changed(self) -> tuple[str, ...]:
        return tuple(sorted(self._reports))

    @property
    def incomparable(self) -> list[str]:
        """Fields that either the memory or the present lacks."""
        return self.absent + self._added

    def observe(self, sample: Sample, ignored: Collection[str]) -> dict[str, float]:
        """Return the factor of each field whose unit has just changed. `ignored` names the fields
        that the input has, but that are not features."""
        self._reports = {name: left - 1 for name, left in self._reports.items() if left > 1}
        columns, filled = _by_name(sample).keys(), _filled(sample)
        factors: dict[str, float] = {}
        added, dropped = filled.intersection(self.absent), set()
        for earlier in self._recent:
            factors |= _rescaled(earlier, sample)
            added |= _dependable(sample, earlier) - _filled(earlier)
            dropped |= _dependable(earlier, sample) - filled - (set(ignored) - columns)
        self._reports |= dict.fromkeys([*added, *dropped, *factors], NORM_AFTER)
        self.absent = sorted((dropped.union(self.absent) - filled) & columns)
        self._added = sorted(added.union(self._added) & self._reports.keys())
        self._recent = [sample] if factors or added or dropped else [*self._recent[-1:], sample]
        return factors

    def state(self) -> Tree:
        return {
            "recent": [sample.state() for sample in self._recent],
            "reports": dict(self._reports),
            "absent": self.absent,
            "added": self._added,
        }

    def restore(self, state: Tree) -> None:
        self._recent = [Sample.restore(sample) for sample in state["recent"]]
        self._reports = dict(state["reports"])
        self.absent, self._added = state["absent"], state["added"]


def _by_name(sample: Sample) -> dict[str, Floats32]:
    features = sample.features
    return {column.name: features.values[:, at] for at, column in enumerate(features.columns)}


def _filled(sample: Sample) -> set[str]:
    return {name for name, values in _by_name(sample).items() if not np.isnan(values).all()}


def _shared_classes(earlier: Sample, later: Sample) -> list[tuple[Ints, Ints]]:
    """The rows, in both samples, of each class that both hold enough of."""
    before, after = class_rows(earlier.labels), class_rows(later.labels)
    pairs = [(rows, after[name]) for name, rows in before.items() if name in after]
    return [pair for pair in pairs if min(map(len, pair)) >= ENOUGH]


def _dependable(sample: Sample, other: Sample) -> set[str]:
    """The sample's fields that the other should have too: nearly all its records have them, or
    most in each of two classes that both hold."""
    shared = _shared_classes(sample, other)
    dependable = set()
    for name, values in _by_name(sample).items():
        filled = ~np.isnan(values)
        classes = sum(filled[rows].mean() >= 0.5 for rows, _ in shared)
        if classes >= 2 or (shared and filled.mean() >= 0.95):
            dependable.add(name)
    return dependable


def _rescaled(earlier: Sample, later: Sample) -> dict[str, float]:
    """The fields that kept their shape but moved by a factor, the same in every class, while the
    rest of the traffic stayed much as it was."""
    shared = _shared_classes(earlier, later)
    if sum(len(new) for _, new in shared) < len(later) / 2:
        return {}
    columns = later.features.columns
    before, after = _logs(earlier.features.aligned(columns).values), _logs(later.features.values)
    factors, upset, compared = {}, 0, 0
    for at, column in enumerate(columns):
        pairs = [(_known(before[old, at]), _known(after[new, at])) for old, new in shared]
        pairs = [pair for pair in pairs if min(map(len, pair)) >= ENOUGH]
        if not pairs:
            continue
        compared += 1
        shift = None if column.categorical else _common_shift(pairs)
        # Wrong labels move a class too, but not the traffic as a whole.
        if shift and _shift(_known(before[:, at]), _known(after[:, at])) / shift > 0.5:
            factors[column.name] = math.exp(shift)
        else:
            upset += any(_distance(*pair) > _chance(*pair) + UPSET for pair in pairs)
    return factors if upset <= compared / 4 else {}


def _logs(values: Floats32) -> Floats:
    return np.log(np.abs(np.where(values == 0, np.nan, values)), dtype=float)


def _known(values: Floats) -> Floats:
    return np.sort(values[~np.isnan(values)])


def _shift(before: Floats, after: Floats) -> float:
    """The typical distance between the quantiles of two sorted samples."""
    old, new = (values[(_QUANTILES * len(values)).astype(int)] for values in (before, after))
    return float(np.median(new - old))


def _common_shift(classes: list[tuple[Floats, Floats]]) -> float | None:
    before, after = max(classes, key=lambda pair: min(map(len, pair)))
    shift = _shift(before, after)
    if abs(shift) < math.log(LEAST_FACTOR) or _distance(before, after) <= _chance(before, after):
        return None
    # One value that gives way to another, in one class, is as likely a new kind of flow.
    if len(classes) == 1 and len(np.unique(before)) < ENOUGH:
        return None
    fits = (
        _distance(old, new - shift, abs(shift) / 10) < min(_chance(old, new), _distance(old, new))
        for old, new in classes
    )
    return shift if all(fits) else None


def _distance(first: Floats, second: Floats, slack: float = 0) -> float:
    """The Kolmogorov-Smirnov distance of two sorted samples, whose values may be off by `slack`."""

    def lead(ahead: Floats, behind: Floats) -> float:
        reached = np.searchsorted(behind, ahead + slack, side="right") / len(behind)
        return float(np.max(np.arange(1, len(ahead) + 1) / len(ahead) - reached))

    return max(lead(first, second), lead(second, first))


def _chance(first: Floats, second: Floats) -> float:
    """The distance that samples of one distribution pass once in a hundred times."""
    return 1.63 * math.sqrt(1 / len(first) + 1 / len(second))
