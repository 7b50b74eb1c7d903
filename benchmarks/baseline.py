"""The published method's cost: scikit-learn's estimators, refitted for every labelling and fold."""

import pydoc
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import cpu_seconds
from monitor.arrays import Floats32
from monitor.battery.folds import Blocks, deal
from monitor.battery.pools import learners as declared
from monitor.battery.resample import resample
from monitor.config.battery import POOLS, BatterySettings

PAPER = POOLS["paper"]
PATHS = {name: one.path for name, one in declared(BatterySettings(pool="crowd")).items()}


def estimator(name: str, params: Mapping[str, Any], seed: int = 0) -> Any:
    model = pydoc.locate(PATHS[name])(**params)
    return model.set_params(random_state=seed) if "random_state" in model.get_params() else model


def loop_seconds(features: Floats32, labels: np.ndarray, learners: Sequence[str] = PAPER) -> float:
    """CPU seconds of a whole battery at scikit-learn's defaults, on a prepared matrix (n, f).

    One fit is timed for the true labelling and one per level, and each is scaled by the number
    of fits that it stands for.
    """
    settings = BatterySettings()
    codes = np.unique(labels, return_inverse=True)[1].astype(np.uint8)
    blocks = Blocks.within(None, codes)
    folds = deal(blocks.numbers, codes, settings.folds, np.random.default_rng(0))
    labellings = resample(codes, folds, blocks, BatterySettings(resamples=1))
    train, test = features[folds != 0], features[folds == 0]
    repeats = settings.folds * np.array([1] + [settings.resamples] * len(settings.levels))

    def refit(model: Any, labelling: np.ndarray) -> None:
        model.fit(train, labelling).predict(test)

    seconds = 0.0
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in learners:
            model = estimator(name, {})
            each = [cpu_seconds(partial(refit, model, one)) for one in labellings[folds != 0].T]
            seconds += repeats @ each
    return float(seconds)
