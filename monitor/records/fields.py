"""What has been learned about one field, and how that changes from pane to pane."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from monitor.records.behaviour import Values
from monitor.records.content import DURATION, ENOUGH, NUMBER, kind_of
from monitor.records.encoding import encoded
from monitor.records.features import Feature
from monitor.records.leaks import CODE, LEAK, ONE_KIND, FieldTests
from monitor.records.names import NEVER_FEATURES, Role
from monitor.records.values import Column
from monitor.stored import Stored

EMPTY = "empty"
GONE_PANES, GONE_RECORDS = 20, 2000
"""A field without a value for this many panes, and sampled records, has vanished."""
LASTING = 5
"""Panes in a row that must agree before a field changes its kind."""
CONCLUSIVE = 100
"""Records of each of two classes that clear a field for good. Twice as many of any class settle
what does not depend on the labels."""


@dataclass
class Field:
    kind: Annotated[str, Stored("kind")] = EMPTY
    """What `content.kind_of` says of its values."""
    settled: Annotated[bool, Stored("settled")] = False
    """Whether the kind rests on enough values."""
    doubts: Annotated[int, Stored("doubts")] = 0
    """Panes in a row that suggested another kind."""
    only: Annotated[float | None, Stored("only")] = None
    """The first encoded value."""
    varies: Annotated[bool, Stored("varies")] = False
    values: Annotated[int, Stored("values")] = 0
    first_pane: Annotated[int, Stored("first_pane")] = 0
    """From this pane on it has been there, and of this kind."""
    last_pane: Annotated[int, Stored("last_pane")] = 0
    last_record: Annotated[int, Stored("last_record")] = 0
    partial_panes: Annotated[int, Stored("partial_panes")] = 0
    """Panes in which only some records had it."""
    share: Annotated[float, Stored("share")] = 0.0
    """Of the recent records, how many have it."""
    late: Annotated[bool, Stored("late")] = False
    """Whether the stream was well under way when it came."""
    reason: Annotated[str | None, Stored("objection")] = None
    """Why its behaviour makes it context."""
    observed: Annotated[bool, Stored("observed")] = False
    """Whether it has been held against the traffic on enough records."""
    decided: Annotated[bool, Stored("decided")] = False
    """Whether its role is final. In an attack burst or under a broken rule, many a measurement
    tells the class for a while, so a field that has been cleared is not examined again."""

    def is_gone(self, panes: int, records: int) -> bool:
        """One that often has gaps, such as Zeek's `service`, is waited for far longer."""
        return (
            panes - self.last_pane >= GONE_PANES * (50 if self.partial_panes > 2 else 1)
            and records - self.last_record >= GONE_RECORDS
        )

    def count(self, column: Column, pane: int, records: int) -> None:
        """Take a pane in which it has a value. `records` are those sampled so far."""
        if self.is_gone(pane, records):
            self.first_pane = pane
        count = int(column.present.sum())
        self.values += count
        self.share += count / len(column.numbers) / 2
        self.partial_panes += count < len(column.numbers)
        self.last_pane, self.last_record = pane, records

    def learn(self, name: str, column: Column, role: Role) -> None:
        """From the pane that was counted last: its kind, and whether it varies."""
        if role not in NEVER_FEATURES:
            self._settle(kind_of(column, role, name), int(column.present.sum()) >= ENOUGH)
        # A field that was taken for a code is examined again if it turns out to be a quantity.
        a_code = self.reason == CODE and self.decided and self.kind == NUMBER
        if a_code and Values(column.numbers.astype(np.float32), categorical=False).is_quantity:
            self._reopen()
            self.first_pane = self.last_pane
        if not self.varies:
            values = encoded(column, Feature(name, self.kind not in (NUMBER, DURATION)))
            self.only = float(values[0]) if self.only is None else self.only
            self.varies = self.first_pane > 1 or bool((values != self.only).any())

    def _settle(self, kind: str, enough: bool) -> None:
        if self.settled and enough:
            self.doubts = 0 if kind == self.kind else self.doubts + 1
        if self.kind == EMPTY or self.doubts >= LASTING or (enough and not self.settled):
            if kind != self.kind:
                self.first_pane = self.last_pane
                self.only = None
                if self.reason != LEAK:
                    self._reopen()
            self.kind, self.settled, self.doubts = kind, enough, 0

    def _reopen(self) -> None:
        self.reason, self.observed, self.decided = None, False, False


def examine(fields: Mapping[str, Field], tests: FieldTests, known: set[str]) -> None:
    """Take the undecided `fields` as far as the sample allows. Each is judged from the pane in
    which it appeared, since earlier gaps say nothing."""
    if mixed := tests.mixed():
        for name in mixed.of_one_kind(fields):
            fields[name].reason, fields[name].decided = ONE_KIND, True
    for pane in {field.first_pane for field in fields.values()}:
        cohort = {n: f for n, f in fields.items() if f.first_pane == pane and not f.decided}
        rows = np.flatnonzero(tests.sample.panes >= pane)
        if cohort and len(rows):
            _examine_cohort(cohort, tests.subset(rows), known)


def _examine_cohort(fields: Mapping[str, Field], tests: FieldTests, known: set[str]) -> None:
    enough = len(tests.sample) >= 2 * CONCLUSIVE
    for name, field in fields.items():
        if name not in known and not field.observed:
            field.reason = tests.against_traffic(name, field.late)
            field.observed, field.decided = enough, enough and field.reason is not None
    if mixed := tests.mixed():
        conclusive = np.sum(np.bincount(mixed.sample.classes) >= CONCLUSIVE) > 1
        doubtful = [n for n, field in fields.items() if field.reason in (None, CODE)]
        leaks = mixed.against_labels(doubtful)
        for name, field in fields.items():
            if name in leaks:
                field.reason, field.decided = LEAK, True
            elif conclusive and (name in known or mixed.fields[name].varies):
                field.decided = True
