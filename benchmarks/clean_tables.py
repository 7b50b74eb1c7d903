"""The tables that `benchmarks.clean` cleans, the faults that it puts in them, and its peer."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import DATASETS, Dataset

_PLACES = ("src_ip", "dest_ip", "src_port", "ts")
TABLES = {name: (f"tables/{one.file}", one) for name, one in DATASETS.items()} | {
    name: (f"streams/{name}.parquet", Dataset(f"{name}.parquet", "label", _PLACES))
    for name in ("luflow_december", "luflow_july")
}
TUNED_ON = ("luflow_december", "unsw_nb15", "cicids2017_7class", "nsl_kdd", "iot23")
SET_ASIDE = ("luflow_july", "cicids2017_stream", "cicddos2019_dns", "ctu13_s11", "iscx_vpn_14class")
_ANSWERS = ("id", "attack_cat", "difficulty", "detailed-label")
"""These would give a changed label away. Addresses and times stay in the file that is cleaned."""


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    """With the publisher's labels in `label`."""
    points: np.ndarray
    """What the peer and the forest learn from."""

    @classmethod
    def read(cls, name: str, folder: Path) -> "Table":
        path, dataset = TABLES[name]
        frame = dataset.frame((folder / path).parent).rename(columns={dataset.label: "label"})
        frame = frame.drop(columns=list(_ANSWERS), errors="ignore").astype({"label": str})
        fields = frame.drop(columns=["label", *dataset.leaks], errors="ignore")
        numbers = fields.apply(
            lambda one: one if pd.api.types.is_numeric_dtype(one) else one.factorize()[0]
        )
        return cls(frame, np.nan_to_num(numbers.to_numpy(float), nan=-1, posinf=-1, neginf=-1))

    @property
    def labels(self) -> np.ndarray:
        return self.frame["label"].to_numpy(object)

    def take(self, rows: np.ndarray) -> "Table":
        return Table(self.frame.iloc[rows].reset_index(drop=True), self.points[rows])


def flipped(labels: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Each label becomes any other class with this chance."""
    random = np.random.default_rng(seed)
    classes, codes = np.unique(labels, return_inverse=True)
    moves = random.integers(1, len(classes), len(codes)) * (random.random(len(codes)) < share)
    return classes[(codes + moves) % len(classes)]


def cleanlab(points: np.ndarray, labels: np.ndarray, kept: Path | None) -> dict[str, np.ndarray]:
    """Its ranking, its verdicts and its CPU seconds, without imports or reading. `kept` is a file
    that saves the next run the work."""
    if kept and kept.exists():
        return dict(np.load(kept))
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    started, codes = time.process_time(), np.unique(labels, return_inverse=True)[1]
    probabilities = cross_val_predict(
        HistGradientBoostingClassifier(random_state=0),
        points,
        codes,
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
        method="predict_proba",
    )
    found = {
        "suspect": find_label_issues(codes, probabilities, n_jobs=1),
        "confidence": 1 - get_label_quality_scores(codes, probabilities),
        "cpu": np.array(time.process_time() - started),
    }
    if kept:
        np.savez(kept, **found)
    return found
