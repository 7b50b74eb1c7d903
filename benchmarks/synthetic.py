"""Made-up windows whose right answer is known, and a direct way into the battery."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from monitor.arrays import Floats, Texts
from monitor.battery.online import OnlineLearners
from monitor.battery.result import BatteryResult
from monitor.battery.run import run_battery
from monitor.config.battery import BatterySettings
from monitor.records.features import Feature, Features

Window = tuple[Features, Texts]


def window(values: Floats, labels: Sequence[Any]) -> Window:
    columns = tuple(Feature(f"f{index}", False) for index in range(values.shape[1]))
    return Features(columns, values.astype(np.float32)), np.array([*map(str, labels)], dtype=object)


def noise(rng: np.random.Generator, records: int, shares: Sequence[float]) -> Window:
    """Labels that have nothing to do with the features, sorted by class. Half of the features
    take few values, as those of flows do, so that neighbours tie."""
    values = np.hstack([rng.lognormal(size=(records, 3)), rng.integers(3, size=(records, 3))])
    return window(values, _labels(records, shares))


def separable(
    rng: np.random.Generator, records: int, shares: Sequence[float], shuffled: float = 0
) -> Window:
    """One cloud per class, far apart in ten features, with a share of the labels shuffled."""
    labels = _labels(records, shares)
    values = rng.normal(rng.normal(scale=4, size=(len(shares), 10))[labels])
    drawn = rng.permutation(records)[: round(shuffled * records)]
    labels[drawn] = rng.permutation(labels[drawn])
    return window(values, labels)


def _labels(records: int, shares: Sequence[float]) -> Any:
    return np.repeat(
        np.arange(len(shares)), np.diff(np.round(np.cumsum([0, *shares]) * records)).astype(int)
    )


def judge(
    sample: Window, online: OnlineLearners | None = None, /, **settings: Any
) -> BatteryResult:
    with ThreadPoolExecutor(1) as executor:
        return run_battery(*sample, BatterySettings(**settings), executor, online=online)
