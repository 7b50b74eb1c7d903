import pickle
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.calibration import burst_batteries, false_positives
from benchmarks.hosts import sample_of
from benchmarks.synthetic import judge, noise, window
from monitor.battery import online as module
from monitor.battery.online import OnlineLearners
from monitor.config.battery import ONLINE, BatterySettings
from monitor.records.features import Feature
from monitor.stored import dump, fill

QUICK = {"levels": [1], "resamples": 19, "learners": ["gnb", *ONLINE]}


def pane(rng, classes=(0, 1), records=300):
    labels = rng.choice(classes, records)
    return window(rng.normal(6 * np.eye(4)[labels]), labels)


def follow(panes, size, **settings):
    """The newest pane stands in for the battery's sample, which the River learners do not use."""
    online = OnlineLearners(BatterySettings(**QUICK | settings), size)
    for one in panes:
        online.observe(*one)
        if len(set(one[1])) > 1:
            yield online, judge(one[:2], online, **QUICK | settings)


def only(name):
    extra = [{"name": "it", "path": f"tests.battery.unruly.{name}"}]
    return {"extra": extra, "learners": ["gnb", "it"]}


def test_a_pane_is_predicted_before_it_is_learned():
    rng = np.random.default_rng(0)
    panes = [pane(rng), pane(rng)]
    found = follow([*panes, panes[1]], 1, sample=300, **only("Rote"))
    assert [battery.learners["it"].performance for _, battery in found] == [0, 0, 1]


def test_of_very_wide_records_fewer_are_kept():
    def kept(fields):
        online = OnlineLearners(BatterySettings(), panes=10)
        online.observe(*window(np.zeros((600, fields)), np.arange(600) % 2))
        return len(dump(online)["panes"][0]["labels"])

    assert (kept(500), kept(2000)) == (500, 125)


def test_following_bursts_earns_kappa_but_no_significance():
    rng = np.random.default_rng(0)
    bursts = [(0.99, 0.01)] * 6 + [(0.01, 0.99)] * 6
    *_, (_, battery) = follow(
        [noise(rng, 200, shares) for shares in bursts], 10, **only("Follower")
    )
    assert battery.learners["it"].performance > 0.5
    assert battery.learners["it"].p_values[1] == 1
    assert "it" not in battery.confusions


def test_river_learners_are_calibrated_when_labels_come_in_bursts():
    shares = false_positives(burst_batteries(100))
    assert all(shares[name] <= 0.08 for name in ONLINE)


def test_panes_without_a_battery_are_learned_too():
    rng = np.random.default_rng(0)
    panes = [pane(rng, [0]), pane(rng, [1]), pane(rng, records=0), pane(rng), pane(rng, records=40)]
    *_, (_, battery) = follow(panes, 3)
    assert all(battery.learners[name].performance > 0.6 for name in ONLINE)


def test_classes_and_fields_may_change():
    rng = np.random.default_rng(0)
    renamed = tuple(Feature(f"new{index}", False) for index in range(4))
    later = [pane(rng, [1, 2, 3]) for _ in range(12)]
    later[6:] = [(replace(features, columns=renamed), labels) for features, labels in later[6:]]
    batteries = [battery for _, battery in follow([pane(rng), pane(rng), *later], 2)]
    assert not any(battery.failures for battery in batteries)
    for battery in batteries[7], batteries[-1]:
        assert all(battery.learners[name].performance > 0.7 for name in ONLINE)


def test_memory_is_bounded_even_for_a_model_that_never_forgets(monkeypatch):
    monkeypatch.setattr(module, "LIFETIME", 1000)
    rng = np.random.default_rng(0)
    found = follow((pane(rng) for _ in range(60)), 2, sample=200, **only("Rote"))
    sizes = [len(pickle.dumps(online)) for online, _ in found]
    assert max(sizes[30:]) <= 1.05 * max(sizes[:30])


def test_restored_learners_pick_up_from_the_stored_panes():
    rng = np.random.default_rng(0)
    panes = [pane(rng) for _ in range(6)]
    *_, (online, before) = follow(panes, 2)
    restored = OnlineLearners(BatterySettings(**QUICK), 2)
    fill(restored, dump(online))
    after = judge(panes[-1], restored, **QUICK)
    for name in ONLINE:
        assert after.learners[name].performance == pytest.approx(
            before.learners[name].performance, abs=0.1
        )


def test_hosts_from_earlier_panes_earn_nothing():
    rng = np.random.default_rng(0)
    host_of, labels = np.arange(300) % 100, rng.integers(2, size=100)
    values = rng.normal(size=(100, 4))[host_of]
    hosts = sample_of(values, labels[host_of], host_of)
    found = []
    for context in (None, hosts.context):
        panes = [(hosts.features, hosts.labels, context)] * 3
        *_, (_, battery) = follow(panes, 2, **only("Rote"))
        found.append(battery.learners["it"].performance)
    assert found == pytest.approx([1, 0], abs=0.15)
