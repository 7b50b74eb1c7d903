"""Which columns say anything about the label."""

import numpy as np

from monitor.arrays import Bools, Floats32, Ints

_AT_ONCE = 256
"""Columns, each of which takes several copies in double precision."""


def informative_columns(points: Floats32, codes: Ints) -> Bools:
    """The columns of points (n, f) whose mean or spread differs between the classes `codes` (n,),
    far beyond chance. All of them if none does, since they may still tell together.

    >>> codes = np.arange(300) % 2
    >>> noise = np.random.default_rng(0).normal(size=(3, 300))
    >>> points = np.column_stack([noise[0], noise[1] + codes, noise[2] * 3**codes])
    >>> informative_columns(points, codes).tolist()
    [False, True, True]
    """
    members = codes == np.unique(codes)[:, None]
    freedom = len(members) - 1
    chance = freedom + 4 * np.sqrt(2 * freedom) + 6  # chi-squared passes it once in 1,000 or less
    found = np.zeros(points.shape[1], dtype=bool)
    for first in range(0, points.shape[1], _AT_ONCE):
        some = points[:, first : first + _AT_ONCE]
        for values in (some, np.abs(some - some.mean(axis=0))):
            centred = values - values.mean(axis=0, dtype=float)
            between = (1 / members.sum(axis=1)) @ (members @ centred) ** 2
            found[first : first + _AT_ONCE] |= between > chance * centred.var(axis=0)
    return found | ~found.any()
