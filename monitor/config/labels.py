"""Settings for labels that arrive on other topics than their flows."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from monitor.config.base import Duration, Section
from monitor.config.formats import FormatSettings
from monitor.config.kafka import Topic, split_commas
from monitor.config.records import Word, Words

MAX_WAIT = timedelta(days=1)


class JoinSettings(Section):
    topics: Annotated[tuple[Topic, ...], BeforeValidator(split_commas)] = Field(min_length=1)
    """Topics of label records, on the stream's brokers."""
    key: Words = Field(min_length=1)
    """The fields that a flow and its label record have in common."""
    label_key: Words = ()
    """The same fields in the same order, as the label records name them. Unset: as in `key`."""
    wait: Duration = timedelta(minutes=15)
    """How long before or after its flow a label may arrive."""
    default: Word | None = None
    """The label of a flow that got none. Unset: such a flow is unlabelled."""
    format: FormatSettings = FormatSettings()
    """How the messages on these topics are encoded."""
    memory_mb: int = Field(256, ge=1)
    """When the labels that are held would take more, only a sample of the keys is joined."""

    @property
    def label_fields(self) -> tuple[str, ...]:
        return self.label_key or self.key

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.label_fields) != len(self.key):
            raise ValueError("label_key must name as many fields as key")
        if not timedelta() < self.wait <= MAX_WAIT:
            raise ValueError("wait must be above zero and at most 1d")
        return self
