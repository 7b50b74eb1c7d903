"""Records with the class that was expected of them: what the tests count and incidents keep."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from monitor.arrays import Bools, Floats, Ints, Texts, joined_arrays, take_rows
from monitor.quality.figures import Suspect
from monitor.quality.suspects import describe
from monitor.records.context import Context
from monitor.records.thinning import evenly
from monitor.scoring import parameters
from monitor.scoring.scorer import Change
from monitor.sources.cells import code
from monitor.stored import Stored
from monitor.windows.sample import Sample
from monitor.windows.sampling import class_rows


@dataclass(frozen=True)
class Evidence:
    """One entry per record, in the order of arrival."""

    sample: Annotated[Sample, Stored("sample")]
    former: Annotated[Context, Stored("former")]
    """The context of the reference record that each resembles most, its own entity's first."""
    expected: Annotated[Texts, Stored("expected")]
    doubt: Annotated[Floats, Stored("doubt")]
    weights: Annotated[Floats, Stored("weights")]
    """How many of the stream's records each stands for."""
    panes: Annotated[Ints, Stored("panes")]
    ordinals: Annotated[Floats, Stored("ordinals")]
    """How many of the stream's labelled records came before. Estimated in a sampled pane."""
    strays: Annotated[Bools, Stored("strays")]
    """Disputed, and alone in that among the records around it."""

    def __len__(self) -> int:
        return len(self.expected)

    @classmethod
    def empty(cls) -> Self:
        sample, none = Sample.concat([], ()), np.empty(0)
        numbers = (none, none, none.astype(np.int64), none, none.astype(bool))
        return cls(sample, sample.context, sample.labels, *numbers)

    @cached_property
    def disputed(self) -> Bools:
        """Whether the label is not the expected one."""
        disputed: Bools = self.sample.labels != self.expected
        return disputed

    @cached_property
    def changes(self) -> dict[Change, Ints]:
        """The disputed rows, by their change of class."""
        return rows_by_change(self.expected, self.sample.labels)

    @cached_property
    def classes(self) -> dict[str, Ints]:
        """All rows, by their expected class."""
        return class_rows(self.expected)

    def share(self, rows: Ints, name: str) -> float:
        """How much of this expected class these rows stand for."""
        return round(float(self.weights[rows].sum() / self.weights[self.classes[name]].sum()), 9)

    def showing(self, changes: Collection[Change]) -> Bools:
        """Whether each record is disputed in one of these ways."""
        shown = np.zeros(len(self), dtype=bool)
        for change in self.changes.keys() & changes:
            shown[self.changes[change]] = True
        return shown

    def expecting(self, changes: Collection[Change]) -> Bools:
        """Whether each record is of a class that one of these changes starts from."""
        within = np.zeros(len(self), dtype=bool)
        for name in self.classes.keys() & {old for old, _ in changes}:
            within[self.classes[name]] = True
        return within

    def suspects(self, most: int | None = None) -> tuple[Suspect, ...]:
        """The disputed records, the likeliest to be wrong first."""
        rows = np.flatnonzero(self.disputed)
        rows = rows[np.argsort(-self.doubt[rows], kind="stable")[:most]]
        return describe(self.sample.take(rows), self.expected[rows], self.doubt[rows])

    def take(self, rows: Ints) -> Self:
        return take_rows(self, rows)

    def where(self, kept: Bools) -> Self:
        return self if kept.all() else self.take(np.flatnonzero(kept))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Under the columns of the last part that has records."""
        parts = [part for part in parts if len(part)] or [cls.empty()]
        if len(parts) == 1:
            return parts[0]
        sample = Sample.concat([part.sample for part in parts], parts[-1].sample.features.columns)
        return cls(sample, Context.concat([part.former for part in parts]), **joined_arrays(parts))

    def bounded(self, random: np.random.Generator) -> Self:
        """At most `MAX_SUSPECTS` disputed records and as many others, which take on the weight
        of those left out. Each class, and each change of class, gets an even part."""
        if len(self) <= parameters.MAX_SUSPECTS:
            return self
        kinds = change_numbers(self.expected, self.sample.labels)
        ranks = random.random(len(self)) / self.weights
        kept = np.zeros(len(self), dtype=bool)
        for rows in map(np.flatnonzero, (self.disputed, ~self.disputed)):
            kept[rows[evenly(kinds[rows], ranks[rows], parameters.MAX_SUSPECTS)]] = True
        # Priority sampling: a record stands for at least as many as the best one left out.
        cut = np.full(kinds.max() + 1, np.inf)
        np.minimum.at(cut, kinds[~kept], ranks[~kept])
        return replace(self, weights=np.maximum(self.weights, 1 / cut[kinds])).where(kept)


def rows_by_change(expected: Texts, labels: Texts) -> dict[Change, Ints]:
    """The rows whose label is not the expected one, by their change of class."""
    found: dict[Change, list[int]] = {}
    for row in np.flatnonzero(expected != labels).tolist():
        found.setdefault((expected[row], labels[row]), []).append(row)
    return {change: np.array(rows) for change, rows in found.items()}


def change_numbers(expected: Texts, labels: Texts) -> Ints:
    """For each record, a number from 0 for its pair of expected class and label."""
    pairs = code(expected.tolist()).codes * len(labels) + code(labels.tolist()).codes
    return np.unique(pairs, return_inverse=True)[1]
