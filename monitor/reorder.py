"""The step by which a growing tree divides a node's rows between its children."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.jit import inline


@inline
def move_to_front(rows: NDArray[np.uint32], column: NDArray[Any], low: Any, high: Any) -> int:
    """Move to the front, in their order, the `rows` whose value in `column` is from `low` to
    `high`. Return their number. Every row is swapped, since a branch would be mispredicted."""
    count = np.uint64(0)
    for at, row in enumerate(rows):
        value = column[row]
        rows[at], rows[count] = rows[count], row
        count += np.uint64((value >= low) & (value <= high))
    return int(np.int64(count))
