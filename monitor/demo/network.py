"""The demo's network: who sends each flow, which sensor sees it, and which rule labels it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.demo.generator import USUAL, FlowGenerator

SENSORS = ("office", "lab", "branch")
SCANNER = "203.0.113.7"
_SCANNER_SHARE = 0.2
"""Of the port scans."""
_RULE_IDS = {"portscan": 2000101, "ddos": 2000201, "bruteforce": 2000301, "dns_tunnel": 2000401}


@dataclass(frozen=True)
class Rule:
    """It labels all the flows of one service."""

    id: int
    service: str
    label: str


class LabelledNetwork:
    def __init__(self, seed: int = 0) -> None:
        self._generator = FlowGenerator(seed)
        self._random = np.random.default_rng([seed, 1])

    def flows(
        self, count: int, time: float, mix: Mapping[str, float] = USUAL, rules: Sequence[Rule] = ()
    ) -> list[dict[str, Any]]:
        """The usual rules label them rightly, and `rules` overrule those."""
        flows = self._generator.flows(count, time, mix)
        for flow in flows:
            if flow["label"] == "portscan" and self._random.random() < _SCANNER_SHARE:
                flow["src_ip"] = SCANNER
            inside = min(flow["src_ip"], flow["dst_ip"])  # 192.0.2.x sorts first
            flow["sensor"] = SENSORS[int(inside.rpartition(".")[2]) % len(SENSORS)]
            flow["rule_id"] = _RULE_IDS.get(flow["label"])
            for rule in rules:
                if flow["service"] == rule.service:
                    flow.update(label=rule.label, rule_id=rule.id)
        return flows
