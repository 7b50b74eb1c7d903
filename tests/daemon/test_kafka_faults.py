"""What Kafka, and those who write to it, can do to a consumer."""

import json
import signal
import threading
import time
from collections import Counter
from contextlib import closing

import psutil
import pytest
from kafka import TopicPartition
from playwright.sync_api import expect

from monitor.config.formats import FormatSettings
from monitor.config.kafka import KafkaSettings
from monitor.sources.decoders.decoder import Decoder
from monitor.sources.kafka import member
from tests.flows import generated
from tests.services.daemon import Daemon, stream
from tests.services.process import eventually

pytestmark = pytest.mark.services


def test_the_broker_is_down_at_start_and_is_killed_later(tmp_path, broker, page):
    topic = broker.create_topic()
    broker.kill()
    try:
        with Daemon(tmp_path, stream(broker, topic)) as daemon:
            daemon.until(lambda: daemon.logged("cannot reach Kafka"))
            assert daemon.metric("source_up") == 0
            assert daemon.get("/-/healthy")
            broker.start()
            broker.send(topic, generated(1000))
            daemon.assessed(1000)
            process = psutil.Process(daemon.process.pid)
            threads = min(process.num_threads() for _ in range(100))
            page.goto(f"http://{daemon.address}/")
            expect(page.locator(".window .badge")).to_have_text("Good")

            broker.kill()
            daemon.until(lambda: daemon.metric("source_up") == 0, seconds=30)
            expect(page).to_have_title("Labels are not checked in edge · labelmon", timeout=30_000)
            expect(page.locator(".window .badge")).to_have_text("Stale")
            page.goto("about:blank")
            broker.start()
            broker.send(topic, generated(1000, seed=1))
            daemon.assessed(2000)
            assert daemon.metric("source_up") == 1
            assert daemon.metric("offset_resets_total") == 0
            # The scheduler may have started its second thread since.
            daemon.until(lambda: process.num_threads() <= threads + 1)
    finally:
        if broker.process.poll() is not None:
            broker.start()


def test_a_broker_that_hangs_does_not_hold_up_a_stop(tmp_path, broker):
    topic = broker.create_topic()
    with Daemon(tmp_path, stream(broker, topic)) as daemon:
        daemon.reaches("assigned_partitions", 1)
        broker.send(topic, generated(1000))
        daemon.assessed(1000)
        broker.process.send_signal(signal.SIGSTOP)
        try:
            assert daemon.stop() == 0
            daemon.start()
            assert daemon.assessed(1000)["status"] == "judged"
        finally:
            broker.process.send_signal(signal.SIGCONT)


def test_codecs_transactions_and_garbage(tmp_path, broker):
    topic = broker.create_topic()
    garbage = [None, b'{"label": ', b"[1, 2]", b"\xff\xfe\x00", b'"text"'] * 10
    for seed, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        messages = generated(450, seed=seed)
        for index, message in enumerate(garbage):
            messages.insert(10 * index + 3, message)
        broker.send(topic, messages, compression_type=codec)
    with broker.producer(transactional_id=topic) as producer:
        producer.init_transactions()
        for seed, end in enumerate([producer.abort_transaction, producer.commit_transaction]):
            producer.begin_transaction()
            for flow in generated(200, seed=10 + seed):
                producer.send(topic, json.dumps(flow).encode())
            producer.flush()
            end()

    with Daemon(tmp_path, stream(broker, topic, 2000, 500)) as daemon:
        assessment = daemon.assessed(2000)
        assert assessment["score"] > 0.8
        rejected = {"tombstone": 40, "invalid_json": 80, "not_an_object": 80}
        assert assessment["rejected_by_reason"] == rejected
        for reason, records in rejected.items():
            assert daemon.metric("rejected_records_total", reason=reason) == records
        daemon.reaches("consumer_lag_records", 0)
        assert daemon.metric("records_total") == 2000
        first = next(one for one in daemon.logged("rejected") if one["reason"] == "tombstone")
        assert (first["partition"], first["offset"]) == (f"{topic}:0", 3)


def test_a_topic_that_comes_late_is_recreated_and_loses_records(tmp_path, broker):
    topic = f"late-{time.time_ns()}"
    with Daemon(tmp_path, stream(broker, topic)) as daemon:
        daemon.until(lambda: daemon.logged(f"waiting for the topic {topic}"))
        assert daemon.metric("source_up") == 0
        broker.create_topic(topic)
        broker.send(topic, generated(1000))
        daemon.assessed(1000)

        def recreate():
            with broker.admin() as admin:
                admin.delete_topics([topic])
                eventually(lambda: topic not in admin.list_topics())
            broker.create_topic(topic)

        recreate()
        broker.send(topic, generated(500, seed=1))
        daemon.assessed(1500)
        assert daemon.metric("offset_resets_total") == 1

        # The saved offset exists in the new topic too, so only the topic's id tells them apart.
        daemon.stop()
        recreate()
        broker.send(topic, generated(1500, seed=2))
        daemon.start()
        daemon.assessed(3000)
        assert daemon.metric("offset_resets_total") == 1

        daemon.stop()
        broker.send(topic, generated(800, seed=3))
        with broker.admin() as admin:
            admin.delete_records({TopicPartition(topic, 0): 1800})
        daemon.start()
        assert daemon.assessed(3500)["status"] == "judged"
        reset = daemon.logged("Offset reset")[-1]
        assert (reset["reason"], reset["lost"]) == ("retention overtook the consumer", 300)
        assert daemon.metric("offset_resets_total") == 1


def test_an_uneven_backlog_is_read_in_order_and_raises_no_alert(tmp_path, broker):
    """One partition has the benign flows and needs many fetches, the other few."""
    topic = broker.create_topic(partitions=2)
    flows, now = generated(*[1000] * 12), time.time()
    for partition in (0, 1):
        rows = [row for row, flow in enumerate(flows) if (flow["label"] != "benign") == partition]
        times = [now - 240 + row / 50 for row in rows]
        broker.send(topic, [flows[row] for row in rows], partition, times)
    windows = [
        {"name": "timed", "size": "10m", "step": "2s"},
        {"name": "counted", "size": 1000, "step": 1000},
    ]
    small_fetches = {"options": {"max_partition_fetch_bytes": 20_000, "fetch_min_bytes": 1}}
    with Daemon(tmp_path, stream(broker, topic, kafka=small_fetches, windows=windows)) as daemon:
        daemon.assessed(len(flows))
        daemon.until(lambda: daemon.assessments()[1]["records_seen"] == len(flows))
        timed, counted = daemon.assessments()
        counts = {name: figures["records"] for name, figures in timed["classes"].items()}
        assert counts == Counter(flow["label"] for flow in flows)
        assert counted["classes"]["benign"]["records"] == pytest.approx(700, abs=100)
        assert daemon.metric("rejected_records_total") in (None, 0)
        assert daemon.metric("skipped_assessments_total", reason="coalesced") > 0
        assert not daemon.logged("An alert fires")


def test_old_data_never_passes_for_fresh_and_results_expire(tmp_path, broker):
    topic = broker.create_topic()
    broker.send(topic, generated(1000), times=[time.time() - 7200] * 1000)
    windows = [
        {"name": "counted", "size": 1000, "step": 1000},
        {"name": "timed", "size": "6s", "step": "1s"},
    ]
    with Daemon(tmp_path, stream(broker, topic, windows=windows), expire_after="6s") as daemon:
        assert daemon.assessed(1000)["reason"] == "expired"
        assert daemon.metric("quality_score") is None

        def fresh_burst_is_judged():
            if daemon.metric("judged") == 0:  # on a slow machine it expires unseen
                broker.send(topic, generated(1000, seed=1))
                time.sleep(4)
            return daemon.metric("judged") == 2

        daemon.until(fresh_burst_is_judged)
        daemon.reaches("judged", 0)
        daemon.reaches("not_judged_info", 1, window="timed", reason="no_records")
        assert daemon.metric("not_judged_info", window="counted", reason="expired") == 1
        assert daemon.metric("quality_score") is None
        assert daemon.metric("alert") == 0


def test_input_that_outruns_the_daemon_is_skipped_and_counted(tmp_path, broker):
    topic = broker.create_topic()
    throttled = {"fetch_min_bytes": 10**7, "max_partition_fetch_bytes": 1, "fetch_max_wait_ms": 500}
    kafka = {"max_lag": 500, "lag_patience": "2s", "options": throttled}
    flows, sent, enough = generated(300), [], threading.Event()

    def flood():
        while not enough.wait(0.2):
            broker.send(topic, flows)
            sent.extend(flows)

    with Daemon(tmp_path, stream(broker, topic, kafka=kafka)) as daemon:
        daemon.reaches("assigned_partitions", 1)
        load = threading.Thread(target=flood)
        load.start()
        try:
            daemon.until(lambda: daemon.metric("skipped_ahead_records_total"))
        finally:
            enough.set()
            load.join()
        counters = ("records_total", "skipped_ahead_records_total")
        daemon.until(lambda: sum(map(daemon.metric, counters)) == len(sent))
        assert daemon.logged("skipped ahead")[0]["skipped"] > 500


def test_added_partitions_are_assigned_when_the_rebalance_outlasts_a_poll(broker, monkeypatch):
    topic = broker.create_topic()
    often = {"metadata_max_age_ms": 100}
    settings = KafkaSettings(bootstrap_servers=broker.address, topics=topic, options=often)
    with closing(member.Member(settings, topic, "instance", [topic], dict)) as joined:

        def assigned(milliseconds):
            monkeypatch.setattr(member, "POLL_MILLISECONDS", milliseconds)
            joined.fetch(Decoder(FormatSettings()))
            return len(joined.unpositioned or ())

        eventually(lambda: assigned(300) == 1)
        with broker.admin() as admin:
            admin.create_partitions({topic: 2})
        eventually(lambda: assigned(0) != 1)
        time.sleep(0.5)
        eventually(lambda: assigned(300) == 2, seconds=30)
