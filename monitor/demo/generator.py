"""Plausible labelled flows of a small network, for the demo and the tests."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Traffic:
    """One kind of flow. Amounts are medians of log-normal distributions."""

    label: str
    proto: str
    ports: tuple[int, ...]
    """Destination ports. Empty: any."""
    service: str | None
    states: tuple[str, ...]
    seconds: float
    packets_out: float
    packets_in: float
    size_out: float
    size_in: float
    spread: float
    """The deviation of the logarithms."""
    inbound: bool = False


KINDS = {
    "web": Traffic("benign", "tcp", (443, 443, 80), "http", ("SF", "SF", "SF", "RSTO"),
                   2.0, 14, 20, 130, 900, 0.8),
    "dns": Traffic("benign", "udp", (53,), "dns", ("SF",), 0.02, 1, 1, 72, 150, 0.3),
    "video": Traffic("benign", "udp", (443,), "quic", ("SF",), 90, 900, 6000, 90, 1250, 0.6),
    "mail": Traffic("benign", "tcp", (25, 587, 993), "smtp", ("SF",), 1.2, 20, 16, 600, 110, 0.7),
    "shell": Traffic("benign", "tcp", (22,), "ssh", ("SF", "S1"), 240, 300, 280, 100, 220, 0.9),
    "portscan": Traffic("portscan", "tcp", (), None, ("S0", "REJ"),
                        0.001, 1, 0.5, 48, 40, 0.2, inbound=True),
    "ddos": Traffic("ddos", "tcp", (80, 443), "http", ("S0", "RSTR"),
                    0.3, 5, 1, 64, 48, 0.4, inbound=True),
    "bruteforce": Traffic("bruteforce", "tcp", (22,), "ssh", ("SF", "RSTO"),
                          4.0, 16, 18, 130, 190, 0.25, inbound=True),
    "dns_tunnel": Traffic("dns_tunnel", "udp", (53,), "dns", ("SF",), 25, 160, 150, 240, 420, 0.4),
}  # fmt: skip

USUAL: Mapping[str, float] = {
    "web": 40, "dns": 18, "video": 4, "mail": 5, "shell": 3,
    "portscan": 14, "ddos": 11, "bruteforce": 5,
}  # fmt: skip
"""The everyday mix of `KINDS`, as relative weights."""


class FlowGenerator:
    def __init__(self, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)

    def flows(
        self, count: int, time: float = 1_700_000_000, mix: Mapping[str, float] = USUAL
    ) -> list[dict[str, Any]]:
        """Rightly labelled flows of the second before `time`, as a collector would send them."""
        weights = np.array(list(mix.values()), dtype=float)
        counts = self._random.multinomial(count, weights / weights.sum())
        flows = [
            flow
            for name, number in zip(mix, counts, strict=True)
            for flow in self._of_kind(KINDS[name], number)
        ]
        times = np.sort(time - self._random.random(count)).round(6).tolist()
        order = self._random.permutation(count)
        return [{"ts": ts, **flows[row]} for ts, row in zip(times, order, strict=True)]

    def _of_kind(self, kind: Traffic, count: int) -> list[dict[str, Any]]:
        random = self._random

        def around(median: float, spread: float = kind.spread) -> Any:
            return random.lognormal(np.log(median), spread, count)

        volume = around(1)
        packets_out = np.maximum(1, volume * around(kind.packets_out, 0.15)).round().astype(int)
        packets_in = (volume * around(kind.packets_in, 0.15)).round().astype(int)
        size_out = around(kind.size_out, kind.spread / 2).clip(40, 1500)
        size_in = around(kind.size_in, kind.spread / 2).clip(40, 1500)
        inside = np.char.add("192.0.2.", random.integers(1, 255, count).astype(str))
        outside = np.char.add("198.51.100.", random.integers(1, 255, count).astype(str))
        columns = {
            "src_ip": outside if kind.inbound else inside,
            "src_port": random.integers(32768, 61000, count),
            "dst_ip": inside if kind.inbound else outside,
            "dst_port": random.choice(kind.ports or np.arange(1, 10_000), count),
            "proto": np.full(count, kind.proto),
            "service": np.full(count, kind.service),
            "state": random.choice(kind.states, count),
            "duration": (volume * around(kind.seconds)).round(6),
            "packets_out": packets_out,
            "packets_in": packets_in,
            "bytes_out": (packets_out * size_out).astype(int),
            "bytes_in": (packets_in * size_in).astype(int),
            "ttl": random.choice((64, 128), count) - random.integers(0, 20, count),
            "label": np.full(count, kind.label),
        }
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]
