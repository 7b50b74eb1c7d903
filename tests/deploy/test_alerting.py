"""The rules, their runbooks, and the example Alertmanager configuration."""

import json
import re
import time
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import yaml

from monitor.detection.incident import ALERTS, CONTRADICTED, DROPPED, LOW
from monitor.export.metrics import METRICS
from tests.deploy.tools import DEPLOY, ROOT, run
from tests.services.fixtures import need
from tests.services.monitoring import Alertmanager
from tests.services.process import fetch

RULES = DEPLOY / "prometheus/rules.yml"
CASES = DEPLOY / "prometheus/rules_test.yml"
RUNBOOKS = ROOT / "docs/runbooks.md"
ALERT_RULES = {
    rule["alert"]: rule
    for group in yaml.safe_load(RULES.read_text())["groups"]
    for rule in group["rules"]
    if "alert" in rule
}


def test_the_rules_pass_their_cases():
    assert "SUCCESS" in run("promtool", "test", "rules", CASES).stdout


def test_every_alert_has_a_firing_and_a_quiet_case():
    cases = {
        (case["alertname"], bool(case.get("exp_alerts")))
        for test in yaml.safe_load(CASES.read_text())["tests"]
        for case in test.get("alert_rule_test", ())
    }
    assert cases == {(name, firing) for name in {*ALERT_RULES, *ALERTS} for firing in (True, False)}


@pytest.mark.parametrize("path", [RULES, RUNBOOKS])
def test_only_metrics_that_exist_are_named(path):
    assert set(re.findall(r"(?<!:)\blabelmon_(\w+)", path.read_text())) <= set(METRICS)


@pytest.mark.parametrize("name", ALERT_RULES)
def test_every_alert_has_a_runbook(name):
    rule = ALERT_RULES[name]
    assert rule["labels"]["severity"]
    assert {"summary", "description"} <= set(rule["annotations"])
    assert rule["annotations"]["runbook_url"] == f"docs/runbooks.md#{name.lower()}"
    runbook = RUNBOOKS.read_text().partition(f"\n### {name}\n")[2].partition("\n#")[0]
    assert re.findall(r"\*\*(\w+)\.\*\*", runbook) == [
        "Meaning",
        "Impact",
        "Diagnosis",
        "Mitigation",
    ]


@pytest.fixture
def on_call(tmp_path, webhook):
    """An Alertmanager with the example's routing, only quicker."""
    example = yaml.safe_load((DEPLOY / "alertmanager/alertmanager.yml").read_text())
    example["route"] |= {"group_wait": "2s", "group_interval": "1s"}
    example["receivers"][0]["webhook_configs"][0]["url"] = webhook.url
    server = need(Alertmanager, tmp_path, webhook)
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(example))
    with server:
        yield server


def fire(server, *alerts):
    """Send alerts in one request, as Prometheus does."""
    labels = [
        dict(zip(("alertname", "stream", "window", "severity"), one, strict=True)) for one in alerts
    ]
    body = json.dumps([{"labels": one} for one in labels]).encode()
    request = Request(f"{server.url}/api/v2/alerts", body, {"Content-Type": "application/json"})
    build_opener(ProxyHandler({})).open(request, timeout=20).close()


@pytest.mark.services
def test_one_fault_is_one_page_and_a_dead_source_silences_the_rest(on_call, webhook):
    fire(
        on_call,
        (CONTRADICTED, "edge", "short", "critical"),
        (CONTRADICTED, "edge", "long", "critical"),
        (DROPPED, "edge", "short", "critical"),
        ("LabelmonSourceDown", "core", "", "critical"),
        ("LabelmonNoInput", "core", "", "warning"),
        (DROPPED, "core", "short", "critical"),
        (LOW, "lab", "short", "warning"),
    )
    on_call.until(lambda: len(webhook.alerts) >= 4)
    fire(on_call, *[(name, "edge", "long", "critical") for name in ALERTS])
    time.sleep(2.5)
    told = sorted((one["labels"]["stream"], one["labels"]["alertname"]) for one in webhook.alerts)
    assert told == [("core", "LabelmonSourceDown"), *[("edge", CONTRADICTED)] * 2, ("lab", LOW)]
    pages = 'alertmanager_notifications_total{integration="webhook"} 3\n'
    assert pages in fetch(f"{on_call.url}/metrics")
