import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.assessment import REASONS
from monitor.detection.findings import Alert, Findings
from monitor.detection.incident import ALERTS, CONTRADICTED, DROPPED, LOW
from monitor.export.verdict import smallest_level, verdict
from monitor.records.leaks import LEAK
from tests.export.examples import (
    LEVELS,
    NOW,
    alerting,
    battery,
    estimate,
    incident,
    judged,
    not_judged,
)
from tests.export.states import SWAP, with_incidents

NOWHERE = 2


def words(assessment):
    found = verdict(assessment, 0.5)
    return " ".join([found.headline, *found.details])


@pytest.mark.parametrize(
    ("assessment", "tone", "said"),
    [
        (judged(), "good", "smallest significant level is 1%"),
        (judged(reach=0.05), "good", "smallest significant level is 5%"),
        (judged(weak=("gnb", "mlp")), "good", "good but complex"),
        (judged(reach=NOWHERE), "good", "the learners' kappa is as high"),
        (judged(0.3, reach=NOWHERE), "poor", "explains little"),
        (judged(0.65, reach=0.25), "fair", "only part"),
        (judged(0.9, 0.04), "fair", "about 4% look wrong"),
        (judged(0.8, 0.1), "poor", '10% of "benign" looks like "dos"'),
        (judged(0.3), "poor", "explains little"),
        (judged(0.01, reach=NOWHERE), "poor", "no better than chance"),
        (judged(resamples=9), "good", "too few resamples"),
        (replace(judged(), findings=Findings(contradiction_ratio=0.4)), "fair", "40% now carry"),
        (replace(judged(), set_aside={"worm": "too_few_records"}), "good", 'not cover "worm"'),
    ],
)
def test_tone_and_words(assessment, tone, said):
    assert verdict(assessment, 0.5).tone == tone
    assert said in words(assessment)


@pytest.mark.parametrize("weak", [("adaboost",), ("adaboost", "river_tree")])
def test_one_member_or_a_carried_learner_does_not_make_the_data_complex(weak):
    assert "complex" not in words(judged(weak=weak))


def test_learners_that_miss_a_level_but_keep_up_do_not_make_the_data_complex():
    unlucky = replace(battery(0.97, weak=("gnb", "dt")), confusions=battery(0.97).confusions)
    assert "complex" not in words(replace(judged(), battery=unlucky))


@pytest.mark.parametrize(("score", "named"), [(0.01, True), (0.6, True), (0.97, False)])
def test_a_field_that_was_taken_for_a_leak_is_named_when_the_score_is_low(score, named):
    assert ('"service"' in words(replace(judged(score), ignored={"service": LEAK}))) == named


def test_one_bad_class_is_named_although_the_whole_is_good():
    assessment = judged()
    classes = assessment.score.classes | {"scan": estimate(0.1)}
    found = verdict(replace(assessment, score=replace(assessment.score, classes=classes)), 0.5)
    assert found.tone == "fair"
    assert '"scan"' in found.headline


def test_the_configured_floor_counts():
    assert verdict(judged(0.85), score_floor=0.9).tone == "poor"


def test_a_level_counts_only_if_all_larger_ones_do():
    p_values = dict.fromkeys(LEVELS, 0.01) | {0.25: 0.3}
    assert smallest_level(replace(battery(0.5), p_values=p_values)) == 0.5


@given(st.floats(0, 1), st.floats(0, 1))
def test_p_values_alone_never_make_labels_good(score, wrong):
    found = verdict(judged(score, wrong), 0.5)
    assert (found.tone == "good") == (score >= 0.8 and wrong <= 0.02)
    assert (found.advice is None) == (found.tone == "good")


@pytest.mark.parametrize("reason", REASONS)
def test_not_judged_says_why_and_what_to_do(reason):
    found = verdict(not_judged(reason), 0.5)
    assert found.tone == "not_judged"
    assert REASONS[reason] in found.headline
    assert found.advice


@pytest.mark.parametrize("name", ALERTS)
@pytest.mark.parametrize("assessment", [judged(), not_judged()])
def test_an_alert_comes_first_with_its_onset_and_class(name, assessment):
    found = verdict(alerting(assessment, name), 0.5)
    assert found.tone == "alerting"
    assert found.details[0] == f'{name}: since 2027-01-15 07:55:00 UTC, mostly in "dos".'
    assert ("Not judged" in " ".join(found.details)) == (not assessment.judged)


def test_each_incident_is_told_once_with_all_its_alerts():
    first, second = incident(DROPPED), incident(CONTRADICTED, since=NOW - 60, id="edge-2")
    alerts = Alert.of(first, DROPPED), Alert.of(second, CONTRADICTED), Alert.of(first, LOW)
    said = words(replace(judged(), findings=Findings((first, second), alerts)))
    assert said.startswith(f"Label quality has dropped {DROPPED} and {LOW}: since 2027-01-15 07:55")
    assert f"{CONTRADICTED}: since 2027-01-15 07:59" in said


def test_an_onset_without_a_time_is_a_record():
    assert "from labelled record 120,001" in words(alerting(judged(), since=None))


@pytest.mark.parametrize("wrong", [0, 0.002, 0.02])
def test_no_figure_reassures_under_a_fault_that_it_cannot_see(wrong):
    said = words(with_incidents(SWAP, assessment=judged(wrong=wrong)).assessment)
    assert "miss much or all of this fault" in said
    assert not re.search("Hardly|look wrong|significant", said)
