"""Recognise a record that is delivered a second time."""

from hashlib import blake2b
from typing import Annotated

import numpy as np

from monitor.arrays import Bools
from monitor.config.records import IdSettings
from monitor.records.values import spell
from monitor.sources.cells import Value, coded
from monitor.sources.chunk import Rows
from monitor.stored import Stored


class Repeats:
    """Keeps 64-bit hashes of the latest ids in two generations, and drops the older one whole."""

    _older: Annotated[set[int], Stored("older")]
    _newer: Annotated[set[int], Stored("newer")]

    def __init__(self, settings: IdSettings) -> None:
        self._settings = settings
        self._older = set()
        self._newer = set()

    def repeated(self, rows: Rows, among: Bools) -> Bools:
        """Which of the marked rows came before. A record without an id is never a repeat."""
        ids = np.zeros(len(rows), np.int64)
        for name in self._settings.fields:
            ids = ids * 1_000_003 + coded(rows.field(name)).map(_hash, np.int64)
        candidates = np.flatnonzero(among & (ids != 0))
        repeated = np.zeros(len(rows), dtype=bool)
        for row, number in zip(candidates.tolist(), ids[candidates].tolist(), strict=True):
            if number in self._newer or number in self._older:
                repeated[row] = True
                continue
            self._newer.add(number)
            if len(self._newer) >= self._settings.remember:
                self._older, self._newer = self._newer, set()
        return repeated


def _hash(value: Value) -> int:
    # Text is taken as it is: a hexadecimal id such as 1234e567 must not be read as a number.
    text = value.strip() if isinstance(value, str) else spell(value)
    if not text or text == "-":
        return 0
    digest = blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
