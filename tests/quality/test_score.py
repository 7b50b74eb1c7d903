import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification

from benchmarks.score import BALANCES, QUICK, coverage, score_and_forest, shuffle_error
from benchmarks.synthetic import judge, noise, separable, window
from monitor.quality.score import score


@pytest.mark.parametrize("shares", BALANCES.values(), ids=BALANCES)
@pytest.mark.parametrize("shuffled", [0, 0.1, 0.3, 0.5])
def test_the_score_is_the_share_of_labels_left_in_place(shares, shuffled):
    errors = [shuffle_error(shares, shuffled, seed, records=2000) for seed in range(3)]
    assert abs(np.mean(errors)) <= 0.04


@pytest.mark.parametrize(("classes", "allowed"), [(2, 0.03), (6, 0.05)])
def test_the_score_is_near_a_default_forests_kappa(classes, allowed):
    values, labels = make_classification(2000, n_informative=8, n_classes=classes, random_state=0)
    frame = pd.DataFrame(np.exp(values)).add_prefix("f").assign(label=labels)
    ours, forest = score_and_forest(frame, "label", seed=0)
    assert ours >= forest - allowed


@pytest.mark.parametrize("metric", ["kappa", "f1"])
def test_noise_scores_nothing_whatever_the_metric(metric):
    sample = noise(np.random.default_rng(0), 3000, (0.2, 0.8))
    found = score(judge(sample, metric=metric, **QUICK)).overall
    assert found.low == 0
    assert found.high < 0.1


def test_only_the_classes_that_are_mixed_up_score_low():
    labels = np.arange(900) % 3
    sample = window(np.random.default_rng(0).normal(9 * (labels[:, None] == 0)), labels)
    classes = score(judge(sample, **QUICK)).classes
    assert classes["0"].value == 1
    assert max(classes["1"].high, classes["2"].high) < 0.5


def test_a_perfect_score_on_few_records_leaves_more_doubt():
    rng = np.random.default_rng(0)
    few, many = (score(judge(separable(rng, n, (0.9, 0.1)), **QUICK)).overall for n in (100, 2000))
    assert few.value == many.value == 1
    assert few.low < 0.9 < 0.98 < many.low


def test_the_interval_holds_the_mean_score_about_95_times_in_100():
    assert 0.9 <= coverage(300, 0.3) < 1


def test_the_slope_runs_from_0_on_noise_to_1_on_perfect_labels():
    rng = np.random.default_rng(0)
    samples = noise(rng, 2000, (0.5, 0.5)), separable(rng, 2000, (0.5, 0.5))
    slopes = [score(judge(sample, resamples=10)).slope for sample in samples]
    assert slopes == pytest.approx([0, 1], abs=0.07)
