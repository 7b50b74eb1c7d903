"""The whole job, with nothing mocked."""

import subprocess
from pathlib import Path

import pytest

from tests.flows import generated, write_csv
from tests.services.daemon import Daemon, Served, labelmon, stream
from tests.services.process import free_port

pytestmark = pytest.mark.services
RULES = Path(__file__).parents[2] / "deploy" / "prometheus" / "rules.yml"


def test_noise_reaches_a_webhook_and_resolves(
    tmp_path, broker, start_prometheus, alertmanager, webhook
):
    topic = broker.create_topic(partitions=2)
    batches = iter(range(1, 30))

    def publish(*fault):
        batch = next(batches)
        file = write_csv(tmp_path / "flows.csv", generated(1000, seed=batch))
        sent = labelmon("publish", file, "--bootstrap", broker.address, "--topic", topic, *fault)
        assert sent.stdout.startswith("Sent 1,000 records"), sent.stderr
        return daemon.assessed(1000 * batch)

    with Daemon(tmp_path / "daemon", stream(broker, topic, 1000, 1000), battery={}) as daemon:
        prometheus = start_prometheus([daemon.address], [RULES], alertmanager)
        assert publish()["alerts"] == []
        ((labels, score),) = prometheus.until(lambda: prometheus.query("labelmon_quality_score"))
        assert score > 0.9
        assert (labels["stream"], labels["window"]) == ("edge", "default")
        pool = {found["level"]: p for found, p in prometheus.query("labelmon_pool_p_value")}
        assert set(pool) == {"1", "0.5", "0.25", "0.1", "0.05", "0.01"}
        assert pool["1"] == pytest.approx(1 / 101)
        learners = {found["learner"] for found, _ in prometheus.query("labelmon_p_value")}
        assert learners > {"knn", "gnb", "adaboost", "dt", "rf", "mlp"}

        while "LabelsUnrelatedToTraffic" not in publish("--noise", "1")["alerts"]:
            pass
        alert, *_ = prometheus.until(lambda: webhook.received("LabelsUnrelatedToTraffic"))
        assert alert["labels"]["stream"] == "edge"
        assert prometheus.query("labelmon_quality_score")[0][1] < 0.1

        while "LabelsUnrelatedToTraffic" in publish()["alerts"]:
            pass
        prometheus.until(lambda: webhook.received("LabelsUnrelatedToTraffic", "resolved"))
        assert daemon.stop() == 0


def test_the_demo_is_healthy_then_alerts_and_leaves_nothing(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    with Served(tmp_path, address, "demo", "--listen", address) as demo:
        assert demo.until(lambda: demo.metric("quality_score")) > 0.9
        assert demo.metric("alert") == 0
        assert "demo" in demo.get("/")
        demo.until(lambda: demo.metric("alert"), seconds=300)
        assert f"http://{address}/" in demo.output
        assert "turn to noise" in demo.output

        second = subprocess.run(demo.command, capture_output=True, text=True, cwd=tmp_path)
        assert second.returncode == 2
        assert f"cannot listen on {address}: Address already in use" in second.stderr
        assert demo.stop() == 0
    assert [path.name for path in tmp_path.iterdir()] == ["output.log"]
