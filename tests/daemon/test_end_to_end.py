"""The whole job, with nothing mocked."""

import json
import ssl
import subprocess
import time

import pytest

from monitor.demo.story import ALLOWED_SCANNER, BROKEN_RULE, BROKEN_SENSOR, Phase, Story
from tests.deploy.tools import DEPLOY, dashboard_queries
from tests.flows import write_csv
from tests.services.certificates import Authority
from tests.services.daemon import Daemon, Served, labelmon, stream
from tests.services.process import eventually, fetch, free_port

pytestmark = pytest.mark.services
RULES = DEPLOY / "prometheus/rules.yml"
TOKEN = "the-token"


class GuardedDaemon(Daemon):
    """It serves HTTPS, and asks for a token."""

    def __init__(self, folder, *streams, **settings):
        authority = Authority(folder / "tls")
        certificate, key = map(str, authority.issue("daemon"))
        http = {"tls_certfile": certificate, "tls_keyfile": key, "bearer_token": TOKEN}
        super().__init__(folder, *streams, http=http, **settings)
        self.trust = ssl.create_default_context(cafile=authority.certificate)
        self.scrape = {
            "scheme": "https",
            "tls_config": {"ca_file": str(authority.certificate)},
            "authorization": {"credentials": TOKEN},
        }

    def get(self, path):
        return self.follow(f"https://{self.address}{path}")

    def follow(self, link):
        return fetch(link, {"Authorization": f"Bearer {TOKEN}"}, self.trust)


def test_each_fault_is_one_notification_with_its_cause_and_one_resolution(
    tmp_path, broker, start_prometheus, alertmanager, webhook
):
    topic, sent = broker.create_topic(), []

    def publish(panes, *faults, rules=(), drill=()):
        story = Story(len(sent), [Phase("", panes, faults, rules)])
        flows = [flow for _ in range(panes) for flow in story.next_pane(time.time())[1]]
        file = write_csv(tmp_path / "flows.csv", flows)
        done = labelmon("publish", file, "--bootstrap", broker.address, "--topic", topic, *drill)
        assert done.stdout.startswith(f"Sent {len(flows):,} records"), done.stderr
        sent.append(len(flows))
        return daemon.assessed(sum(sent))

    def notified(count, status="firing"):
        """The one alert of the newest notification, once there are so many."""
        prometheus.until(lambda: len(webhook.received(status)) >= count)
        assert len(webhook.received(status)) == count
        (alert,) = webhook.received(status)[-1]
        return alert

    daemon = GuardedDaemon(tmp_path / "daemon", stream(broker, topic, 1000, 1000), battery={})
    with daemon:
        prometheus = start_prometheus([daemon.address], [RULES], alertmanager, **daemon.scrape)
        assert publish(5)["alerts"] == []
        assert_figures_arrive(prometheus)

        (notice,) = publish(2, ALLOWED_SCANNER)["incidents"]
        prometheus.until(lambda: prometheus.query('labelmon_incident_info{severity="notice"}'))
        assert notice["alert"] is None

        incident = publish(2, rules=[BROKEN_RULE])["incidents"][-1]
        rule = notified(1)
        assert rule["labels"]["incident"] == incident["id"]
        assert rule["annotations"]["cause"] == "rule_id=2099999"
        assert "benign is now labelled bruteforce" in rule["annotations"]["summary"]
        link = rule["annotations"]["status_page"]
        assert link == f"https://{daemon.address}/#incident-{incident['id']}"
        assert f'id="{link.partition("#")[2]}"' in daemon.follow(link)

        publish(3, BROKEN_SENSOR, rules=[BROKEN_RULE])
        sensor = notified(2)
        assert sensor["annotations"]["cause"] == "sensor=branch"
        assert_dashboards_have_data(prometheus)

        publish(3, BROKEN_SENSOR)
        assert notified(1, "resolved")["fingerprint"] == rule["fingerprint"]
        publish(3)
        assert notified(2, "resolved")["fingerprint"] == sensor["fingerprint"]

        # Noise lowers the score too, but it is still one fault.
        assert "LabelsUnrelatedToTraffic" in publish(4, drill=["--noise", "1"])["alerts"]
        prometheus.until(lambda: prometheus.query("labelmon_quality_score < 0.1"))
        noise = notified(3)
        assert publish(4)["alerts"] == []
        assert notified(3, "resolved")["fingerprint"] == noise["fingerprint"]
        assert len(webhook.notifications) == 6
        assert daemon.stop() == 0


def assert_figures_arrive(prometheus):
    ((labels, _),) = prometheus.until(lambda: prometheus.query("labelmon_quality_score > 0.9"))
    assert (labels["stream"], labels["window"]) == ("edge", "default")
    pool = {found["level"]: p for found, p in prometheus.query("labelmon_pool_p_value")}
    assert set(pool) == {"1", "0.5", "0.25", "0.1", "0.05", "0.01"}
    assert pool["1"] == pytest.approx(1 / 101)
    learners = {found["learner"] for found, _ in prometheus.query("labelmon_p_value")}
    assert learners > {"knn", "gnb", "adaboost", "dt", "rf", "mlp"}


def assert_dashboards_have_data(prometheus):
    boards = (DEPLOY / "grafana/dashboards").iterdir()
    waiting = {query for board in boards for query in dashboard_queries(board)}
    assert len(waiting) > 30

    def all_answered():
        waiting.difference_update([query for query in waiting if prometheus.query(query)])
        return not waiting

    eventually(all_answered, 60, lambda: "\n".join(waiting))
    groups = json.loads(fetch(f"{prometheus.url}/api/v1/rules"))["data"]["groups"]
    assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}


def test_the_demo_is_healthy_then_alerts_and_leaves_nothing(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    with Served(tmp_path, address, "demo", "--listen", address) as demo:
        assert demo.until(lambda: demo.metric("quality_score")) > 0.9
        assert demo.metric("alert") == 0
        assert "demo" in demo.get("/")
        demo.until(lambda: "ALERT" in demo.output, seconds=300)
        assert demo.metric("incident_info", cause="rule_id=2099999") == 1
        assert f"http://{address}/" in demo.output
        assert "NOTICE" in demo.output

        second = subprocess.run(demo.command, capture_output=True, text=True, cwd=tmp_path)
        assert second.returncode == 2
        assert f"cannot listen on {address}: Address already in use" in second.stderr
        assert demo.stop() == 0
    assert [path.name for path in tmp_path.iterdir()] == ["output.log"]
