"""False alarms, catches, causes and bounds of incidents, on public streams with injected faults."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.replay import Replay
from benchmarks.streams import SOURCES, Fault, Stream
from monitor.detection.incident import Incident

Row = dict[str, object]
FAULTY, AFTER = 4, 4
"""The steps that a fault lasts, and the steps that it then has to clear."""
EARLY = 5000
"""Faults that begin within so many records are also counted by themselves."""


@dataclass(frozen=True)
class Trial:
    """One stream in panes of one size. Without a size, it has the default window."""

    stream: Stream
    size: int | None
    options: argparse.Namespace

    def replay(self) -> Replay:
        alerts = {"false_alarm_steps": self.options.budget} if self.options.budget else None
        return Replay(self.options.seed, 2 if self.size else 10, alerts)

    @property
    def panes(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.stream.ends(self.size).tolist())]

    def branches(self, count: int, room: int) -> Iterator[tuple[list[slice], Replay]]:
        """At about `count` steps, the panes to come and a healthy replay that has got there."""
        panes, replay, firing = self.panes, self.replay(), False
        first = max(3, int(np.searchsorted(self.stream.ends(self.size), 2000)))
        first += self.options.seed % 3
        starts = range(first, len(panes) - room + 1, max(1, (len(panes) - first) // count))
        for step, rows in enumerate(panes[: max(starts, default=-1) + 1]):
            if step in starts and not firing:
                yield panes[step:], replay
            firing = replay.fires(self.stream.frame[rows])


def unchanged(trial: Trial) -> Iterator[Row]:
    replay = trial.replay()
    steps = [replay.step(trial.stream.frame[rows]) for rows in trial.panes]
    alerts = [incident for incident in replay.incidents.values() if incident.alert]
    yield {
        "steps": len(steps),
        "alerts": len(alerts),
        "steps firing": sum(bool(step.alerts) for step in steps),
        "notice steps": sum(any(not one.alert for one in step.incidents) for step in steps),
        "changed fields": sum(bool(step.changed_fields) for step in steps),
        "what": "; ".join(f"row {one.since.row}: {one.summary}" for one in alerts)[:240],
    }


def faults(trial: Trial) -> Iterator[Row]:
    """Each starts at some row of its first pane. It is on known traffic if, in the next three
    steps, it changes 2% of the labels and 30 records that a forest knows from the past."""
    stream, random = trial.stream, np.random.default_rng(trial.options.seed)
    for panes, healthy in trial.branches(trial.options.starts, FAULTY + 2):
        ahead = slice(panes[0].start, panes[2].stop)
        known, early = stream.known(ahead), random.integers(panes[0].stop - panes[0].start) // 4
        during = np.arange(ahead.start + early, panes[FAULTY - 1].stop - early)
        for fault in stream.faults(ahead, trial.options.seed):
            changed = during[fault.frame.label.to_numpy()[during] != stream.labels[during]]
            soon = changed[changed < ahead.stop] - ahead.start
            least = max(30, 0.02 * len(known))
            if len(soon) < least:
                continue
            frame = stream.frame[panes[0].start : panes[: FAULTY + AFTER][-1].stop].copy()
            frame.loc[during] = fault.frame.loc[during]
            replay = healthy.branch()
            firing = [
                replay.fires(frame.loc[one.start : one.stop - 1]) for one in panes[: FAULTY + AFTER]
            ]
            found = [
                one
                for one in replay.incidents.values()
                if one.alert and one.id not in healthy.incidents
            ]
            yield {
                "fault": fault.kind,
                "row": ahead.start,
                "known": known[soon].sum() >= least,
                "caught": any(firing[:3]),
                **_account(found, fault, changed + 1, stream.ends(trial.size)),
            }


def _account(found: list[Incident], fault: Fault, rows: np.ndarray, ends: np.ndarray) -> Row:
    """How well the first incident tells the story."""
    if not found:
        return {}
    first, causes = found[0], found[0].causes
    cause = (causes[0].field, causes[0].value) if causes else None
    told = np.searchsorted(ends, [first.since.row, first.until.row])
    return {
        "one incident": len(found) == 1,
        "right cause" if fault.cause else "no cause": cause == fault.cause,
        "bounds": bool(np.all(np.abs(told - np.searchsorted(ends, rows[[0, -1]])) <= 1)),
        "told": f"{len(found)} {first.ended} {cause}",
    }


def lasting(trial: Trial) -> Iterator[Row]:
    """Faults of 30 steps that still change 2% of the labels in their last four."""
    stream = trial.stream
    for panes, healthy in trial.branches(trial.options.starts, 36):
        last = slice(panes[26].start, panes[29].stop)
        for fault in stream.faults(slice(panes[0].start, panes[3].stop), trial.options.seed):
            if np.mean(fault.frame.label[last] != stream.labels[last]) < 0.02:
                continue
            replay = healthy.branch()
            firing = [replay.fires(fault.frame[rows]) for rows in panes[:30]]
            steps = replay.steps_until(False, (stream.frame[rows] for rows in panes[30:42]))
            yield {
                "fault": fault.kind,
                "row": panes[0].start,
                "firing at end": firing[-1],
                "clears in five": firing[-1] and steps is not None and steps <= 5,
                "incidents": sum(bool(one.alert) for one in replay.incidents.values()),
            }


def ramps(trial: Trial) -> Iterator[Row]:
    """Flips that rise by half a point each step."""
    stream = trial.stream
    for panes, healthy in trial.branches(trial.options.starts, 12):
        steps = np.searchsorted([one.start for one in panes], stream.frame.index, side="right")
        frame = stream.flipped(0.005 * steps, trial.options.seed + panes[0].start)
        delay = healthy.branch().steps_until(True, (frame[rows] for rows in panes[:20]))
        yield {"row": panes[0].start, "fired at, %": delay and delay / 2}


def rare(trial: Trial) -> Iterator[Row]:
    """Windows of a million records, drawn from a table that has a class for each family. The
    fault's records come from the half of the table that the healthy ones did not."""
    stream, random, size = trial.stream, np.random.default_rng(trial.options.seed), 500_000
    if stream.name != "nsl_kdd":
        return
    common = np.isin(stream.labels, ["normal", "neptune"])
    later = random.random(len(common)) < 0.5

    def pane(family: str, share: float, lost: bool) -> pd.DataFrame:
        members = np.flatnonzero((stream.labels == family) & (later == lost))
        rows = random.choice(np.flatnonzero(common & (later == lost)), size)
        chosen = random.random(size) < share
        rows[chosen] = random.choice(members, chosen.sum())
        labels = np.where(chosen & lost, "normal", stream.labels[rows])
        return stream.traffic.iloc[rows].assign(label=labels).reset_index(drop=True)

    for family in ("satan", "ipsweep", "back", "warezclient"):
        for share in (0.001, 0.0001):
            replay = trial.replay()
            healthy = [replay.fires(pane(family, share, False)) for _ in range(4)]
            delay = replay.steps_until(True, (pane(family, share, True) for _ in range(6)))
            yield {"family": family, "share": share, "quiet": not any(healthy), "steps": delay}


def flood(trial: Trial) -> Iterator[Row]:
    """One attack at 20 times the whole rate for 30 steps, with right labels."""
    stream, panes = trial.stream, trial.panes
    if stream.name != "nsl_kdd":
        return
    for family in ("neptune", "smurf"):
        random, replay, firing = np.random.default_rng(trial.options.seed), trial.replay(), 0
        for step in range(46):
            usual = stream.frame[panes[step % len(panes)]]
            rows = np.flatnonzero(stream.labels == family)
            extra = stream.frame.iloc[random.choice(rows, 19 * len(usual) * (8 <= step < 38))]
            pane = pd.concat([usual, extra]).sample(frac=1, random_state=step, ignore_index=True)
            firing += replay.fires(pane)
        yield {"family": family, "steps firing": firing}


PARTS: dict[str, Callable[[Trial], Iterator[Row]]] = {
    part.__name__: part for part in (unchanged, faults, lasting, ramps, rare, flood)
}
_SHARES = ["caught", "one incident", "right cause", "no cause", "bounds"]


def measure(part: str, options: argparse.Namespace) -> pd.DataFrame:
    """The parts other than the first two run on panes of 1,000 only."""
    sizes = options.panes if part in ("unchanged", "faults") else [1000]
    streams = [_stream(name, options.folder) for name in options.streams]
    return pd.DataFrame(
        {"stream": stream.name, "pane": size or "1m", **row}
        for stream in streams
        for size in sizes
        if size or stream.source.time
        for row in PARTS[part](Trial(stream, size, options))
    )


_stream = cache(Stream.load)


def show(part: str, results: pd.DataFrame) -> None:
    print(f"\n{part}")
    if part == "unchanged":
        print(results.drop(columns="what").groupby("pane", sort=False).sum(numeric_only=True))
    if part == "faults":
        results = results.reindex(columns=results.columns.union(_SHARES, sort=False))
        known = results[results.known]
        for groups in (
            known.groupby("fault"),
            known.groupby("pane", sort=False),
            known.groupby(known.row.lt(EARLY).rename("early")),
            results.groupby("known"),
        ):
            print(groups[_SHARES].agg(lambda one: f"{one.sum()} of {one.count()}").to_string())
        results = known[known[_SHARES].eq(False).any(axis=1)].drop(columns="known")
    print(results.to_string(index=False, na_rep=""), flush=True)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path, help="the folder that holds tables/ and streams/")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument("--held-out", action="store_true", help="the streams set aside")
    arguments.add_argument("--streams", nargs="+", choices=SOURCES)
    arguments.add_argument("--panes", nargs="+", type=int, default=[500, 1000, 5000, 0])
    arguments.add_argument("--starts", type=int, default=3, help="for faults, in each stream")
    arguments.add_argument("--budget", type=int, help="alerts.false_alarm_steps")
    options = arguments.parse_args()
    chosen = [name for name, source in SOURCES.items() if source.held_out == options.held_out]
    options.streams = options.streams or chosen
    for part in options.parts:
        if not (results := measure(part, options)).empty:
            show(part, results)


if __name__ == "__main__":
    main()
