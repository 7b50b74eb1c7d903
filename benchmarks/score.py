"""Whether the score is right: beside a default random forest, and where the answer is known."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from benchmarks.common import DATASETS, Dataset, parser
from benchmarks.synthetic import judge, separable, window
from monitor.arrays import Floats, Ints
from monitor.config.battery import POOLS
from monitor.config.overrides import study_settings
from monitor.config.settings import Settings
from monitor.pipeline import offline
from monitor.quality.score import score
from monitor.sources.frames import read_frame

SEEDS = range(5)
BALANCES = {"50/50": (0.5, 0.5), "90/10": (0.9, 0.1), "five classes": (0.5, 0.25, 0.15, 0.07, 0.03)}
SHUFFLED = (0, 0.1, 0.2, 0.3, 0.5, 0.7, 1)
QUICK = {"levels": [1], "learners": POOLS["paper"]}
"""All that the score depends on."""


def sample_of(frame: pd.DataFrame, label: str, seed: int) -> pd.DataFrame:
    """5,000 rows, less the classes that labelmon would set aside, so that it takes them all."""
    sample = frame.sample(min(5000, len(frame)), random_state=seed)
    return sample[sample.groupby(label)[label].transform("size") >= 10]


def plain_forest(frame: pd.DataFrame, label: str, folds: int, seed: int) -> tuple[Ints, Floats]:
    """Class numbers and out-of-fold probabilities, by scikit-learn alone. Text becomes codes."""
    values = frame.drop(columns=label).apply(
        lambda field: field if pd.api.types.is_numeric_dtype(field) else field.factorize()[0]
    )
    labels = frame[label].astype(str).factorize(sort=True)[0]
    return labels, cross_val_predict(
        RandomForestClassifier(random_state=seed),
        values.astype(float).replace([np.inf, -np.inf], np.nan),
        labels,
        cv=StratifiedKFold(folds, shuffle=True, random_state=seed),
        method="predict_proba",
    )


def score_and_forest(frame: pd.DataFrame, label: str, seed: int) -> tuple[float, float]:
    """The score, and the forest's kappa, on the same rows and with as many folds."""
    sample = sample_of(frame, label, seed)
    settings = study_settings(Settings(), label=label, seed=seed, workers=1, **QUICK)
    assessment = offline.assess(read_frame(sample), settings)
    labels, probabilities = plain_forest(sample, label, settings.battery.folds, seed)
    return assessment.score.overall.value, cohen_kappa_score(labels, probabilities.argmax(axis=1))


def beside_forest(name: str, dataset: Dataset, folder: Path) -> None:
    frame = dataset.frame(folder).drop(columns=list(dataset.leaks))
    ours, forest = np.mean([score_and_forest(frame, dataset.label, seed) for seed in SEEDS], axis=0)
    print(f"{name:20} score {ours:.3f}  forest {forest:.3f}  {ours - forest:+.3f}", flush=True)


def shuffle_error(shares: tuple[float, ...], shuffled: float, seed: int, records: int) -> float:
    """The score less 1 - q, on separable classes with a share q of the labels shuffled."""
    sample = separable(np.random.default_rng(seed), records, shares, shuffled)
    return score(judge(sample, resamples=31, **QUICK)).overall.value - (1 - shuffled)


def coverage(records: int, rare: float, windows: int = 200) -> float:
    """How often the interval holds the mean score of windows of overlapping classes."""
    rng = np.random.default_rng(0)
    estimates = []
    for _ in range(windows):
        labels = (np.arange(records) < rare * records).astype(int)
        sample = window(rng.normal(1.5 * labels[:, None], size=(records, 4)), labels)
        estimates.append(score(judge(sample, resamples=15, **QUICK)).overall)
    mean = np.mean([estimate.value for estimate in estimates])
    return float(np.mean([estimate.low <= mean <= estimate.high for estimate in estimates]))


def main() -> None:
    folder = parser(__doc__).parse_args().folder
    print("Means over five seeds")
    for name, dataset in DATASETS.items():
        beside_forest(name, dataset, folder)
    print("Score less 1 - q on 5,000 records, for q =", *SHUFFLED)
    for name, shares in BALANCES.items():
        errors = np.array([[shuffle_error(shares, q, s, 5000) for s in SEEDS] for q in SHUFFLED])
        means = (f"{mean:+.3f}" for mean in errors.mean(axis=1))
        print(f"{name:13}", *means, f" worst single window {np.abs(errors).max():.3f}", flush=True)
    for records, rare in ((1000, 0.5), (500, 0.04)):
        held = coverage(records, rare)
        print(
            f"95% intervals that hold the mean, {records} records, {rare:.0%} attacks: {held:.1%}"
        )


if __name__ == "__main__":
    main()
