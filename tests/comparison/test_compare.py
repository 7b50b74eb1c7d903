import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn import ensemble, metrics, naive_bayes, neighbors, pipeline, preprocessing, svm
from sklearn.datasets import make_classification
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from benchmarks.synthetic import noise, window
from monitor.battery.folds import deal
from monitor.comparison.fold import balanced
from monitor.comparison.result import Options
from monitor.comparison.run import compare
from monitor.config.battery import POOLS, BatterySettings
from monitor.errors import InputError


def compared(sample, grid=False, balance=False, **settings):
    with ThreadPoolExecutor(1) as executor:
        return compare(*sample, BatterySettings(**settings), Options(grid, balance), executor)


def table(classes, records=600, **shape):
    return make_classification(
        records, 6, n_informative=4, n_classes=classes, random_state=0, **shape
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "model", "method"),
    [
        ("gnb", naive_bayes.GaussianNB(), "predict_proba"),
        ("knn", neighbors.KNeighborsClassifier(), "predict_proba"),
        ("adaboost", ensemble.AdaBoostClassifier(), "predict_proba"),
        ("svm", svm.SVC(), "decision_function"),
    ],
)
def test_the_figures_are_those_of_scikit_learn_used_directly(classes, name, model, method):
    values, labels = table(classes)
    found = compared(window(values, labels), learners=[name], folds=3).learners[name]
    folds = PredefinedSplit(deal(np.arange(len(labels)), labels, 3, np.random.default_rng(0)))
    direct = pipeline.make_pipeline(preprocessing.StandardScaler(), model)
    scores = cross_val_predict(direct, values, labels, cv=folds, method=method)
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    areas = [metrics.roc_auc_score(labels == at, scores[:, at]) for at in range(classes)]
    assert list(found.auc.values()) == pytest.approx(areas, abs=0.01)
    predicted = cross_val_predict(direct, values, labels, cv=folds)
    precision, recall, *_ = metrics.precision_recall_fscore_support(labels, predicted)
    assert list(found.precision.values()) == pytest.approx(precision, abs=0.02)
    assert list(found.recall.values()) == pytest.approx(recall, abs=0.02)
    assert found.accuracy == pytest.approx(np.mean(labels == predicted), abs=0.01)
    for curve, area in zip(found.curves.values(), areas, strict=True):
        false, true = curve.false_positive_rates, curve.true_positive_rates
        assert (false[0], true[0], false[-1], true[-1]) == (0, 0, 1, 1)
        assert np.trapezoid(true, false) == pytest.approx(area, abs=0.01)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_by_default_it_is_the_crowd_over_ten_folds():
    comparison = compared(window(*table(3, records=150)))
    document = json.loads(json.dumps(comparison.to_json(), allow_nan=False))
    assert (document["folds"], set(document["learners"])) == (10, set(POOLS["crowd"]))
    for learner in document["learners"].values():
        assert list(learner["auc"]) == ["0", "1", "2"]
        assert np.sum(learner["confusion"], axis=1).tolist() == list(document["classes"].values())
    areas = {name: figures.mean_auc for name, figures in comparison.learners.items()}
    assert list(areas.values()) == sorted(areas.values(), reverse=True)
    assert areas["gml"] > max(areas["dt"], areas["gnb"])
    costs = {name: figures.cpu_seconds for name, figures in comparison.learners.items()}
    assert costs["gml"] > costs["vote"] > costs["rf"] > 0


def test_river_learners_and_learners_without_probabilities_take_part():
    extra = [{"name": "ridge", "path": "sklearn.linear_model.RidgeClassifier"}]
    names = ["river_tree", "river_logistic", "ridge"]
    comparison = compared(window(*table(3, class_sep=3)), extra=extra, learners=names, folds=3)
    assert all(comparison.learners[name].mean_auc > 0.7 for name in names)


def test_balancing_and_searching_leak_nothing_from_the_test_records():
    sample = noise(np.random.default_rng(0), 1000, (0.85, 0.15))
    comparison = compared(sample, grid=True, balance=True, learners=["knn", "dt"], folds=3)
    for figures in comparison.learners.values():
        assert figures.mean_auc == pytest.approx(0.5, abs=0.07)
        assert np.sum(figures.confusion) == 1000


def test_the_search_finds_a_better_tree_for_noisy_labels():
    sample = window(*table(2, flip_y=0.4, class_sep=3))
    plain, tuned = (compared(sample, grid, learners=["dt"], folds=3) for grid in (False, True))
    assert tuned.learners["dt"].params["min_samples_leaf"] > 1
    assert tuned.learners["dt"].accuracy > plain.learners["dt"].accuracy + 0.04


def test_balancing_raises_the_recall_of_a_rare_class():
    sample = window(*table(2, weights=[0.93], class_sep=0.5))
    plain, even = (compared(sample, balance=flag, learners=["svm"]) for flag in (False, True))
    assert even.learners["svm"].recall["1"] > plain.learners["svm"].recall["1"] + 0.2


def test_balanced_rows_keep_every_record_of_a_small_class():
    labels = np.repeat([0, 1, 2], [80, 17, 3])
    rows = balanced(labels, np.random.default_rng(0))
    assert np.bincount(labels[rows]).tolist() == [33, 33, 33]
    assert set(range(80, 100)) <= set(rows)


def test_a_failed_learner_is_named_and_the_rest_report():
    sample = window(*table(2, records=100))
    extra = [{"name": "bad", "path": "tests.battery.unruly.Raises"}]
    comparison = compared(sample, extra=extra, learners=["bad", "gnb"])
    assert (list(comparison.learners), list(comparison.failures)) == (["gnb"], ["bad"])
    with pytest.raises(InputError, match="bad: ArithmeticError"):
        compared(sample, extra=extra, learners=["bad"])
