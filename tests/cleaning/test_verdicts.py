import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import f1_score

import monitor
from monitor.cleaning import survey
from monitor.errors import InputError

KINDS = {"benign": (443, 9), "scan": (23, 4), "dos": (80, 6.5), "tunnel": (53, 12)}


def flows(seed=0, **sizes):
    """Classes that differ in their port and their size, in random order."""
    random = np.random.default_rng(seed)
    sizes = sizes or {"benign": 1200, "scan": 400, "dos": 400}
    labels = random.permutation(np.repeat(list(sizes), list(sizes.values())))
    count = len(labels)
    return pd.DataFrame(
        {
            "ts": 1.7e9 + np.arange(count) * 3.1,
            "src_ip": [f"10.0.{a}.{b}" for a, b in random.integers(0, 250, (count, 2))],
            "src_port": random.integers(32768, 60000, count),
            "dst_ip": "192.0.2.1",
            "dst_port": [KINDS[label][0] for label in labels],
            "bytes": random.lognormal([KINDS[label][1] for label in labels], 0.5).round(),
            "duration": random.exponential(2, count).round(3),
            "label": labels.astype(object),
        }
    )


def flipped(frame, share):
    random = np.random.default_rng(1)
    names, codes = np.unique(frame["label"], return_inverse=True)
    wrong = random.random(len(frame)) < share
    moved = names[(codes + wrong * random.integers(1, len(names), len(frame))) % len(names)]
    return frame.assign(label=moved), wrong


def suspect(cleaned):
    return (cleaned["labelmon_verdict"] == "suspect").to_numpy()


@pytest.mark.parametrize("sample", [survey.SAMPLE, 700])
def test_scattered_wrong_labels_are_found_inside_and_outside_the_sample(monkeypatch, sample):
    monkeypatch.setattr(survey, "SAMPLE", sample)
    frame, wrong = flipped(flows(), 0.1)
    frame.index = frame.index[::-1] // 2
    cleaned = monitor.clean(frame)
    pd.testing.assert_frame_equal(cleaned[frame.columns], frame)
    assert f1_score(wrong, suspect(cleaned)) > 0.95
    found = suspect(cleaned) & wrong
    assert list(cleaned["labelmon_suggested"][found]) == list(flows()["label"][found])
    assert cleaned["labelmon_confidence"].between(0, 1).all()
    assert cleaned.attrs["labelmon"]["suspect"] == suspect(cleaned).sum()


@pytest.mark.parametrize("sample", [survey.SAMPLE, 2500])
def test_no_tree_that_judges_a_record_has_seen_it_or_its_twins(monkeypatch, sample):
    """The labels are random, so only a tree that had seen a copy could agree with them."""
    monkeypatch.setattr(survey, "SAMPLE", sample)
    monkeypatch.setattr("monitor.cleaning.held_out.PRUNED", {})
    doubts = []
    monkeypatch.setattr(
        "monitor.cleaning.calibration.Calibration.confidence",
        lambda self, predicted, given: doubts.append(predicted) or np.zeros(len(given)),
    )
    frame = flows(benign=1000).assign(label=np.random.default_rng(2).choice(["a", "b"], 1000))
    copies = pd.concat([frame.assign(ts=frame["ts"] + 0.002 * copy) for copy in range(5)])
    monitor.clean(copies)
    assert len(doubts[-1].given_share) == 5000
    assert doubts[-1].given_share.mean() == pytest.approx(0.5, abs=0.04)
    monitor.clean(copies, entity="none")
    assert doubts[-1].given_share.mean() > 0.65


@pytest.mark.parametrize("other", ["overlapping", "hidden", "even", "rare"])
def test_right_labels_stay_in_a_class_that_the_features_do_not_separate(other):
    frame, random = flows(benign=3000, scan=500), np.random.default_rng(3)
    chosen = {
        "overlapping": np.log(frame["bytes"]) + random.normal(0, 0.2, len(frame)) > 9.3,
        "hidden": random.random(len(frame)) < 0.08,
        "even": random.random(len(frame)) < 0.45,
        "rare": frame.index < 5,
    }[other]
    frame.loc[chosen & (frame["label"] == "benign"), "label"] = other
    assert suspect(monitor.clean(frame))[frame["label"] == other].mean() < 0.02


def test_a_host_whose_records_all_have_the_wrong_label_is_found():
    hosts, wrong = flipped(flows(benign=60, scan=60), 0.08)
    frame = hosts.loc[hosts.index.repeat(40)].assign(ts=1.7e9 + np.arange(4800) * 3.1)
    assert f1_score(wrong.repeat(40), suspect(monitor.clean(frame))) > 0.9
    assert f1_score(wrong.repeat(40), suspect(monitor.clean(frame, entity="none"))) < 0.5


def test_a_reference_shows_consistent_faults_and_leaves_new_traffic_unknown():
    truth = flows(1, benign=1200, scan=400, dos=400, tunnel=200)
    reference = flows(2).assign(label=lambda frame: frame["label"].str.upper())
    tonight = truth.assign(label=truth["label"].replace({"scan": "benign", "tunnel": "dos"}))
    cleaned = monitor.clean(tonight, reference=reference)
    assert f1_score(truth["label"] == "scan", suspect(cleaned)) > 0.97
    assert set(cleaned["labelmon_verdict"][truth["label"] == "tunnel"]) == {"unknown"}
    (change,) = cleaned.attrs["labelmon"]["changes"]
    assert (change["from"], change["to"]) == ("SCAN", "benign")
    assert suspect(monitor.clean(tonight)).mean() < 0.01
    assert len(monitor.clean(tonight, reference=reference, drop=True)) == (~suspect(cleaned)).sum()


def test_rows_that_are_not_judged_are_unknown():
    frame = flows()
    frame.loc[:9, "label"] = None
    cleaned = monitor.clean(frame, count_only="dos")
    unjudged = frame["label"].isna() | (frame["label"] == "dos")
    assert list(cleaned["labelmon_verdict"] == "unknown") == list(unjudged)
    assert list(cleaned["labelmon_confidence"].isna()) == list(frame["label"].isna())


def test_a_reference_that_does_not_fit_is_refused():
    with pytest.raises(InputError, match="classes of the reference"):
        monitor.clean(flows(), reference=flows().assign(label="x"))


def test_the_step_gives_a_mask_and_weights_for_arrays():
    frame, wrong = flipped(flows(), 0.05)
    points, codes = frame[["dst_port", "bytes"]].to_numpy(), frame["label"].factorize()[0]
    step = clone(monitor.LabelCleaner(seed=1))
    kept, labels = step.fit_resample(points, codes)
    assert f1_score(wrong, ~step.mask_) > 0.95
    assert list(step.sample_weight_ > 0) == list(step.mask_)
    assert (kept == points[step.mask_]).all()
    assert (labels == codes[step.mask_]).all()
    assert set(step.suggested_[~step.mask_]) == {0, 1, 2}
