"""What a raw value means: a number, a word or a gap."""

import math
import unicodedata
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats, Ints, Texts
from monitor.sources.cells import EXACT, Cells, Coded, Value, coded

MAX_TEXT = 256
"""A longer value is cut."""

_LARGEST = float(np.finfo(np.float32).max)
_GAPS = {"", "-", "(empty)", "null"}
_SCALES = {" K": 1e3, " M": 1e6, " G": 1e9, " T": 1e12}
"""As nfdump shortens large counts."""
_NUMERIC_STARTS = set("+-.nNiI")


class Column(NamedTuple):
    numbers: Floats
    """NaN for a word or a gap."""
    words: Texts | None
    """Each word, and each whole number that a float cannot hold. None where there are none."""

    @property
    def is_word(self) -> Bools:
        if self.words is None:
            return np.zeros(len(self.numbers), dtype=bool)
        is_word: Bools = np.isnan(self.numbers) & self.words.astype(bool)
        return is_word

    @property
    def present(self) -> Bools:
        return self.is_word | ~np.isnan(self.numbers)

    def take(self, rows: Ints) -> "Column":
        return Column(self.numbers[rows], None if self.words is None else self.words[rows])

    def texts(self) -> Texts:
        texts: Texts = coded(self.numbers).map(spell)
        return texts if self.words is None else np.where(self.words.astype(bool), self.words, texts)


def column_of(cells: Cells) -> Column:
    if not isinstance(cells, Coded):
        return Column(cells, None)
    meanings = list(map(interpret, cells.distinct))
    numbers = np.array([number for number, _ in meanings], dtype=np.float64)
    words = np.array([word for _, word in meanings], dtype=object)
    return Column(numbers[cells.codes], words[cells.codes] if words.any() else None)


def interpret(value: Value) -> tuple[float, str | None]:
    """A value as one entry of a `Column`.

    >>> [interpret(value) for value in ("18", "0x0303", " tcp ", "1e999")]
    [(18.0, None), (771.0, None), (nan, 'tcp'), (nan, None)]
    """
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value.strip().strip("\0")[:MAX_TEXT])
        if text.lower() in _GAPS:
            return math.nan, None
        value = _number(text)
        if value is None:
            return math.nan, text
    if value is None or isinstance(value, bytes) or not abs(value) <= _LARGEST:
        return math.nan, None
    return float(value), str(value) if isinstance(value, int) and abs(value) >= EXACT else None


def spell(value: Value) -> str | None:
    """A value as text, the same however it was written. None for a gap.

    >>> [spell(value) for value in (1, 1.0, " 1.0", "-", 0.5)]
    ['1', '1', '1', None, '0.5']
    """
    number, word = interpret(value)
    if word or math.isnan(number):
        return word
    return str(int(number)) if number.is_integer() else repr(number)


def key(text: str) -> str:
    """Texts with the same key are spellings of one class or category.

    The replacement character counts as a dash: it is what is left of one in many copies of
    CICIDS2017.

    >>> key(" Web Attack \N{EN DASH}  XSS") == key("web attack - xss")
    True
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_SAME_CHARACTER)
    return " ".join(text.casefold().split())


def value_key(value: Value) -> str:
    """The key of a raw value. Empty for a gap."""
    return key(spell(value) or "")


_SAME_CHARACTER = dict.fromkeys([0x96, 0x97, *range(0x2010, 0x2016), 0x2212, 0xFFFD], "-") | (
    dict.fromkeys([0x200B, 0xFEFF], "")
)


def _number(text: str) -> int | float | None:
    if not (text[0].isdigit() or text[0] in _NUMERIC_STARTS) or "_" in text or text.count(".") > 1:
        return None
    try:
        if text[:2] in ("0x", "0X"):
            return int(text, 16)
        if scale := _SCALES.get(text[-2:]):
            return float(text[:-2]) * scale
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return None
