from collections import Counter

import pytest

from monitor.demo.faults import InjectedFault, Injector
from monitor.demo.generator import FlowGenerator


def spoil(labels, **fault):
    records = [{"label": label} for label in labels]
    Injector("label").inject(records, InjectedFault(**fault))
    return [record["label"] for record in records]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({}, ["Benign", "scan", "dos", None]),
        ({"swap": ("scan", "DOS")}, ["Benign", "dos", "scan", None]),
        ({"relabel": ("scan", "benign")}, ["Benign", "Benign", "dos", None]),
        ({"stuck": "benign"}, ["Benign", "Benign", "Benign", None]),
    ],
)
def test_consistent_faults(fault, expected):
    assert spoil(["Benign", "scan", "dos", None], **fault) == expected


def test_flips_change_their_share_and_keep_the_labels_type():
    labels = [0] * 9000 + [1] * 1000
    spoilt = spoil(labels, flip=0.1)
    assert set(spoilt) == {0, 1}
    assert sum(a != b for a, b in zip(labels, spoilt, strict=True)) == pytest.approx(1000, abs=100)


def test_noise_keeps_the_balance_and_forgets_the_record():
    spoilt = spoil(["a"] * 8000 + ["b"] * 2000, noise=1)
    assert Counter(spoilt[:8000])["b"] == pytest.approx(1600, abs=120)
    assert Counter(spoilt[8000:])["b"] == pytest.approx(400, abs=60)


def test_one_family_under_a_nested_label():
    records = [{"meta": {"label": "attack"}, "family": family} for family in ("dos", "scan")]
    fault = InjectedFault(stuck="benign", where=("family", "DoS"))
    assert Injector("meta.label").inject(records, fault) == 1
    assert [record["meta"]["label"] for record in records] == ["benign", "attack"]


def test_the_generator_repeats_with_its_seed_and_follows_the_mix():
    flows = FlowGenerator(3).flows(4000, mix={"web": 3, "portscan": 1})
    assert flows == FlowGenerator(3).flows(4000, mix={"web": 3, "portscan": 1})
    assert Counter(flow["label"] for flow in flows)["portscan"] == pytest.approx(1000, abs=90)
