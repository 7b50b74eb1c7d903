import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from monitor.assessment import REASONS, Assessment
from monitor.config.stream import WindowSettings
from monitor.detection.findings import Findings
from monitor.detection.incident import ALERTS, DROPPED
from monitor.export.metrics import METRICS, PREFIX, render_metrics
from monitor.export.snapshot import JoinStatus, WindowStatus
from tests.deploy.tools import ROOT, run
from tests.export import examples
from tests.export.examples import HOSTILE, NOW, alerting, judged, not_judged, snapshot, status

WINDOW = {"stream": "edge", "window": "short"}
EVERYTHING = snapshot(
    replace(
        status(examples.hostile()), skipped_assessments={"busy": 2}, learner_failures={"mlp": 1}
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
