"""Say why a source has given no usable record, and what to do about it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import chain

import numpy as np

from monitor.config.records import RecordSettings
from monitor.errors import InputError
from monitor.records.classes import LABEL_IS_OBJECT, LABEL_NOT_MATCHED
from monitor.records.labelled import BAD_TIME, FILTERED, UNLABELLED
from monitor.records.names import Role, role_of
from monitor.records.table import Table
from monitor.records.times import is_ambiguous
from monitor.records.values import column_of
from monitor.sources.cells import match_name
from monitor.sources.chunk import Chunk, Rows
from monitor.sources.decoders.advice import wrapping_path

LABEL_PATIENCE = 200_000
"""Input that has no label in so many records is refused without reading the rest."""
_ENTITY_PATIENCE = 20_000


def explain(skipped: Counter[str], rows: Rows, settings: RecordSettings) -> str:
    """`rows` are some of the skipped records."""
    label, examples = settings.label.name, Table.of(rows)
    if skipped[BAD_TIME]:
        return _explain_time(examples, settings)
    if skipped[LABEL_IS_OBJECT]:
        return (
            f"the field {label!r} holds an object, such as an exporter's tags, and not a class. "
            f"{_ask_for_label(examples, label)}"
        )
    if skipped[LABEL_NOT_MATCHED]:
        return f"label.pattern matches no label. One is {_example(examples, label)!r}"
    if skipped[UNLABELLED] and settings.joins_labels:
        return "no flow has got a label from labels.topics. Check labels.key and labels.wait"
    if skipped[UNLABELLED]:
        if name := match_name(label, examples.names):
            return f"every record is unlabelled in {name!r}. {_ask_for_label(examples, name)}"
        missing = f"no record has a field named {label!r}"
        if path := wrapping_path(rows.dicts()[:20], label):
            return (
                f"{missing}, but there are records with one inside {path!r}. For Kafka, set "
                f"format.records_at to {path!r}. "
                "If a file's object wraps the others, give them one by one"
            )
        return f"{missing}. {_ask_for_label(examples, label)}"
    if skipped[FILTERED]:
        found = ", ".join(f"{name} is {_example(examples, name)!r}" for name in settings.keep)
        return f"`keep` lets no record through. In one of them, {found}"
    counts = ", ".join(f"{count} {reason}" for reason, count in skipped.most_common() if count)
    return f"no record could be read: {counts}"


def missing_entity(settings: RecordSettings, examples: Table) -> str | None:
    """What to say if the settings name an entity that none of these records has."""
    entity = settings.entity
    if not (entity and settings.relates_records) or examples.column(entity).present.any():
        return None
    hosts = [name for name in examples.names if role_of(name) in (Role.ADDRESS, Role.USER)]
    others = [name for name in examples.names if name != entity]
    likely = list(dict.fromkeys([*get_close_matches(entity, others), *hosts]))
    return (
        f"no record has a value in the entity field {entity!r}. Name another with --entity or the "
        f"`entity` setting, or give `none`. {_listing(likely, examples)}"
    )


def with_entity(chunks: Iterable[Chunk], settings: RecordSettings) -> Iterator[Chunk]:
    """The same chunks, unless the named entity is missing from the first records. A misspelt
    entity would give a score that is not earned, so the input is refused before any result."""
    chunks, first = iter(chunks), []
    if settings.entity and settings.relates_records:
        for chunk in chunks:
            first.append(chunk)
            if column_of(chunk.rows.field(settings.entity)).present.any():
                return chain(first, chunks)
            if sum(len(one.rows) for one in first) > _ENTITY_PATIENCE:
                break
        if rows := next((chunk.rows for chunk in first if len(chunk.rows)), None):
            examples = Table.of(rows.take(np.arange(min(len(rows), 500))))
            raise InputError(missing_entity(settings, examples))
    return chain(first, chunks)


def _explain_time(examples: Table, settings: RecordSettings) -> str:
    field, pattern = settings.time.field, settings.time.format
    if field is None:
        return f"slots need a time. {_ask_for_time(examples)}"
    example = _example(examples, field)
    if example is None:
        return f"no record has a time in {field!r}. {_ask_for_time(examples)}"
    if pattern:
        return f"the time {example!r} in {field!r} does not fit time.format, {pattern!r}"
    fault = "could have the day or the month first" if is_ambiguous(example) else "cannot be read"
    return (
        f"the time {example!r} in {field!r} {fault}. "
        "Give its format with --time-format or time.format, such as '%d/%m/%Y %H:%M'"
    )


def _ask_for_time(examples: Table) -> str:
    clocks = (Role.TIME, Role.TIME_OR_DURATION)
    likely = [name for name in examples.names if role_of(name) in clocks]
    return f"Name the field with --time or the `time` setting. {_listing(likely, examples)}"


def _ask_for_label(examples: Table, label: str) -> str:
    """Candidates are named like a label, or like the name given, or have a few distinct values."""
    named, plain = [], []
    for name, column in examples.columns().items():
        distinct = len(set(column.texts()) - {None})
        if distinct and role_of(name) in (Role.SECOND_LABEL, Role.RECORD_TYPE):
            named.append(name)
        elif role_of(name) is Role.UNKNOWN and 0 < distinct <= 32:
            plain.append((column.words is None, distinct == 1, distinct, name))
    others = [n for n in examples.names if n != label and role_of(n) is not Role.IDENTIFIER]
    close = get_close_matches(label, others)
    likely = list(dict.fromkeys([*close, *named, *(entry[-1] for entry in sorted(plain))]))
    ask = f"Name the label field with --label or the `label` setting. {_listing(likely, examples)}"
    if len(examples) == 1:
        return f"{ask}. There is only one record: if it wraps the others, give them one by one"
    return ask


def _listing(likely: list[str], examples: Table) -> str:
    if likely:
        return f"Likely candidates: {', '.join(map(repr, likely[:8]))}"
    more = ", ..." if len(examples.names) > 30 else ""
    return f"The fields are: {', '.join(map(repr, examples.names[:30]))}{more}"


def _example(examples: Table, name: str) -> str | None:
    return next(filter(None, examples.texts(name)), None)
