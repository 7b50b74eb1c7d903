"""The public tables as streams with labelling faults, and a replay that can branch."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from benchmarks.common import DATASETS
from monitor.arrays import Texts
from monitor.assessment import Assessment
from monitor.config.settings import Settings
from monitor.pipeline.evaluator import Evaluator
from monitor.pipeline.intake import Intake
from monitor.pipeline.offline import threads
from monitor.sources.frames import read_frame

STEP = 1000
STREAMS = {  # the benign class, and the field that names the attack family
    "unsw_nb15": ("0", "attack_cat"),
    "nsl_kdd": ("normal", "label"),
    "cicids2017_stream": ("0", None),
    "cicddos2019_dns": ("0", None),
    "iot23": ("Benign", "detailed-label"),
    "ctu13_s11": ("0", None),
}


@dataclass(frozen=True)
class Stream:
    name: str
    frame: pd.DataFrame
    """Without the label, and without the fields that give it away."""
    labels: Texts
    benign: str
    families: Texts | None

    @classmethod
    def load(cls, name: str, folder: Path) -> Self:
        dataset, (benign, family) = DATASETS[name], STREAMS[name]
        frame = dataset.frame(folder)
        return cls(
            name,
            frame.drop(columns=[dataset.label, *dataset.leaks]),
            frame[dataset.label].astype(str).to_numpy(object),
            benign,
            frame[family].fillna("-").to_numpy(object) if family else None,
        )

    @property
    def steps(self) -> int:
        return len(self.labels) // STEP

    def pane(self, step: int, labels: Texts | None = None) -> pd.DataFrame:
        rows = slice(step * STEP, (step + 1) * STEP)
        return self.frame.iloc[rows].assign(label=(self.labels if labels is None else labels)[rows])

    def flipped(self, shares: object, seed: int) -> Texts:
        """Each label gives way to another with this probability: one, or one per record."""
        random = np.random.default_rng(seed)
        classes, codes = np.unique(self.labels, return_inverse=True)
        others = classes[(codes + random.integers(1, len(classes), len(codes))) % len(classes)]
        return np.where(random.random(len(codes)) < shares, others, self.labels)

    def faults(self, step: int, seed: int) -> Iterator[tuple[str, Texts]]:
        """Labels for the whole stream under each fault that would change 2% of the next 4,000."""
        ahead = slice(step * STEP, (step + 4) * STEP)
        attacks = self.labels != self.benign
        attack = pd.Series(self.labels[attacks]).mode()[0]
        swapped = pd.Series(self.labels).replace({self.benign: attack, attack: self.benign})
        faults = [
            ("3% flips", self.flipped(0.03, seed + step)),
            ("swap", swapped.to_numpy(object)),
            ("stuck on benign", np.full_like(self.labels, self.benign)),
        ]
        if self.families is not None:
            counts = pd.Series(self.families[ahead][attacks[ahead]]).value_counts()
            large = counts.index[counts >= 0.02 * 4 * STEP].tolist()
            for family in dict.fromkeys(large[:1] + large[-1:]):  # the largest and the smallest
                lost = np.where(self.families == family, self.benign, self.labels)
                faults.append(("family lost", lost))
        for name, labels in faults:
            if np.mean(labels[ahead] != self.labels[ahead]) >= 0.02:
                yield name, labels


class Replay:
    """The pipeline of `labelmon replay`, fed one pane of any size at a time."""

    def __init__(self, seed: int, panes: int = 2) -> None:
        window = {"size": f"{panes}s", "step": "1s"}
        settings = Settings.model_validate(
            {
                "battery": {
                    "levels": [1],
                    "resamples": 19,
                    "seed": seed,
                    "learners": ["knn", "rf"],
                },
                "streams": [{"name": "table", "windows": [window]}],
            }
        )
        self._time = 1_700_000_000
        self._intake = Intake(settings.streams[0], settings.battery)
        (self._track,) = self._intake.tracks.values()
        self.evaluator = Evaluator(settings, "table", self._track)

    def step(self, pane: pd.DataFrame) -> Assessment:
        for chunk in read_frame(pane):
            self._intake.feed(replace(chunk, times=np.full(len(chunk.offsets), self._time + 0.5)))
        self._time += 1
        self._intake.advance(self._time)
        step = self._track.step()
        assert step is not None
        with threads(1) as executor:
            assessment = self.evaluator.evaluate(step, (), executor)
        assert not assessment.failures, assessment.failures
        return assessment

    def fires(self, pane: pd.DataFrame) -> bool:
        return bool(self.step(pane).findings.alerts)

    def steps_until(self, firing: bool, panes: Iterator[pd.DataFrame]) -> int | None:
        steps = (step for step, pane in enumerate(panes, 1) if self.fires(pane) == firing)
        return next(steps, None)

    def branch(self) -> Self:
        return copy.deepcopy(self)
