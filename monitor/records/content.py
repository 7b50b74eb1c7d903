"""What a field's values say about it, whatever its name."""

import re

import numpy as np

from monitor.arrays import Floats
from monitor.records.names import Role
from monitor.records.values import Column

NUMBER = "number"
CATEGORY = "category"
FREE_TEXT = "free text"

ENOUGH = 50
"""Fewer values than this cannot show that they never repeat."""
MAX_CATEGORIES = 1000

_FEW_CODES = 32
_GAP_MARKS = 2

_PATTERNS = {
    Role.TIME: re.compile(
        r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)([ T].*)?"
        r"|(.* )?\d\d?:\d\d(:\d\d)?([.,]\d+)?( .*)?"
    ),
    Role.ADDRESS: re.compile(
        r"(?i)(\d{1,3}\.){3}\d{1,3}([/:,-].*)?"
        r"|\[?([\da-f]{0,4}:){2,7}[\da-f.]*([\]/%,].*)?"
        r"|([\da-f]{2}-){5}[\da-f]{2}|([\da-f]{4}\.){2}[\da-f]{4}"
    ),
    Role.IDENTIFIER: re.compile(r"(?i)[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12,}"),
}


def kind_of(column: Column, role: Role) -> str:
    """`NUMBER`, `CATEGORY`, or the reason why the values make no feature. There is at least one."""
    numbers = column.numbers[~np.isnan(column.numbers)]
    words = [] if column.words is None else column.words[column.is_word].tolist()
    if role in (Role.PROTOCOL, Role.TCP_FLAGS):
        return CATEGORY
    # A few numbers among words are codes. Among many numbers, a word such as NA marks a gap.
    codes = len(words) > len(numbers) / 10 and len(np.unique(numbers)) <= _FEW_CODES
    if codes or (len(words) > len(numbers) and len(set(words)) > _GAP_MARKS):
        return CATEGORY if role is Role.TRUSTED else _kind_of_words(words)
    return NUMBER if role is Role.TRUSTED else _kind_of_numbers(numbers, role)


def _kind_of_words(words: list[str]) -> str:
    probes = words[:: len(words) // 32 + 1]
    for reason, pattern in _PATTERNS.items():
        if sum(map(bool, map(pattern.fullmatch, probes))) > len(probes) / 2:
            return reason.value
    distinct = len(set(words))
    spaces = np.median([len(probe.split()) - 1 for probe in probes])
    if spaces >= 4 or np.median(list(map(len, probes))) > 80:
        return FREE_TEXT
    if distinct > MAX_CATEGORIES or (len(words) >= ENOUGH and distinct > 0.8 * len(words)):
        return FREE_TEXT if spaces else Role.IDENTIFIER.value
    return CATEGORY


def _kind_of_numbers(numbers: Floats, role: Role) -> str:
    unfamiliar = role is Role.UNKNOWN
    moments = numbers[numbers > 0]  # Exporters write 0 for a time that they do not have.
    telling = len(moments) >= ENOUGH or (unfamiliar and len(moments) == len(numbers))
    if telling and _are_times(moments):
        return Role.TIME.value
    if unfamiliar and len(numbers) >= ENOUGH and (numbers == np.floor(numbers)).all():
        steps = np.diff(numbers)
        distinct = len(np.unique(numbers)) / len(numbers)
        counts_rows = distinct > 0.8 and max((steps > 0).mean(), (steps < 0).mean()) > 0.95
        # Measurements this close together would collide often; shuffled row numbers never do.
        crowded = len(numbers) ** 2 > 40 * np.ptp(numbers)
        if counts_rows or (crowded and distinct == 1):
            return Role.IDENTIFIER.value
    return NUMBER


def _are_times(numbers: Floats) -> bool:
    """Epoch times from 2001 to 2039 in any unit, within about three years of each other."""
    low, high = numbers.min(), numbers.max()
    return any(
        1e9 * unit < low and high < min(2.2e9 * unit, low + 1e8 * unit)
        for unit in (1, 1e3, 1e6, 1e9)
    )
