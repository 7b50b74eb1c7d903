"""Log-normal traffic of a few kinds, run through the whole pipeline."""

import copy
import functools

import numpy as np
import pandas as pd

from benchmarks.replay import Replay
from monitor.records.context import Context
from monitor.records.features import Feature, Features
from monitor.windows.pane import Pane
from monitor.windows.sample import Sample, Tags

FIELDS = ["duration", "bytes", "packets", "rate", "jitter"]
CENTRES = {
    "benign": (0, 0, 0, 0, 0),
    "scan": (7, 0, 3, 0, 0),
    "ddos": (0, 7, 0, 3, 0),
    "worm": (-5, -5, 0, 0, 4),
    "mimic": (0, 0, 0, 0, 3),
}
USUAL = {"benign": 0.7, "scan": 0.2, "ddos": 0.1}


def flows(random, count=1000, mix=USUAL):
    kinds = random.choice(len(mix), count, p=np.array([*mix.values()]) / sum(mix.values()))
    centres = np.array([CENTRES[name] for name in mix])
    values = np.exp(5 + (centres[kinds] + random.normal(size=(count, len(FIELDS)))) / 2)
    return pd.DataFrame(values, columns=FIELDS).assign(label=np.array([*mix])[kinds])


def pane_of(values, labels, number=0, columns=None):
    size = len(labels)
    columns = columns or [Feature(f"f{at}", False) for at in range(values.shape[1])]
    nothing = np.full(size, None, dtype=object)
    tags = Tags(
        labels=np.array(labels, dtype=object),
        keys=np.random.default_rng(number).random(size),
        screened=np.zeros(size, dtype=bool),
        times=np.full(size, np.nan),
        places=np.full(size, "flows:0", dtype=object),
        offsets=np.arange(size),
    )
    sample = Sample(
        Features(tuple(columns), values.astype(np.float32)), tags, nothing, Context.empty(size)
    )
    counts = {label: list(labels).count(label) for label in set(labels)}
    return Pane(counts, {}, sample, None, None, size, number, sample.take(np.arange(0)), {})


def renamed(**names):
    return lambda frame: frame.assign(label=frame.label.replace(names))


def shuffled(frame):
    return frame.assign(label=np.roll(frame.label, 1))


def flipped(share):
    """The records come in random order, so the first few are a random choice."""

    def flip(frame):
        other = np.where(frame.label == "benign", "scan", "benign")
        return frame.assign(label=np.where(frame.index < share * len(frame), other, frame.label))

    return flip


SWAP = renamed(scan="ddos", ddos="scan")


class Run:
    def __init__(self, panes=2, seed=0):
        self.replay = Replay(seed, panes)
        self.random = np.random.default_rng(seed)
        self.last = None

    @property
    def detector(self):
        return self.replay.detector

    def steps(self, number, change=None, **traffic):
        """The names of the alerts after each step."""
        names = []
        for _ in range(number):
            frame = flows(self.random, **traffic)
            self.last = self.replay.step(change(frame) if change else frame)
            names.append({alert.name for alert in self.last.alerts})
        return names


@functools.cache
def _healthy(panes):
    run = Run(panes)
    assert not any(run.steps(panes + 3))
    return run


def healthy(panes=2):
    """A run with a healthy past of `panes + 3` steps."""
    return copy.deepcopy(_healthy(panes))
