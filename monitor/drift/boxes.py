"""Draw boxes around the rare remembered classes, so that their lookalikes are sampled."""

from collections.abc import Collection, Iterator

import numpy as np

from monitor.arrays import Bools, Floats, Floats32
from monitor.drift.memory import Memory
from monitor.records.features import Feature, Features
from monitor.windows.screen import Bound, Screen

RARE = 0.01
"""A class with a smaller share of the traffic is screened for."""
MAX_BOXES = 8
BOXES_PER_CLASS = 3
MAX_BOUNDS = 8
LEAST_MEMBERS = 8
LEAK = 0.002
"""The largest share of the common classes' remembered records that a box may hold."""


def draw_screen(memory: Memory, left_out: Collection[str]) -> Screen:
    """Every rare class gets a first box before any gets a second, the commonest first."""
    rows = memory.rows
    columns = [column for column in rows.features.columns if column.name not in left_out]
    features = rows.features.aligned(columns)
    rare = [name for name, share in memory.mix.items() if share < RARE]
    common = np.array([label not in rare for label in rows.labels], dtype=bool)
    if not (rare and columns and common.any()):
        return Screen()
    others = features.values[common]
    covers = []
    for name in rare[:MAX_BOXES]:
        members = np.flatnonzero(rows.labels == name)
        covers.append(_cover(features.take(members), rows.copies[members], others))
    boxes: list[tuple[Bound, ...]] = []
    for cover in covers * BOXES_PER_CLASS:
        if len(boxes) < MAX_BOXES and (box := next(cover, None)):
            boxes.append(box)
    return Screen(tuple(boxes))


def _cover(members: Features, copies: Floats, others: Floats32) -> Iterator[tuple[Bound, ...]]:
    """Boxes, each around members that the earlier ones left out."""
    while copies.sum() >= LEAST_MEMBERS:
        box, inside = _box(members, copies, others)
        if not box:
            return
        yield box
        members, copies = members.take(np.flatnonzero(~inside)), copies[~inside]


def _box(members: Features, copies: Floats, others: Floats32) -> tuple[tuple[Bound, ...], Bools]:
    """Add the bound that most raises the members' share, until the other classes are shut out.

    A remembered sample cannot show a leak of one in ten thousand, which would crowd out the
    members. So further bounds are added for as long as they cost next to no members.
    """
    candidates = [
        bound
        for at, column in enumerate(members.columns)
        for bound in _bounds(column, members.values[:, at])
    ]
    position = {column: at for at, column in enumerate(members.columns)}
    inside, leaking = np.ones(len(members), dtype=bool), np.ones(len(others), dtype=bool)
    if not candidates:
        return (), inside
    holds, admits = (
        np.array([bound.holds(values[:, position[bound.feature]]) for bound in candidates])
        for values in (members.values, others)
    )
    box: list[Bound] = []
    unused = np.ones(len(candidates), dtype=bool)
    while len(box) < MAX_BOUNDS:
        kept = (holds & inside) @ copies / copies[inside].sum()
        leaks = admits[:, leaking].mean(axis=1) if leaking.any() else admits.mean(axis=1)
        affordable = kept >= (0.25 if leaking.mean() > LEAK else 0.95)
        gains = np.where(unused & affordable, kept * (1 - leaks) * (kept > leaks), 0)
        if gains[best := gains.argmax()] <= 0:
            break
        box.append(candidates[best])
        inside, leaking = inside & holds[best], leaking & admits[best]
        unused &= [bound.feature != box[-1].feature for bound in candidates]
    return tuple(box) if leaking.mean() <= LEAK else (), inside


def _bounds(feature: Feature, values: Floats32) -> list[Bound]:
    """The commonest value, and for a number also ranges around nearly all and around each half."""
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return []
    found = np.unique_counts(known)
    commonest = float(found.values[found.counts.argmax()])
    bounds = [Bound(feature, commonest, commonest)]
    if not feature.categorical:
        for low, high in ((0, 1), (0.02, 0.98), (0.1, 0.9), (0.02, 0.45), (0.55, 0.98)):
            ends = (float(known[round(share * (len(known) - 1))]) for share in (low, high))
            bounds.append(Bound(feature, *ends))
    return bounds
