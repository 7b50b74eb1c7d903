"""Each of the detector's rules, and how to switch it off."""

from contextlib import AbstractContextManager, nullcontext
from unittest.mock import patch

import numpy as np

RULES = {
    "informative": ("scoring.scorer.informative", lambda features, _: features),
    "minor": ("detection.faults.Fault.is_minor", lambda *_: False),
    "telling cause": ("detection.faults.Fault.is_telling", False),
    "fringe": ("detection.units.fringe", lambda *_: 0),
    "lone records": ("detection.units.are_mostly_small", lambda _: True),
    "holding": ("detection.changes.ChangeWatch.suspected", lambda *_: set()),
    "edge": ("detection.novelty.is_edge", lambda alike, _: np.zeros(len(alike), dtype=bool)),
    "joined": ("detection.novelty.has_joined", lambda *_: False),
    "two-sample": ("detection.novelty.is_distinguishable", lambda *_: False),
    "support": ("detection.units.is_supported", lambda scored: scored.disputed),
    "count once": ("detection.units.is_few", lambda *_: False),
    "overlap": ("detection.units.expected_overlap", lambda *_: 0),
    "strangers": ("detection.units.expected_strangers", lambda *_: 0),
}


def without(rule: str | None) -> AbstractContextManager[object]:
    return patch(f"monitor.{RULES[rule][0]}", RULES[rule][1]) if rule else nullcontext()
