import pickle
from dataclasses import replace

import pytest

from monitor.detection.incident import CONTRADICTED, Cause, ClassChange
from monitor.detection.summary import change_summary
from monitor.export.privacy import Redaction
from monitor.records.context import Context
from tests.export import examples

SECRETS = ("203.0.113.7", "203.0.113.8", "mallory", "198.51.100.1", "192.0.2.44", "192.0.2.45")


def telling():
    """A snapshot with a value from the records in every place that can hold one."""
    suspects = (examples.suspect(user="mallory"),)
    evidence = examples.evidence(suspects)
    context = Context.of({"src_ip": ["198.51.100.1"]}, "src_ip")
    evidence = replace(evidence, sample=replace(evidence.sample, context=context), former=context)
    facts = {
        "causes": tuple(Cause("src_ip", value, 0.45, "entity") for value in SECRETS[:2]),
        "changes": (ClassChange("benign", "dos", 0.055),),
        "evidence": evidence,
        "group": "192.0.2.44",
    }
    summary = change_summary(examples.incident(**facts))
    assessment = examples.alerting(examples.judged(), CONTRADICTED, summary=summary, **facts)
    assessment = replace(
        assessment,
        group="192.0.2.44",
        findings=replace(assessment.findings, suspects=suspects),
        mislabels=replace(assessment.mislabels, suspects=suspects),
        failures={"drift": "KeyError: 'mallory'"},
    )
    problem = "`keep` lets no record through. In one of them, src_ip is '192.0.2.45'"
    return examples.snapshot(examples.status(assessment), records=0, filtered=3, problem=problem)


def test_no_value_is_left_anywhere_in_a_redacted_snapshot():
    before, after = pickle.dumps(telling()), pickle.dumps(Redaction()(telling()))
    assert [one for one in SECRETS if one.encode() not in before] == []
    assert [one for one in SECRETS if one.encode() in after] == []


def test_the_story_the_field_and_the_suspects_positions_stay():
    (alert,) = Redaction()(telling()).streams[0].windows[0].assessment.findings.alerts
    assert alert.summary == (
        "5.5% of what was benign is now labelled dos. 90% of it has src_ip (hidden)."
    )
    assert [(one.place, one.offset, one.fields) for one in alert.suspects] == [
        ("flows:3", 4711, {})
    ]


@pytest.mark.parametrize(
    ("field", "group", "kept"),
    [
        ("sensor", "oslo-1", True),
        ("sensor", "10.0.0.1", False),
        ("user", "mallory", False),
        ("src_addr", "printer.lan", False),
    ],
)
def test_a_group_keeps_its_name_unless_it_is_a_host_or_a_person(field, group, kept):
    def name(key, value=group):
        return Redaction(key, {"edge": field})(examples.incident(group=value)).group

    assert (name("one") == group) == kept
    assert name("one") == name("one") != name("one", group + "1")
    assert (name("one") == name("another")) == kept
