"""An order of rows in which neighbours have many features in common."""

import numpy as np

from monitor.arrays import Floats32, Ints

_PROBES = 256
_NEARLY_CONSTANT = 0.8


def by_similarity(rows: Floats32) -> Ints:
    """Sort rows (n, f) by their features, those with few common values first.

    A protocol, a state or a flag goes together with many other features, so these lead. Features
    on which nearly all rows agree say little and come last.

    >>> by_similarity(np.float32([[0.3, 6], [0.1, 17], [0.2, 6], [0.4, 17]])).tolist()
    [2, 0, 1, 3]
    """
    probes = rows[:: 1 + len(rows) // _PROBES]
    agreement = np.mean([probes == np.roll(probes, shift, axis=0) for shift in (1, 2, 3)], (0, 1))
    leading = np.argsort(np.where(agreement > _NEARLY_CONSTANT, 1, -agreement), kind="stable")
    # Flipping these bits makes floats sort like their bytes, which is far quicker than lexsort.
    bits = rows.take(leading, axis=1).astype(np.float32).view(np.int32)
    keys = (bits ^ (bits >> 31 | np.int32(-(2**31)))).astype(">i4")
    return keys.view(f"V{4 * len(leading)}").ravel().argsort(kind="stable")
