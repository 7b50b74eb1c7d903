"""Find the fields whose unit differs between two samples of the same traffic."""

import math

import numpy as np

from monitor.arrays import Floats, Floats32
from monitor.windows.sample import Sample
from monitor.windows.sampling import class_rows

LEAST_FACTOR = 4
"""Traffic by itself often moves a field by less."""
ENOUGH = 20
"""Values that it takes to describe a field in a class."""
UPSET = 0.15
"""A field whose distribution moved by more than this, beyond chance, speaks for new traffic."""
_QUANTILES = np.linspace(0.1, 0.9, 17)


def shared_part(sample: Sample, other: Sample) -> Sample:
    """The records of the classes that the other sample holds enough of too."""
    held = {name for name, rows in class_rows(other.labels).items() if len(rows) >= ENOUGH}
    return sample.take(np.flatnonzero([label in held for label in sample.labels]))


def compare(earlier: Sample, later: Sample) -> tuple[bool, dict[str, float]]:
    """Whether the traffic stayed much as it was. If so, also the fields that kept their shape but
    moved by a factor, the same in every class."""
    old_rows, new_rows = class_rows(earlier.labels), class_rows(later.labels)
    shared = [(rows, new_rows[name]) for name, rows in old_rows.items() if name in new_rows]
    if sum(len(new) for _, new in shared) < len(later) / 2:
        return False, {}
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
    return (True, factors) if compared and upset <= compared / 4 else (False, {})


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
    for old, new in classes:
        unshifted, shifted = _distance(old, new), _distance(old, new - shift, abs(shift) / 10)
        if shifted > unshifted / 3 + (0 if old is before else _chance(old, new) / 2):
            return None
    return shift


def _distance(first: Floats, second: Floats, slack: float = 0) -> float:
    """The Kolmogorov-Smirnov distance of two sorted samples, whose values may be off by `slack`."""

    def lead(ahead: Floats, behind: Floats) -> float:
        reached = np.searchsorted(behind, ahead + slack, side="right") / len(behind)
        return float(np.max(np.arange(1, len(ahead) + 1) / len(ahead) - reached))

    return max(lead(first, second), lead(second, first))


def _chance(first: Floats, second: Floats) -> float:
    """The distance that samples of one distribution pass once in a hundred times."""
    return 1.63 * math.sqrt(1 / len(first) + 1 / len(second))
