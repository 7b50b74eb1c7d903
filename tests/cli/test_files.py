"""`assess` and `replay`, called as a user calls them."""

import csv
import json
import subprocess
import sys
from collections import Counter

import pytest

from monitor.cli import main
from monitor.demo.faults import InjectedFault
from tests.flows import generated, write_csv

QUICK = ["--levels", "1", "--resamples", "19", "--learners", "knn,rf"]


@pytest.fixture
def labelmon(capsys, monkeypatch):
    """Returns the exit status, standard output and standard error."""

    def labelmon(*arguments):
        monkeypatch.setattr(sys, "argv", ["labelmon", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return labelmon


@pytest.fixture(scope="module")
def flows():
    return generated(1200)


@pytest.fixture
def file(tmp_path, flows):
    return write_csv(tmp_path / "flows.csv", flows)


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_assess_prints_the_documented_object(labelmon, file, flows):
    status, out, _ = labelmon("assess", file, "--json")
    found = strict(out)
    assert (status, found["status"], found["reason"], found["alerts"]) == (0, "judged", None, [])
    assert found["records"] == found["sampled"] == found["records_seen"] == 1200
    counts = {name: one["records"] for name, one in found["classes"].items()}
    assert counts == Counter(flow["label"] for flow in flows)
    assert set(found["ignored"]) == {"ts", "src_ip", "src_port", "dst_ip"}
    assert list(found["p_values"]) == ["1", "0.5", "0.25", "0.1", "0.05", "0.01"]
    assert found["p_values"]["1"] == pytest.approx(1 / 101)
    assert found["score"] > 0.95
    assert Counter(one["kind"] for one in found["learners"].values()) == {
        "batch": 6,
        "incremental": 2,
    }


def test_the_number_of_workers_changes_nothing(labelmon, file):
    one, three = (labelmon("assess", file, "--json", "--workers", n)[1] for n in (1, 3))
    assert one == three != labelmon("assess", file, "--json", "--seed", 1)[1]


def test_assess_shows_the_table_and_a_verdict(labelmon, file):
    _, out, _ = labelmon("assess", file, *QUICK)
    assert "pool" in out
    assert "0.050" in out
    assert "Labels are good" in out


def test_class_names_are_neither_markup_nor_escape_codes(labelmon, tmp_path, flows):
    names = {"ddos": "[/bold]", "portscan": "\x1b[2J"}
    renamed = [{**flow, "label": names.get(flow["label"], flow["label"])} for flow in flows]
    _, out, _ = labelmon("assess", write_csv(tmp_path / "odd.csv", renamed), *QUICK)
    assert "[/bold]" in out
    assert "\x1b" not in out


def test_suspects_lead_to_the_flipped_rows(labelmon, tmp_path, flows):
    flipped = [row for row, flow in enumerate(flows, 1) if flow["label"] == "portscan"][:8]
    spoilt = [{**f, "label": "benign"} if r in flipped else f for r, f in enumerate(flows, 1)]
    path, out = write_csv(tmp_path / "spoilt.csv", spoilt), tmp_path / "suspects.csv"
    labelmon("assess", path, *QUICK, "--suspects", out)
    top = list(csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines()))[:10]
    assert {int(one["row"]) for one in top if one["suggested"] == "portscan"} >= set(flipped)


def test_fail_under(labelmon, tmp_path, file):
    noise = write_csv(tmp_path / "noise.csv", generated((600, InjectedFault(noise=1))))
    assert labelmon("assess", file, *QUICK, "--fail-under", 0.9)[0] == 0
    assert labelmon("assess", noise, *QUICK, "--fail-under", 0.9)[0] == 1


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        (generated(50), "too_few_records"),
        (generated((300, InjectedFault(stuck="benign"))), "one_class"),
        ([{"bytes": 1, "label": label} for label in "ab" * 100], "no_features"),
    ],
)
def test_a_file_that_cannot_be_judged_says_why(labelmon, tmp_path, records, reason):
    path = write_csv(tmp_path / "flows.csv", records)
    status, out, _ = labelmon("assess", path, "--json")
    found = strict(out)
    assert (status, found["status"], found["reason"]) == (0, "not_judged", reason)
    assert (found["score"], found["records"]) == (None, len(records))
    assert labelmon("assess", path, "--fail-under", 0)[0] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["assess", "--label", "verdict"], "verdict"),
        (["assess", "--learners", "oracle"], "unknown learner 'oracle'"),
        (["assess", "--levels", "1,2"], "levels"),
        (["assess", "-c", "absent.yaml"], "absent.yaml"),
        (["assess", "--report", "absent/report.html"], "cannot write"),
        (["assess", "--slots", "1s"], "--time"),
        (["replay"], "--size"),
        (["replay", "--size", "10m", "--step", "1m"], "--time"),
        (["replay", "--size", "1000", "--step", "300"], "multiple"),
    ],
)
def test_bad_options_get_one_message(labelmon, file, arguments, message):
    status, out, err = labelmon(*arguments, file)
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize("option", ["--report", "--suspects"])
def test_a_full_disk_gets_one_message(labelmon, file, option):
    status, _, err = labelmon("assess", file, *QUICK, option, "/dev/full")
    assert status == 2
    assert "cannot write /dev/full: No space left" in err


def test_an_input_is_never_overwritten(labelmon, file):
    before = file.read_bytes()
    assert labelmon("assess", file, "--suspects", file)[0] == 2
    assert file.read_bytes() == before


def test_replay_fires_on_a_fault_and_clears_after_it(labelmon, tmp_path):
    flows = generated(4000, (2500, InjectedFault(swap=("ddos", "portscan"))), 4100)
    path, report = write_csv(tmp_path / "flows.csv", flows), tmp_path / "replay.html"
    options = ["--size", 1000, "--step", 500, "--json", "--report", report]
    _, out, _ = labelmon("replay", path, *options, *QUICK)
    steps = {step["records_seen"]: step for step in map(strict, out.splitlines())}
    assert list(steps) == list(range(1000, 10_501, 500))
    firing = [seen for seen, step in steps.items() if step["alerts"]]
    assert 4000 < firing[0] <= 5500
    assert 6500 <= firing[-1] < 9500
    assert "LabelsContradictHistory" in steps[6500]["alerts"]
    assert "<svg" in report.read_text(encoding="utf-8")


def test_replay_by_event_time(labelmon, tmp_path):
    path = write_csv(tmp_path / "flows.csv", generated(100, 200, 300, 400))
    options = ["--size", "2s", "--step", "1s", "--time", "ts", *QUICK]
    _, out, _ = labelmon("replay", path, *options, "--json")
    assert [strict(line)["records"] for line in out.splitlines()] == [300, 500, 700]
    assert "No alert would have fired." in labelmon("replay", path, *options)[1]


def test_replay_explains_each_figure_of_its_lines_once(labelmon, tmp_path):
    path = write_csv(tmp_path / "flows.csv", generated(1000))
    lines = labelmon("replay", path, "--size", 500, *QUICK)[1].splitlines()
    figures = [word for word in lines[0].split() if word.isalpha() and word != "labelled"]
    assert figures == ["score", "wrong", "contradicted"]
    assert [
        line.partition(":")[0] for line in lines if line.partition(":")[0] in figures
    ] == figures


def test_help_imports_no_numeric_library():
    script = "import sys, monitor.cli, monitor.config.load; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
