"""Describe the rare classes by ranges of values, so that records like them are sampled on top.

A class of one record in ten thousand that loses its label would otherwise vanish from the sample.
"""

from collections.abc import Iterator, Mapping
from itertools import chain, islice, zip_longest

import numpy as np

from monitor.arrays import Bools, Floats, Floats32
from monitor.records.features import Feature, Features
from monitor.scoring import parameters
from monitor.scoring.scorer import Scorer
from monitor.windows.rare_filter import Range, RareClassFilter

_TAIL = 1 - parameters.CONFIDENT


def rare_class_filter(scorer: Scorer, counts: Mapping[str, float]) -> RareClassFilter:
    """`counts` has each class's records in the stream. Every rare class gets a first region
    before any gets a second, the commonest first."""
    labels, copies = scorer.reference.labels, scorer.reference.copies
    least = parameters.RARE_SHARE * sum(counts.values())
    rare = [name for name in scorer.classes if counts.get(name, 0) < least]
    rare.sort(key=lambda name: -counts.get(name, 0))
    others = scorer.features.values[~np.isin(labels, rare)]
    if not len(others):
        return RareClassFilter()
    members = (np.flatnonzero(labels == name) for name in rare[: parameters.FILTER_RANGES])
    covers = [_cover(scorer.features.take(rows), copies[rows], others) for rows in members]
    regions = filter(None, chain.from_iterable(zip_longest(*covers)))
    return RareClassFilter(tuple(islice(regions, parameters.FILTER_RANGES)))


def _cover(members: Features, copies: Floats, others: Floats32) -> Iterator[tuple[Range, ...]]:
    """Regions, each around members that the earlier ones left out."""
    while copies.sum() > parameters.NEIGHBOURS:
        region, inside = _region(members, copies, others)
        if not region:
            return
        yield region
        members, copies = members.take(np.flatnonzero(~inside)), copies[~inside]


def _region(members: Features, copies: Floats, others: Floats32) -> tuple[tuple[Range, ...], Bools]:
    """Add the range that most raises the members' share, until the other classes are shut out.

    A reference cannot show a leak of one in ten thousand, which would crowd out the members. So
    further ranges are added for as long as they cost few members.
    """
    candidates = [
        one
        for at, column in enumerate(members.columns)
        for one in _ranges(column, members.values[:, at])
    ]
    position = {column: at for at, column in enumerate(members.columns)}
    inside, leaking = np.ones(len(members), dtype=bool), np.ones(len(others), dtype=bool)
    if not candidates:
        return (), inside
    holds, admits = (
        np.array([one.holds(values[:, position[one.feature]]) for one in candidates])
        for values in (members.values, others)
    )
    region: list[Range] = []
    unused, tight = np.ones(len(candidates), dtype=bool), False
    while len(region) < parameters.FILTER_RANGES:
        kept = (holds & inside) @ copies / copies[inside].sum()
        leaks = admits[:, leaking].mean(axis=1) if leaking.any() else admits.mean(axis=1)
        affordable = kept >= (1 - _TAIL / 2 if tight else 1 - parameters.MOST)
        gains = np.where(unused & affordable, kept * (1 - leaks) * (kept > leaks), 0)
        if gains[best := gains.argmax()] <= 0:
            break
        region.append(candidates[best])
        inside, leaking = inside & holds[best], leaking & admits[best]
        unused &= [one.feature != region[-1].feature for one in candidates]
        tight = leaking.mean() <= parameters.RARE_SHARE * (1 - parameters.MOST)
    return tuple(region) if tight else (), inside


def _ranges(feature: Feature, values: Floats32) -> list[Range]:
    """The commonest value, and for a number also the ranges of all, nearly all and each half."""
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return []
    found = np.unique_counts(known)
    commonest = float(found.values[found.counts.argmax()])
    ranges = [Range(feature, commonest, commonest)]
    if not feature.categorical:
        for shares in ((0, 1), (_TAIL, 1 - _TAIL), (0, 1 / 2), (1 / 2, 1)):
            ends = (float(known[round(share * (len(known) - 1))]) for share in shares)
            ranges.append(Range(feature, *ends))
    return ranges
