import multiprocessing
import pickle
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from benchmarks.calibration import false_positives, noise_batteries
from benchmarks.synthetic import judge, noise, separable, window
from monitor.battery.cross_validation import CrossValidation
from monitor.battery.run import BatteryFailed, run_battery
from monitor.config.battery import POOLS, BatterySettings
from tests.battery import unruly

SAMPLE = separable(np.random.default_rng(0), 300, (0.6, 0.3, 0.1), shuffled=0.2)
QUICK = {"levels": [1, 0.1], "resamples": 20}


def added(*names):
    return [{"name": name, "path": f"tests.battery.unruly.{name}"} for name in names]


def processes(workers):
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))


@pytest.mark.parametrize("distinct", [200, 30])
def test_p_values_are_those_of_a_plain_scikit_learn_loop(distinct):
    features, labels = noise(np.random.default_rng(0), 200, (0.7, 0.3))
    features = features.take(np.arange(200) % distinct)
    settings = {"pool": "paper", "learners": ["gnb"], "folds": 3, **QUICK}
    validation = CrossValidation.lay_out(
        features, labels.astype(np.uint8), BatterySettings(**settings)
    )
    folds = PredefinedSplit(validation.folds)
    kappas = [
        cohen_kappa_score(
            given, cross_val_predict(GaussianNB(), validation.features, given, cv=folds)
        )
        for given in validation.labellings.T
    ]
    resampled = np.reshape(kappas[1:], (2, 20))
    learner = judge((features, labels), **settings).learners["gnb"]
    assert learner.performance == pytest.approx(kappas[0])
    assert learner.resampled == pytest.approx(resampled)
    as_well = (resampled >= kappas[0] - 1e-9).sum(axis=1)
    assert list(learner.p_values.values()) == pytest.approx((as_well + 1) / 21)


def test_the_pool_is_its_best_member_in_each_labelling():
    battery = judge(noise(np.random.default_rng(1), 200, (0.5, 0.5)))
    assert set(battery.confusions) == set(POOLS["paper"])
    members = [battery.learners[name] for name in battery.confusions]
    true = max(member.performance for member in members)
    best = np.max([member.resampled for member in members], axis=0)
    assert list(battery.p_values.values()) == pytest.approx(((best >= true).sum(axis=1) + 1) / 101)


@pytest.mark.parametrize("folds", [2, 10])
def test_a_small_perfect_set_is_significant_at_every_level(folds):
    battery = judge(separable(np.random.default_rng(0), 200, (0.5, 0.5)), folds=folds)
    assert set(battery.p_values.values()) == {1 / 101}


def test_noise_is_significant_about_as_often_as_alpha_says():
    shares = false_positives(noise_batteries(400, 100, resamples=19))
    assert 0.02 <= shares["pool"] <= 0.08
    assert max(shares["river_tree"], shares["river_logistic"]) <= 0.08
    assert shares["any member"] > 0.1


def test_the_crowds_p_values_on_noise_average_a_half():
    p_values = [
        [battery.p_values[1], *(battery.learners[name].p_values[1] for name in ("vote", "gml"))]
        for battery in noise_batteries(100, 60, pool="crowd", resamples=15)
    ]
    uniform = np.mean(np.arange(1, 17) / 16)
    assert np.mean(p_values, axis=0) == pytest.approx([uniform] * 3, abs=0.1)


@pytest.mark.parametrize("pool", POOLS)
def test_every_learner_of_every_pool_finds_separable_classes(pool):
    battery = judge(
        separable(np.random.default_rng(0), 900, (0.5, 0.3, 0.2)),
        pool=pool,
        levels=[1],
        resamples=19,
    )
    assert tuple(battery.learners) == POOLS[pool]
    for name, learner in battery.learners.items():
        assert learner.kind == ("incremental" if name.startswith("river") else "batch")
        assert learner.performance > 0.6, name
        assert learner.p_values[1] == 0.05, name


def test_any_learner_can_be_named_alone_and_gives_the_same_result():
    together = judge(SAMPLE, learners=POOLS["crowd"], **QUICK)
    for name in ("svm", "vote", "gml"):
        alone = judge(SAMPLE, learners=[name], **QUICK)
        assert list(alone.learners) == [name]
        assert np.array_equal(alone.learners[name].resampled, together.learners[name].resampled)


def test_the_result_depends_on_the_seed_and_not_on_the_workers():
    def resampled(executor, seed=0):
        settings = BatterySettings(learners=[*POOLS["default"], "gml"], seed=seed, **QUICK)
        with executor:
            battery = run_battery(*SAMPLE, settings, executor)
        return np.array([learner.resampled for learner in battery.learners.values()])

    alone = resampled(ThreadPoolExecutor(1))
    assert np.array_equal(alone, resampled(ThreadPoolExecutor(3)))
    assert np.array_equal(alone, resampled(processes(2)))
    assert not np.array_equal(alone, resampled(ThreadPoolExecutor(1), seed=1))


def test_classes_smaller_than_the_fold_count_and_many_classes():
    labels = np.append(np.repeat(np.arange(63), 2), [63] * 30)
    sample = window(np.random.default_rng(0).normal(labels[:, None] * 9.0), labels)
    battery = judge(sample, learners=[*POOLS["default"], "gml"], folds=5, levels=[1], resamples=3)
    assert not battery.failures
    assert len(battery.classes) == 64
    assert not battery.conclusive
    assert (battery.confusions["gml"].sum(axis=(1, 2)) == len(labels)).all()


def test_added_learners_count_in_the_pool_unless_they_are_carried():
    extra = [
        {"name": "ridge", "path": "sklearn.linear_model.RidgeClassifier", "params": {"alpha": 2}},
        {"name": "online", "path": "river.naive_bayes.GaussianNB"},
        {"name": "afresh", "path": "river.linear_model.Perceptron", "refit": True},
    ]
    names = [learner["name"] for learner in extra]
    battery = judge(SAMPLE, extra=extra, learners=names, **QUICK)
    assert list(battery.confusions) == ["ridge", "afresh"]
    assert [one.kind for one in battery.learners.values()] == ["batch", *["incremental"] * 2]
    assert all(one.p_values[1] == 1 / 21 for one in battery.learners.values())


def test_a_learner_that_raises_or_invents_a_class_leaves_the_others():
    steps = []
    settings = BatterySettings(extra=added("Raises", "Invents"), **QUICK)
    with ThreadPoolExecutor(2) as executor:
        battery = run_battery(*SAMPLE, settings, executor, progress=lambda *at: steps.append(at))
    assert tuple(battery.learners) == POOLS["default"]
    assert battery.failures["Raises"] == "ArithmeticError: no luck"
    assert "known class" in battery.failures["Invents"]
    assert steps == sorted(steps)
    assert steps[-1][0] == steps[-1][1]


def test_a_learner_that_hangs_holds_one_worker_until_the_deadline():
    extra = [*added("Hangs"), {"name": "ridge", "path": "sklearn.linear_model.RidgeClassifier"}]
    judge(SAMPLE, extra=extra, learners=["gnb", "ridge"], **QUICK)  # Imports and compiles.
    settings = BatterySettings(extra=extra, learners=["Hangs", "gnb", "ridge"], **QUICK)
    with ThreadPoolExecutor(2) as executor:
        try:
            battery = run_battery(*SAMPLE, settings, executor, deadline=time.monotonic() + 4)
        finally:
            unruly.release.set()
    assert list(battery.learners) == ["gnb", "ridge"]
    assert battery.failures == {"Hangs": "did not finish in time"}


def test_a_learner_that_kills_its_worker_leaves_the_others():
    settings = BatterySettings(extra=added("Dies"), learners=["Dies", "knn", "gnb"], **QUICK)
    with processes(1) as executor:
        battery = run_battery(*SAMPLE, settings, executor)
    assert list(battery.learners) == ["knn", "gnb"]
    assert "BrokenProcessPool" in battery.failures["Dies"]


def test_without_a_pool_member_the_battery_fails_with_the_causes():
    with pytest.raises(BatteryFailed, match="Raises: ArithmeticError") as caught:
        judge(SAMPLE, extra=added("Raises"), learners=["Raises", "river_tree"], **QUICK)
    assert pickle.loads(pickle.dumps(caught.value)).failures == caught.value.failures
    with ThreadPoolExecutor(1) as executor, pytest.raises(BatteryFailed, match="in time"):
        run_battery(*SAMPLE, BatterySettings(), executor, deadline=time.monotonic() - 1)
