"""Sampled records: what is known of each, beside its features."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from monitor.arrays import Bools, Floats, Ints, Texts, Tree
from monitor.records.features import Feature, Features


@dataclass(frozen=True)
class Tags:
    """One entry per record in each array."""

    labels: Texts
    keys: Floats
    """Uniform random numbers. A sample is the records with the smallest."""
    screened: Bools
    """Whether the record looked like a rare remembered class."""
    times: Floats
    places: Texts
    offsets: Ints

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: Ints) -> Self:
        return type(self)(**{name: array[rows] for name, array in self.state().items()})

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        kinds = (object, np.float64, bool, np.float64, object, np.int64)
        return cls(
            *(
                np.concatenate([np.empty(0, kind), *(getattr(part, field.name) for part in parts)])
                for field, kind in zip(fields(cls), kinds, strict=True)
            )
        )

    def state(self) -> Tree:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True)
class Sample:
    features: Features
    tags: Tags
    shown: Texts
    """The values of the stream's `suspect_fields` as a JSON object, or None where it has none."""

    def __len__(self) -> int:
        return len(self.tags)

    @property
    def labels(self) -> Texts:
        return self.tags.labels

    def take(self, rows: Ints) -> Self:
        return type(self)(self.features.take(rows), self.tags.take(rows), self.shown[rows])

    @classmethod
    def concat(cls, parts: Sequence[Self], columns: Sequence[Feature]) -> Self:
        return cls(
            Features.concat([part.features for part in parts], columns),
            Tags.concat([part.tags for part in parts]),
            np.concatenate([np.empty(0, object), *(part.shown for part in parts)]),
        )

    def state(self) -> Tree:
        return {"features": self.features.state(), "tags": self.tags.state(), "shown": self.shown}

    @classmethod
    def restore(cls, state: Tree) -> Self:
        return cls(Features.restore(state["features"]), Tags(**state["tags"]), state["shown"])
