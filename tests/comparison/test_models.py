"""Each built-in model against the scikit-learn estimator that it stands for."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score, roc_curve

from monitor.battery.pools import Learner, learners
from monitor.comparison.fold import GRIDS
from monitor.comparison.models import estimate, model_for
from monitor.comparison.models.library import LibraryModel
from monitor.comparison.roc import roc
from monitor.config.battery import BatterySettings

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

LEARNERS = learners(BatterySettings(pool="crowd"))
TOLERANCES = {"gnb": 1e-4, "mlp": 0.02, "svm": 0.01}
"""The others differ only by rounding."""
CHOICES = [(name, {}) for name in LEARNERS] + [
    (name, {key: value})
    for name, grid in GRIDS.items()
    for key, values in grid.items()
    for value in values[1:]
    if value != "entropy" and key != "estimator"  # which are left to the library
]


def records(classes, rows=330, features=7):
    values, labels = make_classification(
        rows + 1000, features, n_informative=5, n_classes=classes, flip_y=0.05, random_state=0
    )
    # Flow tables have flags, and columns with few values.
    values[:, 0], values[:, 1] = values[:, 0] > 0, values[:, 1].round()
    values = values.astype(np.float32)
    return values[:rows], labels[:rows].astype(np.uint8), values[rows:], labels[rows:]


def both(name, chosen, train, labels, test, classes, seed=3):
    learner = LEARNERS[name]
    own = model_for(name, learner, chosen)
    assert not isinstance(own, LibraryModel)
    library = LibraryModel(learner.path, {**learner.params, **chosen})
    return (estimate(model, train, labels, test, classes, seed) for model in (own, library))


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("name", "chosen"), CHOICES, ids=str)
def test_a_model_answers_as_its_estimator_does(name, chosen, classes):
    train, labels, test, truth = records(classes)
    own, library = both(name, chosen, train, labels, test, classes)
    assert areas(own, truth) == pytest.approx(areas(library, truth), abs=0.002)
    assert np.mean(own.predictions == library.predictions) >= 0.99
    if (name, classes) != ("svm", 2):  # whose margins are on another scale
        close = np.isclose(own.scores, library.scores, rtol=0, atol=TOLERANCES.get(name, 1e-6))
        assert close.mean() >= (0.99 if name == "svm" else 1)  # A duel may be all but tied.


def areas(found, truth):
    return [roc_auc_score(truth == at, scores) for at, scores in enumerate(found.scores.T)]


@pytest.mark.parametrize("name", ["dt", "adaboost", "knn"])
def test_a_table_with_many_distinct_values(name):
    own, library = both(name, {}, *records(3, rows=9000)[:3], 3)
    assert own.scores == pytest.approx(library.scores)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_class_that_the_training_fold_lacks_gets_the_lowest_score(name):
    train, labels, test, _ = records(2)
    own, library = both(name, {}, train, labels * 2, test, 4)
    assert np.mean(own.predictions == library.predictions) >= 0.99
    assert (own.scores[:, [1, 3]] <= own.scores[:, [0, 2]].min()).all()
    assert own.probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("name", LEARNERS)
def test_without_a_feature_that_varies_the_largest_class_is_predicted(name):
    train, labels = np.zeros((400, 1), np.float32), np.uint8([0, 1, 1, 1] * 100)
    found = estimate(model_for(name, LEARNERS[name], {}), train, labels, train[:3], 2, 0)
    assert found.predictions.tolist() == [1, 1, 1]
    assert np.isfinite(found.scores).all()


def test_one_class_is_predicted_for_all():
    train, labels, test, _ = records(2)
    found = estimate(model_for("mlp", LEARNERS["mlp"], {}), train, labels * 0 + 1, test, 3, 0)
    assert found.probabilities.tolist() == [[0, 1, 0]] * len(test)


def test_the_library_runs_what_the_user_added_and_parameters_that_a_model_lacks():
    path = LEARNERS["dt"].path
    for learner in Learner(path, added=True), Learner(path, {"ccp_alpha": 0.1}):
        assert model_for("dt", learner, {}) == LibraryModel(path, learner.params)


def test_the_roc_curve_is_that_of_scikit_learn_with_ties():
    random = np.random.default_rng(0)
    positive = random.random(2000) < 0.2
    scores = (random.normal(size=2000) + positive).round(1)
    area, curve = roc(positive, scores)
    assert area == pytest.approx(roc_auc_score(positive, scores))
    points = zip(*roc_curve(positive, scores, drop_intermediate=False)[:2], strict=True)
    assert {*zip(curve.false_positive_rates, curve.true_positive_rates, strict=True)} <= {*points}
