"""An acceptance covers just the traffic that it was given for."""

import pytest

from monitor.detection.incident import CONTRADICTED, LOW, UNRELATED
from tests.detection.traffic import (
    NEW_RULE,
    OFFICE,
    SWAP,
    Run,
    flipped,
    healthy,
    office,
    renamed,
    shuffled,
    together,
    where,
)


def test_an_accepted_labelling_is_the_new_norm():
    run = healthy()
    run.steps(2, SWAP)
    run.accept()
    assert [incident["ended"] for incident in run.incidents] == ["accepted"]
    assert not any(run.steps(4, SWAP))
    assert run.steps(2)[-1] == {CONTRADICTED}


def test_accepting_one_change_of_class_leaves_the_other_firing():
    run = healthy()
    run.steps(2, SWAP)
    run.accept("scan", "ddos")
    assert run.steps(2, SWAP)[-1] == {CONTRADICTED}
    assert run.last.alerts[0].classes == ("ddos", "scan")
    run.accept("ddos", "scan")
    assert not run.detector.findings.alerts
    assert not any(run.steps(6, SWAP))
    assert run.steps(2)[-1] == {CONTRADICTED}


def test_a_change_can_be_accepted_before_it_comes():
    run = healthy()
    run.accept("ddos", "flood")
    assert not any(run.steps(4, renamed(ddos="flood")))
    assert run.steps(2, renamed(ddos="flood", scan="flood"))[-1] == {CONTRADICTED}


@pytest.mark.parametrize("context", [True, False], ids=["with rules", "without context"])
def test_another_rule_with_the_accepted_change_still_fires(context):
    mail, dns = where("kind == 'mail'", label="scan"), where("kind == 'dns'", label="scan")
    run = office() if context else Run(mix=OFFICE)
    mail = NEW_RULE if context else mail
    run.steps(4)
    assert run.steps(4, mail)[-1]
    run.accept("benign", "scan")
    assert not any(run.steps(3, mail))
    assert run.steps(3, together(mail, dns))[-1] == {CONTRADICTED}


def test_a_second_acceptance_for_one_class_keeps_the_first():
    run = office()
    run.accept("scan", "scan_a")
    run.accept("scan", "scan_b")
    split = together(
        where("kind == 'scan'", label="scan_a"), where("kind == 'sweep'", label="scan_b")
    )
    assert not any(run.steps(5, split))


def test_accepted_noise_is_the_new_baseline():
    run = healthy()
    run.steps(4, flipped(0.04))
    run.detector.accept_incident(run.last.incidents[0])
    assert not any(run.steps(6, flipped(0.04)))
    assert run.steps(3, flipped(0.15))[-1]


def test_a_revoked_change_fires_again():
    run = office()
    run.steps(3, NEW_RULE)
    (incident,) = run.last.incidents
    run.detector.accept_incident(incident)
    assert not any(run.steps(3, NEW_RULE))
    assert run.detector.revoke(incident.id)
    assert run.steps(3, NEW_RULE)[-1] == {CONTRADICTED}


def test_an_accepted_low_score_does_not_cover_labels_that_are_worthless():
    run = Run()
    assert run.steps(6, flipped(0.3))[-1] == {LOW}
    run.detector.accept_incident(*run.detector.incidents)
    assert not any(run.steps(4, flipped(0.3)))
    assert UNRELATED in run.steps(6, shuffled)[-1]
    assert not run.steps(6, flipped(0.3))[-1]
