"""What a stream with a reference shows, to its own groups and on its port."""

import json

from monitor.daemon.http.incidents import reply
from monitor.demo.faults import InjectedFault
from monitor.export.privacy import Redaction
from monitor.export.snapshot import Snapshot
from tests.daemon.rig import Rig
from tests.flows import generated, write_csv


def ruled(flows, broken=False):
    for flow in flows:
        flow |= {"sensor": "north", "rule_id": None if flow["label"] == "benign" else "2010001"}
        if broken and flow["service"] == "dns":
            flow |= {"label": "portscan", "rule_id": "2099999"}
    return flows


def test_a_group_shows_its_cause_at_once_and_strangers_see_no_value(tmp_path):
    golden = write_csv(tmp_path / "golden.csv", ruled(generated(2000, seed=9)))
    settings = {"reference": [golden], "group_by": "sensor", "suspect_fields": ["src_ip"]}
    with Rig(None, **settings) as rig:
        rig.feed(ruled(generated(1000), broken=True))

        def served(name, shown=lambda same: same):
            return reply(name, "since=1h", rig.store.incidents, Snapshot(0), shown).body

        (incident,) = json.loads(served(None))
        assert incident["causes"][0]["value"] == "2099999"
        assert "192.0.2." in served(incident["id"])
        assert "2099999" not in served(None, Redaction())
        assert "192.0.2." not in served(incident["id"], Redaction())


def test_a_changed_file_replaces_the_trusted_records(tmp_path):
    merged = generated((2000, InjectedFault(relabel=("ddos", "benign"))), seed=9)
    for records, alerts in ((generated(2000, seed=9), False), (merged, True)):
        golden = write_csv(tmp_path / "golden.csv", records)
        with Rig(tmp_path / "state", reference=[golden]) as rig:
            (assessment,) = rig.feed(generated(6000 if alerts else 1000, seed=alerts))
        assert bool(assessment.findings.alerts) == alerts
