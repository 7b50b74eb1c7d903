"""A batch of label records, sorted so that a flow's label is found by bisection."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise
from typing import Annotated, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Bytes, Floats, Ints, Texts
from monitor.sources.chunk import Rows
from monitor.sources.decoders.rows import Objects, objects
from monitor.sources.label_file import keys_of
from monitor.stored import Stored

Index: TypeAlias = NDArray[np.complex128]
"""A key's hash and a time, as the two parts of a complex number: NumPy sorts and searches those by
the first part, and then by the second."""

NO_KEY = -1.0
_ROW_BYTES = 80
"""What a label takes in memory besides its text and that of its record."""


def key_hashes(rows: Rows, fields: Sequence[str]) -> Floats:
    """Each row's key as a number from 0 up to 1, with 53 bits, or `NO_KEY`."""
    keys = keys_of(rows, fields)
    digests = [
        blake2b((key or "").encode(errors="replace"), digest_size=8).digest() for key in keys
    ]
    numbers = np.frombuffer(b"".join(digests), "<u8")
    return np.where([key is not None for key in keys], (numbers >> 11) / 2.0**53, NO_KEY)


def _lengths(texts: Sequence[bytes] | Objects) -> Ints:
    return np.fromiter(map(len, texts), np.int64, len(texts))


@dataclass(frozen=True)
class PackedBatch:
    """A batch as it is stored."""

    hashes: Annotated[Floats, Stored("hashes")]
    times: Annotated[Floats, Stored("times")]
    labels: Annotated[Texts, Stored("labels")]
    lengths: Annotated[Ints, Stored("lengths")]
    records: Annotated[Bytes, Stored("records")]


@dataclass(frozen=True, eq=False)
class LabelBatch:
    """Only `used` ever changes, so the rest is stored once, under `name`."""

    index: Index
    """Ascending. Labels of one key and time are in the order of their arrival."""
    labels: Texts
    records: Objects
    """Each label's record, as JSON."""
    sizes: Ints
    """Roughly the bytes that each label takes."""
    used: Bools
    """Whether each label has met a flow."""
    name: str = field(default_factory=lambda: f"labels {uuid.uuid4().hex}")

    @classmethod
    def of(cls, hashes: Floats, times: Floats, labels: Texts, records: Sequence[bytes]) -> Self:
        sizes, unused = (
            _lengths(records) + _lengths(labels) + _ROW_BYTES,
            np.zeros(len(records), bool),
        )
        return cls.merged([cls(hashes + 1j * times, labels, objects(records), sizes, unused)])

    @classmethod
    def merged(cls, batches: Sequence[Self]) -> Self:
        columns = zip(*(batch._columns for batch in batches), strict=True)
        index, labels, records, sizes, used = map(np.concatenate, columns)
        whole = cls(index, labels, records, sizes, used)
        return whole._take(np.argsort(whole.index, kind="stable"))

    @classmethod
    def unpacked(cls, packed: PackedBatch, used: Bools, name: str) -> Self:
        text, ends = packed.records.tobytes(), [0, *np.cumsum(packed.lengths).tolist()]
        records = objects([text[start:end] for start, end in pairwise(ends)])
        index = packed.hashes + 1j * packed.times
        sizes = packed.lengths + _lengths(packed.labels) + _ROW_BYTES
        return cls(index, packed.labels, records, sizes, used, name)

    def packed(self) -> PackedBatch:
        lengths, records = _lengths(self.records), np.frombuffer(b"".join(self.records), np.uint8)
        return PackedBatch(self.index.real, self.index.imag, self.labels, lengths, records)

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def oldest(self) -> float:
        return float(self.index.imag.min())

    @cached_property
    def newest(self) -> float:
        return float(self.index.imag.max())

    @cached_property
    def size(self) -> int:
        return int(self.sizes.sum())

    def below(self, limit: float) -> Self:
        """The labels whose hash is below this."""
        count = int(np.searchsorted(self.index.real, limit))
        return self if count == len(self) else self._take(np.arange(count))

    def match(self, flows: Index, wait: float) -> tuple[Ints, Ints]:
        """The flows that have a label here within `wait`, and the row of the last such label."""
        last = np.searchsorted(self.index, flows + 1j * wait, side="right") - 1
        earliest = flows - 1j * wait
        found = np.flatnonzero((last >= 0) & (self.index[last] >= earliest))
        first, last = np.searchsorted(self.index, earliest[found]), last[found]
        self.used[last] = True
        replaced = first < last
        for start, end in set(zip(first[replaced].tolist(), last[replaced].tolist(), strict=True)):
            self.used[start:end] = True
        return found, last

    @property
    def _columns(self) -> tuple[Index, Texts, Objects, Ints, Bools]:
        return self.index, self.labels, self.records, self.sizes, self.used

    def _take(self, rows: Ints) -> Self:
        return type(self)(*(column[rows] for column in self._columns))  # type: ignore[arg-type]
