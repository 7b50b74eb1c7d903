"""Kills, stops and reloads."""

import json
import random
import signal
import threading
import time
from collections import Counter
from itertools import count

import pytest

from monitor.demo.faults import InjectedFault
from tests.flows import generated
from tests.services.daemon import Daemon, gone, labelmon, stream
from tests.services.process import eventually

pytestmark = pytest.mark.services


def class_counts(assessment):
    return {name: figures["records"] for name, figures in assessment["classes"].items()}


def committed(broker, group):
    with broker.admin() as admin:
        return sum(found.offset for found in admin.list_group_offsets(group)[group].values())


def test_twenty_kills_lose_no_record_and_no_alert(tmp_path, broker):
    topic = broker.create_topic(partitions=3)
    windows = [
        {"name": "timed", "size": "20m", "step": "4s"},
        {"name": "counted", "size": 1_000_000, "step": 1000},
        {"name": "short", "size": 1000, "step": 1000},
    ]
    produced, enough = Counter(), threading.Event()

    def produce():
        with broker.producer() as producer:
            for batch in count():
                if enough.wait(0.1) and batch % 10 == 0:
                    break
                for flow in generated((100, InjectedFault(noise=1)), seed=batch):
                    producer.send(topic, json.dumps(flow).encode())
                    produced[flow["label"]] += 1
            producer.flush()

    def firing():
        return daemon.metric("alert", alert="LabelQualityLow", window="short")

    load = threading.Thread(target=produce)
    settings = stream(broker, topic, windows=windows)
    with Daemon(tmp_path, settings, save_every="200ms") as daemon:
        daemon.reaches("assigned_partitions", 3)
        load.start()
        try:
            daemon.until(firing)
            seen = daemon.metric("records_total")
            daemon.until(lambda: committed(broker, topic) > seen)
            moments, workers = random.Random(0), []
            for kill in range(20):
                if kill % 2:  # the others may hit the start itself
                    daemon.until(lambda: daemon.metric("records_total"), seconds=40)
                time.sleep(moments.random())
                workers += daemon.workers()
                daemon.kill()
                daemon.start()
                assert firing() == 1
        finally:
            enough.set()
            load.join()

        def settled():
            timed, counted, _ = daemon.assessments()
            return min(timed["records"], counted["records"]) >= produced.total()

        daemon.until(settled)
        timed, counted, _ = daemon.assessments()
        assert class_counts(timed) == class_counts(counted) == produced
        daemon.until(lambda: committed(broker, topic) == produced.total())
        assert workers
        eventually(lambda: gone(workers))


def test_a_stopped_daemon_resumes_with_its_figures(tmp_path, broker):
    topic = broker.create_topic()
    broker.send(topic, generated(5000))
    with Daemon(tmp_path, stream(broker, topic)) as daemon:
        before = daemon.assessed(2000)  # a first start reads back two counted windows
        second = labelmon("run", "-c", "config.yaml", cwd=tmp_path)
        assert second.returncode == 2
        assert "in use by another process" in second.stderr

        broker.send(topic, generated(200, seed=1))
        daemon.reaches("records_total", 2200)
        workers = daemon.workers()
        assert daemon.stop() == 0
        assert workers
        assert gone(workers)
        assert committed(broker, topic) == 5200

        daemon.start()
        assert daemon.assessed(2000) == before
        broker.send(topic, generated(300, seed=2))
        daemon.assessed(2500)
        assert daemon.metric("records_total") == 300
        assert daemon.metric("skipped_assessments_total") == 0


def test_sighup_reloads_a_valid_configuration_only(tmp_path, broker):
    topic = broker.create_topic()
    broker.send(topic, generated(1000))
    with Daemon(tmp_path, stream(broker, topic)) as daemon:
        assert set(daemon.assessed(1000)["learners"]) == {"knn", "gnb"}

        daemon.configure(battery=daemon.settings["battery"] | {"learners": ["nonesuch"]})
        daemon.process.send_signal(signal.SIGHUP)
        daemon.reaches("reload_failed", 1)
        assert "nonesuch" in daemon.logged("not reloaded")[0]["event"]
        broker.send(topic, generated(700, seed=1))
        assert set(daemon.assessed(1500)["learners"]) == {"knn", "gnb"}

        daemon.configure(battery=daemon.settings["battery"] | {"learners": ["gnb"]})
        daemon.process.send_signal(signal.SIGHUP)
        daemon.reaches("reload_failed", 0)
        assert daemon.metric("judged") == 1
        broker.send(topic, generated(300, seed=2))
        assert set(daemon.assessed(2000)["learners"]) == {"gnb"}
        assert daemon.metric("records_total") == 2000
        assert len(daemon.workers()) == 1


def test_accept_works_on_a_running_and_on_a_stopped_daemon(tmp_path, broker):
    topic = broker.create_topic()
    batches = iter(range(1, 40))

    def send(fault):
        batch = next(batches)
        broker.send(topic, generated((1000, fault), seed=batch))
        return daemon.assessed(1000 * batch)["alerts"]

    def send_until_contradicted(fault):
        while "LabelsContradictHistory" not in send(fault):
            pass

    with Daemon(tmp_path, stream(broker, topic, 1000, 1000)) as daemon:
        for _ in range(8):
            assert send(InjectedFault()) == []
        renamed = InjectedFault(relabel=("portscan", "scan"))
        send_until_contradicted(renamed)

        typo = daemon.accept("--from", "protscan", "--to", "scan")
        assert typo.returncode == 2
        assert "protscan" in typo.stderr
        assert daemon.accept("--from", "PortScan", "--to", "scan").stdout == "Accepted.\n"
        assert daemon.metric("alert") == 0
        for _ in range(4):
            assert send(renamed) == []

        send_until_contradicted(
            InjectedFault(relabel=("portscan", "scan"), swap=("ddos", "benign"))
        )
        assert daemon.stop() == 0
        assert "stopped" in daemon.accept().stdout
        daemon.start()
        daemon.reaches("alert", 0)
        page = daemon.get("/")
        assert "accepted that portscan is now scan" in page
        assert "accepted the present labelling" in page
