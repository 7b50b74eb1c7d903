"""Tell wrong labels from new traffic that merely lies near traffic of another class."""

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints
from monitor.drift.witnesses import Testimony

ALIKE = 0.5
GROUP_ALIKE = 0.78
"""The least likeness of a disputed record, and of the median one in its group. Wrong labels give
a median near 1."""
BORDERLINE = 0.3
"""A record is borderline when another class has this share of the testimony."""
FRINGE = 0.12
"""Where two classes overlap smoothly, so many records for each borderline one land so deep in the
other class that all five witnesses disagree."""
LEARNABLE = 0.6
"""A group is a kind of traffic when a forest gives its median record's label this probability."""
CONCEIVABLE = 0.05
"""A record whose label gets less than this is no part of the new traffic beside it."""
STILL_THERE = 0.2
"""A class is still there when it has this share of the neighbours in the batch."""


def likeness(testimony: Testimony, codes: Ints, believed: Floats32) -> Floats:
    """1 less how much more a forest believes the likely class of a record's witnesses than of it.

    A wrong label sits on traffic just like that of its witnesses, so a forest that has seen both
    treats both alike, however many records carry it. New traffic differs in some field, and the
    forest finds that field. `codes` (n,) and `believed` (n, classes) cover the records that were
    heard, and after them any other witnesses.
    """
    likely = testimony.likely
    agreeing = codes[testimony.witnesses] == likely[:, None]
    theirs = (believed[testimony.witnesses, likely[:, None]] * agreeing).sum(axis=1)
    gap = theirs / agreeing.sum(axis=1).clip(1) - believed[np.arange(len(likely)), likely]
    return np.where(testimony.nearest > 0, 1 - gap.clip(0), 1.0)


def excused(
    testimony: Testimony,
    given: Ints,
    disputed: Bools,
    alike: Floats,
    believed: Floats32,
    around: Floats32,
) -> Bools:
    """The disputed records that are no evidence of a fault.

    Those with the same given and likely class form a group. A group is new traffic if a forest
    can mostly tell it from its witnesses, or if it is the edge of a larger body that the forest
    can learn, and has joined the likely class instead of taking its place. Otherwise it loses
    what an overlap explains: wrong labels hit typical records, not just borderline ones.

    `around` (records, classes) has the labels of each record's neighbours in the batch.
    """
    excuses = disputed & (alike < ALIKE)
    for label, likely in set(zip(given[disputed], testimony.likely[disputed], strict=True)):
        body = np.flatnonzero((given == label) & (testimony.likely == likely))
        group = body[disputed[body]]
        joined = around[group, likely].mean() >= STILL_THERE
        learnable = np.median(believed[body, label]) >= LEARNABLE
        if np.median(alike[group]) < GROUP_ALIKE or (joined and learnable):
            apart = joined & (believed[group, label] < CONCEIVABLE)
            excuses[group] |= ~apart & (testimony.nearest[group] > 0)
        left = group[~excuses[group]]
        borderline = testimony.shares[~disputed & (given == label), likely] >= BORDERLINE
        fringe = round(FRINGE * borderline.sum())
        excuses[left[np.argsort(alike[left], kind="stable")[:fringe]]] = True
    return excuses
