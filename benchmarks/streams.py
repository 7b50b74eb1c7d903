"""The public data as streams with their addresses, a labeller's fields, and faults to inject."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import DATASETS
from monitor.arrays import Bools, Floats, Ints, Texts

NEW_RULE, NEW_VERSION, BAD_SENSOR = "2099999", "3.0.0", "probe-2"


class Source(NamedTuple):
    data: str
    benign: str
    family: str | None = None
    """The field that names the kind of attack. Each kind gets a rule."""
    host: str | None = None
    time: str | None = None
    port: str | None = None
    """A field by which a new rule could pick traffic."""
    rows: slice = slice(None)
    label: str | None = None
    """Another label field than the table's usual one."""
    held_out: bool = False
    """It is reported apart from the streams that guided the design."""


_LUFLOW = {
    "benign": "benign",
    "family": "label",
    "host": "src_ip",
    "time": "ts",
    "port": "dest_port",
}
SOURCES = {
    "unsw_nb15": Source("unsw_nb15", "0", "attack_cat", port="service"),
    "nsl_kdd": Source("nsl_kdd", "normal", "label", port="service"),
    "cicids2017_stream": Source("cicids2017_stream", "0"),
    "iot23": Source("iot23", "Benign", "detailed-label", "id.orig_h", "ts", "id.resp_p"),
    "ctu13_s11": Source("ctu13_s11", "0", host="SrcAddr", port="Dport"),
    "luflow_july_a": Source("luflow_july", **_LUFLOW, rows=slice(150_000)),
    "luflow_december_a": Source("luflow_december", **_LUFLOW, rows=slice(55_000)),
    "luflow_july_b": Source("luflow_july", **_LUFLOW, rows=slice(150_000, None)),
    "luflow_december_b": Source("luflow_december", **_LUFLOW, rows=slice(55_000, None)),
    "cicddos2019_dns": Source("cicddos2019_dns", "0", host="src_ip"),
    "cicids2017_7class": Source("cicids2017_7class", "Normal Traffic", "Attack Type"),
    "luflow_december_backwards": Source(
        "luflow_december",
        **_LUFLOW | {"time": None},
        rows=slice(220_000, 55_000, -1),
        held_out=True,
    ),
    "unsw_nb15_families": Source(
        "unsw_nb15", "Normal", port="service", label="attack_cat", held_out=True
    ),
    "nsl_kdd_backwards": Source(
        "nsl_kdd", "normal", "label", port="service", rows=slice(None, None, -1), held_out=True
    ),
    "cicids2017_7class_backwards": Source(
        "cicids2017_7class",
        "Normal Traffic",
        "Attack Type",
        rows=slice(None, None, -1),
        held_out=True,
    ),
    "iscx_vpn": Source("iscx_vpn_14class", "BROWSING", held_out=True),
}


class Fault(NamedTuple):
    kind: str
    frame: pd.DataFrame
    """The stream as it would be if the fault had always been there."""
    cause: tuple[str, str] | None = None
    """None for one that is spread evenly."""


@dataclass(frozen=True)
class Stream:
    name: str
    source: Source
    frame: pd.DataFrame
    """With `label`, the labeller's fields and decoys for them."""
    traffic: pd.DataFrame
    """The fields that describe it, as the peers need them."""

    @classmethod
    def load(cls, name: str, folder: Path) -> Self:
        source = SOURCES[name]
        if dataset := DATASETS.get(source.data):
            frame, label, leaks = dataset.frame(folder / "tables"), dataset.label, dataset.leaks
        else:
            frame = pd.read_parquet(folder / "streams" / f"{source.data}.parquet")
            label, leaks = "label", ("ts", "src_ip", "dest_ip", "src_port")
        frame = frame[source.rows].reset_index(drop=True)
        labels = frame[source.label or label].astype(str).to_numpy(object)
        families = frame[source.family or source.label or label].astype(str).fillna("-")
        second_labels = {label, source.label, source.family, "difficulty"} & set(frame)
        frame = frame.drop(columns=list(second_labels))
        traffic = frame.drop(columns=list(set(leaks) & set(frame)))
        rules = (2_000_001 + families.factorize()[0]).astype(str).astype(object)
        spread = source.host and frame[source.host].nunique() >= 100
        hosts = frame[source.host].astype(str) if spread else frame.index.astype(str)
        frame = frame.assign(
            label=labels,
            rule_id=np.where(labels == source.benign, None, rules),
            **_labeller_fields(np.array([zlib.crc32(host.encode()) for host in hosts])),
        )
        return cls(name, source, frame, traffic)

    @property
    def labels(self) -> Texts:
        return self.frame.label.to_numpy(object)

    def ends(self, size: int | None) -> Ints:
        """Where panes of this size begin, and the last one ends. Without a size, each minute."""
        if size:
            return np.arange(0, len(self.frame) + 1, size)
        minutes = np.maximum.accumulate(self.frame[self.source.time].to_numpy(float) // 60)
        return np.flatnonzero(np.diff(minutes, prepend=-1))

    @cached_property
    def _numbers(self) -> Floats:
        coded = self.traffic.apply(
            lambda field: field if pd.api.types.is_numeric_dtype(field) else field.factorize()[0]
        )
        return coded.astype(float).replace([np.inf, -np.inf], np.nan).fillna(-1).to_numpy()

    def known(self, rows: slice) -> Bools:
        """Of these records, those whose right label a forest learns from all before them."""
        forest = RandomForestClassifier(10, random_state=0, max_samples=min(rows.start, 10_000))
        forest.fit(self._numbers[: rows.start], self.labels[: rows.start])
        return forest.predict(self._numbers[rows]) == self.labels[rows]

    def flipped(self, shares: object, seed: int) -> pd.DataFrame:
        """Each label gives way to another with this probability: one, or one per record."""
        random = np.random.default_rng(seed)
        classes, codes = np.unique(self.labels, return_inverse=True)
        others = classes[(codes + random.integers(1, len(classes), len(codes))) % len(classes)]
        flips = random.random(len(codes)) < shares
        return self.frame.assign(label=np.where(flips, others, self.labels))

    def faults(self, ahead: slice, seed: int) -> Iterator[Fault]:
        """Faults that suit the records ahead."""
        frame, labels, benign = self.frame, self.labels, self.source.benign
        attack = frame.label[labels != benign].mode()[0]
        swapped = frame.label.replace({benign: attack, attack: benign})
        yield Fault("3% flips", self.flipped(0.03, seed + ahead.start))
        yield Fault("swap", frame.assign(label=swapped))
        yield Fault("stuck on benign", frame.assign(label=benign))
        broken = swapped.where(frame.sensor == BAD_SENSOR, frame.label)
        yield Fault("sensor", frame.assign(label=broken), ("sensor", BAD_SENSOR))

        rules = _sizeable(frame.rule_id[ahead], 1)
        for rule in dict.fromkeys(rules[:1] + rules[-1:]):  # the largest and the smallest
            lost = frame.rule_id == rule
            quiet = {"label": frame.label.mask(lost, benign), "rule_id": frame.rule_id.mask(lost)}
            yield Fault("lost rule", frame.assign(**quiet), ("rule_id", rule))
        if rules:
            upgraded = frame.label.mask(frame.rule_id == rules[0], "reclassified")
            changed = frame.assign(label=upgraded, labeller_version=NEW_VERSION)
            yield Fault("version", changed, ("labeller_version", NEW_VERSION))
        if port := self.source.port:
            ports = frame[port].where(labels == benign)
            for value in _sizeable(ports[ahead], 0.5)[-1:]:
                hit = ports == value
                loud = {"label": frame.label.mask(hit, attack)}
                loud["rule_id"] = frame.rule_id.mask(hit, NEW_RULE)
                yield Fault("new rule", frame.assign(**loud), ("rule_id", NEW_RULE))


def _sizeable(values: pd.Series, most: float) -> list[str]:
    """The values of at least 3% of the records, the commonest first."""
    shares = values.value_counts() / len(values)
    return shares.index[shares.between(0.03, most)].tolist()


def _labeller_fields(hosts: Ints) -> dict[str, object]:
    """A sensor and a version, and decoys: one that follows the host, one that is merely common,
    one that changes all the time, and an upgrade now and then that changes no label."""
    rows, random = np.arange(len(hosts)), np.random.default_rng(0)
    return {
        "sensor": np.char.add("probe-", (hosts % 4).astype(str)),
        "labeller_version": "2.3.1",
        "vlan": hosts // 4 % 3 + 100,
        "site": np.where(random.random(len(rows)) < 0.9, "main", "annex"),
        "export_batch_id": np.char.add("b", (rows // 700).astype(str)),
        "agent_version": np.char.add("8.1.", (rows // 37_300).astype(str)),
    }
