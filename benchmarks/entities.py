"""Whether the figures are earned when labels are decided host by host."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import DATASETS, Dataset, parser
from benchmarks.hosts import network, relabelled
from monitor.config.battery import BatterySettings
from monitor.config.overrides import study_settings
from monitor.config.settings import Settings
from monitor.pipeline.offline import read_window
from monitor.quality.mislabels import find_mislabels
from monitor.quality.quick import battery_by_record, quick_score
from monitor.quality.score import entities_per_class, score
from monitor.sources.frames import read_frame
from monitor.windows.sample import Sample

STREAMS = {
    "luflow_july": Dataset("../streams/luflow_july.parquet", "label"),
    "luflow_december": Dataset("../streams/luflow_december.parquet", "label"),
    "westermo": Dataset("../streams/westermo.parquet", "NST_B_Label"),
}
NETWORKS = ((40, False, 0.2), (100, True, 0.1), (100, True, 0.3), (40, False, 0.3))
"""Hosts, whether their sizes are heavy-tailed, and the share that is wrongly labelled."""


def read(dataset: Dataset, folder: Path, **options: object) -> Sample:
    """With its addresses left in."""
    settings = study_settings(Settings(), label=dataset.label, **options)
    frame = dataset.frame(folder)
    return read_window(read_frame(frame), settings.streams[0], settings.battery).sample


def coin_flips(draw: Callable[[], Sample], rng: np.random.Generator) -> Iterator[Sample]:
    """Each entity gets a coin flip for a label. Only windows with ten entities a class count."""
    for _ in range(10_000):
        sample = draw()
        entities = sample.context.entities
        if entities.max() < 19:
            return
        flips = rng.integers(2, size=entities.max() + 1)
        if np.bincount(flips, minlength=2).min() >= 10:
            yield relabelled(sample, flips[entities])


def worthless(samples: Iterator[Sample], windows: int) -> dict[str, float]:
    found = [
        quick_score(sample, BatterySettings(seed=seed))
        for seed, sample in enumerate(islice(samples, windows))
    ]
    if not found:
        return {"windows": 0}
    return {
        "windows": len(found),
        "score": np.mean([one.score.overall.value for one in found]),
        "significant": np.mean([one.p_value <= 0.05 for one in found]),
    }


def partly_wrong(hosts: int, heavy: bool, share: float, draws: int, seed: int) -> dict[str, float]:
    """Two even classes, so the score should be 1 - 2 * share."""
    rng, rows = np.random.default_rng([seed, hosts]), []
    for at in range(draws):
        sample = network(rng, hosts, wrong=share, heavy=heavy)
        found = quick_score(sample, BatterySettings(seed=at)).score.overall
        ratio = find_mislabels(sample, np.ones(len(sample)), at).overall
        rows.append(
            {
                "score": found.value,
                "score covered": found.low <= 1 - 2 * share <= found.high,
                "ratio": ratio.value,
                "ratio covered": ratio.low <= share <= ratio.high,
            }
        )
    return pd.DataFrame(rows).mean().to_dict()


def published(sample: Sample) -> dict[str, object]:
    settings = BatterySettings()
    found, by_record = quick_score(sample, settings).score, battery_by_record(sample, settings)
    return {
        "entity": sample.context.entity,
        "entities": sorted(entities_per_class(sample).values())[:4],
        "score": found.overall.value,
        "by record": (score(by_record) if by_record else found).overall.value,
    }


def show(title: str, rows: dict[object, dict[str, object]]) -> None:
    print(title, pd.DataFrame.from_dict(rows, orient="index").round(3).to_string(), sep="\n")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--windows", type=int, default=400)
    arguments.add_argument("--draws", type=int, default=200)
    options = arguments.parse_args()
    rng = np.random.default_rng(options.seed)

    real = {name: read(one, options.folder) for name, one in (STREAMS | DATASETS).items()}
    real["ctu13_s11, all rows"] = read(DATASETS["ctu13_s11"], options.folder, sample=20_000)
    show("The publishers' labels", {name: published(sample) for name, sample in real.items()})

    coins = {
        name: worthless(coin_flips(lambda sample=sample: sample, rng), options.windows // 16)
        for name, sample in real.items()
        if sample.context.entity
    }
    made_up = coin_flips(lambda: network(rng, int(rng.integers(20, 120)), heavy=True), rng)
    coins["20 to 120 heavy-tailed"] = worthless(made_up, options.windows)
    coins["20 even"] = worthless(coin_flips(lambda: network(rng, 20), rng), options.windows // 4)
    show("A coin flip for each source", coins)

    print("A share of the hosts wrongly labelled: hosts, heavy-tailed, share")
    for case in NETWORKS:
        found = partly_wrong(*case, options.draws, options.seed)
        print(*case, {name: round(value, 3) for name, value in found.items()}, flush=True)


if __name__ == "__main__":
    main()
