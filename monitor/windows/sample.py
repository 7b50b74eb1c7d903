"""Sampled records: what is known of each, beside its features."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from monitor.arrays import Bools, Floats, Ints, Texts, Tree
from monitor.records.context import Context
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
    context: Context

    def __len__(self) -> int:
        return len(self.tags)

    @property
    def labels(self) -> Texts:
        return self.tags.labels

    def take(self, rows: Ints) -> Self:
        features, tags = self.features.take(rows), self.tags.take(rows)
        return type(self)(features, tags, self.shown[rows], self.context.take(rows))

    @classmethod
    def concat(cls, parts: Sequence[Self], columns: Sequence[Feature]) -> Self:
        return cls(
            Features.concat([part.features for part in parts], columns),
            Tags.concat([part.tags for part in parts]),
            np.concatenate([np.empty(0, object), *(part.shown for part in parts)]),
            Context.concat([part.context for part in parts]),
        )

    def state(self) -> Tree:
        parts = {"features": self.features, "tags": self.tags, "context": self.context}
        return {name: getattr(part, "state")() for name, part in parts.items()} | {  # noqa: B009
            "shown": self.shown
        }

    @classmethod
    def restore(cls, state: Tree) -> Self:
        shown = state["shown"]
        context = Context.restore(state.get("context") or Context.empty(len(shown)).state())
        return cls(Features.restore(state["features"]), Tags(**state["tags"]), shown, context)
