"""Labels that are decided for a host, a session or a flow, and copied to many records."""

import numpy as np
import pandas as pd
import pytest

import monitor
from benchmarks.entities import coin_flips, partly_wrong, worthless
from benchmarks.hosts import network, relabelled, sample_of, traffic
from monitor.config.battery import BatterySettings
from monitor.quality.mislabels import find_mislabels
from monitor.quality.quick import quick_score

QUICK = {"levels": [1], "resamples": 19}


def flows(classes, labels, copies=1, seed=0):
    """One host for each entry, whose traffic follows `classes`. It sends `copies` like flows."""
    rng = np.random.default_rng(seed)
    host_of = np.repeat(np.arange(len(classes)), copies)
    names = ["duration", "bytes", "packets", "rev_bytes", "rev_packets", "mean_iat", "max_iat"]
    return pd.DataFrame(np.exp(5 + traffic(rng, classes, host_of)), columns=names).assign(
        ts=1.8e9 + np.arange(len(host_of)) / 7,
        src_ip=[f"10.1.{host // 200}.{host % 200 + 1}" for host in host_of],
        src_port=rng.integers(32768, 60000, len(host_of)),
        label=np.array(["benign", "attack", "listed"])[labels[host_of]],
    )


def coins(count, seed=0):
    return np.random.default_rng(seed).integers(2, size=count)


def assess(frame, **options):
    return monitor.assess(frame, label="label", **QUICK | options)


def figures(sample):
    ratio = find_mislabels(sample, np.ones(len(sample)), 0)
    return quick_score(sample, BatterySettings()).score, ratio


def test_random_labels_gain_nothing_from_five_copies():
    found = assess(pd.concat([flows(np.zeros(400, int), coins(400))] * 5)).to_json()
    assert found["score"] < 0.1 < 0.8 < found["score_by_record"]
    assert found["differ_by_entity_only"] == []
    assert all(learner["performance"] < 0.2 for learner in found["learners"].values())


@pytest.mark.parametrize("skew", [0, 0.002], ids=["delivered twice", "two exporters"])
def test_twins_give_the_figures_of_one_copy(skew):
    classes = np.arange(600) % 2
    one = flows(classes, classes ^ (np.arange(600) % 20 < 3))
    other = one.assign(ts=one.ts + skew, duration=one.duration * (1 + skew))
    found = assess(pd.concat([one, other]).sort_values("ts"))
    assert found.score == pytest.approx(assess(one).score, abs=0.02)
    assert 0.65 < found.score < 0.71  # 0.7 for a learner that makes no mistake of its own
    assert found.mislabel_ratio == pytest.approx(0.15, abs=0.02)
    assert len(found.suspects.query("confidence > 0.6")) == pytest.approx(180, abs=10)


def test_a_record_without_an_address_is_no_entity():
    frame = flows(coins(60), coins(60), copies=5)
    frame.loc[frame.index[::2], "src_ip"] = None
    counted = {name: one["entities"] for name, one in assess(frame).to_json()["classes"].items()}
    assert counted == frame.groupby("label").src_ip.nunique().to_dict()


def test_a_coin_flip_per_host_is_worthless_but_by_record_it_is_perfect():
    frame = flows(np.zeros(100, int), coins(100), copies=15)
    result, published = assess(frame), assess(frame, entity="none").to_json()
    found = result.to_json()
    assert found["entity"] == "src_ip"
    assert found["classes"]["attack"]["entities"] == coins(100).sum()
    assert found["score_interval"][1] < 0.5
    assert found["p_values"]["1"] > 0.05
    assert all(learner["performance"] < 0.3 for learner in found["learners"].values())
    assert "differ by address and not by traffic" in repr(result)
    assert published["entity"] is published["classes"]["attack"]["entities"] is None
    assert published["score"] == published["score_by_record"] > 0.95
    assert found["score_by_record"] == pytest.approx(published["score"], abs=0.01)


def test_compare_holds_out_hosts_too():
    frame = flows(np.zeros(100, int), coins(100), copies=10)
    options = {"label": "label", "learners": ["knn"], "grid": True, "folds": 3}
    assert monitor.compare(frame, **options).table["mean_auc"].item() < 0.7
    assert monitor.compare(frame, entity="none", **options).table["mean_auc"].item() > 0.98


def test_coin_flips_are_seldom_significant_with_heavy_tails():
    rng = np.random.default_rng(0)
    found = worthless(coin_flips(lambda: network(rng, 40, heavy=True, records=300), rng), 40)
    assert found["score"] <= 0.2
    assert found["significant"] <= 0.15


@pytest.mark.parametrize(("hosts", "heavy"), [(40, False), (100, True)])
def test_the_score_and_the_ratio_follow_the_share_of_wrong_hosts(hosts, heavy):
    found = partly_wrong(hosts, heavy, share=0.2, draws=8, seed=0)
    assert found["score"] == pytest.approx(0.6, abs=0.08)
    assert found["ratio"] == pytest.approx(0.2, abs=0.04)
    assert min(found["score covered"], found["ratio covered"]) >= 7 / 8


def test_few_hosts_leave_more_doubt_than_many():
    rng = np.random.default_rng(0)
    (few, few_wrong), (many, many_wrong) = (figures(network(rng, hosts)) for hosts in (24, 500))
    assert few.overall.low < 0.85 < 0.95 < many.overall.low
    assert many_wrong.overall.high < 0.02 < 0.1 < few_wrong.overall.high


def test_a_lab_attack_from_one_host_scores_well_and_says_so():
    classes = (np.arange(30) == 0).astype(int)
    found = assess(flows(classes, classes, copies=40))
    assert found.score > 0.95
    assert '"attack" rests on one entity. That is too few to check' in repr(found)


@pytest.mark.parametrize("flows_each", [1, 8])
def test_flipped_labels_do_not_hide_the_one_attacker(flows_each):
    rng = np.random.default_rng(0)
    host_of = np.append(np.zeros(160, int), 1 + np.arange(1440) // flows_each)
    classes = (np.arange(host_of.max() + 1) == 0).astype(int)
    labels = classes[host_of] ^ (rng.random(1600) < 0.02)
    score, mislabels = figures(sample_of(traffic(rng, classes, host_of, 0.5), labels, host_of))
    assert score.overall.value > (0.7 if flows_each == 1 else 0.85)
    assert score.resting_on_few == {"1": 1}
    assert mislabels.overall.value == pytest.approx(0.02, abs=0.01)


def test_one_busy_host_with_a_wrong_label_is_the_suspect():
    host_of = np.append(np.arange(1000) // 5, np.full(600, 200))
    classes, labels = np.arange(201) < 25, (np.arange(201) < 25) | (np.arange(201) == 200)
    values = traffic(np.random.default_rng(0), classes, host_of, 0.3)
    _, mislabels = figures(sample_of(values, labels[host_of], host_of))
    assert {host_of[suspect.offset] for suspect in mislabels.suspects[:500]} == {200}
    assert mislabels.overall.value < 0.1 < 0.35 < mislabels.overall.high


def test_shuffled_labels_within_one_busy_host_count_in_full():
    host_of = np.append(np.arange(1000) // 5, np.full(1000, 200))
    rng, classes = np.random.default_rng(0), np.arange(201) % 2
    labels = np.append(classes[host_of[:1000]], coins(1000))
    score, mislabels = figures(sample_of(traffic(rng, classes, host_of, 0.5), labels, host_of))
    assert score.overall.value < 0.6
    assert mislabels.overall.value > 0.15


def test_a_pair_that_differs_by_address_is_merged_only_while_another_class_remains():
    rng, host_of = np.random.default_rng(0), np.arange(1500) // 10
    hostile = np.arange(150) >= 15
    labels = hostile * (1 + coins(150))
    sample = sample_of(traffic(rng, hostile, host_of), labels[host_of], host_of)
    three, two = (
        quick_score(one, BatterySettings()).score
        for one in (sample, sample.take(np.flatnonzero(hostile[host_of])))
    )
    assert three.by_address == (("1", "2"),)
    assert three.overall.high < 0.5 < 0.9 < three.merged.value
    assert two.merged is None
    assert two.overall.high < 0.5

    mixed_up = relabelled(sample, hostile[host_of] * (1 + coins(1500)))
    assert quick_score(mixed_up, BatterySettings()).score.merged is None


def test_shuffled_labels_on_a_rare_class_are_poor_beyond_doubt():
    classes = (np.arange(2000) % 100 == 0).astype(int)
    found = assess(flows(classes, np.random.default_rng(0).permutation(classes)))
    assert found.verdict.tone == "poor"
    assert found.to_json()["score_interval"][1] < 0.5


def test_a_consistent_fault_is_not_called_harmless():
    classes = np.arange(900) % 3
    found = assess(flows(classes, (classes == 2).astype(int)))
    assert found.verdict.headline.endswith("consistent with the traffic")
    assert "cannot be seen without a reference" in repr(found)


@pytest.mark.parametrize("seed", range(4))
def test_labels_that_are_drawn_record_by_record_do_not_differ_by_address(seed):
    rng, host_of = np.random.default_rng(seed), np.arange(2000) // 10
    classes = np.arange(200) % 2
    labels = np.where(rng.random(2000) < 0.25, rng.integers(2, 7, 2000), classes[host_of])
    sample = sample_of(traffic(rng, classes, host_of, spread=1), labels, host_of)
    assert quick_score(sample, BatterySettings()).score.by_address == ()
