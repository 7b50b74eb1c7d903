"""Which fields are features, and why the others are not. The choice is steady from pane to pane."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from monitor.arrays import Floats32, Texts
from monitor.config.records import RecordSettings
from monitor.records.content import CATEGORY, ENOUGH, NUMBER, kind_of
from monitor.records.context import Context
from monitor.records.encoding import encoded
from monitor.records.exclusions import exclusion, warn_of_unknown_names
from monitor.records.features import Feature, Features
from monitor.records.leaks import Evidence, Finding, is_mixed
from monitor.records.names import Role, is_placeholder, is_source_address, role_of
from monitor.records.table import Table
from monitor.records.values import Column, column_of
from monitor.sources.cells import fold, match_name
from monitor.sources.chunk import MAX_FIELDS, Rows
from monitor.stored import Stored

log = logging.getLogger(__name__)

EMPTY = "empty"
CONSTANT = "constant"
SPARSE = "sparse"
LEAK = "names the label"

FEW = 10
"""An unknown field needs this many values, or one in half of the records, to be a feature."""
LASTING = 5
"""Panes in a row that must agree before a field changes its kind."""
GONE_PANES, GONE_RECORDS = 20, 2000
"""A field without a value for this many panes, and sampled records, has vanished."""


@dataclass
class _Field:
    kind: Annotated[str, Stored("kind")] = EMPTY
    """`NUMBER`, `CATEGORY`, or the reason that its values gave for ignoring it."""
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
    credit: Annotated[int, Stored("credit")] = 0
    """Further findings against it that it would take to call it a leak."""

    def weigh(self, finding: Finding, mixed: bool) -> None:
        """In a burst of one attack, many a measurement tells the class for a while. So a field that
        has once been innocent must look like a leak in a lasting way, in panes of mixed classes."""
        if finding is Finding.INNOCENT:
            self.credit = LASTING
        elif finding is Finding.LEAK:
            self.credit = max(self.credit - mixed, 0)
            if not self.credit:
                self.kind = LEAK

    def learn(self, kind: str, enough: bool, pane: int) -> None:
        if self.settled and enough:
            self.doubts = 0 if kind == self.kind else self.doubts + 1
        if self.kind == EMPTY or self.doubts >= LASTING or (enough and not self.settled):
            if kind != self.kind:
                self.first_pane = pane
            self.kind, self.settled, self.doubts = kind, enough, 0


class Catalog:
    """Learns about the fields from each pane's sample."""

    _fields: Annotated[dict[str, _Field], Stored("fields")]
    _evidence: Annotated[Evidence, Stored("evidence")]
    _panes: Annotated[int, Stored("panes")]
    _records: Annotated[int, Stored("records")]

    def __init__(self, settings: RecordSettings) -> None:
        self._settings = settings
        self._fields = {}
        self._evidence = Evidence()
        self._panes = self._records = 0
        self._label_field: str | None = None
        self._excluded: dict[str, str | None] = {}
        self.columns: tuple[Feature, ...] = ()
        self.ignored: Mapping[str, str] = {}

    def features(self, table: Table, labels: Texts, label_field: str | None) -> Features:
        """Learn from a pane's sample, given in the order of arrival, and encode it.

        The result also holds the fields that have been constant so far, which `columns` leaves
        out. When one starts to vary, the older panes still have its true value.
        """
        if len(table):
            self._panes += 1
            self._records += len(table)
        self._label_field = label_field
        columns = table.columns()
        columns = {name: column for name, column in columns.items() if not self._is_label(name)}
        for name, column in columns.items():
            self._learn(name, column)
        self._forget()
        candidates = tuple(self._candidates())
        values = np.full((len(table), len(candidates)), np.nan, np.float32, order="F")
        for index, feature in enumerate(candidates):
            if feature.name in columns:
                values[:, index] = encoded(columns[feature.name], feature)
        features = Features(candidates, np.ascontiguousarray(values))
        if len(table):
            self._note_variation(candidates, values)
            self._find_leaks(features, labels)
            self._publish(announce=self._panes > 1)
            if self._panes == 1 and not self._settings.slots:
                warn_of_unknown_names(self._settings, table.names)
        return features.aligned(tuple(self._candidates()))

    def context(self, table: Table) -> Context:
        """The context of the records that `features` was last given."""
        kinds = (Role.ADDRESS, Role.SECOND_LABEL, Role.IDENTIFIER, LEAK, CONSTANT)
        names = tuple(name for name in table.names if self.ignored.get(name) in kinds)[:32]
        entity = next(filter(is_source_address, names), None)
        if not self._settings.relates_records:
            entity = None
        elif self._settings.entity:
            entity = match_name(self._settings.entity, table.names)
            names = tuple(dict.fromkeys(filter(None, (*names, entity))))
        values = np.empty((len(table), len(names)), object)
        for at, name in enumerate(names):
            values[:, at] = table.texts(name)
        return Context(names, values, entity, np.zeros(len(table), np.int64))

    def after_fill(self) -> None:
        self._publish(announce=False)

    @property
    def _basis(self) -> Annotated[list[str], Stored("basis", must_match=True)]:
        """What was learned under another label or another feature list is dropped."""
        return [self._settings.label.name, *self._settings.features.use]

    def _is_label(self, name: str) -> bool:
        return fold(name) == fold(self._label_field or self._settings.label.name)

    def _role(self, name: str) -> Role:
        if self._settings.slots:
            return Role.TRUSTED
        role = role_of(name)
        trusted = self._settings.features.use and role not in (Role.PROTOCOL, Role.TCP_FLAGS)
        return Role.TRUSTED if trusted else role

    def _exclusion(self, name: str) -> str | None:
        if name not in self._excluded:
            self._excluded[name] = exclusion(name, self._settings)
        return self._excluded[name]

    def _learn(self, name: str, column: Column) -> None:
        field = self._fields.get(name)
        if field is None:
            field = self._fields[name] = _Field(last_pane=self._panes, last_record=self._records)
        count = int(column.present.sum())
        if not count:
            return
        if self._is_gone(field):
            field.first_pane = self._panes
        field.values += count
        field.partial_panes += count < len(column.numbers)
        field.last_pane, field.last_record = self._panes, self._records
        if field.kind != LEAK and not self._exclusion(name):
            field.learn(kind_of(column, self._role(name)), count >= ENOUGH, self._panes)

    def _is_gone(self, field: _Field) -> bool:
        """One that often has gaps, such as Zeek's `service`, is waited for far longer."""
        return (
            self._panes - field.last_pane >= GONE_PANES * (50 if field.partial_panes > 2 else 1)
            and self._records - field.last_record >= GONE_RECORDS
        )

    def _forget(self) -> None:
        """Make room by forgetting the fields that have had no value for longest, leaks last."""
        if len(self._fields) > MAX_FIELDS:
            ranked = sorted(
                self._fields.items(),
                key=lambda item: (item[1].kind == LEAK, item[1].settled, item[1].last_pane),
            )
            self._fields = dict(ranked[-MAX_FIELDS:])
            self._excluded.clear()

    def _objection(self, name: str) -> str | None:
        """Why a field is no feature, even if it varies."""
        field = self._fields[name]
        if excluded := self._exclusion(name):
            return excluded
        if field.kind not in (NUMBER, CATEGORY):
            return field.kind
        few = field.values < min(FEW, self._records / 2) and not field.varies
        return SPARSE if few and self._role(name) is Role.UNKNOWN else None

    def _candidates(self) -> Iterable[Feature]:
        for name, field in sorted(self._fields.items(), key=lambda item: (fold(item[0]), item[0])):
            if not self._is_gone(field) and not self._objection(name):
                yield Feature(name, field.kind == CATEGORY)

    def _note_variation(self, candidates: tuple[Feature, ...], values: Floats32) -> None:
        for feature, column in zip(candidates, values.T, strict=True):
            field = self._fields[feature.name]
            if not field.varies:
                if field.only is None:
                    field.only = float(column[0])
                field.varies = field.first_pane > 1 or bool((column != field.only).any())

    def _find_leaks(self, features: Features, labels: Texts) -> None:
        unknown = [column for column in features.columns if self._role(column.name) is Role.UNKNOWN]
        evidence = self._evidence.joined(features.aligned(unknown), labels, self._panes)
        since = {column.name: self._fields[column.name].first_pane for column in unknown}
        mixed = is_mixed(labels)
        anonymous = sum(is_placeholder(c.name) for c in unknown) > len(features.columns) / 2
        for name, finding in evidence.findings(since, anonymous).items():
            self._fields[name].weigh(finding, mixed)
        self._evidence = evidence.thinned()

    def _publish(self, announce: bool) -> None:
        # A listed field stays even if it is constant, and so does any until a few records are in.
        spared = bool(self._settings.features.use) or self._records < FEW
        columns = tuple(c for c in self._candidates() if spared or self._fields[c.name].varies)
        if announce and columns != self.columns:
            log.info(
                "the features changed: added %s, removed %s",
                _some(column.name for column in set(columns) - set(self.columns)),
                _some(column.name for column in set(self.columns) - set(columns)),
            )
        self.columns = columns
        used = {column.name for column in columns}
        self.ignored = {
            name: self._objection(name) or CONSTANT
            for name, field in sorted(self._fields.items())
            if name not in used and not self._is_gone(field)
        }


def encode(rows: Rows, feature: Feature) -> Floats32:
    """One feature of raw rows, exactly as `Catalog.features` gives it."""
    return encoded(column_of(rows.field(feature.name)), feature)


def _some(names: Iterable[str]) -> str:
    listed = sorted(names)
    return ", ".join(listed[:20] + ["..."] * (len(listed) > 20)) or "none"
