"""Records from a pandas data frame."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from monitor.sources.arrow import ArrowRows
from monitor.sources.chunk import Chunk

if TYPE_CHECKING:
    import pandas as pd

_ROWS = 16_384


def read_frame(frame: "pd.DataFrame", place: str = "frame") -> Iterator[Chunk]:
    """The frame's rows, numbered from 1. Its index is not read."""
    names = list(map(str, frame.columns))
    for start in range(0, len(frame) if names else 0, _ROWS):
        part = frame.iloc[start : start + _ROWS]
        table = pa.table([_array(column) for _, column in part.items()], names=names)
        yield Chunk(ArrowRows.of(table, place), place, np.arange(len(part)) + start + 1)


def _array(column: "pd.Series") -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        # Values of several types meet as text, as they would in a CSV file.
        return pa.array(column.astype(object).map(str, na_action="ignore"), from_pandas=True)
