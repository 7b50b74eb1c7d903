"""Faults fire, stay and clear."""

from dataclasses import replace

import numpy as np
import pytest

from monitor.config.alerts import AlertSettings
from monitor.config.battery import BatterySettings
from monitor.detection.detector import Detector, Subject
from monitor.detection.incident import CONTRADICTED, DROPPED, LOW, UNRELATED
from monitor.detection.low_score import LowScoreTest
from tests.detection.traffic import FIELDS, SWAP, Run, flipped, healthy, pane_of, renamed, shuffled

BENIGN_ONLY = {"benign": 1}


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (flipped(0.03), {DROPPED}),
        (SWAP, {CONTRADICTED}),
        (renamed(scan="benign", ddos="benign"), {CONTRADICTED}),
        (renamed(ddos="benign"), {CONTRADICTED}),
    ],
    ids=["flips", "swap", "stuck", "family"],
)
def test_a_fault_fires_within_three_steps_and_clears_within_five(fault, expected):
    run = healthy()
    assert run.steps(3, fault)[-1] == expected
    assert not run.steps(5)[-1]


def test_a_fault_never_becomes_the_norm():
    assert all(healthy().steps(30, SWAP))


def test_an_alert_says_since_when_in_which_classes_and_by_how_much():
    run = healthy()
    run.steps(3, renamed(ddos="benign"))
    (alert,) = run.last.alerts
    assert (alert.since_record, alert.since) == (pytest.approx(5020, abs=20), 1_700_000_005.5)
    assert alert.classes == ("ddos", "benign")
    assert alert.size == pytest.approx(0.1, abs=0.03)
    assert "100% of what was ddos is now labelled benign" in alert.summary
    assert {(one.given, one.suggested) for one in alert.suspects} == {("benign", "ddos")}
    assert run.last.class_contradictions == {"benign": 0, "scan": 0, "ddos": 1}
    (pair,) = run.last.contradictions
    assert (pair.given, pair.likely) == ("benign", "ddos")
    assert pair.share == pytest.approx(0.1 / 0.8, abs=0.04)


def test_slow_decay_fires_before_five_percent():
    run = healthy()
    assert any(run.steps(1, flipped(0.005 * step))[0] for step in range(1, 10))


@pytest.mark.parametrize("panes", [2, 10])
def test_noise_is_one_incident_with_a_low_score_and_its_end_clears_it(panes):
    run = healthy(panes)
    assert run.steps(panes + 2, shuffled)[-1] == {DROPPED, LOW, UNRELATED}
    assert {alert.severity for alert in run.last.alerts} == {"critical"}
    assert len(run.incidents) == 1
    assert not run.steps(2 + panes // 2)[-1]


def test_noise_from_the_start_warns_and_is_not_learned():
    run = Run()
    assert run.steps(5, shuffled)[-1] == {UNRELATED, LOW}
    assert {alert.severity for alert in run.last.alerts} == {"warning"}
    assert not any(run.steps(6)[2:])
    assert run.steps(4, flipped(0.03))[-1] == {DROPPED}


def test_each_relapse_of_a_stream_that_was_never_sound_takes_longer_to_clear():
    test, random, signs = LowScoreTest(BatterySettings(), 0.5, 1), np.random.default_rng(0), []
    for number, explained in enumerate([0, 1, 0, 1, 1, 0, 1, 1, 1]):
        values = random.normal(size=(400, 2))
        labels = np.where((values[:, 0] if explained else random.normal(size=400)) > 0, "a", "b")
        pane = pane_of(values, labels.tolist(), number)
        signs.append(test.add(pane, pane.sample.features.columns).sign[0])
    assert "".join(signs) == "wswuswuus"
    assert not test.was_sound


def test_alerts_keep_their_state_without_records():
    run = healthy()
    run.steps(4, shuffled)
    assert run.steps(2, count=1)[-1] == {DROPPED, LOW, UNRELATED}


def test_an_alert_waits_for_the_class_that_lost_its_label():
    run = healthy()
    run.steps(2, renamed(ddos="benign"))
    assert all(run.steps(5, mix={"benign": 7, "scan": 2}))
    assert not run.steps(3)[-1]


def test_flips_in_a_stream_of_one_class_fire_and_clear():
    run = Run()
    run.steps(4, mix=BENIGN_ONLY)
    assert {DROPPED, LOW} <= run.steps(6, flipped(0.04), mix=BENIGN_ONLY)[-1]
    assert not run.steps(4, mix=BENIGN_ONLY)[-1]


def test_flips_on_traffic_never_seen_before_fire():
    """Later than on familiar traffic: the first pane is learned with its wrong labels."""
    run = healthy()
    assert DROPPED in run.steps(8, flipped(0.05), mix={"worm": 1})[-1]


def test_a_swap_fires_in_panes_of_twenty_records():
    run = Run(panes=10)
    assert not any(run.steps(40, count=20))
    assert run.steps(20, SWAP, count=20)[-1] == {CONTRADICTED}


def test_a_class_of_one_in_5000_that_loses_its_label_fires():
    traffic = {"count": 100_000, "mix": {"benign": 4000, "scan": 1000, "worm": 1}}
    run = Run()
    assert not any(run.steps(4, **traffic))
    assert run.steps(4, renamed(worm="benign"), **traffic)[-1] == {CONTRADICTED}
    assert run.last.alerts[0].classes[0] == "worm"
    assert run.last.contradiction_ratio < 0.001
    assert not run.steps(4, **traffic)[-1]


def test_a_low_score_from_a_short_fault_in_one_class_clears():
    run = Run(panes=4)
    run.steps(5, mix={"ddos": 1})
    firing = run.steps(3, renamed(ddos="benign"), mix={"ddos": 1}) + run.steps(5, mix={"ddos": 1})
    assert any(LOW in names for names in firing)
    assert not firing[-1]


def test_a_lost_class_fires_among_many_idle_fields():
    run = Run()
    mix = {"benign": 0.8, "mimic": 0.2}

    def widened(frame):
        return frame.assign(**{f"idle{at}": run.random.normal(size=len(frame)) for at in range(20)})

    assert not any(run.steps(6, widened, mix=mix))
    assert CONTRADICTED in run.steps(3, lambda f: widened(f).assign(label="benign"), mix=mix)[-1]


def test_shuffled_labels_of_a_one_percent_class_warn():
    run = Run(mix={"benign": 99, "ddos": 1})
    assert LOW in run.steps(8, shuffled)[-1]


def test_a_coin_flip_for_each_burst_of_flows_warns():
    def bursts(frame):
        leader = frame.iloc[np.arange(len(frame)) // 40 * 40].set_axis(frame.index)
        hosts = [f"10.1.{row // 4000}.{row // 40 % 100}" for row in frame.index]
        coins = run.random.choice(["attack", "benign"], len(frame) // 40).repeat(40)
        blurred = leader[FIELDS] * run.random.normal(1, 0.05, (len(frame), len(FIELDS)))
        return frame.assign(**blurred, src_ip=hosts, label=coins)

    run = Run(mix=BENIGN_ONLY)
    assert run.steps(8, bursts)[-1] & {LOW, UNRELATED}
    assert [one["severity"] for one in run.incidents if one["alert"]] == ["warning"]


def test_noise_among_many_classes_stays_one_incident_as_it_grows_heavy():
    detector = Detector(Subject("flows", "default", None, 2), AlertSettings(), BatterySettings())
    random, ids = np.random.default_rng(0), []
    for number, share in enumerate([0] * 4 + [0.3] * 3 + [0.9] * 5 + [0] * 4):
        classes = random.integers(10, size=1000)
        values = random.normal(8 * np.eye(10)[classes])
        classes = np.where(random.random(1000) < share, random.integers(10, size=1000), classes)
        pane = pane_of(values, classes.astype(str).tolist(), number)
        detector.observe(replace(pane, records_seen=1000 * (number + 1)))
        ids.append([incident.id for incident in detector.incidents])
    assert len(ids[4]) == 1
    assert ids[4:12] == [ids[4]] * 8
    assert not ids[-1]
