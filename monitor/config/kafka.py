"""Settings for reaching Kafka."""

from pydantic import Field

from monitor.config.base import Section


class KafkaSettings(Section):
    bootstrap_servers: tuple[str, ...] = Field(min_length=1)
    topics: tuple[str, ...] = Field(min_length=1)
