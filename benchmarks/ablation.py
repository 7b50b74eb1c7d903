"""What is lost without each of the detector's rules: false alerts come, or faults are missed."""

import argparse
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.replay import Replay
from benchmarks.streams import Stream
from monitor.config.alerts import AlertSettings
from monitor.config.battery import BatterySettings
from monitor.detection.detector import Detector, Subject
from monitor.windows.pane import Pane
from tests.detection.traffic import USUAL, around, flipped, flows, renamed, where

RULES = {  # each with what takes its place
    "joined": ("detection.novelty.has_joined", lambda *_: False),
    "two-sample": ("detection.novelty.is_distinguishable", lambda *_: False),
    "support": ("detection.units.is_supported", lambda scored: scored.disputed),
    "count once": ("detection.units.is_few", lambda *_: False),
    "overlap": ("detection.units.expected_overlap", lambda *_: 0),
    "fringe": ("detection.units.fringe", lambda *_: 0),
    "strangers": ("detection.units.expected_strangers", lambda *_: 0),
    "minor": ("detection.faults.Fault.is_minor", lambda *_: False),
    "telling cause": ("detection.faults.Fault.is_telling", False),
    "holding": ("detection.changes.ChangeDetector.suspected", lambda *_: set()),
    "informative": ("scoring.scorer.informative", lambda features, _: features),
}
HEALTHY = 5
"""The steps before an injected fault, which then has three."""


class Case(NamedTuple):
    name: str
    panes: list[Pane]
    faulty: bool = False


def closed(frames: list[pd.DataFrame]) -> list[Pane]:
    replay, panes = Replay(), []
    with patch.object(Detector, "observe", lambda _, pane, peers: panes.append(pane) or []):
        for frame in frames:
            replay.step(frame.drop(columns="kind", errors="ignore"))
    return panes


def public_cases(folder: Path) -> Iterator[Case]:
    for name, rows in (
        ("unsw_nb15", slice(30_000, 72_000)),
        ("cicids2017_stream", slice(0, 28_000)),
        ("iot23", slice(0, 23_000)),
        ("luflow_july_a", slice(50_000, 0, -1)),
        ("luflow_december_a", slice(0, 55_000)),
    ):
        stream = Stream.load(name, folder)
        frame = stream.frame[rows].reset_index(drop=True)
        yield Case(name, closed([frame[a:b] for a, b in pairwise(range(0, len(frame), 500))]))
        for fault in stream.faults(slice(HEALTHY * 1000, (HEALTHY + 3) * 1000), 0):
            if fault.kind in ("new rule", "3% flips"):
                whole = [stream.frame] * HEALTHY + [fault.frame] * 3
                frames = [one[at * 1000 : (at + 1) * 1000] for at, one in enumerate(whole)]
                yield Case(f"{name} {fault.kind}", closed(frames), faulty=True)


def synthetic_cases(seed: int) -> Iterator[Case]:
    random = np.random.default_rng(seed)

    def steps(number: int, change=lambda frame: frame, **traffic) -> list[pd.DataFrame]:
        return [change(flows(random, **traffic)) for _ in range(number)]

    beside = steps(6, renamed(mimic="scan"), mix=USUAL | {"mimic": 0.3})
    yield Case("new attack beside benign", closed(steps(HEALTHY) + beside))
    overlapping = {"mix": {"benign": 1, "twin": 1}}
    noisy = steps(HEALTHY, **overlapping) + steps(3, flipped(0.05, "twin"), **overlapping)
    yield Case("flips in overlap", closed(noisy), faulty=True)
    usual = steps(HEALTHY)
    yield Case("burst beside one record", closed(usual + steps(3, around(usual[0]))))
    rare = steps(HEALTHY, mix={"benign": 5, "mimic": 5}) + steps(6, mix={"benign": 999, "mimic": 1})
    yield Case("a class that overlaps grows rare", closed(rare))
    hosts = where("src_ip in ('10.0.3.1', '10.0.3.2')", label="benign")
    changing = steps(HEALTHY, hosts={"scan": 12}) + steps(6, hosts, hosts={"scan": 12})
    yield Case("two hosts change", closed(changing))
    idle = {"mix": {"benign": 0.8, "mimic": 0.2}}
    lost = steps(HEALTHY, **idle) + steps(3, renamed(mimic="benign"), **idle)
    fields = [f"idle{at}" for at in range(20)]
    wide = [one.join(pd.DataFrame(random.normal(size=(1000, 20)), columns=fields)) for one in lost]
    yield Case("lost among idle fields", closed(wide), faulty=True)


def outcome(case: Case) -> tuple[bool, float]:
    """Whether it goes wrong, and the most evidence that any test reached."""
    detector = Detector(Subject("case", "default", None, 2), AlertSettings(), BatterySettings())
    alerted, highest = False, 0.0
    for pane in case.panes:
        alerted |= any(incident.alert for incident in detector.observe(pane))
        highest = max(highest, *(one.level for one in detector.history._changes._cusums()))
    return alerted != case.faulty, highest


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path, help="the folder that holds tables/ and streams/")
    arguments.add_argument("--rules", nargs="+", choices=RULES, default=list(RULES))
    options = arguments.parse_args()
    cases = [*public_cases(options.folder), *synthetic_cases(0), *synthetic_cases(1)]
    with patch("monitor.detection.low_score.LowScoreTest.add", lambda *_: None):
        for rule in (None, *options.rules):
            with patch(f"monitor.{RULES[rule][0]}", RULES[rule][1]) if rule else nullcontext():
                outcomes = [(case, *outcome(case)) for case in cases]
            wrong = [case for case, failed, _ in outcomes if failed]
            evidence = sum(level for case, _, level in outcomes if not case.faulty)
            print(
                f"without {rule or 'nothing':14} false evidence {evidence:6.1f}",
                f"  false alerts: {[case.name for case in wrong if not case.faulty]}",
                f"  missed: {[case.name for case in wrong if case.faulty]}",
                flush=True,
            )


if __name__ == "__main__":
    main()
