"""Each kernel's cost beside scikit-learn's loop, and the default pool's kappa beside a forest's."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from benchmarks.baseline import PAPER, PATHS, estimator, loop_seconds
from benchmarks.common import DATASETS, cpu_seconds, parser
from monitor.arrays import Bytes
from monitor.battery.kernels import LIGHT, kernel_for
from monitor.battery.trial import Trial
from monitor.config.battery import BatterySettings
from monitor.records.features import Feature, Features

ROWS = 5000
SEEDS = 5
TIMED = ("unsw_nb15", "ctu13_s11", "iscx_vpn_14class")


def trial_of(name: str, folder: Path, seed: int, resamples: int = 100) -> Trial:
    """A battery on a uniform sample of a table, without its classes of under ten rows."""
    dataset = DATASETS[name]
    frame = dataset.frame(folder).drop(columns=list(dataset.leaks))
    frame = frame.sample(min(ROWS, len(frame)), random_state=seed)
    frame = frame[frame.groupby(dataset.label).transform("size") >= 10]
    labels = pd.factorize(frame.pop(dataset.label))[0].astype(np.uint8)
    text = frame.select_dtypes(exclude=["number", "bool"]).columns
    frame[text] = frame[text].apply(lambda column: pd.factorize(column)[0])
    values = frame.replace([np.inf, -np.inf], np.nan).to_numpy(np.float32)
    features = Features(tuple(Feature(field, field in text) for field in frame), values)
    return Trial.lay_out(features, labels, BatterySettings(seed=seed, resamples=resamples))


def out_of_fold(trial: Trial, name: str, params: dict[str, Any], columns: int | None) -> Bytes:
    """A kernel's predictions for the first labellings, or for all."""
    kernel, labellings = kernel_for(PATHS[name], params), trial.labellings[:, :columns]
    predictions = np.empty_like(labellings)
    for held in trial.folds == 0, trial.folds == 1:
        train, test = trial.features[~held], trial.features[held]
        predictions[held] = kernel.predict(
            train, labellings[~held], test, trial.classes, trial.seed
        )
    return predictions


def kernel_kappa(trial: Trial, name: str, params: dict[str, Any]) -> float:
    return cohen_kappa_score(trial.labellings[:, 0], out_of_fold(trial, name, params, 1)[:, 0])


def estimator_kappa(trial: Trial, name: str) -> float:
    labels = trial.labellings[:, 0]
    predictions = np.empty_like(labels)
    for held in trial.folds == 0, trial.folds == 1:
        model = estimator(name, {}, trial.seed).fit(trial.features[~held], labels[~held])
        predictions[held] = model.predict(trial.features[held])
    return cohen_kappa_score(labels, predictions)


def costs(trial: Trial) -> pd.DataFrame:
    """CPU seconds of a whole battery."""
    table = {}
    for name in PATHS:
        out_of_fold(trial, name, {}, 1)  # compiles
        table[name] = {
            "loop": loop_seconds(trial.features, trial.labellings[:, 0], [name]),
            "kernel": cpu_seconds(partial(out_of_fold, trial, name, {}, None)),
        }
        if name in PAPER:
            table[name]["light"] = cpu_seconds(partial(out_of_fold, trial, name, LIGHT[name], None))
    seconds = pd.DataFrame(table).T
    seconds.loc["the paper's six"] = seconds.loc[list(PAPER)].sum()
    return seconds.join(seconds[["kernel", "light"]].rdiv(seconds["loop"], axis=0), rsuffix=" gain")


def kappas(trial: Trial) -> dict[str, float]:
    forest = estimator_kappa(trial, "rf")
    light = max(kernel_kappa(trial, name, params) for name, params in LIGHT.items())
    return {
        "classes": trial.classes,
        "scikit-learn forest": forest,
        "kernel forest": kernel_kappa(trial, "rf", {}),
        "default pool": light,
        "shortfall": forest - light,
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("measure", choices=["cost", "kappa"])
    arguments.add_argument("tables", nargs="*", help=f"some of {', '.join(DATASETS)}")
    options = arguments.parse_args()
    if options.measure == "cost":
        for name in options.tables or TIMED:
            trial = trial_of(name, options.folder, seed=0)
            print(f"\n{name}: {trial.features.shape}, {trial.classes} classes")
            print(costs(trial).round(2).to_string(), flush=True)
    else:
        means = {}
        for name in options.tables or DATASETS:
            trials = (trial_of(name, options.folder, seed, resamples=1) for seed in range(SEEDS))
            means[name] = pd.DataFrame(map(kappas, trials)).mean()
        print(pd.DataFrame(means).T.round(3).to_string())


if __name__ == "__main__":
    main()
