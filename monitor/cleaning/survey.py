"""The first pass: count the classes, draw a sample of each, and give the fields their roles."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from monitor.arrays import Floats, Ints, Texts
from monitor.cleaning.columns import ADDED
from monitor.cleaning.originals import UNREADABLE
from monitor.config.battery import BatterySettings
from monitor.config.overrides import revised
from monitor.config.records import IdSettings, TimeSettings
from monitor.config.stream import StreamSettings
from monitor.errors import InputError
from monitor.records.catalog import Catalog
from monitor.records.context import Context
from monitor.records.encoding import features_of
from monitor.records.features import Feature, Features
from monitor.records.labelled import Records
from monitor.records.packet_arrays import array_of, with_summaries
from monitor.records.problems import LABEL_PATIENCE, with_entity
from monitor.records.reader import Reader
from monitor.records.table import Table
from monitor.records.twins import Fingerprints
from monitor.records.values import Column, column_of
from monitor.sources.cells import code
from monitor.sources.chunk import Chunk, Rows
from monitor.windows.filling import OpenPane
from monitor.windows.sample import Sample, Tags
from monitor.windows.sampling import Sampler, random_keys

SAMPLE = 120_000
"""The records that the trees learn from, besides those that top up the rare classes."""
CELLS = 8_000_000
"""The most records times fields, or times classes, that are held at once."""
_ENTITY = "(entity)"


@dataclass(frozen=True)
class Batch:
    """Labelled records, ready to be checked. One entry per record."""

    features: Features
    labels: Texts
    numbers: Ints
    """How many labelled records of the input came before it."""
    fingerprints: Fingerprints
    entities: Column
    field: Callable[[str], Column]
    """Gives any other field."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Ints) -> Self:
        return type(self)(
            self.features.take(rows),
            self.labels[rows],
            self.numbers[rows],
            self.fingerprints.take(rows),
            self.entities.take(rows),
            lambda name: self.field(name).take(rows),
        )

    def as_sample(self, fields: Iterable[str] = ()) -> Sample:
        """With the entity and these fields for its context."""
        texts = {name: self.field(name).texts() for name in fields}
        context = Context.of({_ENTITY: self.entities.texts()} | texts, _ENTITY, self.fingerprints)
        zeros, none = np.zeros(len(self)), np.full(len(self), None)
        tags = Tags(self.labels, zeros, zeros > 0, zeros, none, self.numbers)
        return Sample(self.features, tags, none, context)


class _Fields(dict[str, Column]):
    """Converts a field when it is first asked for."""

    def __init__(self, convert: Callable[[str], Column]) -> None:
        self._convert = convert

    def __missing__(self, name: str) -> Column:
        self[name] = self._convert(name)
        return self[name]


class Survey:
    """What the first pass has found. Its memory does not grow with the input."""

    def __init__(
        self,
        chunks: Iterable[Chunk],
        stream: StreamSettings,
        battery: BatterySettings,
        on_read: Callable[[Chunk, Records], None],
    ) -> None:
        if stream.slots:
            raise InputError("records are cleaned one by one, and not in time slots")
        self.stream = stream
        self.seed = battery.seed
        self._sample: Batch | None = None
        # A second delivery, or a record without a time, is still in the file and needs a verdict.
        self.reader = Reader(stream.model_copy(update={"id": IdSettings(), "time": TimeSettings()}))
        self.count_only = frozenset(map(self.reader.class_name, stream.count_only))
        pane = self._read(with_entity(chunks, stream), battery, on_read)
        self.counts = dict(pane.counts.most_common())
        self._table, self._tags = pane.contents()
        if len(self._tags) * len(self.counts) > 2 * CELLS:
            smaller = Sampler(2 * CELLS // len(self.counts), battery.min_class_records)
            rows = smaller.draw(self._tags.labels, self._tags.keys)
            self._table, self._tags = self._table.take(rows), self._tags.take(rows)
        if not len(self._tags):
            raise InputError("the input holds no record of a class that is judged")
        earlier = [name for name in (*ADDED, UNREADABLE) if name in self._table.names]
        features = revised(stream.features, ignore=(*stream.features.ignore, *earlier))
        self._catalog = Catalog(revised(stream, features=features))
        self.usual = self.described(Sampler.of(battery).draw(self._tags.labels, self._tags.keys))
        """The sample that `assess` would judge, from which the roles are learned."""
        self.columns = self._catalog.columns

    def _read(
        self,
        chunks: Iterable[Chunk],
        battery: BatterySettings,
        on_read: Callable[[Chunk, Records], None],
    ) -> OpenPane:
        pane, seen, rows, converted = None, 0, 0, 0
        for chunk in chunks:
            records = self.reader.read(chunk)
            on_read(chunk, records)
            if len(records):
                pane = pane or OpenPane(_sampler(records.rows, battery), self.count_only)
                numbered = replace(records, offsets=seen + np.arange(len(records)))
                keys = random_keys(seen, len(records), self.seed)
                pane.add(numbered, keys, np.zeros(len(records), dtype=bool))
                # Parsed JSON takes many times the memory of a table.
                if (
                    isinstance(chunk.written, list)
                    and seen > converted + max(converted, SAMPLE) / 8
                ):
                    converted = seen
                    pane.contents()
            seen, rows = seen + len(records), rows + len(chunk.rows)
            if self.reader.label_field is None and rows > LABEL_PATIENCE:
                break
        if pane is None:
            raise InputError(self.reader.problem() or "the input holds no records")
        return pane

    @cached_property
    def weights(self) -> Floats:
        """How many of the input's records each sampled one stands for."""
        names, codes = code(self._tags.labels.tolist())
        totals = np.array([self.counts[str(name)] for name in names])
        weights: Floats = (totals / np.bincount(codes))[codes]
        return weights

    def sample(self, columns: tuple[Feature, ...]) -> Batch:
        if not (self._sample and self._sample.features.columns == columns):
            tags = self._tags
            self._sample = self._batch(self._table.column, tags.labels, tags.offsets, columns)
        return self._sample

    def batch(self, rows: Rows, labels: Texts, first: int, columns: tuple[Feature, ...]) -> Batch:
        """The labelled records of the second pass, from number `first` on."""
        numbers = first + np.arange(len(labels))
        return self._batch(lambda name: column_of(rows.field(name)), labels, numbers, columns)

    def described(self, rows: Ints) -> Sample:
        """These sampled records with their context, which takes too long to work out for all."""
        tags: Tags = self._tags.take(rows)
        features, context = self._catalog.read(
            self._table.take(rows), tags.labels, self.reader.label_field
        )
        return Sample(features, tags, np.full(len(rows), None), context)

    def _batch(
        self,
        convert: Callable[[str], Column],
        labels: Texts,
        numbers: Ints,
        columns: tuple[Feature, ...],
    ) -> Batch:
        fields = _Fields(convert)
        arrays = {array for column in columns if (array := array_of(column.name))}
        used = {name: fields[name] for name in (*arrays, *(column.name for column in columns))}
        filled = [name for name in arrays if used[name].present.any()]
        features = features_of(with_summaries(used, filled), columns, len(labels))
        fingerprints, entities = self._catalog.identify(fields, features)
        entities = entities or Column(np.full(len(labels), np.nan), None)
        return Batch(features, labels, numbers, fingerprints, entities, fields.__getitem__)


def _sampler(rows: Rows, battery: BatterySettings) -> Sampler:
    """Wide records get a smaller sample."""
    width = Table.of(rows.take(np.arange(min(8, len(rows))))).width
    return Sampler(min(SAMPLE, CELLS // max(width, 1)), battery.min_class_records)
