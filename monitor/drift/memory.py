"""A bounded sample, per class, of past records that were not contradicted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitor.arrays import Bools, Floats, Ints, Texts, Tree
from monitor.drift.batch import MAX_CLASSES, Batch
from monitor.drift.witnesses import distinct
from monitor.records.features import Feature, Features
from monitor.stored import dump, load
from monitor.windows.sampling import class_rows, smallest

CAPACITY = 4000
"""Distinct vectors, shared evenly among the classes that can fill their part."""
INTAKE = 1000
"""The most that one batch adds."""
QUARANTINE = 2
"""For so many batches new records are witnesses, but displace nothing and can be taken back."""
MIX_BATCHES = 200
"""The shares of the classes are averaged over about so many batches."""


@dataclass(frozen=True)
class Remembered:
    """One entry per distinct pair of vector and label."""

    features: Features
    labels: Texts
    copies: Floats
    born: Ints
    """The number of the newest batch that held it."""
    keys: Floats
    """Uniform random numbers. The smaller, the longer it is kept."""
    successors: Texts
    """The class that its own was accepted to become, if any."""

    def __len__(self) -> int:
        return len(self.labels)

    @classmethod
    def new(cls, features: Features, labels: Texts, keys: Floats, born: int) -> Self:
        size = len(labels)
        nobody = np.full(size, None, dtype=object)
        return cls(features, labels, np.ones(size), np.full(size, born), keys, nobody)

    def take(self, rows: Ints) -> Self:
        arrays = {name: array[rows] for name, array in self._arrays().items()}
        return type(self)(self.features.take(rows), **arrays)

    def where(self, kept: Bools) -> Self:
        return self.take(np.flatnonzero(kept))

    def joined(self, other: Self) -> Self:
        features = Features.concat([self.features, other.features], other.features.columns)
        arrays = {
            name: np.concatenate([array, getattr(other, name)])
            for name, array in self._arrays().items()
        }
        return type(self)(features, **arrays)

    def merged(self) -> Self:
        """With repeats added up."""
        codes = np.unique(self.labels, return_inverse=True)[1]
        first, numbers = distinct(self.features.values, codes)
        born = np.zeros(len(first), np.int64)
        np.maximum.at(born, numbers, self.born)
        copies = np.bincount(numbers, self.copies).astype(float)
        return replace(self.take(first), copies=copies, born=born)

    def thinned(self, size: int, ranks: Floats) -> Self:
        """At most `size` rows: in each class, those of the smallest ranks."""
        kept = np.zeros(len(self), dtype=bool)
        classes = sorted(class_rows(self.labels).values(), key=len)
        for done, rows in enumerate(classes):
            share = (size - kept.sum()) // (len(classes) - done)
            kept[rows[smallest(ranks[rows], share)]] = True
        return self.where(kept)

    def _arrays(self) -> Tree:
        return {name: array for name, array in vars(self).items() if name != "features"}

    def state(self) -> Tree:
        return self._arrays() | {"features": dump(self.features)}

    @classmethod
    def restore(cls, state: Tree) -> Self:
        return replace(cls(**state), features=load(Features, state["features"]))


class Memory:
    def __init__(self) -> None:
        nothing = Features((), np.empty((0, 0), np.float32))
        self.rows = Remembered.new(nothing, np.empty(0, object), np.empty(0), 0)
        self.mix: dict[str, float] = {}
        """Each remembered class's usual share of the traffic."""
        self._batches = 0
        """How many were learned from. Nothing ages while nothing is learned."""

    def learn(self, batch: Batch, trusted: Bools, random: np.random.Generator) -> None:
        """Put a batch's trusted records in quarantine, and let the oldest there out of it."""
        self._batches += 1
        self._update_mix(batch)
        sample = batch.sample.take(np.flatnonzero(trusted))
        keys = random.random(len(sample))
        new = Remembered.new(sample.features, sample.labels, keys, self._batches).merged()
        rows = self.rows.joined(new.thinned(INTAKE, new.keys / new.copies))
        rows = rows.where(np.array([label in self.mix for label in rows.labels], dtype=bool))

        waiting = rows.born > self._batches - QUARANTINE
        settled = rows.where(~waiting).merged()
        # With this rank the ages spread as the square root: recent traffic is well covered, and
        # still a flood has to last as long as all history to displace most of it.
        ranks = settled.keys * np.sqrt((self._batches - settled.born) / settled.copies)
        self.rows = settled.thinned(CAPACITY, ranks).joined(rows.where(waiting))

    def _update_mix(self, batch: Batch) -> None:
        pace = 1 / min(self._batches, MIX_BATCHES)
        mix = {label: share * (1 - pace) for label, share in self.mix.items()}
        for label, rows in class_rows(batch.sample.labels).items():
            share = float(batch.weights[rows].sum() / batch.weights.sum())
            mix[label] = mix.get(label, 0) + pace * share
        self.mix = dict(sorted(mix.items(), key=lambda item: -item[1])[:MAX_CLASSES])

    def retract(self) -> None:
        """Take back the newest batch, in which a fault may have begun unseen."""
        older = self.rows.born < self._batches
        if older.any():
            self.rows = self.rows.where(older)

    def forget(self, rows: Ints) -> None:
        self.rows = self.rows.take(np.delete(np.arange(len(self.rows)), rows))

    def expect(self, old: str, new: str) -> None:
        """Let records labelled `new` replace those remembered as `old`, wherever they meet."""
        successors = np.where(self.rows.labels == old, new, self.rows.successors)
        self.rows = replace(self.rows, successors=successors)

    def adapt(self, columns: Sequence[Feature], factors: Mapping[str, float]) -> None:
        """Take on these columns, and scale some fields to their new units."""
        scales = np.array([factors.get(column.name, 1.0) for column in columns])
        values = self.rows.features.aligned(columns).values * scales
        largest = np.finfo(np.float32).max
        features = Features(tuple(columns), values.clip(-largest, largest).astype(np.float32))
        self.rows = replace(self.rows, features=features)

    def state(self) -> Tree:
        return {"rows": self.rows.state(), "mix": dict(self.mix), "batches": self._batches}

    def restore(self, state: Tree) -> None:
        self.rows = Remembered.restore(state["rows"])
        self.mix, self._batches = dict(state["mix"]), state["batches"]
