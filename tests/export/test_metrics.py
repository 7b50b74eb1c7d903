import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from monitor.assessment import REASONS, Assessment
from monitor.config.stream import WindowSettings
from monitor.detection.findings import Findings
from monitor.detection.incident import ALERTS, CONTRADICTED, DROPPED, SHIFTED, Cause, ClassChange
from monitor.export.metrics import MAX_INCIDENTS, METRICS, PREFIX, render_metrics
from monitor.export.snapshot import JoinStatus, WindowStatus
from tests.deploy.tools import ROOT, run
from tests.export import examples
from tests.export.examples import HOSTILE, NOW, alerting, judged, not_judged, snapshot, status

WINDOW = {"stream": "edge", "window": "short"}
EVERYTHING = snapshot(
    replace(
        status(examples.hostile()),
        skipped_assessments={"busy": 2},
        learner_failures={"mlp": 1},
        pane_end=NOW,
    ),
    WindowStatus(Assessment("edge", "counted"), settings=WindowSettings(size=200, step=100)),
    rejected={"not_json": 3},
    join=JoinStatus(900, flows={"matched": 1}, labels={"matched": 1}, waiting=5, label_lag=0),
)


def families(state):
    return list(text_string_to_metric_families(render_metrics(state).decode()))


def scrape(*assessments):
    """Each metric's samples, as (labels, value) pairs."""
    found = {}
    for family in families(snapshot(*map(status, assessments))):
        for sample in family.samples:
            found.setdefault(sample.name, []).append((sample.labels, sample.value))
    return found


def test_a_judged_window_exports_its_figures():
    found = scrape(judged(0.9, 0.01, weak=("gnb",)))
    assert found["labelmon_judged"] == [(WINDOW, 1)]
    assert found["labelmon_quality_score"] == [(WINDOW, 0.9)]
    assert found["labelmon_mislabel_ratio"] == [(WINDOW, 0.01)]
    assert (WINDOW | {"level": "1"}, 1 / 101) in found["labelmon_pool_p_value"]
    assert (WINDOW | {"learner": "gnb", "level": "0.01"}, 0.4) in found["labelmon_p_value"]
    assert (WINDOW | {"class": "dos"}, 1500) in found["labelmon_class_records"]
    assert found["labelmon_records_total"] == [({"stream": "edge"}, 140_000)]
    assert found["labelmon_alert"] == [(WINDOW | {"alert": name}, 0) for name in ALERTS]
    assert "labelmon_not_judged_info" not in found


@pytest.mark.parametrize("reason", REASONS)
def test_a_window_that_is_not_judged_has_gaps_and_keeps_its_alert(reason):
    found = scrape(alerting(replace(judged(), reason=reason, findings=Findings())))
    assert found["labelmon_judged"] == [(WINDOW, 0)]
    assert found["labelmon_not_judged_info"] == [(WINDOW | {"reason": reason}, 1)]
    assert not [
        name for name in found if re.search("score|slope|p_value|mislabel|contra|class_", name)
    ]
    assert (WINDOW | {"alert": DROPPED}, 1) in found["labelmon_alert"]


def test_contradictions_need_no_battery():
    found = scrape(replace(not_judged(), findings=Findings(contradiction_ratio=0.3)))
    assert found["labelmon_contradiction_ratio"] == [(WINDOW, 0.3)]


def test_an_alert_has_companions_for_class_onset_and_size():
    found, alert = scrape(alerting(judged())), WINDOW | {"alert": DROPPED}
    assert found["labelmon_alert_info"] == [(alert | {"class": "dos", "severity": "critical"}, 1)]
    assert found["labelmon_alert_onset_timestamp_seconds"] == [(alert, NOW - 300)]
    assert found["labelmon_alert_size_ratio"] == [(alert, 0.12)]


def with_incidents(*incidents):
    return scrape(replace(not_judged(), findings=Findings(incidents=incidents)))


def test_each_open_incident_has_its_change_and_its_cause():
    rule = examples.incident(
        CONTRADICTED,
        changes=(ClassChange("benign", "scan", 0.05), ClassChange("dos", "scan", 0.9)),
        causes=(Cause("rule_id", "7", 1, "new"), Cause("dst_port", "25", 1, "feature")),
        entities=41,
    )
    found = with_incidents(
        rule,
        examples.incident(None, id="edge-2"),
        examples.incident(SHIFTED, ("listed",), id="edge-3", severity="warning"),
    )
    names = ("incident", "alert", "severity", "from", "to", "cause")
    assert [[labels[name] for name in names] for labels, _ in found["labelmon_incident_info"]] == [
        ["edge-1", CONTRADICTED, "critical", "benign", "scan", "rule_id=7"],
        ["edge-3", SHIFTED, "warning", "", "listed", ""],
        ["edge-2", "", "notice", "", "", ""],
    ]
    own = WINDOW | {"incident": "edge-1"}
    assert (own, 41) in found["labelmon_incident_entities"]
    assert (own, NOW - 300) in found["labelmon_incident_onset_timestamp_seconds"]
    assert (own | {"summary": rule.summary}, 1) in found["labelmon_incident_text_info"]


def test_past_the_cap_the_oldest_alerts_keep_their_series_and_all_are_counted():
    notices = [examples.incident(None, id=f"notice-{at}") for at in range(5)]
    alerts = [examples.incident(id=f"alert-{at}") for at in range(100)]
    found = with_incidents(*notices, *alerts)
    kept = [labels["incident"] for labels, _ in found["labelmon_incident_info"]]
    assert kept == [one.id for one in alerts[:MAX_INCIDENTS]]
    counts = {labels["severity"]: count for labels, count in found["labelmon_open_incidents"]}
    assert counts == {"critical": 100, "warning": 0, "notice": 5}


@pytest.mark.parametrize("value", [*HOSTILE, "x" * 100_000], ids=lambda value: value[:20])
def test_a_causes_value_stays_text_of_a_bounded_length(value):
    found = with_incidents(
        examples.incident(causes=(Cause("user", value, 1, "new"),), summary=value)
    )
    assert found["labelmon_incident_info"][0][0]["cause"] == f"user={value}"[:200]
    assert found["labelmon_incident_text_info"][0][0]["summary"] == value[:1000]


def test_groups_are_series_of_their_own():
    found = scrape(replace(judged(0.9), group="north"), replace(judged(0.6), group="south"))
    scores = {labels["group"]: value for labels, value in found["labelmon_quality_score"]}
    assert scores == {"north": 0.9, "south": 0.6}


@given(st.sampled_from(HOSTILE) | st.text(min_size=1))
def test_any_class_name_survives_the_exposition(name):
    found = scrape(replace(not_judged(), counts={name: 7}))
    assert found["labelmon_window_records"] == [(WINDOW | {"class": name}, 7)]


def test_promtool_finds_nothing_wrong():
    done = run("promtool", "check", "metrics", stdin=render_metrics(EVERYTHING).decode())
    assert done.stdout + done.stderr == ""


def test_the_docs_list_each_metric_with_its_labels():
    exported = {
        sample.name: set(sample.labels) - {"stream", "window", "group"}
        for family in families(EVERYTHING)
        for sample in family.samples
        if sample.name.startswith(PREFIX)
    }
    assert set(exported) == {PREFIX + name for name in METRICS}
    rows = re.findall(
        r"(?m)^\| `(labelmon_\w+)` \|([^|]*)\|", (ROOT / "docs/metrics.md").read_text()
    )
    assert {name: set(re.findall(r"`(\w+)`", labels)) for name, labels in rows} == exported
