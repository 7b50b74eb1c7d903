"""Send messages to a topic."""

import time
from collections.abc import Iterable
from typing import Any

from kafka import KafkaProducer
from kafka import errors as kafka_errors

from monitor.config.kafka import KafkaSettings
from monitor.errors import InputError
from monitor.sources.kafka.clients import explain, open_client

_PRODUCER = {
    "linger_ms": 20,
    "batch_size": 2**17,
    "max_block_ms": 10_000,
    "request_timeout_ms": 10_000,
    "delivery_timeout_ms": 30_000,
}
_IN_FLIGHT = 20_000
"""The client queues without limit, so it is drained after this many records."""


def publish(messages: Iterable[bytes], settings: KafkaSettings, rate: float | None) -> int:
    """Send to the first topic, at most `rate` records a second. Return how many Kafka took."""
    topic = settings.topics[0]
    producer = open_client(KafkaProducer, settings, **_PRODUCER)
    sent = 0
    unconfirmed: list[Any] = []

    def confirm() -> None:
        nonlocal sent
        producer.flush()
        for future in unconfirmed:
            future.get()
            sent += 1
        unconfirmed.clear()

    try:
        _require(producer, topic)
        started = time.monotonic()
        for index, message in enumerate(messages):
            if rate and (early := started + index / rate - time.monotonic()) > 0.005:
                time.sleep(early)
            unconfirmed.append(producer.send(topic, message))
            if len(unconfirmed) >= _IN_FLIGHT or unconfirmed[0].failed():
                confirm()
        confirm()
    except kafka_errors.AuthorizationError:
        raise InputError(
            f"stopped after {sent:,} records: the user needs Write on the topic {topic}"
        ) from None
    except kafka_errors.KafkaError as error:
        raise InputError(f"stopped after {sent:,} records: {explain(error, settings)}") from None
    finally:
        producer.close(timeout=1)
    return sent


def _require(producer: Any, topic: str) -> None:
    try:
        producer.partitions_for(topic)
    except kafka_errors.KafkaTimeoutError:
        raise InputError(f"the topic {topic} does not exist: create it first") from None
