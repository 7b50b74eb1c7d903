"""The rules, their runbooks, and the example Alertmanager configuration."""

import json
import re
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import yaml

from monitor.detection.incident import ALERTS, CONTRADICTED, DROPPED
from monitor.export.metrics import METRICS
from tests.deploy.tools import DEPLOY, ROOT, run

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


def test_every_aggregation_and_match_keeps_installations_apart():
    kept = re.findall(r"\b(?:by|on) \((\w[^)]*)\)", RULES.read_text())
    assert len(kept) > 20
    assert [labels for labels in kept if not labels.startswith("job, namespace")] == []


def fire(server, *alerts):
    """Send alerts in one request, as Prometheus does."""
    names = ("alertname", "namespace", "incident", "opened_as")
    labels = [{"stream": "edge", **dict(zip(names, one, strict=False))} for one in alerts]
    body = json.dumps([{"labels": one} for one in labels]).encode()
    request = Request(f"{server.url}/api/v2/alerts", body, {"Content-Type": "application/json"})
    build_opener(ProxyHandler({})).open(request, timeout=20).close()


@pytest.mark.services
def test_each_fault_is_one_notification_and_a_dead_source_mutes_its_own_input_alerts(
    alertmanager, webhook
):
    fire(
        alertmanager,
        ("LabelmonSourceDown", "test"),
        ("LabelmonNoInput", "test"),
        (CONTRADICTED, "test", "edge-1", "benign|scan|rule=1"),
        ("LabelmonNoInput", "live"),
        (CONTRADICTED, "live", "edge-1", "benign|scan|rule=1"),
        (CONTRADICTED, "live", "edge-long-1", "benign|scan|rule=1"),
        (CONTRADICTED, "live", "edge-2", "benign|scan|rule=2"),
        (DROPPED, "live", "edge-3", "scattered"),
    )

    def subject(labels):
        return f"{labels['namespace']} {labels.get('incident', labels['alertname'])}"

    alertmanager.until(lambda: len(webhook.received()) >= 6)
    told = [sorted(subject(one["labels"]) for one in alerts) for alerts in webhook.received()]
    assert sorted(told) == [
        ["live LabelmonNoInput"],
        ["live edge-1", "live edge-long-1"],
        ["live edge-2"],
        ["live edge-3"],
        ["test LabelmonSourceDown"],
        ["test edge-1"],
    ]
