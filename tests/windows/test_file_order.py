"""`replay` on files whose times are not in order."""

import numpy as np
import pytest

from monitor.config.settings import Settings
from monitor.pipeline import intake, offline
from monitor.sources.files import read_files
from tests.flows import generated, write_csv
from tests.services.daemon import QUICK_BATTERY, labelmon

START, HOUR = 1_700_006_400, 3600
TIMES = np.random.default_rng(0).uniform(0, 12 * HOUR, 1200)


def file_of(folder, times):
    flows = generated(len(times))
    rows = [flow | {"ts": START + at} for flow, at in zip(flows, times.tolist(), strict=True)]
    return write_csv(folder / "flows.csv", rows)


def replayed(file):
    stream = {"name": "file", "time": "ts", "windows": [{"size": "3h", "step": "3h"}]}
    steps = []
    settings = Settings(battery=QUICK_BATTERY, streams=[stream])
    return steps, offline.replay(read_files([file]), settings, steps.append).rejected


@pytest.mark.parametrize("times", [TIMES, np.sort(TIMES)[::-1]], ids=["shuffled", "backwards"])
def test_every_record_is_put_in_the_window_of_its_time(tmp_path, times, caplog):
    steps, rejected = replayed(file_of(tmp_path, times))
    expected = np.unique_counts((START + times) // (3 * HOUR)).counts.tolist()
    assert ([step.records for step in steps], rejected) == (expected, {})
    assert "in no order" in caplog.text


def test_past_the_limit_the_advice_is_to_sort(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(intake, "MAX_HELD", -1)
    monkeypatch.setattr(intake, "_CONVERT_EVERY", 1)
    steps, rejected = replayed(file_of(tmp_path, TIMES))
    assert sum(step.records for step in steps) + sum(rejected.values()) == len(TIMES)
    assert "sort the input by time" in caplog.text


def test_the_text_and_the_report_count_what_was_rejected_in_any_window(tmp_path):
    times = np.sort(TIMES)
    times[100:107] -= 5 * HOUR
    times[200] += 50 * HOUR
    report = tmp_path / "report.html"
    options = ["--size", "3h", "--time", "ts", "--learners", "gnb", "--report", report]
    done = labelmon("replay", file_of(tmp_path, times), *options)
    for text in (done.stdout, report.read_text()):
        assert "Rejected in all the input (late): 7" in text
        assert "Rejected in all the input (stray_time): 1" in text
