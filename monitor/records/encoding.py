"""One field as one column of `Features`. The result depends on nothing that was learned."""

import re
import zlib
from functools import lru_cache

import numpy as np

from monitor.arrays import Floats32
from monitor.records.features import Feature
from monitor.records.names import Role, role_of
from monitor.records.values import Column, key, spell
from monitor.sources.cells import code, coded

PROTOCOLS = {
    "icmp": 1, "igmp": 2, "tcp": 6, "udp": 17, "ipv6": 41, "gre": 47, "esp": 50, "ah": 51,
    "icmpv6": 58, "ipv6-icmp": 58, "icmp6": 58, "ospf": 89, "pim": 103, "vrrp": 112, "sctp": 132,
}  # fmt: skip
TCP_FLAGS = ("fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr")
"""From the lowest bit up."""

_BITS = {spelling: 1 << bit for bit, flag in enumerate(TCP_FLAGS) for spelling in (flag, flag[0])}


def normalised(column: Column, role: Role) -> Column:
    """Protocol names and spelt-out TCP flags become the numbers that other records give."""
    if column.words is None or role not in (Role.PROTOCOL, Role.TCP_FLAGS):
        return column
    convert = _protocol if role is Role.PROTOCOL else _flags
    numbers = code(column.words.tolist()).map(lambda word: convert(key(word or "?")), np.float64)
    known = ~np.isnan(numbers)
    words = column.words.copy()
    words[known] = None
    return Column(np.where(known, numbers, column.numbers), words)


def encoded(column: Column, feature: Feature) -> Floats32:
    if not feature.categorical:
        return column.numbers.astype(np.float32)
    column = normalised(column, role_of(feature.name))
    values = coded(column.numbers).map(lambda number: _hash(spell(number)), np.float32)
    if column.words is None:
        return values
    words = code(column.words.tolist()).map(_hash, np.float32)
    return np.where(np.isnan(words), values, words)


@lru_cache(maxsize=16384)
def _hash(text: str | None) -> float:
    """24 bits, which a float32 holds exactly. Case matters: in Zeek's history it is a direction."""
    if text is None:
        return np.nan
    text = text.lower() if text.lower() in ("true", "false") else text
    return zlib.crc32(text.encode(errors="replace")) & 0xFFFFFF


def _protocol(word: str) -> float:
    return PROTOCOLS.get(word, np.nan)


def _flags(word: str) -> float:
    """
    >>> _flags(".ap.s."), _flags("ack,psh,syn")
    (26, 26)
    """
    parts = re.findall("|".join([*TCP_FLAGS, r"[^\s.,|+_*-]"]), word)
    return sum({_BITS[part] for part in parts}) if set(parts) <= _BITS.keys() else np.nan
