"""The states that release 0.1.0 wrote open whole. README.md says what they hold."""

import csv
import json
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest

from monitor.state.database import FILE
from monitor.stored import dump
from tests.daemon.rig import Rig
from tests.state.traffic import PANE, RENAMED, SITES, SLOTS, SWAPPED, site_step, slot_seconds

HERE = Path(__file__).parent
SHOWN = json.loads((HERE / "format_1_shown.json").read_text())
EDGE = {
    "name": "edge",
    "battery": {"learners": ["knn", "river_logistic"], "resamples": 20, "levels": [1]},
    "windows": [{"size": 600, "step": 300}],
    "features": {"use": ["duration", "proto", "dst_port", "bytes_out", "bytes_in"]},
}
CONTRADICTED = "LabelsContradictHistory"


def opened(folder, settings):
    fixture = "format_1.sqlite" if settings is EDGE else "format_1_full.sqlite"
    if not (folder / FILE).exists():
        shutil.copyfile(HERE / fixture, folder / FILE)
    return Rig(folder, **settings)


def feed(rig, records):
    now = time.time()
    return [assessment.to_json() for assessment in rig.feed(records, now, now)]


def picked(values, names):
    """As JSON gives them."""
    return json.loads(json.dumps({name: values[name] for name in names}))


@pytest.mark.parametrize("settings", [EDGE, SITES, SLOTS], ids=lambda settings: settings["name"])
def test_offsets_history_alerts_and_panes_are_as_that_release_shows_them(tmp_path, settings):
    expected = SHOWN[settings["name"]]
    with opened(tmp_path, settings) as rig:
        assert rig.positions == expected["positions"]
        assert rig.store.instance == expected["instance"]
        for window, old in zip(rig.windows(), expected["windows"], strict=True):
            points = zip(window.history, old["history"], strict=True)
            assert [picked(dump(point), names) for point, names in points] == old["history"]
            onset = ("name", "severity", "since", "since_record")
            alerts = window.assessment.to_json()["alert_details"]
            assert [picked(one, onset) for one in alerts] == [
                picked(one, onset) for one in old["alerts"]
            ]
        rig.feed()
        for assessment, old in zip(rig.assessments(now=1), expected["windows"], strict=True):
            facts = ("group", "counts", "records_seen", "end")
            assert picked(vars(assessment), facts) == picked(old, facts)
            assert (assessment.judged, assessment.failures) == (True, {})
            assert assessment.score.overall.value > 0.8


def test_the_first_fixtures_alert_still_fires_and_then_clears(tmp_path):
    with (HERE / "format_1_flows.csv").open() as file:
        flows = list(csv.DictReader(file))
    swap = {"benign": "ddos", "ddos": "benign"}
    swapped = [flow | {"label": swap.get(flow["label"], flow["label"])} for flow in flows[:200]]
    with opened(tmp_path, EDGE) as rig:
        (shown,) = feed(rig, swapped)
        assert (shown["records_seen"], shown["records"], shown["failures"]) == (3300, 600, {})
        assert shown["contradiction_ratio"] > 0.5
        assert CONTRADICTED in shown["alerts"]
        for start in range(200, len(flows), 300):
            (shown,) = feed(rig, flows[start : start + 300])
    assert shown["alerts"] == []


def test_each_group_keeps_its_open_pane_its_alert_and_the_accepted_change(tmp_path):
    with opened(tmp_path, SITES) as rig:
        feed(rig, site_step(11, RENAMED, SWAPPED))  # its first half has come before
        assert rig.stream.status(0).rejected == {"duplicate": PANE}
        for step in range(12, 16):
            north, south = feed(rig, site_step(step, RENAMED, SWAPPED))
            assert (north["records"], north["records_seen"]) == (2 * PANE, step * PANE)
            assert (north["alerts"], north["failures"]) == ([], {})
            assert CONTRADICTED in south["alerts"]
            assert south["contradiction_ratio"] > 0.5
    with opened(tmp_path, SITES) as rig:  # now from the present format
        assert [bool(one.findings.alerts) for one in rig.assessments()] == [False, True]
        for step in range(16, 24):
            north, south = feed(rig, site_step(step, RENAMED))
    assert (north["alerts"], south["alerts"]) == ([], [])


def test_remembered_records_expose_a_change_that_was_not_accepted(tmp_path):
    with opened(tmp_path, SITES) as rig:
        for step in range(11, 16):
            north, _ = feed(rig, site_step(step, RENAMED | SWAPPED, SWAPPED))
    assert CONTRADICTED in north["alerts"]


def test_open_slots_go_on(tmp_path):
    with opened(tmp_path, SLOTS) as rig:
        (shown,) = feed(rig, slot_seconds(340, 410))
        assert rig.stream.status(0).rejected == {"duplicate": 20}
    counts = {name: facts["records"] for name, facts in shown["classes"].items()}
    assert counts == Counter("benign" if second % 3 else "dos" for second in range(200, 400))
    assert (shown["records_seen"], shown["alerts"], shown["failures"]) == (400, [], {})
    assert shown["score"] > 0.8
