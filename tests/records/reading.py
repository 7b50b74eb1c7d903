"""Short ways from a small input to its classes and features."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from monitor.config.records import RecordSettings
from monitor.records.catalog import Catalog
from monitor.records.reader import Reader
from monitor.records.table import Table
from monitor.sources.files import read_files
from tests.flows import chunk_of


@dataclass
class Read:
    labels: list
    skipped: dict
    times: list
    offsets: list
    table: Table
    problem: str | None

    def texts(self, name):
        return self.table.texts(name).tolist()

    @property
    def content(self):
        return self.labels, self.skipped, {name: self.texts(name) for name in self.table.names}


def read_chunks(chunks, reader=None, flush=True, **settings):
    reader = reader or Reader(RecordSettings(**settings))
    parts = [*map(reader.read, chunks), *(reader.flush() if flush else ())]
    skipped = Counter()
    for part in parts:
        skipped.update({reason: len(offsets) for reason, offsets in part.skipped.items()})
    return Read(
        [part.classes[code] for part in parts for code in part.codes],
        dict(skipped),
        [time for part in parts for time in part.times.tolist()],
        [offset for part in parts for offset in part.offsets.tolist()],
        Table.of(*(part.rows for part in parts)),
        reader.problem(),
    )


def read(records, reader=None, **settings):
    return read_chunks([chunk_of(records)], reader, **settings)


def read_labels(labels, reader=None, **settings):
    return read([{"label": label} for label in labels], reader, **settings)


def read_file(folder, content, **settings):
    path = folder / "input"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_chunks(read_files([path], label=settings.get("label")), **settings)


def records_of(**columns):
    values = (np.asarray(column, dtype=object).tolist() for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]


def show(catalog, **columns):
    """Give a catalog one pane, and return its features."""
    pane = read(records_of(**columns))
    return catalog.read(pane.table, np.array(pane.labels, dtype=object), "label")[0]


def catalog_of(settings=None, **columns):
    catalog = Catalog(RecordSettings(**(settings or {})))
    show(catalog, **columns)
    return catalog


def names(catalog):
    return [column.name for column in catalog.columns]
