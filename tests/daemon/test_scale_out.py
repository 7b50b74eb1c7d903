"""More than one instance, and a Dask cluster."""

import sys
import time
from contextlib import ExitStack

import pytest

from tests.daemon.learners import gated, visitors
from tests.flows import generated
from tests.services.daemon import ENVIRONMENT, QUICK_BATTERY, Daemon, stream
from tests.services.process import Process, free_port

pytestmark = pytest.mark.services


def test_two_instances_share_a_topic_and_one_takes_over(tmp_path, broker):
    topic = broker.create_topic(partitions=2)
    settings = stream(broker, topic, kafka={"options": {"session_timeout_ms": 6000}})

    def send(records):
        for partition in (0, 1):
            broker.send(topic, generated(records, seed=records + partition), partition)

    first, second = (Daemon(tmp_path / name, settings) for name in ("first", "second"))
    with first:
        send(500)
        first.reaches("records_total", 1000)
        # The next save is not due yet, so it is the rebalance that has to commit these.
        second.configure(save_every="200ms")
        with second:
            for daemon in (first, second):
                daemon.reaches("assigned_partitions", 1)
            places = [one.logged("assigned")[-1]["partitions"] for one in (first, second)]
            assert sorted(places) == [[f"{topic}:0"], [f"{topic}:1"]]
            assert places[0][0] in first.get("/")
            send(1000)
            assert first.assessed(2000)["status"] == second.assessed(1000)["status"] == "judged"
            time.sleep(1)

            second.kill()
            send(250)
            first.reaches("assigned_partitions", 2)
            first.assessed(2500)

            second.start()
            for daemon in (first, second):
                daemon.reaches("assigned_partitions", 1)
            send(500)
            first.assessed(3000)
            second.assessed(1500)
            assert (first.metric("records_total"), second.metric("records_total")) == (3000, 500)


def test_an_instance_that_gets_no_partition_stands_by(tmp_path, broker):
    topic = broker.create_topic()
    broker.send(topic, generated(1000))
    first, second = (Daemon(tmp_path / name, stream(broker, topic)) for name in ("first", "second"))

    def idle():
        return [one for one in (first, second) if one.metric("not_judged_info", reason="standby")]

    with first, second:
        (standby,) = first.until(idle)
        (second if standby is first else first).stop()
        standby.reaches("assigned_partitions", 1)
        assert standby.metric("not_judged_info", reason="standby") is None


class Dask(Process):
    def __init__(self, folder, role, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments]
        options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        super().__init__(folder, command + options, ENVIRONMENT)

    def ready(self):
        return "Scheduler at" in self.output or "Registered to" in self.output


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_assessment(tmp_path, broker):
    pytest.importorskip("distributed")
    topic, gate, port = broker.create_topic(), tmp_path / "gate", free_port()
    broker.send(topic, generated(1000))
    address = f"tcp://127.0.0.1:{port}"
    learners = ["knn", "gnb", "dt", "river_logistic", "gated"]
    battery = QUICK_BATTERY | {"learners": learners, "extra": [gated(gate)]}

    def daemon_of(name, **settings):
        alone = stream(broker, topic, 1000, 1000, kafka={"group_id": f"{topic}-{name}"})
        return Daemon(tmp_path / name, alone, battery=battery, **settings)

    with ExitStack() as stack:
        scheduler = stack.enter_context(Dask(tmp_path / "scheduler", "scheduler", "--port", port))
        started = [
            stack.enter_context(
                Dask(tmp_path / name, "worker", address, "--no-nanny", "--nthreads", 1)
            )
            for name in ("one", "two")
        ]
        workers = {worker.process.pid: worker for worker in started}
        remote = stack.enter_context(daemon_of("remote", dask_scheduler=address))
        (busy,) = remote.until(lambda: visitors(gate))
        workers[busy].kill()
        (gate / "closed").unlink()
        assessment = remote.assessed(1000)
        assert visitors(gate) == set(workers)
        assert not remote.workers()
        assert set(assessment["learners"]) == set(learners)

        local = stack.enter_context(daemon_of("local"))
        assert local.assessed(1000) == assessment

        scheduler.kill()
        broker.send(topic, generated(1000, seed=1))
        assert remote.assessed(2000) == local.assessed(2000)
        assert remote.logged("assessing locally")
        assert remote.stop() == 0
