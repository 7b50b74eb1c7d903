"""Find the fields that say whose flow a record is, and which flow."""

import hashlib
import re
from collections.abc import Mapping, Sequence

import numpy as np

from monitor.arrays import Floats, Floats32, Ints, Texts
from monitor.config.field_names import name_key
from monitor.config.records import TimeSettings
from monitor.records.addresses import first_specified, without_port
from monitor.records.encoding import normalised
from monitor.records.features import Features
from monitor.records.names import Role, address_rank, is_destination, is_source, role_of, words_of
from monitor.records.times import read_times
from monitor.records.twins import SIZES, Fingerprints
from monitor.records.values import Column
from monitor.sources.cells import code

_MIXER = 0x5851F42D4C957F2D
_ID_REPEATS = 20
"""A field whose values come more often than this, on average, names no single flow."""


class Identity:
    """The identifying fields of one pane. `roles` has an entry for each field with a value."""

    def __init__(self, columns: Mapping[str, Column], roles: Mapping[str, str]) -> None:
        self._columns = columns
        self._roles = roles
        self._sources: dict[str, tuple[Column, Column]] = {}

    def named(self, *roles: str) -> list[str]:
        return [name for name, role in self._roles.items() if role in roles]

    def source(self, labels: Texts, previous: str | None) -> str | None:
        """The field that holds the source address.

        Where no name tells, it is the address that the labels follow most closely. That choice
        is made once, so that it is the same in every pane.
        """
        addresses = self.named(Role.ADDRESS)
        if named := list(filter(is_source, addresses)):
            return self._best_first(named, previous)[0]
        unnamed = [name for name in addresses if not is_destination(name)]
        if previous in unnamed:
            return previous
        fits = {name: _fit(hashed(self.host_and_port(name)[0]), labels) for name in unnamed}
        return max(fits, key=fits.__getitem__, default=None)

    def host_and_port(self, source: str) -> tuple[Column, Column]:
        """The source addresses, whose gaps are filled from the next best fields, and the ports
        that are written as a part of them."""
        if source not in self._sources:
            others = [n for n in self.named(Role.ADDRESS) if is_source(n) and n != source]
            spares = [self._columns[name] for name in self._best_first(others)]
            self._sources[source] = without_port(first_specified(self._columns[source], spares))
        return self._sources[source]

    def _best_first(self, sources: Sequence[str], previous: str | None = None) -> list[str]:
        hosts = {name: _distinct(self._columns[name]) for name in sources}
        return sorted(sources, key=lambda n: (address_rank(n), n != previous, -hosts[n], n))

    def ends(self, source: str | None) -> list[str]:
        """The addresses of the flow's two ends, or every address where names do not tell."""
        addresses = self.named(Role.ADDRESS)
        if not source or not is_source(source):
            return addresses
        ranks = {name: address_rank(name) for name in addresses if is_destination(name)}
        return [source, *(name for name, rank in ranks.items() if rank == min(ranks.values()))]

    def start_times(self, time: TimeSettings) -> tuple[str | None, Floats | None]:
        """The field that best tells when each flow began, and its times if they can be read."""

        def preference(name: str) -> tuple[bool, bool]:
            starts = re.search(r"\b(start|first|begin|stime|ts)\b", words_of(name)) is not None
            column = self._columns[name]
            return starts, bool(column.words is None and (column.numbers > 1e9).any())

        clocks = [n for n in self.named(Role.TIME) if not re.search("hour|day", words_of(n))]
        if (name := max(clocks, key=preference, default=None)) is None:
            return None, None
        column = self._columns[name]
        pattern = time.format if name_key(name) == name_key(time.field or "") else None
        cells = column.numbers if column.words is None else code(column.texts().tolist())
        times = read_times(cells, pattern)
        return name, times if np.isfinite(times).any() else None

    def fingerprints(
        self, source: str | None, clock: str | None, times: Floats | None, features: Features
    ) -> Fingerprints:
        """Only what both exporters of a flow would agree on goes into its key."""
        count = len(features)
        ends = self.ends(source)
        own = self.named(Role.SOURCE_PORT) or ([] if ends else self._flow_ids(count))
        names = [*ends, *own, *self.named(Role.PORT, Role.PROTOCOL)]
        if clock and times is None:
            names.append(clock)
        columns = {name: normalised(self._columns[name], role_of(name)) for name in names}
        keys = np.zeros(count, np.int64)
        per_connection = _filled([columns[name] for name in own], count) > 0
        if source in columns:
            columns[source], ports = self.host_and_port(source)
            keys += _key(Role.SOURCE_PORT, False, ports)
            per_connection |= ports.present
        for name, column in columns.items():
            keys += _key(self._roles[name], is_destination(name), column)

        times = np.zeros(count) if times is None else np.nan_to_num(times)
        fractional = times % 1 != 0
        # Among times with fractions, a whole second is as exact as any other.
        exact = fractional | ((times > 0) & (2 * fractional.sum() > count))
        timed = exact | (bool(ends) & ((times > 0) | (clock in names)))
        return Fingerprints(
            keys=np.where(per_connection | timed, keys | 1, 0),
            times=times,
            sizes=_sizes(features),
            per_connection=per_connection,
            per_conversation=_filled([columns[name] for name in ends], count) + per_connection > 1,
        )

    def _flow_ids(self, count: int) -> list[str]:
        ids = self.named(Role.IDENTIFIER)
        return [n for n in ids if _ID_REPEATS * _distinct(self._columns[n]) > count]


def _distinct(column: Column) -> int:
    return len(np.unique(hashed(column)))


def _filled(columns: Sequence[Column], count: int) -> Ints:
    present = [column.present for column in columns]
    filled: Ints = np.reshape(present, (len(columns), count)).sum(axis=0, dtype=np.int64)
    return filled


def _key(role: str, of_destination: bool, column: Column) -> Ints:
    """By a field's part in the flow, not by its name, which another exporter spells otherwise."""
    return (_hash(f"{role} {of_destination}") | 1) * hashed(column)


def hashed(column: Column) -> Ints:
    """64 bits for each value, the same in every process. A gap is 0."""
    bits = (column.numbers + 0.0).view(np.int64)
    bits = (bits ^ (bits >> 32) ^ 1) * _MIXER
    numbers = np.where(np.isnan(column.numbers), 0, bits ^ (bits >> 29))
    if column.words is None:
        return numbers
    words = code(column.words.tolist()).map(_hash, np.int64)
    return np.where(words, words, numbers)


def _hash(text: str | None) -> int:
    if text is None:
        return 0
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def _sizes(features: Features) -> Floats32:
    """Categories are left out: exporters disagree on flags and states."""
    measured = np.flatnonzero(~features.categorical)[: 16 * SIZES]
    numbers = np.log1p(np.abs(np.nan_to_num(features.values[:, measured])))
    groups = [numbers[:, first::SIZES] for first in range(SIZES)]
    return np.column_stack([group.sum(axis=1) / max(group.shape[1], 1) for group in groups])


def _fit(addresses: Ints, labels: Texts) -> tuple[bool, float, int]:
    """Whether the addresses differ and repeat, how well they give the label, and their number."""
    hosts, numbers = np.unique(addresses, return_inverse=True)
    classes = code(labels.tolist()).codes
    pairs = np.unique_counts(numbers * len(labels) + classes)
    commonest = np.zeros(len(hosts), np.int64)
    np.maximum.at(commonest, pairs.values // len(labels), pairs.counts)
    purity = commonest.sum() / len(labels)
    return 1 < len(hosts) <= len(labels) / 2, round(20 * purity), len(hosts)
