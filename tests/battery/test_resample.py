import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import matthews_corrcoef

from monitor.battery.folds import Blocks, deal
from monitor.battery.resample import correlations, resample
from monitor.config.battery import BatterySettings

COUNTS = st.lists(st.integers(2, 700), min_size=2, max_size=5)


def by_record(labels, groups, **settings):
    return resample(labels, groups, Blocks.within(None, labels), BatterySettings(**settings))


def lay_out(counts, folds=2, **settings):
    labels = np.repeat(np.arange(len(counts), dtype=np.uint8), counts)
    fold_of = deal(np.arange(len(labels)), labels, folds, np.random.default_rng(0))
    return labels, fold_of, by_record(labels, fold_of, **settings)


@given(COUNTS, st.integers(2, 12))
def test_folds_share_each_class_evenly_and_can_all_train_on_it(counts, folds):
    labels, fold_of, _ = lay_out(counts, folds, resamples=1)
    for label, count in enumerate(counts):
        per_fold = np.bincount(fold_of[labels == label], minlength=fold_of.max() + 1)
        assert np.ptp(per_fold) <= 1
        assert per_fold.max() < count


@given(COUNTS, st.integers(2, 10), st.floats(0.001, 0.99))
def test_a_resample_changes_some_of_its_share_and_stays_within_folds(counts, folds, level):
    labels, fold_of, labellings = lay_out(counts, folds, levels=[level], resamples=5)
    assert np.array_equal(labellings[:, 0], labels)
    for fold in np.unique(fold_of):
        inside = np.sort(labellings[fold_of == fold], axis=0)
        assert (inside == inside[:, :1]).all()
    changed = labellings != labels[:, None]
    assert changed[:, 1:].any(axis=0).all()
    for label, count in enumerate(counts):
        assert changed[labels == label, 6:].sum(axis=0).max() <= max(1, round(level * count))


def test_level_one_gives_every_other_arrangement_equally_often():
    labels = np.array([0, 0, 1, 1], dtype=np.uint8)
    labellings = by_record(labels, np.zeros(4, int), levels=[1], resamples=5000)
    _, times = np.unique(labellings[:, 1:], axis=1, return_counts=True)
    assert times == pytest.approx([1000] * 5, rel=0.1)


def test_a_level_is_the_same_whichever_others_run():
    *_, everything = lay_out([300, 100])
    *_, two = lay_out([300, 100], levels=[0.01])
    assert np.array_equal(two[:, -100:], everything[:, -100:])


def test_groups_of_one_class_are_left_alone():
    labels = np.repeat([0, 1], 20).astype(np.uint8)
    assert (by_record(labels, labels.astype(int)) == labels[:, None]).all()


@pytest.mark.parametrize("counts", [[1800, 200], [1000, 600, 400]])
def test_correlation_is_matthews_and_falls_with_the_level(counts):
    labels, _, labellings = lay_out(counts, resamples=20)
    found = correlations(labellings, np.ones(len(labels)))
    expected = [matthews_corrcoef(labels, column) for column in labellings.T[::10]]
    assert found[::10] == pytest.approx(expected)
    kept = 1 - np.array(BatterySettings().levels)
    assert found[1:].reshape(6, 20).mean(axis=1) == pytest.approx(kept, abs=0.015)
