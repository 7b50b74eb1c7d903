"""The Kafka source in this process, with faults inside the client."""

import time
from types import SimpleNamespace

import pytest
from kafka.consumer.fetcher import Fetcher
from kafka.errors import KafkaStorageError, KafkaTimeoutError
from kafka.protocol.broker_version_data import BrokerVersionData
from kafka.protocol.consumer import LeaveGroupRequest

from monitor.config.kafka import KafkaSettings
from monitor.sources.kafka import member
from monitor.sources.kafka.cluster import ReadBack
from monitor.sources.kafka.source import KafkaSource
from tests.flows import generated
from tests.services.process import eventually

pytestmark = pytest.mark.services


class Reading:
    """A source whose every delivery counts as saved."""

    def __init__(self, broker, topic, positions=None, instance="test", **options):
        settings = KafkaSettings(bootstrap_servers=broker.address, topics=topic, options=options)
        self.positions, self.offsets, self.times = positions or {}, [], []
        self.source = KafkaSource(topic, settings, instance, self.positions, ReadBack(0, 0))

    def until(self, condition, paused=False):
        def poll():
            delivery = self.source.poll(lambda: self.positions, paused)
            self.positions = delivery.positions
            for chunk in delivery.chunks:
                self.offsets += chunk.offsets.tolist()
                self.times += chunk.times.tolist()
            return condition()

        eventually(poll, 30, lambda: str(self.source.status))

    def catch_up(self):
        self.until(lambda: self.source.status.lag == 0 and self.source.status.up)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.source.commit(self.positions)
        self.source.close()


def test_a_poll_that_fails_after_taking_records_loses_none(broker, monkeypatch):
    """The client moves its position, then sends the next fetch, and only then returns."""
    topic = broker.create_topic()
    broker.send(topic, generated(100))
    fetch, faults = Fetcher.fetch_records, [KafkaTimeoutError()]

    def fail_once(*arguments, **options):
        records, idle = fetch(*arguments, **options)
        if records and faults:
            raise faults.pop()
        return records, idle

    monkeypatch.setattr(Fetcher, "fetch_records", fail_once)
    with Reading(broker, topic) as reading:
        reading.catch_up()
    assert (faults, reading.offsets) == ([], list(range(100)))


def test_errors_that_the_client_retries_in_silence_take_the_source_down(broker, monkeypatch):
    topic = broker.create_topic()
    broker.send(topic, generated(10))
    handle = Fetcher._handle_fetch_response

    def fail(fetcher, node, offsets, sent, response):
        for answers in response.responses:
            answers.partitions[0].error_code = KafkaStorageError.errno
        handle(fetcher, node, offsets, sent, response)

    def down_for_two_reconnections():
        assert not reading.source.status.up
        if reading.source.status.partitions != assigned[-1]:
            assigned.append(reading.source.status.partitions)
        return len(assigned) > 4

    monkeypatch.setattr(member, "PATIENCE", 0.5)
    monkeypatch.setattr(Fetcher, "_handle_fetch_response", fail)
    with Reading(broker, topic) as reading:
        assigned = [()]
        reading.until(down_for_two_reconnections)
        assert f"{topic}:0 with KafkaStorageError" in reading.source.status.error
        monkeypatch.undo()
        reading.catch_up()
    assert reading.offsets == list(range(10))


def test_silence_is_the_time_spent_asking_and_not_the_time_between_polls(broker, monkeypatch):
    topic = broker.create_topic()
    broker.send(topic, generated(10))
    monkeypatch.setattr(Fetcher, "fetch_records", lambda *arguments, **options: ({}, False))
    with Reading(broker, topic) as reading:
        reading.until(lambda: reading.source.status.lag == 10)
        later = SimpleNamespace(monotonic=lambda: time.monotonic() + 3600)
        monkeypatch.setattr(member, "time", later)
        reading.until(lambda: True)
        assert reading.source.status.error is None
        monkeypatch.setattr(member, "SILENCE_SECONDS", 0.5)
        reading.until(lambda: reading.source.status.error)
        assert "does not answer a fetch" in reading.source.status.error


def test_a_paused_source_stays_up_and_in_its_group_and_delivers_later(broker):
    topic = broker.create_topic()
    broker.send(topic, generated(100))
    with Reading(broker, topic, max_poll_interval_ms=1500, session_timeout_ms=1500) as reading:
        reading.until(lambda: reading.source.status.up, paused=True)
        resume = time.monotonic() + 2
        reading.until(lambda: time.monotonic() > resume, paused=True)
        status = reading.source.status
        assert (reading.offsets, status.up, status.lag) == ([], True, 100)
        assert status.partitions == (f"{topic}:0",)
        reading.catch_up()
    assert reading.offsets == list(range(100))


def test_a_slow_clock_is_corrected_by_the_instance_that_takes_over(broker):
    topic, start = broker.create_topic(), time.time()
    with Reading(broker, topic) as first:
        first.catch_up()
    broker.send(topic, generated(10), times=[start - 720] * 10)
    with Reading(broker, topic, {"other:0": {"topic_id": None, "offset": 0}}, "second") as second:
        second.catch_up()
    assert start - 1 <= min(second.times) <= time.time()


def test_a_broker_that_cannot_remove_static_members_is_read(broker, monkeypatch):
    """Kafka 2.3 knows LeaveGroup up to version 2."""
    topic, version = broker.create_topic(), BrokerVersionData.api_version
    broker.send(topic, generated(10))

    def as_of_2_3(data, request, *arguments, **options):
        newest = version(data, request, *arguments, **options)
        return min(newest, 2) if request is LeaveGroupRequest else newest

    monkeypatch.setattr(BrokerVersionData, "api_version", as_of_2_3)
    with Reading(broker, topic) as reading:
        reading.catch_up()
    assert reading.offsets == list(range(10))


def test_a_topic_that_gains_an_id_in_an_upgrade_is_not_read_again(broker):
    topic = broker.create_topic()
    broker.send(topic, generated(10))
    with Reading(broker, topic, {f"{topic}:0": {"topic_id": None, "offset": 7}}) as reading:
        reading.catch_up()
    assert (reading.offsets, reading.source.status.offset_resets) == ([7, 8, 9], 0)
    assert reading.positions[f"{topic}:0"]["topic_id"]
