"""Labels that really changed, in two upgrades of nDPI, and labels that traffic cannot explain."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.replay import Replay
from monitor.detection.incident import Incident

UPGRADES = (("4.0", "4.2"), ("4.6", "4.8"))


def incidents(frame: pd.DataFrame, pane: int, seed: int) -> list[Incident]:
    replay, frame = Replay(seed), frame.reset_index(drop=True)
    for start in range(0, len(frame), pane):
        replay.step(frame[start : start + pane])
    return list(replay.incidents.values())


def upgrades(folder: Path, pane: int, seed: int) -> Iterator[dict[str, object]]:
    """The flows come in random order under one release, and again under the next or the same."""
    flows = pd.read_parquet(folder / "streams" / "ndpi_releases.parquet")
    for old, new in UPGRADES:
        both = flows.dropna(subset=[f"label_{old}", f"label_{new}"])
        traffic, before = (
            both.drop(columns=both.filter(like="label_").columns),
            both[f"label_{old}"],
        )
        pairs = both[[f"label_{old}", f"label_{new}"]][before != both[f"label_{new}"]]
        largest = pairs.value_counts().index[0]
        for release, named in ((new, True), (new, False), (old, True)):
            halves = [
                traffic.assign(label=both[f"label_{one}"], ndpi_version=one).sample(
                    frac=1, random_state=seed + at
                )
                for at, one in enumerate((old, release))
            ]
            stream = pd.concat(halves).drop(columns=[] if named else ["ndpi_version"])
            found = incidents(stream, pane, seed)
            telling = next((one for one in found if largest in one.pairs), None)
            yield {
                "releases": f"{old} to {release}",
                "version field": named,
                "alerts": sum(bool(one.alert) for one in found),
                "notices": sum(not one.alert for one in found),
                "largest change": telling and f"{telling.severity}: {telling.summary[:150]}",
            }


def westermo(folder: Path, pane: int, seed: int) -> Iterator[dict[str, object]]:
    flows = pd.read_parquet(folder / "streams" / "westermo.parquet")
    labels = flows.filter(like="_Label").columns
    for label in labels:
        found = incidents(flows.drop(columns=labels).assign(label=flows[label]), pane, seed)
        alerts = [f"{one.severity} {one.alert}" for one in found if one.alert]
        yield {"label": label, "alerts": len(alerts), "first": alerts[0] if alerts else None}


def main() -> None:
    parts = {part.__name__: part for part in (upgrades, westermo)}
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path, help="the folder that holds streams/")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--pane", type=int, default=1000)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = arguments.parse_args()
    for part in options.parts:
        results = pd.DataFrame(parts[part](options.folder, options.pane, options.seed))
        print(f"\n{part}\n{results.to_string(index=False)}", flush=True)


if __name__ == "__main__":
    main()
