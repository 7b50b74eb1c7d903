"""What a field's values do, whatever the labels: how they spread, and what they follow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints, crosstab

FEW_VALUES = 16
_LARGE = 1000
"""Whole numbers this large repeat when they are codes, and seldom when they are measured."""


@dataclass(frozen=True)
class Values:
    """One field of some records. A gap is NaN."""

    all: Floats32
    categorical: bool

    @cached_property
    def gaps(self) -> Bools:
        return np.isnan(self.all)

    @cached_property
    def distinct(self) -> Floats32:
        return np.unique(self.all[~self.gaps])

    @cached_property
    def codes(self) -> Ints:
        """Positions in `distinct`. The gap comes after them."""
        return np.searchsorted(self.distinct, self.all)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes[~self.gaps], minlength=len(self.distinct))

    @property
    def varies(self) -> bool:
        return len(self.distinct) + bool(self.gaps.any()) > 1

    @property
    def is_flag(self) -> bool:
        return not self.categorical and self.distinct.tolist() == [0, 1]

    @property
    def is_scale(self) -> bool:
        """Whether the values fill a scale from 0 to 1 or to 100, as a score does."""
        low, high = self.distinct[0], self.distinct[-1]
        return not self.categorical and any(
            0 <= low < top / 5 < top * 0.9 < high <= top for top in (1, 100)
        )

    @cached_property
    def is_quantity(self) -> bool:
        """Whether these are measured or counted, and not codes for rules, ports or versions.

        Measurements take many values, or are small counts. Either way some values are rare.
        """
        distinct, counts = self.distinct, self.counts
        if self.categorical or len(distinct) < 3:
            return False
        many = len(distinct) > min(FEW_VALUES, len(self.all) / 2)
        if (distinct != np.floor(distinct)).any():
            return many
        large = np.abs(distinct) >= _LARGE
        if large.mean() > 0.9 * np.mean(distinct != 0) and counts[large].mean() > 5:
            return False
        rare = np.quantile(counts, 0.1) <= max(3, counts.mean() / 5)
        return bool(rare and (many or (distinct[0] >= 0 and distinct[2] < FEW_VALUES)))

    def bins(self, most: int) -> Ints:
        """Numbered from 0: about equally full ranges of a number, or the commonest categories."""
        if len(self.distinct) <= most:
            return self.codes
        if self.categorical:
            by_value = np.minimum(np.argsort(np.argsort(-self.counts, kind="stable")), most - 1)
        else:
            by_value = (np.cumsum(self.counts) - self.counts // 2 - 1) * most // self.counts.sum()
        return np.append(by_value, most)[self.codes]


def never_returns(values: Values) -> bool:
    """Whether each value has one stretch of the records, as a version or a setting has."""
    return bool(np.count_nonzero(np.diff(values.codes)) <= len(values.distinct) - 1)


def is_constant_per_source(values: Values, sources: Ints) -> bool:
    """Whether two records of one source agree, where records of two sources do not. Each source
    has the same weight, and `sources` is 0 for a record without one."""
    order = np.argsort(sources, kind="stable")
    sources, codes = sources[order], values.codes[order]
    pairs = np.flatnonzero((sources[1:] == sources[:-1]) & (sources[1:] != 0))
    hosts = np.unique(sources[pairs], return_inverse=True)[1]
    if len(pairs) < 20:
        return False
    weights: Floats = 1 / np.bincount(hosts)[hosts] / (hosts.max() + 1)
    within = weights @ (codes[pairs] != codes[pairs + 1])
    each = codes[np.unique(sources, return_index=True)[1]]
    between = 1 - np.sum((np.bincount(each) / len(each)) ** 2)
    return bool(between > 0.02 and within < 0.1 * between)


def is_derived(own: Ints, other: Values) -> bool:
    """Whether a field whose values repeat all but decides this binned one."""
    if len(other.distinct) > len(own) / 4:
        return False
    errors = len(own) - crosstab(other.codes, own).max(axis=1).sum()
    return bool(errors <= 0.02 * (len(own) - np.bincount(own).max()))


def dependence(own: Ints, other: Ints) -> float:
    """The share of one binned field's variation that another explains (Goodman and Kruskal's tau),
    less a generous allowance for chance. The first field varies."""
    baseline = np.sum((np.bincount(own) / len(own)) ** 2)
    counts = crosstab(other, own)
    sizes = counts.sum(axis=1)
    explained = np.sum(counts**2 / np.maximum(sizes, 1)[:, None]) / len(own) - baseline
    return float(explained / (1 - baseline) - 4 * np.count_nonzero(sizes) / len(own))
