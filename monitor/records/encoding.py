"""One field as one column of `Features`. The result depends on nothing that was learned."""

import zlib
from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np

from monitor.arrays import Floats, Floats32
from monitor.records import spellings
from monitor.records.features import Feature, Features
from monitor.records.names import Role, role_of
from monitor.records.packet_arrays import array_of, with_summaries
from monitor.records.table import Table
from monitor.records.values import Column, column_of, key, spell
from monitor.sources.cells import code, coded
from monitor.sources.chunk import Rows

_READERS = {
    Role.PROTOCOL: spellings.protocol,
    Role.TCP_FLAGS: spellings.tcp_flags,
    Role.PORT: spellings.port,
    Role.SOURCE_PORT: spellings.port,
}


def normalised(column: Column, role: Role) -> Column:
    """Named protocols and ports, and spelt-out TCP flags, become the numbers that other records
    give."""
    return _read(column, _READERS[role]) if role in _READERS else column


def numbers_of(column: Column, role: Role) -> Floats:
    """A field as a measurement. A word is a port's name, a duration such as 00:01:02, or a gap."""
    return _read(column, _READERS.get(role, spellings.seconds)).numbers


def _read(column: Column, reader: Callable[[str], float]) -> Column:
    if column.words is None:
        return column
    numbers = code(column.words.tolist()).map(lambda word: reader(key(word or "?")), np.float64)
    known = ~np.isnan(numbers) & np.isnan(column.numbers)
    words = column.words.copy()
    words[known] = None
    return Column(np.where(known, numbers, column.numbers), words)


def encode(rows: Rows, feature: Feature) -> Floats32:
    """One feature of raw rows, exactly as `Catalog.read` gives it."""
    array = array_of(feature.name)
    columns = {name: column_of(rows.field(name)) for name in (array, feature.name) if name}
    if array and columns[array].present.any():
        columns = with_summaries(columns, [array])
    return encoded(columns[feature.name], feature)


def features_of(columns: Mapping[str, Column], chosen: tuple[Feature, ...], count: int) -> Features:
    values = np.full((count, len(chosen)), np.nan, np.float32)
    for index, feature in enumerate(chosen):
        if feature.name in columns:
            values[:, index] = encoded(columns[feature.name], feature)
    return Features(chosen, values)


def encoded(column: Column, feature: Feature) -> Floats32:
    if not feature.categorical:
        return numbers_of(column, role_of(feature.name)).astype(np.float32)
    column = normalised(column, role_of(feature.name))
    values = coded(column.numbers).map(lambda number: _hash(spell(number)), np.float32)
    if column.words is None:
        return values
    words = code(column.words.tolist()).map(_hash, np.float32)
    return np.where(np.isnan(words), values, words)


def category_texts(table: Table, features: Features) -> dict[tuple[str, float], str]:
    """By field and hash, the text of each category that at least one record in a hundred has."""
    texts: dict[tuple[str, float], str] = {}
    for column, values in zip(features.columns, features.values.T, strict=True):
        if column.categorical:
            hashes, first, counts = np.unique(values, return_index=True, return_counts=True)
            common = (100 * counts >= len(values)) & ~np.isnan(hashes)
            spelt = table.column(column.name).take(first[common]).texts()
            keys = ((column.name, value) for value in hashes[common].tolist())
            texts |= dict(zip(keys, spelt, strict=True))
    return texts


@lru_cache(maxsize=16384)
def _hash(text: str | None) -> float:
    """24 bits, which a float32 holds exactly. Case matters: in Zeek's history it is a direction."""
    if text is None:
        return np.nan
    text = text.lower() if text.lower() in ("true", "false") else text
    return zlib.crc32(text.encode(errors="replace")) & 0xFFFFFF
