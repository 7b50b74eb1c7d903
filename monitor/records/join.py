"""Give flows the labels that other topics have for them."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated

import msgspec
import numpy as np

from monitor.arrays import Bools, Bytes, Floats, Texts, Tree
from monitor.config.stream import StreamSettings
from monitor.records.joined_rows import NO_RECORD, JoinedRows
from monitor.records.key_sample import BUCKETS, KeySample, buckets_of
from monitor.records.label_batch import NO_KEY, LabelBatch, PackedBatch, key_hashes
from monitor.records.values import spell
from monitor.sources.cells import OBJECT, Value, coded
from monitor.sources.chunk import Chunk
from monitor.sources.decoders.rows import Objects
from monitor.sources.extended import ExtendedRows
from monitor.stored import Stored

FILL = 0.75
"""A sample is chosen to take this share of the memory, so that it is not changed often."""
_BATCHES = 16
"""Batches grow to this fraction of the memory, or of the time for which labels are held."""


@dataclass
class JoinCounts:
    """Since the start of the process, by outcome."""

    flows: Counter[str] = field(
        default_factory=lambda: Counter(
            matched=0, unmatched=0, no_key=0, labels_lost=0, sampled_out=0
        )
    )
    labels: Counter[str] = field(
        default_factory=lambda: Counter(matched=0, unmatched=0, sampled_out=0)
    )
    """A label is counted when it is let go. One that cannot be used is counted by its reason."""


class LabelJoin:
    """Holds the recent labels. A flow gets the last one that has its key and is within `wait` of
    it, so the caller gives a flow only once all those labels were added. Time is an argument.

    The batches are large and seldom change, so each is stored as a part of its own.
    """

    _meaning: Annotated[Tree, Stored("meaning", must_match=True)]
    positions: Annotated[Tree, Stored("positions")]
    """Where the label topics resume, to deliver exactly the labels after those that are held."""
    since: Annotated[float, Stored("since")]
    """No label from this time on is missing, except by sampling."""
    lost_until: Annotated[float, Stored("lost_until")]
    """Labels up to this time may have been deleted from their topic before they were read."""
    _sample: Annotated[KeySample, Stored("sample")]
    _newest: Annotated[float, Stored("newest")]

    def __init__(self, stream: StreamSettings) -> None:
        assert stream.labels is not None
        self.settings = settings = stream.labels
        self.stream, self.wait = stream.name, stream.delay
        self.counts = JoinCounts()
        self.field = stream.label.name
        self._flow_topics = stream.kafka.topics if stream.kafka else ()
        self._room = settings.memory_mb * 2**20
        self._meaning = {
            "topics": sorted(settings.topics),
            "key": list(settings.label_fields),
            "label": self.field,
        }
        self.lost_until = -math.inf
        self._to_load: Mapping[str, Bytes] = {}
        self.restart(math.inf)

    def restart(self, since: float) -> None:
        """Forget all labels, because they will be read again from this time."""
        self.batches: list[LabelBatch] = []
        self.positions, self.since = {}, since
        self._sample, self._newest = KeySample(), -math.inf

    @property
    def size(self) -> int:
        """Roughly the bytes that the labels take."""
        return sum(batch.size for batch in self.batches)

    @property
    def half_full(self) -> bool:
        return self.size > self._room / 2 or self._sample.limit < 1

    def share(self, time: float) -> float:
        """The share of keys whose flows are joined at this time."""
        return self._sample.share(time - self.wait)

    def add(self, chunk: Chunk) -> None:
        """Take label records. One without a label does not replace an earlier label."""
        assert chunk.times is not None
        hashes = key_hashes(chunk.rows, self.settings.label_fields)
        labels = coded(chunk.rows.field(self.field)).map(_text)
        kept = np.ones(len(hashes), bool)
        self.counts.labels.update({why: len(offsets) for why, offsets in chunk.skipped.items()})
        for outcome, unfit in (
            ("no_label", ~labels.astype(bool)),
            ("no_key", hashes == NO_KEY),
            ("sampled_out", hashes >= self._sample.limit),
        ):
            if count := int((kept & unfit).sum()):
                self.counts.labels[outcome] += count
            kept &= ~unfit
        self._newest = float(chunk.times.max(initial=self._newest))
        if not len(rows := np.flatnonzero(kept)):
            return
        if chunk.place.rpartition(":")[0] in self._flow_topics:  # a corrected copy of the flow
            records = [NO_RECORD] * len(rows)
        else:
            records = list(map(_compact, chunk.rows.take(rows).dicts()))
        self._append(LabelBatch.of(hashes[rows], chunk.times[rows], labels[rows], records))
        if self.size > self._room:
            self._narrow()

    def label(self, chunk: Chunk) -> Chunk:
        """The flows with their labels, in place of any that they came with. A flow that has no
        key, or whose label may have been lost, is unlabelled even if there is a default."""
        assert chunk.times is not None
        hashes = key_hashes(chunk.rows, self.settings.key)
        labels, records, matched = self._look_up(hashes, chunk.times)
        keyless = hashes == NO_KEY
        kept = keyless | self._sample.covers(hashes, chunk.times - self.wait)
        lost = kept & ~keyless & (chunk.times - self.wait <= self.lost_until)
        unmatched = kept & ~(keyless | lost | matched)
        labels[unmatched] = self.settings.default
        labels[lost], records[lost] = None, NO_RECORD
        self.counts.flows.update(
            matched=int((kept & matched & ~lost).sum()),
            labels_lost=int(lost.sum()),
            unmatched=int(unmatched.sum()),
            no_key=int(keyless.sum()),
            sampled_out=int((~kept).sum()),
        )
        flows = ExtendedRows(chunk.rows, {self.field: labels})
        joined = JoinedRows(flows, records, (self.field, *self.settings.label_fields))
        rows = np.flatnonzero(kept)
        return replace(
            chunk, rows=joined.take(rows), offsets=chunk.offsets[rows], times=chunk.times[rows]
        )

    def expire(self, before: float) -> None:
        """Let go of the labels from before this time, and sample more keys if there is room."""
        self.since = max(self.since, before)
        for batch in [batch for batch in self.batches if batch.newest < before]:
            matched = int(batch.used.sum())
            self.counts.labels.update(matched=matched, unmatched=len(batch) - matched)
            self.batches.remove(batch)
        # The size shows what a limit costs only once the labels from before it have gone.
        limit, size = self._sample.limit, self.size
        if limit < 1 and size < self._room / 2 and before > self._sample.widened:
            wider = max(limit, 1 / BUCKETS) * FILL * self._room / max(size, 1)
            self._sample.widen(wider, np.nextafter(max(self._newest, before), math.inf))

    def _look_up(self, hashes: Floats, times: Floats) -> tuple[Texts, Objects, Bools]:
        labels = np.full(len(hashes), None, object)
        records = np.full(len(hashes), NO_RECORD, object)
        latest = np.full(len(hashes), -math.inf)
        asked = np.flatnonzero((hashes != NO_KEY) & (hashes < self._sample.limit))
        asked = asked[np.argsort(hashes[asked])]
        flows = hashes[asked] + 1j * times[asked]
        for batch in self.batches:
            found, rows = batch.match(flows, self.wait)
            later = batch.index[rows].imag >= latest[asked[found]]
            flow, rows = asked[found[later]], rows[later]
            labels[flow], records[flow] = batch.labels[rows], batch.records[rows]
            latest[flow] = batch.index[rows].imag
        return labels, records, latest > -math.inf

    def _append(self, batch: LabelBatch) -> None:
        """Batches of like size merge, so they are few, and a label is stored only a few times."""
        while self.batches and len(last := self.batches[-1]) <= 2 * len(batch):
            span = max(last.newest, batch.newest) - min(last.oldest, batch.oldest)
            if max((last.size + batch.size) / self._room, span / (2 * self.wait)) > 1 / _BATCHES:
                break
            batch = LabelBatch.merged([self.batches.pop(), batch])
        self.batches.append(batch)

    def _narrow(self) -> None:
        sizes = np.zeros(BUCKETS)
        for batch in self.batches:
            sizes += np.bincount(buckets_of(batch.index.real), batch.sizes, BUCKETS)
        self._sample.narrow(sizes, FILL * self._room)
        held = sum(map(len, self.batches))
        self.batches = list(filter(len, (one.below(self._sample.limit) for one in self.batches)))
        self.counts.labels["sampled_out"] += held - sum(map(len, self.batches))

    @property
    def _used(self) -> Annotated[Mapping[str, Bytes], Stored("batches")]:
        """Each batch by its name, with a bit for each label that has met a flow."""
        return {batch.name: np.packbits(batch.used) for batch in self.batches}

    @_used.setter
    def _used(self, used: Mapping[str, Bytes]) -> None:
        self._to_load = used

    def resume(self, part: Callable[[str], PackedBatch]) -> None:
        """After `fill`: load the batches."""
        for name, bits in self._to_load.items():
            packed = part(name)
            used = np.unpackbits(bits, count=len(packed.times)).astype(bool)
            self.batches.append(LabelBatch.unpacked(packed, used, name))
        self._to_load = {}


def _text(label: Value) -> str | None:
    text = label if isinstance(label, str) else None if label == OBJECT else spell(label)
    return text or None


def _compact(record: Tree) -> bytes:
    """The encoder leaves spare room in what it returns, and a copy has none."""
    return bytes(memoryview(msgspec.json.encode(record, enc_hook=str)))
