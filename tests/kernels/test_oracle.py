"""Each kernel against the scikit-learn estimator that it stands for."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import brier_score_loss, cohen_kappa_score
from sklearn.neural_network import MLPClassifier

from monitor.battery.kernels import LIGHT, forest_probabilities, kernel_for, svm
from monitor.battery.kernels.columns import LANES
from monitor.battery.kernels.coverage import COVERS
from monitor.battery.refit import Refit

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

PATHS = dict(
    zip(["knn", "gnb", "adaboost", "dt", "rf", "bagging", "mlp", "svm"], COVERS, strict=True)
)

KAPPA_TOLERANCE = 0.03
"""For the mean of eight fits, two for each level of noise, each scored on 1,500 rows."""


def noisy(labels, shares=(0, 0.05, 0.1, 0.25)):
    random = np.random.default_rng(0)
    shuffled = [
        (random.random(len(labels)) < share, random.permutation(labels)) for share in shares
    ]
    return np.column_stack([np.where(drawn, others, labels) for drawn, others in shuffled])


def both(name, params, train, labellings, test, classes, seed=0):
    ours = kernel_for(PATHS[name], params).predict(train, labellings, test, classes, seed)
    wide = train.astype(np.float64), labellings, test.astype(np.float64)
    return ours, Refit(PATHS[name], params).predict(*wide, classes, seed)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *((name, {}) for name in PATHS),
        *((name, params) for name, params in LIGHT.items() if params),
        ("rf", {"n_estimators": 30, "min_samples_leaf": 20, "max_features": 0.5}),
        ("rf", {"n_estimators": 30, "min_samples_split": 100, "max_features": "log2"}),
    ],
    ids=str,
)
def test_performs_like_the_estimator(name, params, flows, classes):
    train, labels, test, truth = flows
    runs = [
        both(name, params, train, labelling[:, None], test, classes, seed)
        for seed, labelling in enumerate(np.tile(noisy(labels), 2).T)
    ]
    ours, theirs = np.mean(
        [[cohen_kappa_score(truth, one[:, 0]) for one in run] for run in runs], 0
    )
    assert theirs > 0.25
    assert ours == pytest.approx(theirs, abs=KAPPA_TOLERANCE)


@pytest.mark.parametrize(
    ("name", "params", "agreement"),
    [
        ("knn", {}, 1),
        ("knn", {"n_neighbors": 2}, 1),
        ("knn", {"n_neighbors": 300}, 1),
        ("gnb", {}, 1),
        ("gnb", {"var_smoothing": 0.5}, 1),
        ("svm", {}, 0.998),
        ("svm", {"C": 30, "gamma": "auto"}, 0.998),
        ("svm", {"C": 0.3, "gamma": 0.02}, 0.995),
    ],
    ids=str,
)
def test_predicts_like_the_estimator(name, params, agreement, flows, classes):
    train, labels, test, _ = flows
    ours, theirs = both(name, params, train, noisy(labels, (0, 0.25, 1)), test, classes)
    assert (ours == theirs).mean() >= agreement


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("adaboost", {}),
        ("adaboost", {"n_estimators": 7, "learning_rate": 0.3}),
        ("dt", {"max_depth": 3}),
        ("dt", {"min_samples_leaf": 25}),
        ("dt", {"min_samples_split": 90}),
        ("dt", {"min_impurity_decrease": 0.012}),
    ],
    ids=str,
)
def test_finds_the_same_splits_where_every_gap_has_a_cut(name, params, flows, classes):
    """Only ties between splits, and the place of a threshold in an empty stretch, may differ."""
    train, labels, test, _ = flows
    ours, theirs = both(name, params, train.round(), noisy(labels), test.round(), classes)
    assert (ours == theirs).mean() >= 0.99


def test_bayes_is_exact_where_a_feature_is_constant_in_each_class(flows, classes):
    train, labels, test, _ = flows
    train[:, 0] = np.where(labels == 0, 0.7, 0.1)
    train[:, 1] = 0.3
    ours, theirs = both("gnb", {}, train, labels[:, None], test.round(1), classes)
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    "params",
    [{"max_iter": 40}, {"tol": 0.01, "n_iter_no_change": 3}, {"alpha": 20.0, "tol": 0.003}],
    ids=str,
)
def test_network_follows_the_same_path_from_the_same_weights(params, flows, classes):
    """With one batch there is no chance left: gradients, Adam and the stop must all agree."""
    train, labels, test, _ = flows
    train[400:], test[1000:] = train[:20].repeat(5, axis=0), test[:500]
    params = {"hidden_layer_sizes": [11], "batch_size": 500, "learning_rate_init": 0.02} | params
    kernel = kernel_for(PATHS["mlp"], params)
    tiles, _ = kernel._initial_weights(12, classes, seed=0)
    weights = np.hstack(tiles[:, :, ::LANES])[:, :11].astype(np.float64)
    outer, outer_bias = np.split(weights[13:], 2)

    class Started(MLPClassifier):
        def _init_coef(self, fan_in, fan_out, dtype):
            layer = (weights[:12], weights[12]) if fan_in == 12 else (outer.T, outer_bias[:, 0])
            return tuple(part.copy() for part in layer)

    labellings = noisy(labels, (0, 0.25, 1))
    ours = kernel.predict(train, labellings, test, classes, 0)
    for labelling, predictions in zip(labellings.T, ours.T, strict=True):
        model = Started(**params).fit(train.astype(np.float64), labelling)
        assert model.n_iter_ < 200
        assert (model.predict(test) == predictions).mean() >= 0.998


def test_svm_is_the_same_when_its_matrix_does_not_fit(flows, classes, monkeypatch):
    train, labels, test, _ = flows
    kernel = kernel_for(PATHS["svm"], {})
    whole = kernel.predict(train, noisy(labels), test, classes, 0)
    monkeypatch.setattr(svm, "_CACHED", 10_000)
    np.testing.assert_array_equal(kernel.predict(train, noisy(labels), test, classes, 0), whole)


@pytest.mark.parametrize("leaf", [1, 5])
def test_forest_probabilities_are_as_good_as_the_estimators(leaf, flows, classes):
    train, labels, test, truth = flows
    ours = forest_probabilities(train, labels, test, classes, 0, trees=100, min_samples_leaf=leaf)
    forest = RandomForestClassifier(min_samples_leaf=leaf, random_state=0).fit(train, labels)
    theirs = forest.predict_proba(test)
    np.testing.assert_allclose(ours.sum(axis=1), 1, atol=1e-5)
    reseeded = forest.set_params(random_state=1).fit(train, labels).predict_proba(test)
    assert np.abs(ours - theirs).mean() < 1.25 * np.abs(reseeded - theirs).mean()
    assert brier_score_loss(truth, ours) == pytest.approx(brier_score_loss(truth, theirs), abs=0.01)


@pytest.mark.parametrize("name", ["dt", "rf", "adaboost"])
def test_trees_find_a_rare_class_that_lies_apart(name):
    features = np.random.default_rng(0).normal(size=(4000, 4)).astype(np.float32)
    labels = (np.arange(4000) % 400 == 0).astype(np.uint8)
    features[labels == 1, 2] += 12
    kernel = kernel_for(PATHS[name], {})
    predictions = kernel.predict(features[:2000], labels[:2000, None], features[2000:], 2, 0)
    np.testing.assert_array_equal(predictions[:, 0], labels[2000:])
