import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from monitor.quality.mislabels import find_mislabels
from tests.detection.traffic import pane_of


def blobs(random, shares, records=3000, apart=8):
    true = random.choice(len(shares), records, p=shares)
    return random.normal(size=(records, 6)) + apart * np.eye(6)[true], true


def found(values, given, weights=None):
    sample = pane_of(values, given.astype(str).tolist()).sample
    return find_mislabels(sample, np.ones(len(given)) if weights is None else weights, 0)


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.9, 0.1), (0.5, 0.2, 0.15, 0.1, 0.05)])
@pytest.mark.parametrize("flips", [0, 0.05, 0.2])
def test_the_ratio_is_the_share_of_flipped_labels(shares, flips):
    random = np.random.default_rng(1)
    values, true = blobs(random, shares)
    flipped = random.random(len(true)) < flips
    given = (true + flipped * random.integers(1, len(shares), len(true))) % len(shares)
    ratio = found(values, given).overall
    assert ratio.value == pytest.approx(flipped.mean(), abs=0.015)
    assert 0 <= ratio.low <= flipped.mean() <= ratio.high < ratio.low + 0.06


def test_overlap_is_not_taken_for_wrong_labels():
    values, true = blobs(np.random.default_rng(2), (0.5, 0.5), apart=2)
    assert np.mean((values[:, 1] > values[:, 0]) != true) > 0.06
    assert found(values, true).overall.value < 0.01


def test_one_sided_flips_are_named_by_class_and_by_record():
    random = np.random.default_rng(3)
    values, true = blobs(random, (0.6, 0.3, 0.1))
    flipped = (true == 1) & (random.random(len(true)) < 0.1)
    given = np.where(flipped, 0, true)
    mislabels = found(values, given)
    share = flipped.sum() / np.sum(given == 0)
    worst = mislabels.confusions[0]
    assert (worst.given, worst.likely) == ("0", "1")
    assert worst.share == pytest.approx(share, abs=0.015)
    assert mislabels.classes["0"].low <= share <= mislabels.classes["0"].high
    assert max(mislabels.classes["1"].value, mislabels.classes["2"].value) < 0.002

    ranks = {suspect.offset: suspect.confidence for suspect in mislabels.suspects}
    assert average_precision_score(flipped, [ranks.get(offset, 0) for offset in range(3000)]) > 0.99
    assert list(ranks.values()) == sorted(ranks.values(), reverse=True)
    assert (mislabels.suspects[0].given, mislabels.suspects[0].suggested) == ("0", "1")


def test_an_oversampled_class_is_weighted_back():
    values, true = blobs(np.random.default_rng(4), (0.9, 0.1))
    given = np.where(np.arange(len(true)) < 100, 1, true)
    weights = np.where(given == 0, 100.0, 1.0)
    expected = np.average(given != true, weights=weights)
    assert found(values, given, weights).overall.value == pytest.approx(expected, rel=0.4)


def test_many_idle_columns_do_not_pass_for_wrong_labels():
    random = np.random.default_rng(5)
    true = random.integers(4, size=600)
    values = random.normal(size=(600, 300))
    values[:, 0] += 5 * true
    assert found(values, true).overall.value < 0.02


def test_columns_that_tell_only_together_are_kept():
    values = np.random.default_rng(6).normal(size=(2000, 8))
    true = (values[:, 0] * values[:, 1] > 0).astype(int)
    values[:, 2] += true / 2
    assert found(values, true).overall.value < 0.02


def test_noise_in_one_kind_of_traffic_is_counted():
    random = np.random.default_rng(7)
    values, kinds = blobs(random, (0.4, 0.3, 0.3))
    flipped = (kinds == 2) & (random.random(len(kinds)) < 0.2)
    ratio = found(values, (kinds == 1) ^ flipped).overall
    assert ratio.value == pytest.approx(flipped.mean(), abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_one_empty_cell_stays_within_a_small_inputs_intervals(seed):
    values, true = blobs(np.random.default_rng(seed), (0.5, 0.5), records=240, apart=3)
    whole = found(values, true).classes
    values[seed, 3] = np.nan
    for name, ratio in found(values, true).classes.items():
        assert whole[name].low <= ratio.value <= whole[name].high
        assert ratio.low <= whole[name].value <= ratio.high
