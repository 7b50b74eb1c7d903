"""What a stream keeps, drops and withdraws."""

import logging
import math
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from monitor.daemon.requests.stopped import apply_unless_running
from monitor.demo.faults import InjectedFault
from monitor.errors import InputError
from monitor.export.metrics import render_metrics
from monitor.export.page import render_page
from monitor.export.snapshot import Snapshot
from monitor.pipeline.intake import Intake
from monitor.sources.live import SourceStatus
from monitor.state.database import FILE
from monitor.state.requests import submit
from tests.daemon.rig import Rig
from tests.flows import generated
from tests.services.daemon import QUICK_BATTERY

NOISE = InjectedFault(noise=1)
HOUR = 3600


def alerts(assessment):
    return [alert.name for alert in assessment.findings.alerts]


def make_noisy(rig):
    for seed in range(8):
        assessment, *_ = rig.feed(generated((500, NOISE), seed=seed))
    assert "LabelQualityLow" in alerts(assessment)
    return assessment


def assign(rig, *partitions):
    rig.status = SourceStatus(up=True, settled=frozenset(partitions))
    return rig.feed()


def test_restarts_change_no_assessment_and_no_history(tmp_path):
    """But for the River learners' figures, which are left out: those are trained anew."""
    flows = generated(3000, (2600, InjectedFault(swap=("ddos", "portscan"))))
    pieces = [flows[start : start + 700] for start in range(0, len(flows), 700)]
    now = time.time()
    with Rig(None) as rig:
        expected = [rig.feed(piece, now)[0].to_json(5) for piece in pieces]
        history = rig.windows()[0].history
    found = []
    for piece in pieces:
        with Rig(tmp_path) as rig:
            found.append(rig.feed(piece, now)[0].to_json(5))
    assert found == expected
    with Rig(tmp_path) as rig:
        assert rig.feed()[0].score.overall.value == expected[-1]["score"]
        assert rig.windows()[0].history == history


def test_an_alert_is_saved_before_it_shows(tmp_path):
    with Rig(tmp_path / "live") as rig:
        for seed in range(8):
            if firing := alerts(rig.feed(generated((500, NOISE), seed=seed))[0]):
                break
        shutil.copytree(tmp_path / "live", tmp_path / "as a kill would leave it")
    with Rig(tmp_path / "as a kill would leave it") as rig:
        assert alerts(rig.assessments()[0]) == firing != []


def test_a_result_expires_and_its_alerts_stay(tmp_path):
    with Rig(tmp_path) as rig:
        before = make_noisy(rig)
        assert rig.assessments(time.time() + 200)[0].judged
        (expired,) = rig.assessments(time.time() + HOUR)
    assert (expired.reason, expired.score, expired.counts) == ("expired", None, {})
    assert expired.findings.alerts == before.findings.alerts


@pytest.mark.parametrize(
    "change",
    [
        {"battery": QUICK_BATTERY | {"learners": ["gnb", "river_logistic"], "sample": 300}},
        {"windows": [{"size": 500, "step": 500}]},
        {"windows": [{"size": 1000, "step": 500}, {"name": "added", "size": 900, "step": 300}]},
        {"suspect_fields": ["proto"], "time": {"lateness": "5m"}},
        {"features": {"ignore": ["bytes_*"]}, "label": {"field": "label", "unlabelled": ["tbd"]}},
        {"features": {"use": ["duration", "proto"]}, "label": {"aliases": {"dos": "ddos"}}},
    ],
)
def test_a_change_of_settings_keeps_what_is_still_valid(tmp_path, change):
    with Rig(tmp_path) as rig:
        before = make_noisy(rig)
    with Rig(tmp_path, **change) as rig:
        assert rig.positions == {"flows:0": 4000}
        assert alerts(rig.assessments()[0]) == alerts(before)
        after, *_ = rig.feed(generated((500, NOISE), seed=9))
    assert (after.judged, after.records_seen, after.failures) == (True, 4500, {})


@pytest.mark.parametrize(
    "change",
    [{"features": {"ignore": ["bytes_*"]}}, {"features": ["duration", "bytes_out", "dst_port"]}],
)
def test_the_memory_outlasts_a_change_of_features(tmp_path, change):
    with Rig(tmp_path) as rig:
        for seed in range(8):
            rig.feed(generated(500, seed=seed))
    with Rig(tmp_path, **change) as rig:
        for seed in range(8, 11):
            (healthy,) = rig.feed(generated(500, seed=seed))
            assert (alerts(healthy), healthy.failures) == ([], {})
        assert "bytes_in" not in healthy.features
        for seed in range(11, 14):
            (swapped,) = rig.feed(
                generated((500, InjectedFault(swap=("benign", "ddos"))), seed=seed)
            )
    assert "LabelsContradictHistory" in alerts(swapped)


def test_an_instance_without_partitions_withdraws_its_alerts_and_keeps_them(tmp_path):
    with Rig(tmp_path) as rig:
        before = make_noisy(rig)
        (idle,) = assign(rig)
        assert (idle.reason, idle.score, alerts(idle)) == ("standby", None, [])
        assert alerts(assign(rig, "flows:1")[0]) == alerts(before)


@pytest.mark.parametrize(("group_by", "left"), [(None, []), ("tenant", ["flows:1"])])
def test_a_stored_incident_ends_while_its_partitions_are_elsewhere(tmp_path, group_by, left):
    def stored():
        return {one.id: one.ended for one in rig.store.incidents.listed()}

    with Rig(tmp_path, group_by=group_by) as rig:
        make_noisy(rig)
        opened = stored()
        assert set(opened.values()) == {None}
        assign(rig, *left)
        assert stored() == dict.fromkeys(opened, "unconfirmed")
    with Rig(tmp_path, group_by=group_by) as rig:
        assign(rig, *left)
        assert stored() == dict.fromkeys(opened, "unconfirmed")
        assign(rig, "flows:0")
        assert stored() == opened


@pytest.mark.parametrize("meanwhile", ["nothing", "the history is pruned", "a request"])
def test_a_restarted_standby_reopens_no_incident_until_its_partitions_return(tmp_path, meanwhile):
    def stored():
        return {one.id: one.ended for one in rig.store.incidents.listed()}

    with Rig(tmp_path) as rig:
        firing, opened = alerts(make_noisy(rig)), stored()
        assign(rig)
        if meanwhile == "the history is pruned":
            rig.store.prune(math.inf, ["edge"], rig.stream.detection.suspended)
    if meanwhile == "a request":
        submit(tmp_path, "edge", "revoke", "unknown")
        apply_unless_running(rig.settings, rig.settings.streams[0])
    with Rig(tmp_path) as rig:
        assert [(one.reason, alerts(one)) for one in rig.assessments()] == [("standby", [])]
        assert [(one.reason, alerts(one)) for one in rig.feed()] == [("standby", [])]
        assert stored() == dict.fromkeys(opened, "unconfirmed")
    with Rig(tmp_path) as rig:
        assert alerts(assign(rig, "flows:0")[0]) == firing
        assert {one.id: one.ended for one in rig.windows()[0].incidents} == stored() == opened


def test_after_a_restart_only_the_groups_that_were_here_alert(tmp_path):
    with Rig(tmp_path, group_by="sensor") as rig:
        for seed in range(8):
            for place in "ab":
                flows = [one | {"sensor": place} for one in generated((500, NOISE), seed=seed)]
                rig.feed(flows, place=place)
        assert all(map(alerts, assign(rig, "a", "b")))
        assign(rig, "a")
    with Rig(tmp_path, group_by="sensor") as rig:
        assert {one.group: bool(alerts(one)) for one in rig.feed()} == {"a": True}
        assert {one.group for one in rig.store.incidents.listed() if one.open} == {"a"}


@pytest.mark.parametrize(
    "change", [{"label": "proto"}, {"group_by": "proto"}, {"windows": [{"size": 800, "step": 400}]}]
)
def test_a_change_of_meaning_starts_afresh_and_says_so(tmp_path, change, caplog):
    with Rig(tmp_path) as rig:
        make_noisy(rig)
    with Rig(tmp_path, **change) as rig:
        assert rig.positions == {}
        assert [(one.reason, alerts(one)) for one in rig.assessments()] == [("starting", [])]
    assert "state is dropped" in caplog.text


def test_a_damaged_pane_is_refused_and_left_as_it_is(tmp_path):
    with Rig(tmp_path) as rig:
        rig.feed(generated(1000))
    with closing(sqlite3.connect(tmp_path / FILE)) as connection, connection:
        connection.execute("UPDATE parts SET data = substr(data, 1, 99) WHERE name LIKE 'pane%'")
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(InputError, match="is damaged"), Rig(tmp_path):
        pass
    assert (tmp_path / FILE).read_bytes() == before


def test_each_group_has_its_own_alerts_across_a_restart(tmp_path):
    settings = {"group_by": "sensor", "max_groups": 2}
    with Rig(tmp_path, **settings) as rig:
        for seed in range(8):
            for sensor, fault in (
                ("north", InjectedFault()),
                ("south", NOISE),
                ("third", InjectedFault()),
            ):
                rig.feed([one | {"sensor": sensor} for one in generated((500, fault), seed=seed)])
        assert rig.stream.status(0).rejected == {"too_many_groups": 4000}
    with Rig(tmp_path, **settings) as rig:
        firing = {one.group: bool(alerts(one)) for one in rig.assessments()}
        assert firing == {"north": False, "south": True}
        north, south = rig.feed()
    assert north.score.overall.value > 0.8 > 0.2 > south.score.overall.value


def test_a_group_goes_with_its_partitions(tmp_path):
    with Rig(tmp_path, group_by="sensor") as rig:
        for sensor, place in (("north", "a"), ("south", "b"), ("both", "a"), ("both", "b")):
            rig.feed([one | {"sensor": sensor} for one in generated(10)], place=place)
    with Rig(tmp_path, group_by="sensor") as rig:
        for places, groups in (("a", {"north", "both"}), ("ab", {"north", "south", "both"})):
            assert {one.group for one in assign(rig, *places)} == groups
        assert [one.reason for one in assign(rig, "c")] == ["standby"]


def test_event_time_waits_for_a_slow_partition_and_a_burst_is_judged():
    """The flows are years old by their own time, but have only just arrived."""
    now, windows = time.time(), [{"size": "2s", "step": "1s"}]
    first, second = generated(300, 300, 300), generated(200, 200, 200, seed=1)
    with Rig(None, time={"field": "ts", "lateness": "500ms"}, windows=windows) as rig:
        assert rig.feed(first, now, now, behind=["flows:1"])[0].reason == "starting"
        assert rig.feed(second, now, now, place="flows:1")[0].records_seen < 1500
        (assessment,) = rig.feed(reached=now + 1)
        assert (assessment.judged, assessment.records, assessment.records_seen) == (
            True,
            1000,
            1500,
        )
        assert rig.assessments(now + HOUR)[0].reason == "expired"


def test_a_backlog_in_event_time_does_not_pass_for_fresh():
    now = time.time()
    with Rig(None, time="ts", windows=[{"size": "2s", "step": "1s"}]) as rig:
        rig.feed(generated(300, 300), now - HOUR, now - HOUR)
        (assessment,) = rig.feed(reached=now)
    assert (assessment.reason, assessment.records_seen) == ("expired", 600)


def test_input_without_a_label_is_explained(caplog):
    with Rig(None) as rig:
        rig.feed([{"bytes": size, "verdict": ["good", "bad"][size % 2]} for size in range(200)])
        snapshot = Snapshot(0, (rig.stream.status(0),))
        assert "verdict" in render_page(snapshot).split("No record is usable so far")[1][:300]
        assert b'labelmon_unlabelled_records_total{stream="edge"} 200' in render_metrics(snapshot)
        rig.feed(generated(10))
        assert rig.stream.status(0).problem is None
    assert "No record is usable so far" in caplog.text
    assert "verdict" in caplog.text


def test_a_fault_in_the_intake_costs_one_chunk(monkeypatch, caplog):
    with Rig(None) as rig, caplog.at_level(logging.ERROR):
        with monkeypatch.context() as patch:
            patch.setattr(Intake, "feed", lambda *arguments: 1 / 0)
            rig.feed(generated(10))
        assert rig.feed(generated(1000))[0].judged
        assert rig.stream.status(0).rejected == {"internal_error": 10}
    assert "ZeroDivisionError" in caplog.text
