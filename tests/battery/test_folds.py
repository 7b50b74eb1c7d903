import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.battery.folds import Blocks, deal
from monitor.battery.resample import resample
from monitor.config.battery import BatterySettings

SEEDS = st.integers(0, 10_000)


def split_folds(labels, entities, flows, folds, rng):
    return deal(Blocks.of(labels, entities, flows).units, labels, folds, rng)


def in_one_fold(fold_of, groups):
    return all(len(set(fold_of[groups == group])) == 1 for group in set(groups))


def hosts_and_flows(rng, hosts):
    """Hosts of 1 to 9 flows, each of which comes up to three times, in random order."""
    host_of_flow = np.repeat(np.arange(hosts), rng.integers(1, 10, hosts))
    flows = np.repeat(np.arange(len(host_of_flow)), rng.integers(1, 4, len(host_of_flow)))
    flows = rng.permutation(flows)
    return host_of_flow[flows], flows


@given(SEEDS, st.integers(1, 60), st.integers(1, 4), st.integers(2, 10))
def test_twins_share_a_fold_whatever_their_labels(seed, hosts, classes, folds):
    rng = np.random.default_rng(seed)
    entities, flows = hosts_and_flows(rng, hosts + 1)
    labels = rng.integers(classes, size=len(flows)).astype(np.uint8)
    fold_of = split_folds(labels, entities, flows, folds, rng)
    assert in_one_fold(fold_of, flows)
    assert 2 <= len(set(fold_of)) <= folds


@given(SEEDS, st.integers(2, 5))
def test_hosts_stay_whole_and_each_class_is_in_every_fold(seed, folds):
    rng = np.random.default_rng(seed)
    entities, flows = hosts_and_flows(rng, 90)
    labels = entities % 3
    fold_of = split_folds(labels, entities, flows, folds, rng)
    assert in_one_fold(fold_of, entities)
    assert len(set(zip(fold_of, labels, strict=True))) == 3 * folds


@given(SEEDS)
def test_a_resample_gives_a_host_one_label_and_keeps_the_balance(seed):
    rng = np.random.default_rng(seed)
    entities, flows = hosts_and_flows(rng, 60)
    labels = (entities % 3 == 0).astype(np.uint8)
    blocks = Blocks.of(labels, entities, flows)
    settings = BatterySettings(levels=[0.1], resamples=4, seed=seed)
    labellings = resample(labels, deal(blocks.units, labels, 2, rng), blocks, settings)
    assert (labellings[:, 1:] != labels[:, None]).any(axis=0).all()
    assert all(in_one_fold(labelling, entities) for labelling in labellings.T)
    shares = np.average(labellings, axis=0, weights=blocks.weights)
    assert shares == pytest.approx(shares[0], abs=0.05)


def test_a_host_with_several_labels_is_held_out_whole():
    rng = np.random.default_rng(0)
    entities, labels = np.arange(3000) // 50, rng.integers(2, size=3000)
    assert in_one_fold(split_folds(labels, entities, np.arange(3000), 2, rng), entities)


def test_only_the_hosts_of_a_class_with_too_few_are_split():
    entities = np.arange(2000) // 50
    labels = (entities < 9).astype(int)
    fold_of = split_folds(labels, entities, np.arange(2000), 2, np.random.default_rng(0))
    assert [len(set(fold_of[entities == host])) for host in range(40)] == [2] * 9 + [1] * 31
    assert Blocks.of(labels, entities, np.arange(2000)).few == {1: 9}


def test_one_flow_alone_still_gives_two_folds():
    same = np.zeros(20, int)
    assert set(split_folds(np.arange(20) % 2, same, same, 2, np.random.default_rng(0))) == {0, 1}
