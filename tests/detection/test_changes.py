"""Changes that are no labelling fault."""

import numpy as np
import pandas as pd
import pytest

from monitor.detection.fields import FieldDetector
from monitor.detection.incident import CONTRADICTED
from tests.detection.traffic import (
    SWAP,
    USUAL,
    Run,
    around,
    flipped,
    flows,
    healthy,
    pane_of,
    renamed,
)


@pytest.mark.parametrize(
    ("change", "traffic"),
    [
        (None, {"mix": USUAL | {"worm": 0.4}}),
        (renamed(worm="scan"), {"mix": USUAL | {"worm": 0.4}}),
        (renamed(mimic="scan"), {"mix": USUAL | {"mimic": 0.3}}),
        (None, {"mix": {"benign": 0.05, "scan": 0.05, "ddos": 0.9}}),
        (None, {"mix": USUAL | {"ddos": 19}, "count": 20_000}),
    ],
    ids=["new class", "new attack", "new attack that overlaps", "balance", "flood"],
)
def test_changed_traffic_is_quiet_at_both_ends(change, traffic):
    run = healthy()
    assert not any(run.steps(1, change, **traffic))
    assert run.last.changed_fields == ()
    assert not any(run.steps(4, change, **traffic) + run.steps(2))


def test_steady_noise_is_the_baseline_and_a_rise_above_it_fires():
    run = Run()
    assert not any(run.steps(8, flipped(0.04)))
    assert run.steps(4, flipped(0.14))[-1]


@pytest.mark.parametrize(
    ("change", "fields"),
    [
        (lambda frame: frame.assign(duration=frame.duration * 1000), ("duration",)),
        (lambda frame: frame.assign(bytes=frame.bytes * 8, rate=frame.rate * 8), ("bytes", "rate")),
        (lambda frame: frame.drop(columns="packets"), ("packets",)),
        (lambda frame: frame.rename(columns={"rate": "speed"}), ("rate", "speed")),
    ],
    ids=["milliseconds", "bits", "dropped", "renamed"],
)
def test_a_changed_exporter_is_reported_for_a_while_and_faults_still_fire(change, fields):
    run = healthy()
    assert not any(run.steps(2, change))
    assert run.last.changed_fields == fields
    assert not any(run.steps(9, change))
    assert run.last.changed_fields == ()
    assert run.steps(1, lambda frame: SWAP(change(frame))) == [{CONTRADICTED}]


@pytest.mark.parametrize(("ignored", "reported"), [({"f1"}, ()), (set(), ("f1",))])
def test_a_new_feature_is_reported_unless_the_input_had_the_field_before(ignored, reported):
    random, fields = np.random.default_rng(0), FieldDetector(9)
    for number, width in enumerate([1, 1, 2]):
        pane = pane_of(random.lognormal(size=(600, width)), ["benign"] * 600, number)
        fields.add(pane.sample, ignored if width == 1 else (), number)
    assert fields.changed == reported
    assert fields.incomparable == {"f1"}


def test_a_change_of_unit_in_the_middle_of_a_pane_is_quiet():
    def late(frame):
        return frame.assign(bytes=frame.bytes * np.where(frame.index < 500, 1, 1000))

    run = healthy()
    assert not any(run.steps(1, late) + run.steps(2, lambda f: f.assign(bytes=f.bytes * 1000)))
    assert run.last.changed_fields == ("bytes",)


def test_a_swap_that_comes_with_a_change_of_unit_fires():
    run = healthy()
    run.steps(1, lambda frame: frame.assign(rate=frame.rate * 1000))
    assert run.steps(1, lambda frame: SWAP(frame.assign(rate=frame.rate * 1000)))[-1]


def test_steady_noise_under_a_rare_label_does_not_blind_the_memory():
    def noisy(frame):
        return frame.assign(label=np.where(frame.index < 150, "worm", frame.label))

    run = Run()
    assert not any(run.steps(10, noisy, count=30_000, mix={"benign": 700, "scan": 300, "worm": 1}))
    assert run.last.familiar_ratio > 0.65


def test_a_long_tail_of_small_classes_that_look_alike_is_quiet():
    def rarely_named(frame):
        rare = "app" + pd.Series(run.random.integers(2000, size=len(frame)), frame.index).astype(
            str
        )
        return frame.assign(label=frame.label.mask(run.random.random(len(frame)) < 0.06, rare))

    run = Run()
    assert not any(run.steps(8, rarely_named))


def test_a_burst_that_contradicts_one_past_record_is_quiet():
    first_pane = flows(np.random.default_rng(0))
    assert not any(healthy().steps(3, around(first_pane)))


def test_a_burst_with_several_labels_is_no_noise():
    """A scan that lies on some benign flows, and is named after whichever list knew it."""
    run, past = Run(), flows(np.random.default_rng(0))
    assert not any(run.steps(1, lambda _: past) + run.steps(4))
    scan = pd.concat([past[past.label == "benign"][:40]] * 8, ignore_index=True)
    scan["label"] = np.repeat(["scan", "ddos", "worm", "spam"], 80)
    scan["jitter"] *= np.random.default_rng(1).normal(1, 0.01, len(scan))
    assert not any(run.steps(1, lambda frame: pd.concat([frame[:680], scan], ignore_index=True)))
