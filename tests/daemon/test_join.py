"""Labels on other topics, on real Kafka."""

import time
from collections import Counter
from contextlib import contextmanager

import pytest

from benchmarks.join_kills import run
from monitor.config.settings import Settings
from monitor.daemon.polling.kafka import join_kafka, open_kafka
from monitor.daemon.stream_state import StreamState
from monitor.export.metrics import render_metrics
from monitor.export.page import render_page
from monitor.export.snapshot import Snapshot, StreamStatus
from monitor.records.reader import Reader
from monitor.state.store import Store
from tests.services.daemon import stream

pytestmark = pytest.mark.services
FLOWS = [{"uid": f"C{number}", "bytes": number} for number in range(100)]
SCANS = [{"uid": f"C{number}", "label": "scan"} for number in range(30)]


class Joined:
    """A stream's joined source, and the classes of what it has delivered."""

    def __init__(self, settings, store):
        settings = Settings(streams=[settings])
        (own,) = settings.streams
        self.state = state = StreamState(settings, own, store)
        flows = open_kafka(store.instance, own, state.positions, 0)
        self.source = join_kafka(own, flows, state.join, state.lock)
        self.counts, self.reasons, self._reader = Counter(), set(), Reader(own)

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, (self.counts, self.source.status)
            for chunk in self.source.poll(dict).chunks:
                records = self._reader.read(chunk)
                self.reasons.update(records.skipped)
                self.counts.update(records.classes[code] for code in records.codes)

    def shown(self):
        snapshot = Snapshot(0, (StreamStatus("edge", (), join=self.source.summary),))
        return render_page(snapshot) + render_metrics(snapshot).decode()


@contextmanager
def joining(broker, flows, verdicts, labels=None, **settings):
    labels = {"topics": [verdicts], "key": "uid", "wait": "5s", "default": "benign"} | (
        labels or {}
    )
    with Store(None) as store:
        joined = Joined(stream(broker, flows, labels=labels, **settings), store)
        try:
            yield joined
        finally:
            joined.source.close()


def send(broker, topic, records, ago, partition=None):
    broker.send(topic, records, partition, [time.time() - ago] * len(records))


def test_counts_equal_those_of_pandas_through_a_kill(tmp_path, broker):
    counts, expected = run(tmp_path, broker, kills=1, wait=1, rate=100)
    assert expected.total() > 300
    assert counts == expected


def test_flows_wait_for_a_missing_label_topic_and_not_for_a_quiet_partition(broker):
    flows = broker.create_topic()
    send(broker, flows, FLOWS, ago=60)
    with joining(broker, flows, f"{flows}-verdicts") as joined:
        joined.until(lambda: "label topics: waiting for" in (joined.source.status.error or ""))
        joined.until(lambda: joined.source.status.lag == len(FLOWS))
        assert not joined.counts
        broker.create_topic(f"{flows}-verdicts", partitions=2)
        send(broker, f"{flows}-verdicts", SCANS, ago=62, partition=0)
        joined.until(lambda: joined.counts.total() == len(FLOWS))
        assert joined.counts == {"scan": 30, "benign": 70}


def test_labels_are_read_again_for_older_flows_of_a_partition_that_is_gained(broker):
    flows, verdicts = broker.create_topic(), broker.create_topic()
    send(broker, verdicts, SCANS, ago=600)
    send(broker, broker.create_topic(f"{flows}-other"), FLOWS, ago=598)
    with Store(None) as store:
        labels = {"topics": [verdicts], "key": "uid", "wait": "5s", "default": "benign"}
        first = Joined(stream(broker, flows, labels=labels), store)
        first.until(lambda: first.state.join.positions)
        first.state.changed = True
        first.state.save()
        first.source.close()
        joined = Joined(stream(broker, f"{flows}-other", labels=labels), store)
        assert joined.state.join.since > time.time() - 100
        joined.until(lambda: joined.counts.total() == len(FLOWS))
        joined.source.close()
    assert joined.counts == {"scan": 30, "benign": 70}


def test_a_corrected_copy_on_the_same_topic_counts_once_with_its_last_label(broker):
    topic = broker.create_topic()
    send(broker, topic, [flow | {"label": "benign"} for flow in FLOWS], ago=60)
    send(broker, topic, [flow | {"label": "scan"} for flow in FLOWS[:30]], ago=58)
    with joining(broker, topic, topic, id="uid") as joined:
        joined.until(lambda: joined.state.join.counts.flows["matched"] == 130)
        assert joined.reasons == {"filtered"}
        assert joined.counts == {"scan": 30, "benign": 70}


def test_sampling_and_a_wrong_key_are_shown(broker, caplog):
    flows, verdicts = broker.create_topic(), broker.create_topic()
    send(broker, flows, [{"id": 1}], ago=60)
    send(broker, verdicts, [one | {"text": "x" * 100_000} for one in SCANS], ago=60)
    with joining(broker, flows, verdicts, {"memory_mb": 1}) as joined:
        joined.until(lambda: joined.source.summary.share < 1)
        assert "of the keys are joined" in joined.shown()
        assert 'labelmon_join_sampled_ratio{stream="edge"} 0.' in joined.shown()
        assert "only a share of the keys" in caplog.text
        joined.until(lambda: joined.source.summary.problem)
        assert "No flow has a value in uid" in joined.shown()


def test_label_records_that_cannot_be_read_are_logged(broker, caplog):
    flows, verdicts = broker.create_topic(), broker.create_topic()
    send(broker, flows, FLOWS, ago=60)
    send(broker, verdicts, [b"C1,scan"], ago=60)
    with joining(broker, flows, verdicts, {"default": None}) as joined:
        joined.until(lambda: joined.reasons)
        (entry,) = [one for one in caplog.records if one.message == "Label records rejected"]
        assert (entry.reason, entry.offset) == ("invalid_json", 0)
        assert "such as CSV" in entry.advice
        assert "Check labels.key" in joined._reader.problem()
