"""Sampled records: what is known of each, beside its features."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Self

import numpy as np

from monitor.arrays import Bools, Floats, Ints, Texts, take_rows
from monitor.records.context import Context
from monitor.records.features import Feature, Features
from monitor.stored import Stored


@dataclass(frozen=True)
class Tags:
    """One entry per record in each array."""

    labels: Annotated[Texts, Stored("labels")]
    keys: Annotated[Floats, Stored("keys")]
    """Uniform random numbers. A sample is the records with the smallest."""
    looks_rare: Annotated[Bools, Stored("screened")]
    """Whether the record looked like a rare remembered class."""
    times: Annotated[Floats, Stored("times")]
    places: Annotated[Texts, Stored("places")]
    offsets: Annotated[Ints, Stored("offsets")]

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: Ints) -> Self:
        return take_rows(self, rows)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        kinds = (object, np.float64, bool, np.float64, object, np.int64)
        return cls(
            *(
                np.concatenate([np.empty(0, kind), *(getattr(part, field.name) for part in parts)])
                for field, kind in zip(fields(cls), kinds, strict=True)
            )
        )


@dataclass(frozen=True)
class Sample:
    features: Annotated[Features, Stored("features")]
    tags: Annotated[Tags, Stored("tags")]
    shown: Annotated[Texts, Stored("shown")]
    """The values of the stream's `suspect_fields` as a JSON object, or None where it has none."""
    context: Annotated[Context, Stored("context")]

    def __len__(self) -> int:
        return len(self.tags)

    @property
    def labels(self) -> Texts:
        return self.tags.labels

    def take(self, rows: Ints) -> Self:
        return take_rows(self, rows)

    @classmethod
    def concat(cls, parts: Sequence[Self], columns: Sequence[Feature]) -> Self:
        return cls(
            Features.concat([part.features for part in parts], columns),
            Tags.concat([part.tags for part in parts]),
            np.concatenate([np.empty(0, object), *(part.shown for part in parts)]),
            Context.concat([part.context for part in parts]),
        )
