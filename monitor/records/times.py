"""Event times, as seconds since the epoch. A time without a zone is in UTC."""

import math
import re
from datetime import UTC, datetime

import numpy as np

from monitor.arrays import Floats
from monitor.records.values import interpret, spell
from monitor.sources.cells import Cells, Coded, Value, coded

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T]+(\d\d?)(:.*?))?(?: ?UTC| ?GMT)?")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}\b")
_LATEST = 1.6e10
"""About the year 2477. Digits such as 20200109192300 come out later than that."""
_EPOCH = datetime(1970, 1, 1)


def read_times(cells: Cells, pattern: str | None) -> Floats:
    """NaN where there is no time that can be read."""
    if isinstance(cells, Coded) or pattern:
        cells = coded(cells).map(lambda value: _time(value, pattern), np.float64)
    # The units are 1,000 times apart, so every date from 1973 on has one reading.
    seconds = cells / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], cells, side="right")
    return np.where((seconds >= 0) & (seconds < _LATEST), seconds, np.nan)


def is_ambiguous(text: str) -> bool:
    """Whether the day and the month could be either way round."""
    return _YEAR_LAST.match(text) is not None


def _time(value: Value, pattern: str | None) -> float:
    if pattern:
        try:
            return _seconds(datetime.strptime(spell(value) or "", pattern))
        except ValueError:
            pass
    if isinstance(value, str) and not value.isdecimal():
        try:
            if value[4:5] == "-":
                return _seconds(datetime.fromisoformat(value))
        except ValueError:
            pass
        if match := _YEAR_FIRST.fullmatch(value.strip()):
            year, month, day, hour, rest = match.groups()
            try:
                text = (
                    f"{year}-{month:0>2}-{day:0>2}T{hour or 0:0>2}{(rest or '').replace(' ', '')}"
                )
                return _seconds(datetime.fromisoformat(text))
            except ValueError:
                return math.nan
    return interpret(value)[0]


def _seconds(moment: datetime) -> float:
    epoch = _EPOCH.replace(tzinfo=UTC) if moment.tzinfo else _EPOCH
    return min((moment - epoch).total_seconds(), _LATEST)
