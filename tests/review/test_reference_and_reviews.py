"""Trusted files, stored incidents, acceptances and reviews."""

import csv
import json
import math
import shutil
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from monitor.cli import app
from monitor.demo.faults import InjectedFault
from monitor.errors import InputError
from monitor.state.reading import stored_incidents
from tests.daemon.rig import Rig
from tests.flows import generated, write_csv
from tests.state.traffic import SITES

LOST = InjectedFault(relabel=("ddos", "benign"))
QUICK = ["--levels", "1", "--resamples", "19", "--learners", "knn"]
OLD_STATE = Path(__file__).parents[1] / "state" / "format_1_full.sqlite"


def labelmon(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def golden(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("trusted") / "golden.csv", generated(2000, seed=9))


@pytest.fixture
def faulty(tmp_path, golden, monkeypatch):
    """The stream of a stopped daemon, whose state holds the one open incident."""
    monkeypatch.chdir(tmp_path)
    stream = {"windows": [{"size": 1000, "step": 500}], "reference": [str(golden)]}
    Path("c.yaml").write_text(yaml.safe_dump({"streams": [{"name": "edge"} | stream]}))
    with Rig(Path("state"), **stream) as rig:
        rig.feed(generated((1000, LOST)))
    return stream


def incidents(*options):
    return json.loads(labelmon("incidents", "-c", "c.yaml", "--json", *options).stdout)


def alerts_on_more(stream):
    with Rig(Path("state"), **stream) as rig:
        (assessment,) = rig.feed(generated((1000, LOST), seed=len(rig.windows()[0].history)))
        return assessment.findings.alerts, [point.note for point in rig.windows()[0].history]


def review(decision, most=None):
    incidents("--suspects", "s.csv")
    rows = list(csv.DictReader(Path("s.csv").read_text().splitlines()))[:most]
    write_csv(Path("d.csv"), [row | {"decision": decision} for row in rows])
    return labelmon("review", "-c", "c.yaml", "edge", "d.csv").stdout, rows


def test_a_fault_in_part_of_a_file_fails_the_gate_with_its_rows(tmp_path, golden):
    file = write_csv(tmp_path / "night.csv", generated(1000, (1000, LOST), 2000))
    done = labelmon("assess", file, "--reference", golden, "--fail-under", 0.1, "--json", *QUICK)
    (incident,) = json.loads(done.stdout)["incidents"]
    assert done.exit_code == 1
    assert [incident["since_row"], incident["until_row"]] == pytest.approx([1001, 2000], abs=40)


def test_a_clean_file_passes_however_it_spells_its_classes(tmp_path, golden):
    flows = [flow | {"label": flow["label"].upper()} for flow in generated(1500)]
    file = write_csv(tmp_path / "night.csv", flows)
    done = labelmon("assess", file, "--reference", golden, "--fail-under", 0.8, *QUICK)
    assert done.exit_code == 0


def test_a_reference_that_does_not_fit_says_how(tmp_path, golden):
    flows = generated(500)
    numbered = [flow | {"label": int(flow["label"] != "benign")} for flow in flows]
    other = [{"label": one["label"], "octets": one["bytes_in"]} for one in flows]
    for records, words in ((numbered, 'classes .* has "0" and "1"'), (other, 'fields .* "octets"')):
        with pytest.raises(InputError, match=words):
            labelmon("assess", write_csv(tmp_path / "night.csv", records), "--reference", golden)


def test_replay_writes_its_incidents_and_fails_on_an_alert(tmp_path, golden):
    file, out = write_csv(tmp_path / "night.csv", generated((1000, LOST))), tmp_path / "i.json"
    options = ["--reference", golden, "--incidents", out, "--fail-on-alert", *QUICK]
    assert labelmon("replay", file, "--size", 1000, *options).exit_code == 1
    ((change,),) = (one["changes"] for one in json.loads(out.read_text()))
    assert (change["from"], change["to"]) == ("ddos", "benign")


def test_an_acceptance_holds_until_it_is_revoked(faulty):
    name = incidents()[0]["id"]
    labelmon("accept", "-c", "c.yaml", "edge", "--incident", name)
    assert incidents()[0]["ended"] == "accepted"
    assert "ddos is now benign" in labelmon("accept", "-c", "c.yaml", "edge", "--list").stdout
    assert not alerts_on_more(faulty)[0]
    labelmon("accept", "-c", "c.yaml", "edge", "--revoke", name)
    alerts, notes = alerts_on_more(faulty)
    assert alerts
    assert {f"accepted incident {name}", f"revoked the acceptance {name}"} <= set(notes)


def test_reviewed_suspects_stay_away_and_confirming_all_accepts_the_incident(faulty):
    with pytest.raises(InputError, match='not "rigth"'):
        review("rigth")
    _, first = review("right", most=5)
    assert incidents()[0]["open"]
    said, rest = review("Right")
    assert not {row["record"] for row in first} & {row["record"] for row in rest}
    assert "has ended as accepted" in said
    assert not alerts_on_more(faulty)[0]


def test_an_open_incident_is_never_pruned_and_ends_with_its_window(faulty):
    with Rig(Path("state"), **faulty) as rig:
        rig.store.prune(math.inf, ["edge"])
    assert incidents("--since", "1ms")[0]["open"]
    with Rig(Path("state"), windows=[{"size": 900, "step": 300}]) as rig:
        rig.feed()
    assert incidents()[0]["ended"] == "unconfirmed"


def test_the_alerts_of_an_earlier_release_are_listed_once_it_is_upgraded(tmp_path):
    shutil.copy(OLD_STATE, tmp_path / "state.sqlite")
    with pytest.raises(InputError, match="not upgraded yet"):
        stored_incidents(tmp_path)
    with Rig(tmp_path, **SITES) as rig:
        firing = {one.id for result in rig.feed() for one in result.findings.incidents}
    assert firing
    assert {one.id for one in stored_incidents(tmp_path) if one.open} == firing
