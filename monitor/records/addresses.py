"""Read a host, and perhaps its port, from the ways in which exporters write an address."""

import re
from collections.abc import Iterable

import numpy as np

from monitor.arrays import Bools
from monitor.records.values import Column, column_of
from monitor.sources.cells import code

_WITH_PORT = re.compile(r"(?:(\d+(?:\.\d+){3})[:.]|\[(.+)\]:|([^:]+):)(\d{1,5})")
_UNSPECIFIED = re.compile(r"0\.0\.0\.0|[0:]*:[0:]*")


def without_port(column: Column) -> tuple[Column, Column]:
    """The hosts, and the ports of those addresses that have one.

    >>> written = column_of(code(["10.0.0.1:443", "[::1]:53", "10.0.0.1.80", "fe80::1"]))
    >>> [part.texts().tolist() for part in without_port(written)]
    [['10.0.0.1', '::1', '10.0.0.1', 'fe80::1'], ['443', '53', '80', None]]
    """
    if column.words is None:
        return column, Column(np.full(len(column.numbers), np.nan), None)
    distinct, codes = code(column.words.tolist())
    hosts, ports = np.array(distinct, object), np.full(len(distinct), np.nan)
    for at, word in enumerate(hosts):
        if word and (match := _WITH_PORT.fullmatch(word)):
            hosts[at], ports[at] = match[1] or match[2] or match[3], int(match[4])
    return Column(column.numbers, hosts[codes]), Column(ports[codes], None)


def first_specified(column: Column, others: Iterable[Column]) -> Column:
    """The addresses, with those that are missing taken from the other fields in turn. An exporter
    with one field for IPv4 and one for IPv6 leaves the other empty, or writes zeros into it."""
    for other in others:
        if (gaps := ~_specified(column)).any() and (gaps := gaps & _specified(other)).any():
            column = column_of(code(np.where(gaps, other.texts(), column.texts()).tolist()))
    return column


def _specified(column: Column) -> Bools:
    if column.words is None:
        return column.present
    words = code(column.words.tolist())
    zeros: Bools = words.map(lambda word: bool(word and _UNSPECIFIED.fullmatch(word)), bool)
    return column.present & ~zeros
