"""Event times, as seconds since the epoch. A time without a zone is in UTC."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import repeat
from operator import sub
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.records.values import interpret, spell
from monitor.sources.cells import Cells, Coded, Value, coded

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T]+(\d\d?)(:.*?))?(?: ?UTC| ?GMT)?")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}\b")
_LATEST = 1.6e10
"""About the year 2477. Digits such as 20200109192300 come out later than that."""
_ANY_YEAR = 2000
"""For a format without a year. It has a 29 February."""


def read_times(cells: Cells, pattern: str | None) -> Floats:
    """NaN where there is no time that can be read."""
    if isinstance(cells, Coded) or pattern:
        distinct, codes = coded(cells)
        times = None if pattern else _all_alike(distinct)
        if times is None:
            times = np.array([_time(value, pattern) for value in distinct])
        cells = times[codes]
    # The units are 1,000 times apart, so every date from 1973 on has one reading.
    seconds = cells / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], cells, side="right")
    return np.where((seconds >= 0) & (seconds < _LATEST), seconds, np.nan)


def is_ambiguous(text: str) -> bool:
    """Whether the day and the month could be either way round."""
    return _YEAR_LAST.match(text) is not None


def _all_alike(values: Sequence[Any]) -> Floats | None:
    """A quick way for the usual cases: all are numbers, or all are ISO 8601 in the same form."""
    with suppress(ValueError, TypeError, OverflowError):
        return np.array(values, dtype=np.float64)
    with suppress(ValueError, TypeError):
        dashed = map(str.replace, values, repeat("/"), repeat("-"))
        moments = list(map(datetime.fromisoformat, dashed))
        since = map(sub, moments, repeat(_epoch_like(moments[0])))
        seconds = np.fromiter(map(timedelta.total_seconds, since), np.float64, len(moments))
        # Epoch seconds as text could pass for a date without dashes.
        if not any(map(str.isdecimal, values)):
            return np.minimum(seconds, _LATEST)
    return None


def _time(value: Value, pattern: str | None) -> float:
    if pattern:
        text = spell(value) or ""
        if not re.search("%[YyGcx]", pattern):
            text, pattern = f"{_ANY_YEAR} {text}", f"%Y {pattern}"
        with suppress(ValueError):
            return _seconds(datetime.strptime(text, pattern))
    match = _YEAR_FIRST.fullmatch(value.strip()) if isinstance(value, str) else None
    if not match:
        return interpret(value)[0]
    year, month, day, hour, rest = match.groups("")
    try:
        text = f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}{rest.replace(' ', '')}"
        return _seconds(datetime.fromisoformat(text))
    except ValueError:
        return math.nan


def _seconds(moment: datetime) -> float:
    return min((moment - _epoch_like(moment)).total_seconds(), _LATEST)


def _epoch_like(moment: datetime) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC if moment.tzinfo else None)
