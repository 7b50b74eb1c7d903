"""Recognise a record that is delivered a second time."""

import logging
from hashlib import blake2b
from typing import Annotated

import numpy as np

from monitor.arrays import Bools, Ints, Texts
from monitor.config.records import IdSettings
from monitor.records.values import spell
from monitor.sources.cells import Value, coded
from monitor.sources.chunk import Rows
from monitor.stored import Stored

CORRECTED = (
    "some records repeat an id with another label, and only the first label counts. To count the "
    "last one, name the stream's own topic in labels.topics, with a labels.wait that is long "
    "enough. Give a file also as --labels"
)
_WATCHED = 4096
"""Of this many ids, evenly drawn from those that are remembered, the label is kept too."""
_log = logging.getLogger(__name__)


class Repeats:
    """Keeps 64-bit hashes of the latest ids in two generations, and drops the older one whole."""

    _older: Annotated[set[int], Stored("older")]
    _newer: Annotated[set[int], Stored("newer")]

    def __init__(self, settings: IdSettings) -> None:
        self._settings = settings
        self._older = set()
        self._newer = set()
        self._labels: dict[int, object] = {}
        self.corrections = 0
        """How many repeats of the watched ids came with another label."""

    def repeated(self, rows: Rows, among: Bools, labels: Texts) -> Bools:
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
        watched = candidates[ids[candidates] % (self._settings.remember // _WATCHED + 1) == 0]
        self._watch(ids[watched], labels[watched], repeated[watched])
        return repeated

    def _watch(self, ids: Ints, labels: Texts, repeated: Bools) -> None:
        before = self.corrections
        for number, label, again in zip(ids.tolist(), labels, repeated.tolist(), strict=True):
            self.corrections += again and self._labels.get(number, label) != label
            self._labels[number] = label
        if len(self._labels) > 2 * _WATCHED:
            self._labels = dict(list(self._labels.items())[-_WATCHED:])
        if self.corrections and not before:
            _log.warning(CORRECTED)


def _hash(value: Value) -> int:
    # Text is taken as it is: a hexadecimal id such as 1234e567 must not be read as a number.
    text = value.strip() if isinstance(value, str) else spell(value)
    if not text or text == "-":
        return 0
    digest = blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
