"""Settings for turning raw records into labels, times and features."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from monitor.config.base import Abbreviated, Duration, Section
from monitor.config.field_names import name_key


def _text(value: object) -> object:
    """YAML reads `true` as a boolean, which records spell as text."""
    return str(value).lower() if isinstance(value, bool) else value


def _several(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


Word = Annotated[str, BeforeValidator(_text)]
Words = Annotated[tuple[Word, ...], BeforeValidator(_several)]
"""A list of texts. A single one needs no brackets."""


class LabelSettings(Abbreviated):
    main_key = "field"

    field: str | None = None
    """The label's field, or its dotted path. Unset: the field named `label`, in any case."""
    pattern: str | None = None
    """A regular expression. The class is its first group, or else all that it matches."""
    aliases: dict[Word, Word] = Field(default_factory=dict)
    """Other names of a class, as `other name: class`."""
    unlabelled: Words = ()
    """Labels that mean "no label", besides `No Label`, `NA`, `null`, empty text and the like."""

    @property
    def name(self) -> str:
        return self.field or "label"

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern


class FeatureSettings(Abbreviated):
    main_key = "use"

    use: Words = ()
    """Exactly these fields are the features. Empty: they are chosen automatically."""
    ignore: Words = ()
    """Fields that are never features. `*` matches any text, and an object covers its fields."""


class TimeSettings(Abbreviated):
    main_key = "field"

    field: str | None = None
    """The field that holds the event time. Unset: the Kafka timestamp."""
    format: str | None = None
    """A strftime format, for times that could be read in two ways."""
    lateness: Duration = timedelta(minutes=1)
    """How long a pane stays open for records whose event time is out of order."""

    @field_validator("format")
    @classmethod
    def _reads_back(cls, pattern: str | None) -> str | None:
        if pattern is not None:
            try:
                datetime.strptime(datetime(2020, 1, 9, tzinfo=UTC).strftime(pattern), pattern)
            except (ValueError, re.error):
                raise ValueError("expected a strftime format, such as %d/%m/%Y %H:%M") from None
        return pattern


class IdSettings(Abbreviated):
    main_key = "fields"

    fields: Words = ()
    """The fields that together tell one record from another. A second delivery is skipped."""
    remember: int = Field(200_000, ge=1, le=10_000_000)
    """At least this many of the latest ids are remembered, and at most twice as many."""


class SlotSettings(Abbreviated):
    main_key = "length"

    length: Duration
    """Records are aggregated into one row per slot of this length."""
    background: Words = ()
    """Classes that name a slot only when it holds no other. Empty: `benign`, `normal` and such."""
    target: Word | None = None
    """Label each slot only by whether this class is present in it."""

    @field_validator("length")
    @classmethod
    def _positive(cls, length: timedelta) -> timedelta:
        if length < timedelta(milliseconds=1):
            raise ValueError("must be at least 1ms")
        return length


class RecordSettings(Section):
    label: LabelSettings = LabelSettings()
    features: FeatureSettings = FeatureSettings()
    time: TimeSettings = TimeSettings()
    entity: str | None = Field(None, min_length=1)
    """The field for whose values labels are decided. Unset: the source address. `none`: each
    record stands alone, even beside a second copy of its flow."""
    keep: dict[str, Words] = Field(default_factory=dict)
    """Only records in which each of these fields has one of the given values are read."""
    id: IdSettings = IdSettings()
    slots: SlotSettings | None = None
    suspect_fields: Words = ()
    """Fields whose values are shown beside each suspect. None are, by default."""

    @property
    def joins_labels(self) -> bool:
        """Whether the labels come from other topics, and not with the records."""
        return False

    @property
    def expects_copies(self) -> bool:
        """Whether a record is sent again to correct its label, so that a copy is no fault."""
        return False

    @property
    def relates_records(self) -> bool:
        """Whether entities and twins are looked for. A time slot has neither."""
        return self.slots is None and name_key(self.entity or "") != "none"

    @model_validator(mode="after")
    def _label_has_no_other_role(self) -> Self:
        label = name_key(self.label.name)
        if label == name_key(self.entity or ""):
            raise ValueError("the label cannot be the entity")
        if label in map(name_key, self.features.use):
            raise ValueError("the label cannot be one of the features")
        return self
