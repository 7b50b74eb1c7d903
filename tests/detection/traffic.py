"""Log-normal traffic of a few kinds from many hosts, run through the intake and the detector."""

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
KINDS = {  # the centre, the label and the rule
    "benign": ((0, 0, 0, 0, 0), "benign", None),
    "mail": ((0, -7, 0, 0, -5), "benign", None),
    "dns": ((-7, 0, -5, 0, 0), "benign", None),
    "scan": ((7, 0, 3, 0, 0), "scan", "2001"),
    "sweep": ((7, 0, -6, 0, 5), "scan", "2002"),
    "ddos": ((0, 7, 0, 3, 0), "ddos", "2003"),
    "worm": ((-5, -5, 0, 0, 4), "worm", "2004"),
    "mimic": ((0, 0, 0, 0, 3), "mimic", "2005"),
    "twin": ((2.1, 0, 0, 0, 0), "twin", "2006"),
}
USUAL = {"benign": 0.7, "scan": 0.2, "ddos": 0.1}
OFFICE = {"benign": 0.55, "mail": 0.04, "dns": 0.11, "scan": 0.12, "sweep": 0.08, "ddos": 0.1}


def flows(random, count=1000, mix=USUAL, hosts=None):
    """With `hosts`, each kind comes from so many, and the records have a labeller's fields. The
    column `kind` is for the faults, and is dropped before the records are read."""
    kinds = random.choice([*mix], count, p=np.array([*mix.values()]) / sum(mix.values()))
    centres, labels, rules = zip(*map(KINDS.get, kinds), strict=True)
    values = np.exp(5 + (np.array(centres) + random.normal(size=(count, len(FIELDS)))) / 2)
    frame = pd.DataFrame(values, columns=FIELDS).assign(label=labels, kind=kinds)
    if hosts is None:
        return frame
    host = random.integers([hosts.get(kind, 60) for kind in kinds])
    return frame.assign(
        src_ip=[f"10.0.{[*KINDS].index(kind)}.{n}" for kind, n in zip(kinds, host, strict=True)],
        rule_id=rules,
        sensor=np.char.add("probe-", (host % 4).astype(str)),
        labeller_version="1.4",
        site=np.where(random.random(count) < 0.9, "main", "annex"),
    )


def pane_of(values, labels, number=0, columns=None):
    size = len(labels)
    columns = columns or [Feature(f"f{at}", False) for at in range(values.shape[1])]
    tags = Tags(
        labels=np.array(labels, dtype=object),
        keys=np.random.default_rng(number).random(size),
        looks_rare=np.zeros(size, dtype=bool),
        times=np.full(size, np.nan),
        places=np.full(size, "flows:0", dtype=object),
        offsets=np.arange(size),
    )
    features, nothing = Features(tuple(columns), values.astype(np.float32)), np.full(size, None)
    sample = Sample(features, tags, nothing, Context.empty(size))
    counts = {label: list(labels).count(label) for label in set(labels)}
    return Pane(counts, {}, sample, None, None, size, number, sample.take(np.arange(0)), {})


def where(query, **values):
    """A fault that gives these values to the records that match."""

    def change(frame):
        hit = frame.eval(query)
        return frame.assign(**{name: frame[name].mask(hit, one) for name, one in values.items()})

    return change


def together(*changes):
    return lambda frame: functools.reduce(lambda done, change: change(done), changes, frame)


def renamed(**names):
    return lambda frame: frame.assign(label=frame.label.replace(names))


def shuffled(frame):
    return frame.assign(label=np.roll(frame.label, 1))


def flipped(share, to="scan"):
    """Benign becomes `to` and all else benign, in records that are spread evenly."""

    def flip(frame):
        other = np.where(frame.label == "benign", to, "benign")
        return frame.assign(label=np.where(frame.index * 0.618034 % 1 < share, other, frame.label))

    return flip


def around(past):
    """A rightly labelled burst of one new kind of scan, just where a past benign flow lay."""
    centre = past[past.label == "benign"][FIELDS].iloc[0].to_numpy()

    def burst(frame):
        blur = np.random.default_rng(frame.index[0]).normal(1, 0.01, (200, len(FIELDS)))
        frame = frame.copy()
        frame.loc[frame.index[::5], FIELDS] = centre * blur
        frame.loc[frame.index[::5], "label"] = "scan"
        return frame

    return burst


def eight_scanners(shared, label):
    """Eight of 40 scanners, each with traffic of its own, have this label. Their value of `sensor`
    is `shared` as a "sensor", with other hosts, or as a "network", among themselves."""

    def change(frame):
        host, scans = frame.src_ip.str.rsplit(".").str[-1].astype(int), frame.kind == "scan"
        tagged = (host < 8) & (scans if shared == "network" else True)
        return frame.assign(
            sensor=np.where(tagged, "a", "b"),
            jitter=frame.jitter * np.where(scans, 4.0**host, 1),
            label=frame.label.mask(tagged & scans, label),
        )

    return change


FEW = "src_ip in ('10.0.3.1', '10.0.3.2')"
SWAP = renamed(scan="ddos", ddos="scan")
NEW_RULE = where("kind == 'mail'", label="scan", rule_id="2099999")


class Run:
    def __init__(self, panes=2, seed=0, stream=None, **traffic):
        self.replay = Replay(seed, panes, **(stream or {}))
        self.random = np.random.default_rng(seed)
        self.traffic, self.rows, self.last = traffic, 0, None

    @property
    def detector(self):
        return self.replay.detector

    @property
    def incidents(self):
        """All so far, as their JSON."""
        return [incident.to_json() for incident in self.replay.incidents.values()]

    def steps(self, number, change=None, **traffic):
        """The names of the alerts after each step."""
        names = []
        for _ in range(number):
            frame = flows(self.random, **self.traffic | traffic)
            frame.index, self.rows = frame.index + self.rows, self.rows + len(frame)
            self.last = self.replay.step((change(frame) if change else frame).drop(columns="kind"))
            names.append(set(self.last.firing))
        return names

    def accept(self, *change):
        self.replay.note(self.detector.accept(*change))


@functools.cache
def _healthy(panes, office):
    run = Run(panes, **({"mix": OFFICE, "hosts": {}} if office else {}))
    assert not any(run.steps(panes + 3))
    return run


def healthy(panes=2):
    """A run with a healthy past of `panes + 3` steps, and no context."""
    return copy.deepcopy(_healthy(panes, False))


def office():
    """A run with a healthy past of 5,000 rows, with hosts, rules, sensors and a version."""
    return copy.deepcopy(_healthy(2, True))
