"""The Kafka source in this process, with faults inside the client."""

import pytest
from kafka.consumer.fetcher import Fetcher
from kafka.errors import KafkaTimeoutError

from monitor.config.kafka import KafkaSettings
from monitor.sources.kafka.cluster import ReadBack
from monitor.sources.kafka.source import KafkaSource
from tests.flows import generated
from tests.services.process import eventually

pytestmark = pytest.mark.services


def test_a_poll_that_fails_after_taking_records_loses_none(broker, monkeypatch):
    """The client moves its position, then sends the next fetch, and only then returns."""
    topic = broker.create_topic()
    broker.send(topic, generated(100))
    fetch, faults, offsets = Fetcher.fetch_records, [KafkaTimeoutError()], []

    def fail_once(*arguments, **options):
        records, idle = fetch(*arguments, **options)
        if records and faults:
            raise faults.pop()
        return records, idle

    def read():
        offsets.extend(offset for chunk in source.poll(dict).chunks for offset in chunk.offsets)
        return source.status.lag == 0

    monkeypatch.setattr(Fetcher, "fetch_records", fail_once)
    settings = KafkaSettings(bootstrap_servers=[broker.address], topics=[topic])
    source = KafkaSource(topic, settings, "test", {}, ReadBack(0, 0))
    try:
        eventually(read)
    finally:
        source.close()
    assert (faults, offsets) == ([], list(range(100)))
