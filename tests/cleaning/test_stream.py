import shutil

import numpy as np
import pytest
import yaml
from sklearn.metrics import f1_score
from typer.testing import CliRunner

from monitor.cleaning import referenced
from monitor.cleaning.calibration import Calibration
from monitor.cli import app
from monitor.state.reading import stored_incidents
from tests.cleaning.test_output import cells, clean  # noqa: F401
from tests.cleaning.test_verdicts import flows
from tests.daemon.rig import Rig

STREAM = {"time": {"field": "ts"}, "windows": [{"size": 1000, "step": 500}]}


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """Scans are labelled benign for a while, and a daemon has seen it all."""
    folder = tmp_path_factory.mktemp("night")
    frame = flows(benign=4200, scan=1400, dos=1400)
    wrong = (frame["label"] == "scan") & frame.index.isin(range(3000, 5000))
    frame.loc[wrong, "label"] = "benign"
    with Rig(folder / "state", **STREAM) as rig:
        for start in range(0, len(frame), 500):
            rig.deliver(frame[start : start + 500].to_dict("records"))
            while rig.detect():
                pass
    stream = {
        "name": "edge",
        "kafka": {"bootstrap_servers": "127.0.0.1:9", "topics": ["flows"]},
        **STREAM,
    }
    config = {"state_dir": str(folder / "state"), "streams": [stream]}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder, frame, wrong.to_numpy()


@pytest.fixture
def suspects(night, clean, tmp_path):  # noqa: F811
    def suspects(frame, config=night[0] / "config.yaml"):
        frame.to_csv(file := tmp_path / "in.csv", index=False)
        out = tmp_path / "out.csv"
        status, text = clean(file, "-c", config, "--stream", "edge", "--out", out)
        assert status == 0, text
        return np.array([row[-3] == "suspect" for row in cells(out)[1:]])

    return suspects


def test_the_faulty_records_are_marked_and_not_their_period(night, suspects):
    assert f1_score(night[2], suspects(night[1])) > 0.98


def test_an_incident_marks_just_its_own_time_unless_it_was_accepted(
    night, suspects, monkeypatch, tmp_path
):
    """The reference alone is made to find nothing."""
    folder, frame, wrong = night
    silent = type("Silent", (Calibration,), {"confidence": lambda _, __, given: given * 0.0})
    monkeypatch.setattr(referenced, "Calibration", silent)
    always = frame.assign(label=frame["label"].replace("scan", "benign"))
    assert f1_score(wrong, suspects(always)) > 0.98
    config = shutil.copytree(folder, tmp_path / "accepted") / "config.yaml"
    config.write_text(config.read_text().replace(str(folder), str(config.parent)))
    (incident,) = stored_incidents(folder / "state")
    accept = ["accept", "-c", str(config), "edge", "--incident", incident.id]
    assert CliRunner().invoke(app, accept).stdout == "Accepted.\n"
    assert not suspects(always, config).any()


def test_a_stream_without_state_is_refused(night, clean, tmp_path):  # noqa: F811
    config = tmp_path / "config.yaml"
    config.write_text((night[0] / "config.yaml").read_text().replace("/state", "/elsewhere"))
    night[1].to_csv(file := tmp_path / "in.csv")
    status, text = clean(file, "-c", config, "--out", tmp_path / "out.csv")
    assert (status, "holds no state of the stream edge" in text) == (2, True)
