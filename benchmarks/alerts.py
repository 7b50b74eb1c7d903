"""False alarms, detection and recovery on six public streams, beside River's ADWIN."""

from collections.abc import Callable, Iterator
from itertools import groupby

import numpy as np
import pandas as pd
from river.drift import ADWIN
from river.tree import HoeffdingTreeClassifier
from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import parser
from benchmarks.streams import STEP, STREAMS, Replay, Stream
from monitor.arrays import Bools

Row = dict[str, object]
STARTS = 6
"""Faults start at about so many points of each stream."""


def numbers(stream: Stream) -> pd.DataFrame:
    """The features as the peers need them."""
    coded = stream.frame.apply(
        lambda field: field if pd.api.types.is_numeric_dtype(field) else field.factorize()[0]
    )
    return coded.astype(float).replace([np.inf, -np.inf], np.nan).fillna(-1)


def adwin_alarms(stream: Stream) -> int:
    """The steps in which ADWIN sees a Hoeffding tree's error rate rise."""
    tree, detector, alarms = HoeffdingTreeClassifier(leaf_prediction="mc"), ADWIN(), set()
    records = numbers(stream).iloc[: stream.steps * STEP].to_dict("records")
    for row, (record, label) in enumerate(zip(records, stream.labels, strict=False)):
        before = detector.estimation
        detector.update(int(tree.predict_one(record) != label))
        if detector.drift_detected and detector.estimation > before:
            alarms.add(row // STEP)
        tree.learn_one(record, label)
    return len(alarms)


def unchanged(stream: Stream, seed: int) -> Iterator[Row]:
    replay = Replay(seed)
    steps = [replay.step(stream.pane(step)).findings for step in range(stream.steps)]
    yield {
        "steps": stream.steps,
        "episodes": sum(firing for firing, _ in groupby(bool(step.alerts) for step in steps)),
        "steps with changed fields": sum(bool(step.changed_fields) for step in steps),
        "ADWIN alarms": adwin_alarms(stream),
    }


def known(stream: Stream, step: int) -> Bools:
    """The records of the next four steps whose right label a forest learns from those before."""
    features, start = numbers(stream).to_numpy(), step * STEP
    forest = RandomForestClassifier(10, random_state=0, max_samples=min(start, 10_000))
    forest.fit(features[:start], stream.labels[:start])
    ahead = slice(start, start + 4 * STEP)
    return forest.predict(features[ahead]) == stream.labels[ahead]


def branches(stream: Stream, seed: int, starts: range) -> Iterator[tuple[int, Replay]]:
    """A healthy replay that has reached each start."""
    replay, firing = Replay(seed), False
    for step in range(max(starts, default=-1) + 1):
        if step in starts and not firing:
            yield step, replay
        firing = replay.fires(stream.pane(step))


def faults(stream: Stream, seed: int) -> Iterator[Row]:
    """A fault is on new traffic when it changes under 2% of labels that the past can teach."""
    starts = range(3 + seed % 3, stream.steps - 3, max(1, stream.steps // (STARTS + 1)))
    for start, replay in branches(stream, seed, starts):
        seen = known(stream, start)
        for fault, labels in stream.faults(start, seed):
            changed = (labels != stream.labels)[start * STEP : (start + 4) * STEP]
            panes = (stream.pane(step, labels) for step in range(start, start + 4))
            delay = replay.branch().steps_until(True, panes)
            traffic = "seen" if np.mean(changed & seen) >= 0.02 else "new"
            yield {"traffic": traffic, "fault": fault, "start": start, "steps to fire": delay}


def lasting(stream: Stream, seed: int) -> Iterator[Row]:
    """Faults of 30 steps that still change 2% of the labels in their last four."""
    for start, replay in branches(stream, seed, range(5 + seed % 3, stream.steps - 35, 12)):
        for fault, labels in stream.faults(start, seed):
            end = start + 30
            if np.mean((labels != stream.labels)[(end - 4) * STEP : end * STEP]) < 0.02:
                continue
            branch = replay.branch()
            firing = [branch.fires(stream.pane(step, labels)) for step in range(start, end)]
            yield {
                "fault": fault,
                "start": start,
                "steps firing": sum(firing),
                "firing at end": firing[-1],
                "steps to clear": branch.steps_until(
                    False, map(stream.pane, range(end, stream.steps))
                ),
            }


def ramps(stream: Stream, seed: int) -> Iterator[Row]:
    """Flips that rise by half a point each step."""
    for start, replay in branches(stream, seed, range(3 + seed % 3, stream.steps - 12, 10)):
        shares = 0.005 * (np.arange(len(stream.labels)) // STEP - start + 1)
        labels = stream.flipped(shares, seed + start)
        panes = (stream.pane(step, labels) for step in range(start, min(start + 20, stream.steps)))
        delay = replay.branch().steps_until(True, panes)
        yield {"start": start, "fired at, %": delay and delay / 2}


def rare(stream: Stream, seed: int) -> Iterator[Row]:
    """Windows of a million records, drawn from a table that has a class for each family. The
    fault's records come from the half of the table that the healthy ones did not."""
    if stream.name != "nsl_kdd":
        return
    random, size = np.random.default_rng(seed), 500_000
    common = np.isin(stream.labels, [stream.benign, "neptune"])
    later = random.random(len(common)) < 0.5

    def pane(family: str, share: float, lost: bool) -> pd.DataFrame:
        members = np.flatnonzero((stream.labels == family) & (later == lost))
        rows = random.choice(np.flatnonzero(common & (later == lost)), size)
        chosen = random.random(size) < share
        rows[chosen] = random.choice(members, chosen.sum())
        labels = np.where(chosen & lost, stream.benign, stream.labels[rows])
        return stream.frame.iloc[rows].assign(label=labels)

    for family in ("satan", "ipsweep", "back", "warezclient"):
        for share in (0.001, 0.0001):
            replay = Replay(seed)
            healthy = [replay.fires(pane(family, share, False)) for _ in range(4)]
            delay = replay.steps_until(True, (pane(family, share, True) for _ in range(6)))
            yield {"family": family, "share": share, "quiet": not any(healthy), "steps": delay}


def flood(stream: Stream, seed: int) -> Iterator[Row]:
    """One attack at 20 times the whole rate for 30 steps, with right labels."""
    if stream.name != "nsl_kdd":
        return
    for family in ("neptune", "smurf"):
        random, replay = np.random.default_rng(seed), Replay(seed)
        members = np.flatnonzero(stream.labels == family)
        firing = 0
        for step in range(46):
            rows = random.choice(members, 19 * STEP * (8 <= step < 38))
            extra = stream.frame.iloc[rows].assign(label=family)
            pane = pd.concat([stream.pane(step % stream.steps), extra])
            firing += replay.fires(pane.sample(frac=1, random_state=step))
        yield {"family": family, "steps firing": firing}


PARTS: dict[str, Callable[[Stream, int], Iterator[Row]]] = {
    part.__name__: part for part in (unchanged, faults, lasting, ramps, rare, flood)
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = arguments.parse_args()
    streams = [Stream.load(name, options.folder) for name in STREAMS]
    for part in options.parts:
        results = pd.DataFrame(
            {"stream": stream.name, **row}
            for stream in streams
            for row in PARTS[part](stream, options.seed)
        )
        print(f"\n{part}")
        if part == "faults":
            summary = results.groupby(["traffic", "fault"])["steps to fire"]
            print(summary.agg(faults="size", fired="count", mean_steps="mean").round(1))
            results = results[results["steps to fire"].isna()]
        print(results.to_string(index=False), flush=True)


if __name__ == "__main__":
    main()
