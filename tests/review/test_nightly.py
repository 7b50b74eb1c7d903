"""A stream with a reference on real Kafka, and the commands of docs/nightly.md."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest

from monitor.demo.faults import InjectedFault
from tests.flows import generated, write_csv
from tests.services.daemon import Daemon, labelmon, stream

pytestmark = pytest.mark.services
GUIDE = Path(__file__).parents[2] / "docs" / "nightly.md"
LOST = InjectedFault(relabel=("ddos", "benign"))


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_faults_at_the_start_and_during_a_stop_lead_to_a_cleaned_file(tmp_path, broker):
    topic = broker.create_topic()
    write_csv(tmp_path / "golden.csv", generated(3000, seed=9))
    night = generated((1000, LOST), 1500, (1000, LOST), 1500)
    right = generated(1000, 1500, 1000, 1500)
    wrong = [at for at, flow in enumerate(night) if flow["label"] != right[at]["label"]]
    broker.send(topic, night[:1000])
    settings = stream(broker, topic, 1000, 500, reference=["golden.csv"])
    with Daemon(tmp_path, settings) as daemon:
        assert "LabelsContradictHistory" in daemon.assessed(1000)["alerts"]
        broker.send(topic, night[1000:2500])
        assert daemon.assessed(2500)["alerts"] == []
        assert daemon.stop() == 0
    broker.send(topic, night[2500:])
    with Daemon(tmp_path, settings) as daemon:
        assert daemon.assessed(5000)["alerts"] == []
        served = json.loads(daemon.get("/api/v1/incidents?since=24h"))
        missed = served[-1]
        listed = daemon.get(f"/api/v1/incidents/{missed['id']}/suspects.csv")
        assert daemon.stop() == 0
    later = [at for at in wrong if at >= 2500]
    assert [one["ended"] for one in served] == ["recovered", "recovered"]
    assert missed["offsets"][f"{topic}:0"] == pytest.approx([later[0], later[-1]], abs=30)
    assert {int(row["offset"]) for row in csv.DictReader(listed.splitlines())} <= set(later)

    write_csv(tmp_path / "tonight.csv", night)
    printed = {}
    for line in re.findall(r"^labelmon (.+)", GUIDE.read_text(), re.M):
        if line.startswith("review"):
            decided = [row | {"decision": "ddos"} for row in rows(tmp_path / "suspects.csv")]
            write_csv(tmp_path / "decisions.csv", decided)
        done = labelmon(*shlex.split(line), cwd=tmp_path)
        assert done.returncode == 0, (line, done.stdout, done.stderr)
        printed[line.split()[0]] = done.stdout
    assert missed["id"] in printed["incidents"]
    assert f"0 right, {len(decided)} corrected" in printed["review"]
    kept = {float(row["ts"]) for row in rows(tmp_path / "train.csv")}
    assert sum(night[at]["ts"] in kept for at in wrong) < 0.1 * len(wrong)
    assert len(kept) > 0.98 * (len(night) - len(wrong))
