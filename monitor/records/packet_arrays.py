"""A list of numbers in one field, such as the sizes of a flow's packets, as a few features."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np

from monitor.arrays import Floats
from monitor.records.values import MAX_TEXT, Column
from monitor.sources.cells import code

SUMMARIES = ("count", "first", "max", "mean", "min", "std")

_NUMBER = r"-?\d{1,20}(?:\.\d+)?(?:[eE][-+]?\d)?"
_NUMBERS = re.compile(_NUMBER)
ARRAY = re.compile(rf"[\[(]? *{_NUMBER}(?:(?: *[,|;] *| +){_NUMBER})*[-,|;. ]*[\])]?|\[\]")
_SUMMARY = re.compile(rf"(.+)\[(?:{'|'.join(SUMMARIES)})\]")


def array_of(name: str) -> str | None:
    """
    >>> array_of("sizes[mean]"), array_of("sizes")
    ('sizes', None)
    """
    match = _SUMMARY.fullmatch(name)
    return match[1] if match else None


def with_summaries(columns: Mapping[str, Column], arrays: Iterable[str]) -> dict[str, Column]:
    """The columns, and for each of these arrays one more per summary, named `sizes[mean]`."""
    found = dict(columns)
    for name in sorted(columns.keys() & set(arrays)):
        distinct, codes = code(columns[name].texts().tolist())
        figures = _summaries([_items(str(text or "")) for text in distinct])
        for summary, values in zip(SUMMARIES, figures, strict=True):
            found[f"{name}[{summary}]"] = Column(values[codes], None)
    return found


def _items(text: str) -> list[str]:
    """The last number of a text that was cut may lack digits."""
    items = _NUMBERS.findall(text)
    return items[:-1] if len(text) >= MAX_TEXT else items


def _summaries(arrays: list[list[str]]) -> Floats:
    """(SUMMARIES, arrays). An empty array is a gap in each."""
    counts = np.array(list(map(len, arrays)), np.int64)
    figures = np.full((len(SUMMARIES), len(arrays)), np.nan)
    if (filled := counts > 0).any():
        items = np.array(list(chain.from_iterable(arrays)), np.float64)
        counts = counts[filled]
        starts = np.cumsum(counts) - counts
        mean = np.add.reduceat(items, starts) / counts
        variance = np.add.reduceat((items - np.repeat(mean, counts)) ** 2, starts) / counts
        high, low = np.maximum.reduceat(items, starts), np.minimum.reduceat(items, starts)
        figures[:, filled] = counts, items[starts], high, mean, low, np.sqrt(variance)
    return figures
