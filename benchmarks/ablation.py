"""What is lost without each of the detector's rules: false alerts and notices come, or faults are
missed. The cases are short stretches on which the detector's rules are in play."""

import argparse
import copy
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
from monitor.detection.low_score import LowScoreTest
from monitor.scoring.trees import Forest
from monitor.windows.pane import Pane
from tests.detection.traffic import (
    FEW,
    USUAL,
    around,
    eight_scanners,
    flipped,
    flows,
    renamed,
    together,
    where,
)


class _FullyGrown:
    @staticmethod
    def grow(*arguments: object, least_weight: int) -> Forest:
        return Forest.grow(*arguments)


def _clustered_by_own_label(neighbour_labels: np.ndarray, change: tuple[str, str]) -> np.ndarray:
    return np.mean(neighbour_labels == change[1], axis=1) > 1 / 2


RULES = {  # each with what takes its place
    "joined": ("detection.novelty.has_joined", lambda *_: False),
    "two-sample": ("detection.novelty.novel_records", lambda *_: np.empty(0, int)),
    "lost class": ("detection.novelty.hosts_have_lost", lambda *_: False),
    "any label": ("detection.novelty.are_clustered", _clustered_by_own_label),
    "support": ("detection.units.is_supported", lambda scored: scored.disputed),
    "large panes": ("detection.units.usual_matches", lambda *_: 0),
    "overlap": ("detection.units.expected_overlap", lambda *_: 0),
    "tail": ("detection.units.expected_tail", lambda *_: 0),
    "learned overlap": ("detection.sequential.without_overlap", lambda count, *_: count),
    "margin": ("detection.sequential.ChangeTests._upper_bound", lambda *_: 0),
    "minor": ("detection.severity.is_minor", lambda *_: False),
    "less evidence": ("detection.severity.needs_less_evidence", lambda _: False),
    "labeller": ("detection.severity.is_tied_to_labeller", lambda _: False),
    "sensor": ("detection.severity.is_tied_to_sensor", lambda *_: False),
    "new for a host": ("detection.severity.is_new_for_a_host", lambda *_: True),
    "holding": ("detection.changes.ChangeDetector.suspected", lambda *_: set()),
    "swapped": ("detection.scope.swapped", lambda *_: False),
    "learn together": ("detection.scored.ScoredPane.around_disputes", False),
    "informative": ("scoring.scorer.informative", lambda features, _: features),
    "leaves": ("scoring.scorer.Forest", _FullyGrown),
    "never explained": ("detection.detector.Detector._may_alert", lambda *_: True),
    "relapses": ("detection.low_score.LowScoreTest.relapses", property(lambda _: 0, lambda *_: 0)),
}
HEALTHY = 5
"""The steps before a synthetic fault. Every fault has three."""


class Case(NamedTuple):
    name: str
    panes: list[Pane]
    """With right labels."""
    faults: dict[str, list[Pane]] = {}  # noqa: RUF012
    """Each follows those panes."""
    scored: bool = False
    """Whether the low-score test runs. It takes most of the time."""
    repaired: bool = False
    """Whether `panes` hold a fault that has been repaired. A page is false if it still fires."""


def closed(frames: list[pd.DataFrame]) -> list[Pane]:
    replay, panes = Replay(), []
    with patch.object(Detector, "observe", lambda _, pane, peers: panes.append(pane) or []):
        for frame in frames:
            replay.step(frame.drop(columns="kind", errors="ignore"))
    return panes


def cut(frame: pd.DataFrame, size: int) -> list[pd.DataFrame]:
    frame = frame.reset_index(drop=True)
    return [frame[a:b] for a, b in pairwise(range(0, len(frame) + 1, size))]


def with_faults(name: str, healthy: list[pd.DataFrame], **faults: list[pd.DataFrame]) -> Case:
    after = {kind: closed(healthy + panes)[len(healthy) :] for kind, panes in faults.items()}
    return Case(name, closed(healthy), after)


def public_cases(folder: Path) -> Iterator[Case]:
    for name, size, rows in (
        ("unsw_nb15", 500, slice(30_000, 72_000)),
        ("unsw_nb15", 5000, slice(None)),
        ("cicids2017_stream", 500, slice(None)),
        ("iot23", 500, slice(None)),
        ("luflow_july_a", 1000, slice(50_000, 0, -1)),
        ("luflow_july_b", 500, slice(20_000, 50_000)),
        ("luflow_december_a", 1000, slice(None)),
    ):
        yield Case(f"{name}/{size}", closed(cut(Stream.load(name, folder).frame[rows], size)))
    for name, size, step in (
        ("luflow_july_a", 500, 4),
        ("luflow_july_a", 1000, 3),
        ("luflow_july_a", 1000, 8),
        ("luflow_december_a", 1000, 20),
        ("ctu13_s11", 500, 9),
        ("iot23", 1000, 9),
        ("nsl_kdd", 500, 19),
        ("unsw_nb15", 5000, 9),
    ):
        stream, ahead = Stream.load(name, folder), slice(step * size, (step + 3) * size)
        faults = {
            fault.kind: [fault.frame[at : at + size] for at in range(ahead.start, ahead.stop, size)]
            for fault in stream.faults(ahead, 0)
        }
        yield with_faults(f"{name}/{size}", cut(stream.frame[: ahead.start], size), **faults)
    stream = Stream.load("luflow_july_a", folder)
    stuck = (
        stream.frame[3000:6000].assign(label=stream.frame.label[:3212]).fillna({"label": "benign"})
    )
    yield with_faults(
        "luflow_july_a, mid-pane", cut(stream.frame[:3000], 1000), stuck=cut(stuck, 1000)
    )
    stream = Stream.load("luflow_december_a", folder)
    swap = next(one.frame for one in stream.faults(slice(3000, 7000), 0) if one.kind == "swap")
    frame = pd.concat([stream.frame[:3000], swap[3000:33_000], stream.frame[33_000:38_000]])
    yield Case("a long swap", closed(cut(frame, 1000)), repaired=True)
    stream = Stream.load("luflow_july_b", folder)
    minutes = pairwise(stream.ends(None)[450:625].tolist())
    yield Case("luflow_july_b/1m", closed([stream.frame[a:b] for a, b in minutes]))
    testbed = pd.read_parquet(folder / "streams" / "westermo.parquet")[:12_000]
    traffic = testbed.drop(columns=testbed.filter(like="_Label").columns)
    yield Case(
        "westermo", closed(cut(traffic.assign(label=testbed.NST_B_Label), 1000)), scored=True
    )


one_sensor = where("index >= 0", sensor="probe-0")


def synthetic_cases(seed: int) -> Iterator[Case]:
    random = np.random.default_rng(seed)

    def steps(number: int, change=lambda frame: frame, **traffic) -> list[pd.DataFrame]:
        return [change(flows(random, **traffic)) for _ in range(number)]

    usual = steps(HEALTHY)
    beside = steps(6, renamed(mimic="scan"), mix=USUAL | {"mimic": 0.3})
    yield Case("new attack beside benign", closed(usual + beside))
    yield Case("burst beside one record", closed(usual + steps(3, around(usual[0]))))
    even, uneven = {"benign": 1, "twin": 1}, {"benign": 1, "twin": 3}
    noisy = steps(3, flipped(0.05, "twin"), mix=even)
    yield with_faults("overlap", steps(2 * HEALTHY, mix=even), flips=noisy)
    shifted = steps(6, mix=even, count=5000) + steps(5, mix=uneven, count=5000)
    yield Case("overlap, new mix", closed(shifted))
    for count, among, noise in ((2, 40, 0.02), (8, 18, 0)):
        changed = where(f"src_ip in {[f'10.0.3.{n}' for n in range(count)]}", label="benign")
        stream = {"hosts": {"scan": among}}
        before = steps(HEALTHY, together(flipped(noise), one_sensor), **stream)
        after = steps(8, together(flipped(noise), one_sensor, changed), **stream)
        yield Case(f"{count} of {among} hosts change", closed(before + after))
    many = {"hosts": {"scan": 40}}
    before, after = (eight_scanners("sensor", label) for label in ("scan", "benign"))
    yield with_faults("8 hosts", steps(HEALTHY, before, **many), sensor=steps(2, after, **many))
    upgrade = together(where(FEW, label="benign"), where("index >= 0", labeller_version="1.5"))
    yield with_faults("2 hosts", steps(HEALTHY, **many), version=steps(3, upgrade, **many))
    names = [f"idle{at}" for at in range(20)]

    def wide(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.join(pd.DataFrame(random.normal(size=(len(frame), 20)), columns=names))

    mix = {"benign": 0.8, "mimic": 0.2}
    lost = steps(3, lambda frame: wide(renamed(mimic="benign")(frame)), mix=mix)
    yield with_faults("idle fields", steps(HEALTHY, wide, mix=mix), lost=lost)


def outcome(case: Case) -> tuple[list[str], int, list[str]]:
    """The false pages, the steps with a notice, and the faults that were missed."""
    detector = Detector(Subject("case", "default", None, 2), AlertSettings(), BatterySettings())
    paged, notices, missed = set(), 0, []
    with nullcontext() if case.scored else patch.object(LowScoreTest, "add", lambda *_: None):
        for pane in case.panes:
            paged |= {one.id for one in detector.observe(pane) if one.severity == "critical"}
            notices += any(not one.alert for one in detector.incidents)
        if case.repaired:
            paged &= {one.id for one in detector.incidents}
        for kind, panes in case.faults.items():
            branch = copy.deepcopy(detector)
            found = (one for pane in panes for one in branch.observe(pane))
            if not any(one.alert and one.id not in paged for one in found):
                missed.append(f"{case.name} {kind}")
    return [case.name] * len(paged), notices, missed


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path, help="the folder that holds tables/ and streams/")
    arguments.add_argument("--rules", nargs="+", choices=RULES, default=list(RULES))
    options = arguments.parse_args()
    cases = [*public_cases(options.folder), *synthetic_cases(0), *synthetic_cases(1)]
    print(
        sum(len(one.panes) for one in cases),
        "steps,",
        sum(len(one.faults) for one in cases),
        "faults",
    )
    for rule in (None, *options.rules):
        target, stand_in = RULES.get(rule, (None, None))
        with (
            patch(f"monitor.{target}", stand_in, create=rule == "relapses")
            if rule
            else nullcontext()
        ):
            pages, notices, missed = zip(*map(outcome, cases), strict=True)
        print(
            f"without {rule or 'nothing':16} notice steps {sum(notices):3}",
            f"  false pages: {[name for names in pages for name in names]}",
            f"  missed: {[name for names in missed for name in names]}",
            flush=True,
        )


if __name__ == "__main__":
    main()
