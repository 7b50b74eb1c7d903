"""The detector gets every pane, in order, and what it finds is saved."""

import logging
import shutil
import time
import weakref

import pytest

from monitor.config.settings import Settings
from monitor.daemon import waiting
from monitor.detection.detector import Detector
from monitor.pipeline.offline import replay
from monitor.state.checkpoint import StoredPart
from monitor.state.requests import request_accept
from monitor.state.store import Store
from tests.daemon.rig import Rig
from tests.flows import chunk_of
from tests.services.daemon import QUICK_BATTERY
from tests.services.process import eventually
from tests.state.traffic import SWAPPED, site_step

WINDOWS = [{"size": 600, "step": 300}]
GROUPED = {"windows": WINDOWS, "group_by": "sensor"}


def north(steps, swapped=()):
    return [one for step in steps for one in site_step(step, step in swapped and SWAPPED)[::2]]


@pytest.fixture
def observed(monkeypatch):
    """The first offset of each pane that a detector gets. The detectors do nothing else."""
    offsets = []

    def observe(detector, pane, peers):
        offsets.append(int(pane.sample.tags.offsets.min()))
        return ()

    monkeypatch.setattr(Detector, "observe", observe)
    return offsets


def test_a_fault_early_in_a_long_backlog_fires_and_clears(caplog):
    with Rig(None, windows=WINDOWS) as rig, caplog.at_level(logging.INFO):
        (assessment,) = rig.feed(north(range(50), swapped=range(8, 16)))
    events = [one.message for one in caplog.records if "History" in getattr(one, "alert", "")]
    assert events == ["An alert fires", "An alert has cleared"]
    assert (assessment.records_seen, assessment.findings.alerts) == (15_000, ())


def test_a_backlog_gives_the_findings_of_replay():
    records, found = north(range(12), swapped=range(8, 12)), []
    settings = Settings(battery=QUICK_BATTERY, streams=[{"name": "edge", "windows": WINDOWS}])
    replay([chunk_of(records)], settings, found.append)
    with Rig(None, windows=WINDOWS) as rig:
        rig.feed(records, at=0)
        shown = rig.assessments(now=1)[0].to_json(suspects=100)
    for name in ("incidents", "alert_details", "contradictions", "familiar_ratio"):
        assert shown[name] == found[-1].to_json(suspects=100)[name]
    assert found[-1].findings.alerts


@pytest.mark.parametrize("weighed_before", [False, True])
def test_waiting_panes_outlast_a_kill_in_closing_order(tmp_path, observed, weighed_before):
    """A pane counts as waiting until the detector that has seen it is saved."""
    sensors = ["south", "north", "north", "south", "north", "north", "north", "south"]
    with Rig(tmp_path / "live", **GROUPED) as rig:
        for step, sensor in enumerate(sensors):
            rig.deliver([one | {"sensor": sensor} for one in north([step])])
        while weighed_before and rig.detect():
            pass
        rig.save()
        shutil.copytree(tmp_path / "live", tmp_path / "killed")
    for expected in (list(range(0, 2400, 300)), []):
        observed.clear()
        with Rig(tmp_path / "killed", **GROUPED) as rig:
            rig.feed()
        assert observed == expected


def test_polling_pauses_for_the_detector_and_not_for_a_battery(monkeypatch, observed):
    monkeypatch.setattr(waiting, "MAX_BYTES", 200_000)
    with Rig(None, windows=WINDOWS) as rig:
        rig.deliver(north(range(1)))
        assert not rig.paused
        rig.deliver(north(range(1, 10)))
        assert rig.paused
        while rig.detect():
            pass
        eventually(lambda: not rig.paused)
        assert (len(observed), rig.assessments()[0].reason) == (10, "starting")


def test_an_encoded_detector_is_freed_once_it_is_saved(tmp_path, monkeypatch):
    encoded = weakref.WeakSet()

    def tracked(kind, value, of=StoredPart.of):
        part = of(kind, value)
        encoded.add(part.data)
        return part

    monkeypatch.setattr(StoredPart, "of", tracked)
    with Rig(tmp_path, windows=WINDOWS) as rig:
        (before,) = rig.feed(north(range(12), swapped=range(8, 12)))
        rig.save()
        assert not encoded
    with Rig(tmp_path, windows=WINDOWS) as rig:
        assert rig.assessments()[0].findings.firing == before.findings.firing
        assert before.findings.firing


def test_a_request_is_applied_after_the_panes_that_closed_before_it(tmp_path):
    with Rig(tmp_path, windows=WINDOWS) as rig:
        rig.deliver(north(range(12), swapped=range(8, 12)))
        request_accept(tmp_path, "edge", None, None, seconds=0)
        assert rig.feed()[0].findings.alerts == ()
        assert rig.store.requests("edge") == []


def test_a_pane_that_the_detector_fails_on_costs_only_that_pane(monkeypatch):
    with Rig(None, windows=WINDOWS) as rig:
        with monkeypatch.context() as patch:
            patch.setattr(Detector, "observe", lambda *arguments: 1 / 0)
            (failed,) = rig.feed(north(range(2)))
        assert failed.judged
        assert failed.failures == {"drift": "ZeroDivisionError: division by zero"}
        assert rig.feed(north([2]))[0].failures == {}
        assert rig.windows()[0].learner_failures == {"drift": 2}


def test_a_detector_that_wants_peers_gets_the_other_groups_of_its_window(monkeypatch):
    peers_of = {}
    monkeypatch.setattr(Detector, "wants_peers", True)
    monkeypatch.setattr(Detector, "reference", property(lambda detector: detector), raising=False)
    monkeypatch.setattr(
        Detector, "observe", lambda one, _, peers: peers_of.update({one: peers}) or ()
    )
    windows = [{"name": name, "size": 600, "step": 300} for name in "ab"]
    with Rig(None, windows=windows, group_by="sensor") as rig:
        rig.feed(site_step(0)[:2])
        rig.feed(site_step(1))
    north_a, north_b, south_a, south_b = peers_of
    assert list(peers_of.values()) == [[south_a], [south_b], [north_a], [north_b]]


def test_a_failed_save_names_its_cause_and_the_next_makes_up_for_it(tmp_path, monkeypatch):
    def fail(*arguments):
        raise MemoryError

    with Rig(tmp_path, windows=WINDOWS) as rig:
        rig.deliver(north(range(1)))
        saved = rig.save()
        with monkeypatch.context() as patch:
            patch.setattr(Store, "save", fail)
            rig.feed(north(range(1, 2)))
            assert rig.save() == saved
        assert rig.stream.state.save_error == f"{tmp_path}: MemoryError"
    with Rig(tmp_path, windows=WINDOWS) as rig:
        assert (rig.positions, len(rig.windows()[0].history)) == ({"flows:0": 600}, 1)


def test_a_score_may_wait_ten_steps_for_its_turn_and_the_findings_outlast_it():
    start, shown = 60 * (time.time() // 60), {}
    with Rig(None, windows=[{"size": "120s", "step": "60s"}]) as rig:
        for step in range(16):
            end = start + 60 * (step + 1)
            (rig.feed if step < 3 else rig.deliver)(north([step]), end - 30, end)
            rig.detect()
            (shown[step - 2],) = rig.assessments(now=end)
            assert rig.windows(now=end)[0].pane_end == end
        (silent,) = rig.assessments(now=end + 300)
    assert (shown[9].reason, shown[13].reason, silent.reason) == (None, "expired", "expired")
    assert shown[13].findings.familiar_ratio > 0.5
    assert silent.findings.familiar_ratio is None
