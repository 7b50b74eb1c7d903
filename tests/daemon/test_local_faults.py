"""What can go wrong on the daemon's own machine."""

import resource

import psutil
import pytest

from monitor.daemon.batteries.backoff import LEFT_OUT
from tests.daemon.learners import gated, visitors
from tests.flows import generated
from tests.services.daemon import QUICK_BATTERY, Daemon, gone, stream
from tests.services.process import eventually

pytestmark = pytest.mark.services


def with_gate(folder):
    return QUICK_BATTERY | {"learners": ["knn", "gnb", "gated"], "extra": [gated(folder)]}


def test_a_killed_worker_costs_no_result_and_a_busy_one_ends_with_the_daemon(tmp_path, broker):
    topic, gate = broker.create_topic(), tmp_path / "gate"
    broker.send(topic, generated(1000))
    with Daemon(tmp_path, stream(broker, topic, 1000, 1000), battery=with_gate(gate)) as daemon:
        daemon.until(lambda: visitors(gate))
        broker.send(topic, generated(100, seed=1))
        daemon.reaches("records_total", 1100)  # polling does not wait for the battery

        daemon.workers()[0].kill()
        (gate / "closed").unlink()
        assessment = daemon.assessed(1000)
        assert set(assessment["learners"]) == {"knn", "gnb", "gated"}
        assert daemon.metric("worker_restarts_total") == 1

        (gate / "closed").touch()
        for end in (daemon.kill, daemon.stop):
            for signature in gate.glob("*.pid"):
                signature.unlink()
            broker.send(topic, generated(1000, seed=2))
            daemon.until(lambda: visitors(gate))
            children = psutil.Process(daemon.process.pid).children()
            assert end() in (None, 0)
            eventually(lambda: gone(children), seconds=10)  # noqa: B023
            daemon.start()
        assert '"level": "error"' not in daemon.output


def test_a_hung_learner_leaves_the_others_results(tmp_path, broker):
    topic, gate = broker.create_topic(), tmp_path / "gate"
    settings = {"battery": with_gate(gate), "deadline": "6s"}
    with Daemon(tmp_path, stream(broker, topic, 1000, 1000), **settings) as daemon:
        for batch in range(1, 200):  # the first deadlines may go on compiling
            broker.send(topic, generated(1000, seed=batch))
            assessment = daemon.assessed(1000 * batch)
            if visitors(gate):
                break
        assert assessment["score"] > 0.8
        assert assessment["failures"] == {"gated": "did not finish in time"}
        assert daemon.metric("learner_failures_total", learner="gated") >= 1
        assert daemon.metric("worker_restarts_total") >= 1
        assert not any(map(psutil.pid_exists, visitors(gate)))

        hung = visitors(gate)
        broker.send(topic, generated(1000, seed=0))
        assessment = daemon.assessed(1000 * (batch + 1))
        assert (assessment["failures"].get("gated"), visitors(gate)) == (LEFT_OUT, hung)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_is_reported_while_judging_goes_on(tmp_path, broker):
    """A limit on the size of files makes the daemon's writes fail as a full disk does."""
    topic = broker.create_topic()
    broker.send(topic, generated(1000))
    with Daemon(tmp_path, stream(broker, topic), save_every="200ms") as daemon:
        daemon.assessed(1000)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (30_000, limits[1]))
        broker.send(topic, generated(1000, seed=1))
        daemon.reaches("state_save_failed", 1)
        assert daemon.assessed(2000)["status"] == "judged"
        assert daemon.logged("The state is not saved")

        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
        daemon.reaches("state_save_failed", 0)
        daemon.kill()
        daemon.start()
        assert daemon.assessed(2000)["status"] == "judged"
        assert daemon.metric("records_total") == 0
