"""What a field's values say about it, whatever its name."""

import re
from collections.abc import Callable

import numpy as np

from monitor.arrays import Floats
from monitor.records import packet_arrays
from monitor.records.encoding import normalised, numbers_of
from monitor.records.names import Role, names_a_quantity, words_of
from monitor.records.spellings import PROTOCOLS, seconds
from monitor.records.values import Column, key

NUMBER = "number"
DURATION = "duration"
CATEGORY = "category"
ARRAY = "array"
FREE_TEXT = "free text"

ENOUGH = 50
"""Fewer values than this cannot show that they never repeat."""
MAX_CATEGORIES = 1000

_FEW_CODES = 32
_GAP_MARKS = 2
_LONGEST = 1e6
"""The median of durations in an unknown unit."""
_PRIVATE = ((0x0A000000, 24), (0xAC100000, 20), (0xC0A80000, 16))
"""Each private IPv4 range's first address, and its host bits."""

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


def kind_of(column: Column, role: Role, name: str) -> str:
    """`NUMBER`, `DURATION`, `CATEGORY`, or the reason why the values make no feature. There is at
    least one value."""
    numbers = column.numbers[~np.isnan(column.numbers)]
    words = [] if column.words is None else column.words[column.is_word].tolist()
    if role in (Role.PROTOCOL, Role.TCP_FLAGS):
        return CATEGORY
    if role is Role.PORT:
        return NUMBER
    if len(words) > len(numbers) and _mostly(words, lambda word: seconds(key(word)) >= 0):
        lengths = numbers_of(column, role)
        measured = names_a_quantity(name)
        if measured or role is Role.TRUSTED or _are_durations(lengths[~np.isnan(lengths)], 3600):
            return DURATION
    if len(words) > len(numbers) / 10 and _are_arrays(words):
        return ARRAY
    # A few numbers among words are codes. Among many numbers, a word such as NA marks a gap.
    codes = len(words) > len(numbers) / 10 and len(np.unique(numbers)) <= _FEW_CODES
    if codes or (len(words) > len(numbers) and len(set(words)) > _GAP_MARKS):
        return CATEGORY if role is Role.TRUSTED else _kind_of_words(words)
    if role is Role.TIME_OR_DURATION:
        return DURATION if _are_durations(numbers, _LONGEST) else Role.TIME.value
    kind = NUMBER if role is Role.TRUSTED else _kind_of_numbers(numbers, role)
    timed = kind == NUMBER and role is Role.UNKNOWN and "time" in words_of(name).split()
    return DURATION if timed and _are_durations(numbers, _LONGEST) else kind


def rises(values: Floats) -> bool:
    """Whether the values go up like a clock, which may jitter, or start again a few times."""
    values = values[~np.isnan(values)]
    for lag in (len(values) // 50 + 1, len(values) // 3 + 1):
        if len(values) >= ENOUGH and np.mean(values[lag:] > values[:-lag]) > 0.9:
            return True
    return False


def is_header_field(column: Column) -> bool:
    """Whether the values are those of a destination port or a protocol, whatever the name. A copy
    that is filled in for some records only is not."""
    numbers = normalised(column, Role.PROTOCOL).numbers
    if np.mean(numbers > 0) < 0.95:
        return False
    protocols = np.isin(numbers, list(PROTOCOLS.values())).mean() > 0.95
    services = np.isin(numbers, (22, 53, 80, 443))
    if protocols and 6 in numbers and 17 in numbers:
        return True
    return bool(services.mean() > 0.2 and len(np.unique(numbers[services])) > 1)


def _mostly(words: list[str], test: Callable[[str], object]) -> bool:
    probes = words[:: len(words) // 32 + 1]
    return sum(map(bool, map(test, probes))) > len(probes) / 2


def _are_arrays(words: list[str]) -> bool:
    """A single comma may be a decimal one."""
    listed = _mostly(words, lambda word: len(re.findall(r"[\[,|; ]", word)) > 1)
    return listed and _mostly(words, packet_arrays.ARRAY.fullmatch)


def _are_durations(numbers: Floats, longest: float) -> bool:
    """Readings of a clock come in order, or if shuffled are spread evenly. Most flows are short."""
    if len(numbers) < _FEW_CODES or np.median(numbers) > longest:
        return False
    ordered = np.mean(np.diff(numbers) >= 0) > 0.9 or np.mean(np.diff(numbers) <= 0) > 0.9
    evenly = np.linspace(numbers.min(), numbers.max(), len(numbers))
    uneven = np.abs(np.sort(numbers) - evenly).max() > 0.2 * np.ptp(numbers)
    return bool(uneven and not ordered and not rises(numbers))


def _kind_of_words(words: list[str]) -> str:
    probes = words[:: len(words) // 32 + 1]
    for reason, pattern in _PATTERNS.items():
        if _mostly(words, pattern.fullmatch):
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
        if _are_addresses(numbers):
            return Role.ADDRESS.value
        steps = np.diff(numbers)
        distinct = len(np.unique(numbers)) / len(numbers)
        counts_rows = distinct > 0.8 and max((steps > 0).mean(), (steps < 0).mean()) > 0.95
        # Measurements this close together would collide often; shuffled row numbers never do.
        crowded = len(numbers) ** 2 > 40 * np.ptp(numbers)
        if counts_rows or (crowded and distinct == 1):
            return Role.IDENTIFIER.value
    return NUMBER


def _are_addresses(numbers: Floats) -> bool:
    """IPv4 addresses written as integers: none is small, and many are private ones."""
    private = sum(np.mean(numbers // 2**bits == start >> bits) for start, bits in _PRIVATE)
    return bool(private > 0.3 and numbers.max() < 2**32 and np.mean(numbers >= 2**24) > 0.95)


def _are_times(numbers: Floats) -> bool:
    """Epoch times from 2001 to 2039 in any unit, within about three years of each other."""
    low, high = numbers.min(), numbers.max()
    return any(
        1e9 * unit < low and high < min(2.2e9 * unit, low + 1e8 * unit)
        for unit in (1, 1e3, 1e6, 1e9)
    )
