"""Give each field its role: feature, context or time. The choice is steady from pane to pane."""

import logging
from collections.abc import Iterable, Mapping
from typing import Annotated

import numpy as np

from monitor.arrays import Texts
from monitor.config.field_names import name_key
from monitor.config.records import RecordSettings
from monitor.records.content import (
    ARRAY,
    CATEGORY,
    DURATION,
    NUMBER,
    is_header_field,
)
from monitor.records.context import Context
from monitor.records.context_fields import choose_context
from monitor.records.encoding import features_of
from monitor.records.exclusions import exclusion, warn_of_unknown_names
from monitor.records.features import Feature, Features
from monitor.records.field_sample import FieldSample
from monitor.records.fields import CONCLUSIVE, Field, examine
from monitor.records.identity import Identity, hashed
from monitor.records.leaks import LEAK, FieldTests
from monitor.records.names import Role, names_a_quantity, role_of
from monitor.records.packet_arrays import array_of, with_summaries
from monitor.records.problems import missing_entity
from monitor.records.table import Table
from monitor.records.twins import Fingerprints
from monitor.records.values import Column
from monitor.sources.cells import match_name
from monitor.sources.chunk import MAX_FIELDS, room_for
from monitor.stored import Stored

log = logging.getLogger(__name__)

CONSTANT = "constant"
SPARSE = "sparse"

FEW = 10
"""An unknown field needs this many values, or one in half of the records, to be a feature."""


class Catalog:
    """Learns about the fields from each pane's sample."""

    _fields: Annotated[dict[str, Field], Stored("fields")]
    _sample: Annotated[FieldSample, Stored("evidence")]
    _panes: Annotated[int, Stored("panes")]
    _records: Annotated[int, Stored("records")]
    _source: Annotated[str | None, Stored("source")]
    """The field that holds the source address."""

    def __init__(self, settings: RecordSettings) -> None:
        self._settings = settings
        self._fields = {}
        self._sample = FieldSample.empty()
        self._panes = self._records = 0
        self._source = None
        self._excluded: dict[str, str | None] = {}
        self.columns: tuple[Feature, ...] = ()
        self.ignored: Mapping[str, str] = {}

    def read(
        self, table: Table, labels: Texts, label_field: str | None
    ) -> tuple[Features, Context]:
        """Learn from a pane's sample, given in the order of arrival, and encode it.

        The features also hold the measurements that have been constant so far, which `columns`
        leaves out. When one starts to vary, the older panes still have its true value.
        """
        if not len(table):
            return features_of({}, self._candidates(), 0), Context.empty(0)
        label = name_key(label_field or self._settings.label.name)
        columns = self._learn(
            {n: c for n, c in table.columns().items() if name_key(n) != label}, table
        )
        features = features_of(columns, self._candidates(final=True), len(table))
        if self._settings.slots:
            self._publish(announce=self._panes > 1)
            return features, Context.empty(len(table))

        identity = Identity(columns, {name: self._part(name) for name in columns})
        self._source = identity.source(labels, self._source)
        clock, times = identity.start_times(self._settings.time)
        panes, hosts = np.full(len(table), self._panes), np.zeros(len(table), np.int64)
        if self._source:
            columns = columns | {self._source: identity.host_and_port(self._source)[0]}
            hosts = hashed(columns[self._source])
        sample = FieldSample(
            features, labels, panes, hosts, panes * 0.0 if times is None else times
        )
        if not self._settings.features.use and self._pending(features):
            numbers = identity.fingerprints(self._source, clock, times, features).flows()
            self._examine(sample.take(np.unique(numbers, return_index=True)[1]), columns)
        else:
            self._sample = FieldSample.empty()

        self._publish(announce=self._panes > 1)
        if self._panes == 1:
            warn_of_unknown_names(self._settings, table.names)
            if problem := missing_entity(self._settings, table):
                log.warning("%s. Until a record has it, the source address is the entity", problem)
        features = features.aligned(self._candidates())
        flows = Fingerprints.empty(len(table))
        if self._settings.relates_records:
            flows = identity.fingerprints(
                self._source, clock, times, features.aligned(self.columns)
            )
        return features, self._context(columns, labels, identity, flows)

    def identify(
        self, columns: Mapping[str, Column], features: Features
    ) -> tuple[Fingerprints, Column | None]:
        """The fingerprints and the entities of further records, without learning from them.
        `columns` has every known field, if only as gaps."""
        if not self._settings.relates_records:
            return Fingerprints.empty(len(features)), None
        parts = {name: self._part(name) for name, field in self._fields.items() if field.values}
        identity = Identity(columns, parts)
        clock, times = identity.start_times(self._settings.time)
        entity = match_name(self._settings.entity or "", self._fields) or self._source
        flows = identity.fingerprints(self._source, clock, times, features)
        if entity and entity == self._source:
            return flows, identity.host_and_port(entity)[0]
        return flows, columns[entity] if entity else None

    def after_fill(self) -> None:
        self._publish(announce=False)

    @property
    def _basis(self) -> Annotated[list[str], Stored("basis", must_match=True)]:
        """What was learned under another label or another feature list is dropped."""
        return [self._settings.label.name, *self._settings.features.use]

    def _exclusion(self, name: str) -> str | None:
        if name not in self._excluded:
            self._excluded[name] = exclusion(array_of(name) or name, self._settings)
        return self._excluded[name]

    def _role(self, name: str) -> Role:
        if self._settings.slots:
            return Role.TRUSTED
        role = role_of(array_of(name) or name)
        listed = self._settings.features.use and not self._exclusion(name)
        spelt = role in (Role.PROTOCOL, Role.TCP_FLAGS, Role.PORT)
        return Role.TRUSTED if listed and not spelt else role

    def _part(self, name: str) -> str:
        """What a field is to a flow, whether or not the settings let it be a feature."""
        if name_key(name) == name_key(self._settings.time.field or ""):
            return Role.TIME
        field, role = self._fields[name], role_of(name)
        if role not in (Role.UNKNOWN, Role.TIME_OR_DURATION):
            return role
        return Role.TIME if field.reason == Role.TIME else field.kind

    def _learn(self, columns: Mapping[str, Column], table: Table) -> dict[str, Column]:
        """Return the columns that have a value, with the summaries of the arrays among them."""
        late = self._records >= 2 * CONCLUSIVE
        self._panes += 1
        self._records += len(table)
        for field in self._fields.values():
            field.share /= 2
        filled = {name: one for name, one in columns.items() if self._note(name, one, late)}
        arrays = [n for n in filled if self._fields[n].kind == ARRAY and not self._exclusion(n)]
        for name, column in with_summaries(filled, arrays).items():
            if name not in filled and self._note(name, column, late):
                filled[name] = column
        self._forget()
        return {name: column for name, column in filled.items() if name in self._fields}

    def _note(self, name: str, column: Column, late: bool) -> bool:
        """Return whether the field has a value."""
        field = self._fields.get(name)
        if field is None:
            field = self._fields[name] = Field(last_pane=self._panes, last_record=self._records)
        if not column.present.any():
            return False
        field.late = field.late if field.values else late
        field.count(column, self._panes, self._records)
        field.learn(name, column, self._role(name))
        return True

    def _is_gone(self, field: Field) -> bool:
        return field.is_gone(self._panes, self._records)

    def _forget(self) -> None:
        """Make room by forgetting the fields that have had no value for longest, leaks last."""
        if len(self._fields) > MAX_FIELDS:
            ranked = sorted(
                self._fields.items(),
                key=lambda item: (item[1].reason == LEAK, item[1].last_pane, item[1].share),
            )
            self._fields = dict(ranked[-MAX_FIELDS:])
            self._excluded.clear()

    def _why_ignored(self, name: str, final: bool = False) -> str | None:
        """Why a field is no feature. With `final`, a finding that may yet change does not count."""
        field = self._fields[name]
        if excluded := self._exclusion(name):
            return excluded
        if field.reason and (field.decided or not final):
            return field.reason if field.varies else CONSTANT
        if field.kind not in (NUMBER, DURATION, CATEGORY):
            return field.kind
        few = field.values < min(FEW, self._records / 2)
        return SPARSE if few and self._role(name) is Role.UNKNOWN else None

    def _candidates(self, final: bool = False) -> tuple[Feature, ...]:
        """Where most of the fields are on few of the records, only the commonest."""
        fields = {
            name: field
            for name, field in self._fields.items()
            if not self._is_gone(field) and not self._why_ignored(name, final)
        }
        room = room_for(sum(field.share for field in fields.values()) * 2)
        names = sorted(fields, key=lambda name: (-fields[name].share, name))[:room]
        names.sort(key=lambda name: (name_key(name), name))
        return tuple(Feature(name, fields[name].kind == CATEGORY) for name in names)

    def _pending(self, features: Features) -> dict[str, Field]:
        fields = {column.name: self._fields[column.name] for column in features.columns}
        return {name: field for name, field in fields.items() if not field.decided}

    def _examine(self, newest: FieldSample, columns: Mapping[str, Column]) -> None:
        sample = self._sample.joined(newest)
        names = [column.name for column in sample.features.columns]
        unfamiliar = [
            name
            for name in names
            if self._role(name) is Role.UNKNOWN
            and not (name in columns and is_header_field(columns[name]))
        ]
        known = set(names) - set(unfamiliar)
        measured = {
            name
            for name in unfamiliar
            if names_a_quantity(name) or array_of(name) or self._fields[name].kind == DURATION
        }
        examine(self._pending(sample.features), FieldTests(sample, known, measured), known)
        self._sample = sample.thinned()

    def _publish(self, announce: bool) -> None:
        # A listed field stays even if it is constant, and so does any until a few records are in.
        spared = bool(self._settings.features.use) or self._records < FEW
        candidates = self._candidates()
        columns = tuple(c for c in candidates if spared or self._fields[c.name].varies)
        if announce and columns != self.columns:
            log.info(
                "the features changed: added %s, removed %s",
                _some(column.name for column in set(columns) - set(self.columns)),
                _some(column.name for column in set(self.columns) - set(columns)),
            )
        self.columns = columns
        used = {array_of(column.name) for column in columns} | {column.name for column in columns}
        self.ignored = {
            name: self._why_ignored(name) or (SPARSE if field.varies else CONSTANT)
            for name, field in sorted(self._fields.items())
            if name not in used and not self._is_gone(field)
        }

    def _context(
        self, columns: Mapping[str, Column], labels: Texts, identity: Identity, flows: Fingerprints
    ) -> Context:
        entity = None
        if self._settings.relates_records:
            entity = match_name(self._settings.entity or "", columns) or self._source
        kept = {
            name: column
            for name, column in columns.items()
            if name in self.ignored and self._is_context(name)
        }
        first = dict.fromkeys(filter(None, [entity, *identity.ends(self._source)[:4]]))
        varying = {name for name in kept if self._fields[name].varies}
        kept |= {name: columns[name] for name in first}
        return Context.of(choose_context(kept, labels, first, varying), entity, flows)

    def _is_context(self, name: str) -> bool:
        """Of the fields that are no features, all but times and idle measurements."""
        idle = self._role(name) is not Role.UNKNOWN and not self._why_ignored(name)
        return not idle and not array_of(name) and self._part(name) != Role.TIME


def _some(names: Iterable[str]) -> str:
    listed = sorted(names)
    return ", ".join(listed[:20] + ["..."] * (len(listed) > 20)) or "none"
