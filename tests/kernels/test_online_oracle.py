"""The kernels of the built-in online learners against River."""

import pickle

import numpy as np
import pytest

from monitor.battery.kernels.coverage import ONLINE_KERNELS
from monitor.battery.pools import learners
from monitor.battery.refit import new_model
from monitor.config.battery import BatterySettings


def agreement(name, features, labels, **changes):
    """The share of equal predictions, when both predict each of 20 panes and then learn it."""
    learner = learners(BatterySettings())[name]
    params = learner.params | changes
    ours, river = ONLINE_KERNELS[learner.path](**params), new_model(learner.path, params, 0)
    same = []
    for rows in np.array_split(np.arange(len(labels)), 20):
        if len(river.classes_):
            same.append(ours.predict(features[rows]) == river.predict(features[rows]))
        ours = pickle.loads(pickle.dumps(ours.fit(features[rows], labels[rows])))
        river.fit(features[rows], labels[rows])
    return np.concatenate(same).mean()


@pytest.fixture(params=["mixed", "a class comes late", "nearly one class"])
def stream(request, flows):
    features, labels = np.vstack(flows[::2]), np.concatenate(flows[1::2])
    if request.param == "a class comes late":
        kept = (labels != 1) | (np.arange(len(labels)) > 750)
        return features[kept], labels[kept]
    if request.param == "nearly one class":
        labels = labels * (np.arange(len(labels)) % 70 == 0) * np.uint8(1)
        return features + 3 * (labels[:, None] > 0).astype(np.float32), labels
    return features, labels


def test_the_logistic_regression_predicts_what_rivers_does(stream):
    assert agreement("river_logistic", *stream) == 1


@pytest.mark.parametrize("changes", [{}, {"max_depth": 1}, {"tau": 0.05}], ids=str)
def test_the_hoeffding_tree_predicts_what_rivers_does(stream, changes):
    """Rounding decides between equal cuts, and at which record River's grace period ends."""
    assert agreement("river_tree", *stream, **changes) >= 0.95


def test_features_that_never_vary_leave_the_majority():
    labels = (np.arange(2000) % 3 > 0).astype(np.uint8)
    assert agreement("river_tree", np.ones((2000, 2), np.float32), labels) == 1


def test_river_still_says_which_of_its_learners_take_many_classes():
    """`Incremental` reads a private attribute for that."""
    paths = "river.linear_model.LogisticRegression", "river.naive_bayes.GaussianNB"
    names = [type(new_model(path, {}, 0).model).__name__ for path in paths]
    assert names == ["OneVsRestClassifier", "GaussianNB"]
