"""`labelmon compare` beside scikit-learn on the same folds: CPU seconds with one worker, and AUCs.

The command is held against scikit-learn's fits and its start-up, and the Python API after its first
call against the fits alone. scikit-learn is given the folds ready prepared.
"""

import compileall
import functools
import pickle
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import monitor
from benchmarks.common import cpu_seconds, labelmon, parser, run
from benchmarks.scikit_learn import ESTIMATORS, Split
from benchmarks.speed import ONE_WORKER, Inputs
from monitor.battery.folds import Blocks, deal
from monitor.comparison.fold import INNER_FOLDS, Fold
from monitor.comparison.result import Options
from monitor.config.battery import POOLS, BatterySettings
from monitor.config.stream import StreamSettings
from monitor.pipeline.offline import read_window
from monitor.runtime import tune_interpreter
from monitor.sources.files import read_files
from monitor.windows.sample import Sample

CASES = (
    "ctu13_s11@500",
    "unsw_nb15@500",
    "poqemon_qoe@1500",
    "ctu13_s11@5000",
    "unsw_nb15@5000",
    "iscx_vpn_14class@5000",
)
SET_ASIDE = ("cicids2017_stream@500", "cicids2017_stream@5000", "nsl_kdd@500", "nsl_kdd@5000")
"""These tables played no part in writing the models."""


def folds_of(sample: Sample) -> list[tuple[Split, Split]]:
    """The ten folds of a comparison with seed 0, each with the inner split that GML uses."""

    def split(train: np.ndarray, labels: np.ndarray, *test: np.ndarray) -> Any:
        order = np.random.default_rng(0).permutation(len(train))
        return train[order], labels[order], *test

    given = np.unique(sample.labels, return_inverse=True)[1].astype(np.uint8)
    blocks = Blocks.within(sample.context, given)
    features, given = sample.features.take(np.flatnonzero(blocks.first)), given[blocks.first]
    units = blocks.without_twins().units
    fold_of, folds = deal(units, given, 10, np.random.default_rng(0)), []
    for number in np.unique(fold_of):
        fold = Fold.of(features, given, units, fold_of == number, Options(), 0)
        train, labels = fold.train, fold.labels
        held = deal(fold.blocks, labels, INNER_FOLDS, np.random.default_rng(0)) == 0
        inner = split(train[~held], labels[~held], train[held], labels[held])
        folds.append((split(train, labels, fold.test, given[fold_of == number]), inner))
    return folds


def scikit_learn(path: Path, rows: int, pools: Sequence[str]) -> Any:
    battery = BatterySettings(sample=rows)
    sample = read_window(read_files([path]), StreamSettings(name="file"), battery).sample
    names = sorted({name for pool in pools for name in POOLS[pool]})
    job = path.with_suffix(".pickle")
    job.write_bytes(pickle.dumps((names, folds_of(sample))))
    return run(sys.executable, "-m", "benchmarks.scikit_learn", job).json()


def report(path: Path, rows: int, pool: str, peer: Any) -> None:
    call = functools.partial(monitor.compare, pd.read_csv(path), pool=pool, workers=1)
    call(folds=2, sample=500)
    api = cpu_seconds(lambda: call(sample=rows))
    command = labelmon("compare", path, "--pool", pool, "--sample", rows, *ONE_WORKER)
    fits = sum(peer["seconds"][name] for name in POOLS[pool])
    script, learners = fits + peer["start_up"], command.json()["learners"]
    gaps = {
        name: np.subtract(list(one["auc"].values()), peer["auc"][name])
        for name, one in learners.items()
    }
    worst = max(gaps, key=lambda name: np.abs(gaps[name]).max())
    costs = (
        f"{name} {learners[name]['cpu_seconds']:.2f}/{peer['seconds'][name]:.2f}"
        for name in POOLS[pool]
        if name in ESTIMATORS
    )
    print(
        f"  {pool}: command {command.cpu:.2f} s against {script:.2f} ({script / command.cpu:.1f}x),"
        f" {command.megabytes:.0f} MB. API {api:.2f} s against {fits:.2f} ({fits / api:.1f}x)\n"
        f"    largest gap in mean AUC {max(abs(gap.mean()) for gap in gaps.values()):.4f},"
        f" in one class's {np.abs(gaps[worst]).max():.4f} ({worst})\n"
        f"    seconds here/there: {', '.join(costs)}",
        flush=True,
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--cases", nargs="*", default=CASES + SET_ASIDE, metavar="TABLE@ROWS")
    arguments.add_argument("--pools", nargs="*", default=["paper"], choices=["paper", "crowd"])
    chosen = arguments.parse_args()
    tune_interpreter()
    compileall.compile_dir(Path(monitor.__file__).parent, quiet=1)  # as installing a wheel does
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        inputs = Inputs(chosen.folder, Path(scratch))
        for case in chosen.cases:
            table, rows = case.split("@")
            print(f"{table}, {rows} rows", *["(set aside)"] * (case in SET_ASIDE))
            path = inputs.file(table, int(rows))
            peer = scikit_learn(path, int(rows), chosen.pools)
            for pool in chosen.pools:
                report(path, int(rows), pool, peer)


if __name__ == "__main__":
    main()
