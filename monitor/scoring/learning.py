"""A stream's reference over time, and the scorer that is fitted on it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Annotated

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.records.features import Feature
from monitor.scoring import parameters
from monitor.scoring.reference import Origin, Reference, capacity
from monitor.scoring.scorer import Change, Scorer
from monitor.stored import Stored
from monitor.windows.sampling import smallest


class LearnedReference:
    """The scorer follows from what is stored alone, so a restart changes no result."""

    rows: Annotated[Reference, Stored("rows")]
    _waiting: Annotated[list[Reference], Stored("waiting")]
    """Learned, but too few to be worth fitting the scorer again."""
    _held: Annotated[Reference, Stored("held")]
    """Not learned yet, because they may turn out to be a fault's."""

    def __init__(self, seed: int) -> None:
        self.rows, self._waiting = Reference.empty(), []
        self._held = Reference.empty()
        self._seed = seed
        self._fitted: tuple[Reference, Scorer] | None = None

    def learn(self, records: Reference) -> None:
        if len(records):
            self._waiting.append(records)
        if sum(map(len, self._waiting)) >= min(parameters.REFIT_RECORDS, len(self.rows) or 1):
            self._merge()

    def offer(self, records: Reference, doubtful: Bools, suspected: Collection[str]) -> None:
        """Learn a pane's records. The `doubtful` ones wait for the next pane, and then for as long
        as the class that was expected of them is `suspected`."""
        held = self._held
        expected = np.where(held.expected.astype(bool), held.expected, held.labels)
        stay = np.array([name in suspected for name in expected], dtype=bool)
        columns = records.features.columns
        self.learn(Reference.concat([held.where(~stay), records.where(~doubtful)], columns))
        held = Reference.concat([held.where(stay), records.where(doubtful)], columns)
        self._held = held.take(smallest(held.keys, capacity(len(columns)) // 2))

    def add(self, records: Reference) -> None:
        """Take pinned or borrowed records, which count at once."""
        self._waiting.append(records)
        self._merge()

    def scorer(self, columns: Sequence[Feature]) -> Scorer | None:
        """By those of these columns that the reference has. None while it has nothing to say."""
        comparable = self._comparable()
        shared = tuple(column for column in columns if column in comparable)
        if not (shared and self.rows.in_force.any()):
            return None
        fitted = self._fitted
        if not (fitted and fitted[0] is self.rows and fitted[1].columns == shared):
            # The seed changes with the reference, so that no unlucky forest stays.
            seed = self._seed + int(self.rows.panes.max()) + 1
            fitted = self.rows, Scorer(self.rows.where(self.rows.in_force), shared, seed)
            self._fitted = fitted
        return fitted[1]

    def _comparable(self) -> Collection[Feature]:
        """A field that the trusted records lack would make all traffic look unlike them."""
        features, trusted = self.rows.features, self.rows.origins == Origin.TRUSTED
        if not trusted.any():
            return features.columns
        return list(compress(features.columns, np.isfinite(features.values[trusted]).any(axis=0)))

    def forget(self, unwanted: Callable[[Reference], Bools]) -> None:
        self._edit(lambda rows: rows.where(~unwanted(rows)))

    def retract(self, changes: Collection[Change], since: int) -> None:
        """Take back what was learned from pane `since` on against these changes of class."""

        def unwanted(rows: Reference) -> Bools:
            found: Bools = (rows.panes >= since) & (rows.origins == Origin.LEARNED)
            pairs = zip(rows.expected[found], rows.labels[found], strict=True)
            found[found] = [pair in changes for pair in pairs]
            return found

        self.forget(unwanted)

    def supersede(self, rows: Mapping[str, Ints]) -> None:
        """For each acceptance, set aside these rows of the present scorer's reference."""
        if rows:
            replaced_by = self.rows.replaced_by.copy()
            for acceptance, own in rows.items():
                replaced_by[np.flatnonzero(self.rows.in_force)[own]] = acceptance
            self.rows = replace(self.rows, replaced_by=replaced_by)

    def reinstate(self, acceptance: str) -> None:
        replaced_by = self.rows.replaced_by.copy()
        replaced_by[replaced_by == acceptance] = None
        self.rows = replace(self.rows, replaced_by=replaced_by)

    def rescale(self, factors: Mapping[str, float], before: int) -> None:
        """Bring the records of the panes before this one to new units."""

        def rescaled(rows: Reference) -> Reference:
            old = (rows.panes < before)[:, None]
            values = np.where(old, rows.features.scaled(factors).values, rows.features.values)
            return replace(rows, features=replace(rows.features, values=values))

        self._edit(rescaled)

    def _edit(self, change: Callable[[Reference], Reference]) -> None:
        self.rows, self._waiting = change(self.rows), list(map(change, self._waiting))
        self._held = change(self._held)

    def _merge(self) -> None:
        """A column that the stream has stopped sending stays while a pinned record has it."""
        parts = [self.rows, *self._waiting]
        columns = dict.fromkeys(parts[-1].features.columns)
        for part in parts:
            kept = np.isfinite(part.features.values[part.pinned | parts[-1].pinned.any()])
            columns |= dict.fromkeys(compress(part.features.columns, kept.sum(axis=0)))
        self.rows, self._waiting = Reference.concat(parts, tuple(columns)).bounded(), []
