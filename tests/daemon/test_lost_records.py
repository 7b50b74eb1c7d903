"""Records that a crash, a failed save or a slow clock could lose."""

import json
import resource
import time

import psutil
import pytest

from tests.flows import generated, write_csv
from tests.services.daemon import Daemon, labelmon, stream

pytestmark = pytest.mark.services


def test_an_instance_that_is_killed_after_a_hand_over_loses_nothing(tmp_path, broker):
    topic = broker.create_topic(partitions=2)
    settings = stream(broker, topic, 1000, 500)
    first, second = (Daemon(tmp_path / name, settings, save_every="1h") for name in "ab")
    with first:
        first.reaches("assigned_partitions", 2)
        for partition in (0, 1):
            broker.send(topic, generated(2500, seed=partition), partition)
        first.reaches("records_total", 5000)
        with second:
            second.reaches("assigned_partitions", 1)
            first.kill()
            first.start()
            for daemon in (first, second):
                daemon.reaches("assigned_partitions", 1)
            for partition in (0, 1):
                broker.send(topic, generated(1000, seed=2 + partition), partition)
            for daemon in (first, second):
                daemon.reaches("records_total", 1000)
            first.assessed(6000)
            second.assessed(1000)


def test_nothing_is_committed_while_saving_fails(tmp_path, broker):
    topic = broker.create_topic()
    broker.send(topic, generated(100))
    with Daemon(tmp_path, stream(broker, topic), save_every="100ms") as daemon:
        daemon.until(lambda: broker.committed(topic) == 100)
        process = psutil.Process(daemon.process.pid)
        limits = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        broker.send(topic, generated(300, seed=1))
        daemon.reaches("state_save_failed", 1)
        daemon.reaches("consumer_lag_records", 0)
        daemon.reaches("records_total", 400)
        time.sleep(1)  # for a commit that must not come
        assert broker.committed(topic) == 100
        process.rlimit(resource.RLIMIT_FSIZE, limits)
        daemon.until(lambda: broker.committed(topic) == 400)


def test_records_from_a_slow_clock_count_after_a_restart(tmp_path, broker):
    topic = broker.create_topic()
    settings = stream(broker, topic, "1m", "1s")

    def send(seed):
        broker.send(topic, generated(300, seed=seed), times=[time.time() - 720] * 300)

    def counted(daemon, records):
        daemon.reaches("records_total", 300)
        assert not daemon.metric("rejected_records_total")
        daemon.assessed(records)

    with Daemon(tmp_path, settings) as first:
        first.reaches("consumer_lag_records", 0)
        send(0)
        counted(first, 300)
        first.stop()
        send(1)
        first.start()
        counted(first, 600)


def test_replay_and_the_daemon_agree_on_a_late_batch_which_empties_no_window(tmp_path, broker):
    times = [row / 5 for row in range(3000)]
    times[2000:2000] = [400 - 17 * 60 + row / 50 for row in range(1000)]
    flows = [
        one | {"ts": 1_700_000_100 + at} for one, at in zip(generated(4000), times, strict=True)
    ]
    topic = broker.create_topic()
    broker.send(topic, flows, batch_size=2**14)
    small_polls = {"options": {"max_partition_fetch_bytes": 2**15, "fetch_min_bytes": 1}}
    settings = stream(
        broker, topic, "5m", "150s", small_polls, time={"field": "ts", "lateness": "2s"}
    )
    with Daemon(tmp_path, settings) as daemon:
        live = daemon.assessed(3000)
        assert daemon.metric("rejected_records_total", reason="late") == 1000
    file = write_csv(tmp_path / "flows.csv", flows)
    replay = labelmon("replay", file, "-c", "config.yaml", "--json", cwd=tmp_path)
    steps = [json.loads(line) for line in replay.stdout.splitlines()]
    assert [step["records"] for step in steps] == [1500] * 3
    assert steps[-1]["rejected_by_reason"] == live["rejected_by_reason"] == {"late": 1000}
    assert live["records"] == 1500
    assert "Rejected in all the input (late): 1,000" in replay.stderr
