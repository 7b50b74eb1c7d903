"""Turn features into the finite, scaled matrix that every learner sees. Labels play no part."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.arrays import Floats, Floats32, Ints
from monitor.records.features import Feature, Features

ONE_HOT = 8
"""How many of a field's commonest categories get a column of their own."""
LONG_TAIL = 30
"""A field whose largest magnitude is this many times its lower quartile has a long tail."""
WIDEST = 12
"""No value lies further than this from 0, so that one outlier cannot rule a distance."""


@dataclass(frozen=True)
class _Number:
    """Standardised, after a signed logarithm if its tail is long. A gap is flagged, and 0."""

    unit: float | None
    """The magnitude at which the logarithm sets in. It comes from the data, so that seconds and
    microseconds give the same column."""
    mean: float
    spread: float
    gaps: bool

    @classmethod
    def fit(cls, values: Floats) -> Self:
        known = values[~np.isnan(values)]
        gaps = len(known) < len(values)
        magnitudes = np.sort(np.abs(known[known != 0]))
        if not len(magnitudes):
            return cls(None, 0.0, 1.0, gaps)
        quartile = magnitudes[len(magnitudes) // 4]
        unit = quartile if magnitudes[-1] > LONG_TAIL * quartile else None
        known = _signed_log(known, unit)
        span = np.ptp(known)
        return cls(unit, known.mean(), max(known.std(), span / WIDEST) if span else 1.0, gaps)

    def encode(self, values: Floats) -> list[Floats]:
        scaled = ((_signed_log(values, self.unit) - self.mean) / self.spread).clip(-WIDEST, WIDEST)
        missing = np.isnan(values)
        scaled[missing] = 0
        return [scaled, missing.astype(float)] if self.gaps else [scaled]


def _signed_log(values: Floats, unit: float | None) -> Floats:
    return values if unit is None else np.arcsinh(values / unit)


@dataclass(frozen=True)
class _Category:
    """One-hot for the commonest categories. The rest share one column of ranks by frequency,
    in which a tree can still single out any of them."""

    categories: Floats
    """Ascending."""
    ranks: Ints

    @classmethod
    def fit(cls, values: Floats) -> Self:
        categories, counts = np.unique(_gaps_as_category(values), return_counts=True)
        return cls(categories, np.argsort(np.argsort(-counts, kind="stable")))

    def encode(self, values: Floats) -> list[Floats]:
        known = len(self.categories)
        if not known:
            return []
        values = _gaps_as_category(values)
        places = np.searchsorted(self.categories, values).clip(max=known - 1)
        ranks = np.where(self.categories[places] == values, self.ranks[places], known)
        columns = [(ranks == rank).astype(float) for rank in range(min(known, ONE_HOT))]
        if known > ONE_HOT:
            columns.append(np.log1p((ranks - ONE_HOT + 1).clip(0)) / np.log1p(known))
        return columns


def _gaps_as_category(values: Floats) -> Floats:
    return np.where(np.isnan(values), np.inf, values)


@dataclass(frozen=True)
class Preparer:
    """Learns scales and categories from some records, and applies them to any.

    Columns that were constant, or copies of another, are left out.

    >>> columns = (Feature("bytes", False), Feature("version", False))
    >>> features = Features(columns, np.array([[10, 4], [1000, 4]], dtype=np.float32))
    >>> Preparer.fit(features).transform(features).tolist()
    [[-1.0], [1.0]]
    """

    columns: tuple[Feature, ...]
    encoders: tuple[_Number | _Category, ...]
    kept: tuple[int, ...]

    @classmethod
    def fit(cls, features: Features) -> Self:
        encoders = tuple(
            _Category.fit(values) if column.categorical else _Number.fit(values)
            for column, values in zip(features.columns, _by_field(features), strict=True)
        )
        distinct: dict[bytes, int] = {}
        for index, column in enumerate(_encode(encoders, features)):
            if (column != column[:1]).any():
                distinct.setdefault(column.tobytes(), index)
        return cls(features.columns, encoders, tuple(distinct.values()))

    def transform(self, features: Features) -> Floats32:
        """(records, at least one column), all finite."""
        if not self.kept:
            return np.zeros((len(features), 1), dtype=np.float32)
        encoded, kept = _encode(self.encoders, features.aligned(self.columns)), set(self.kept)
        columns = np.array([column for index, column in enumerate(encoded) if index in kept])
        return columns.T.copy()


def _by_field(features: Features) -> Iterator[Floats]:
    """One at a time, since all of a wide table in double precision would take much memory."""
    return (values.astype(np.float64) for values in features.values.T)


def _encode(encoders: tuple[_Number | _Category, ...], features: Features) -> Iterator[Floats32]:
    return (
        column.astype(np.float32)
        for encoder, values in zip(encoders, _by_field(features), strict=True)
        for column in encoder.encode(values)
    )
