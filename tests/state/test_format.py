import shutil

from monitor.state.database import FILE
from tests.daemon.rig import Rig
from tests.flows import generated
from tests.state.format_1 import FIXTURE, RECORDS, SETTINGS, SWAP


def test_a_state_of_format_1_resumes(tmp_path):
    shutil.copyfile(FIXTURE, tmp_path / FILE)
    with Rig(tmp_path, **SETTINGS) as rig:
        assert rig.positions == {"flows:0": RECORDS}
        (restored,) = rig.windows()
        assert len(restored.history) == 10
        assert "LabelsContradictHistory" in restored.assessment.to_json()["alerts"]

        (assessment,) = rig.feed(generated((200, SWAP), seed=1))
    assert (assessment.records_seen, assessment.records) == (RECORDS + 200, 600)
    assert (assessment.judged, assessment.failures) == (True, {})
    assert assessment.findings.contradiction_ratio > 0.5
