"""Each kernel's cost beside scikit-learn's loop."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.baseline import PAPER, PATHS, loop_seconds
from benchmarks.common import DATASETS, cpu_seconds, parser
from benchmarks.score import sample_of
from monitor.arrays import Bytes
from monitor.battery.cross_validation import CrossValidation
from monitor.battery.kernels import LIGHT, kernel_for
from monitor.config.battery import BatterySettings
from monitor.records.features import Feature, Features

TIMED = ("unsw_nb15", "ctu13_s11", "iscx_vpn_14class")


def validation_of(name: str, folder: Path) -> CrossValidation:
    """A battery on a sample of a table."""
    dataset = DATASETS[name]
    frame = sample_of(dataset.frame(folder).drop(columns=list(dataset.leaks)), dataset.label, 0)
    labels = pd.factorize(frame.pop(dataset.label))[0].astype(np.uint8)
    text = frame.select_dtypes(exclude=["number", "bool"]).columns
    frame[text] = frame[text].apply(lambda column: pd.factorize(column)[0])
    values = frame.replace([np.inf, -np.inf], np.nan).to_numpy(np.float32)
    features = Features(tuple(Feature(field, field in text) for field in frame), values)
    return CrossValidation.lay_out(features, labels, BatterySettings())


def out_of_fold(
    validation: CrossValidation, name: str, params: dict[str, Any], columns: int | None
) -> Bytes:
    """A kernel's predictions for the first labellings, or for all."""
    kernel, labellings = kernel_for(PATHS[name], params), validation.labellings[:, :columns]
    predictions = np.empty_like(labellings)
    for held in validation.folds == 0, validation.folds == 1:
        train, test = validation.features[~held], validation.features[held]
        predictions[held] = kernel.predict(
            train, labellings[~held], test, validation.classes, validation.seed
        )
    return predictions


def costs(validation: CrossValidation) -> pd.DataFrame:
    """CPU seconds of a whole battery."""
    table = {}
    for name in PATHS:
        out_of_fold(validation, name, {}, 1)  # compiles
        table[name] = {
            "loop": loop_seconds(validation.features, validation.labellings[:, 0], [name]),
            "kernel": cpu_seconds(partial(out_of_fold, validation, name, {}, None)),
        }
        if name in PAPER:
            table[name]["light"] = cpu_seconds(
                partial(out_of_fold, validation, name, LIGHT[name], None)
            )
    seconds = pd.DataFrame(table).T
    seconds.loc["the paper's six"] = seconds.loc[list(PAPER)].sum()
    return seconds.join(seconds[["kernel", "light"]].rdiv(seconds["loop"], axis=0), rsuffix=" gain")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("tables", nargs="*", help=f"some of {', '.join(DATASETS)}")
    options = arguments.parse_args()
    for name in options.tables or TIMED:
        validation = validation_of(name, options.folder)
        print(f"\n{name}: {validation.features.shape}, {validation.classes} classes")
        print(costs(validation).round(2).to_string(), flush=True)


if __name__ == "__main__":
    main()
