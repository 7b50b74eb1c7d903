"""What every kernel promises the battery."""

import dataclasses
import pickle
import pydoc
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from monitor.battery.kernels import kernel_for
from monitor.battery.kernels.columns import in_chunks
from monitor.battery.kernels.coverage import COVERS

QUICK = {
    "n_estimators": 5,
    "max_iter": 30,
    "hidden_layer_sizes": 9,
    "tol": 0.01,
    "n_iter_no_change": 2,
}


def quick(path):
    return kernel_for(path, {name: QUICK[name] for name in QUICK if name in COVERS[path].free})


def test_a_column_depends_on_no_other(path, flows, classes):
    train, labels, test, _ = flows
    random = np.random.default_rng(0)
    drawn = random.random((len(labels), 37)) < np.linspace(0, 1, 37)
    labellings = np.where(drawn, random.integers(classes, size=drawn.shape), labels[:, None])
    labellings = labellings.astype(np.uint8)

    def predict(some):
        return quick(path).predict(train, some, test[:300], classes, 3)

    together = predict(labellings)
    assert (together.shape, together.dtype) == ((300, 37), np.uint8)
    np.testing.assert_array_equal(predict(labellings[:, ::-1])[:, ::-1], together)
    np.testing.assert_array_equal(in_chunks(predict, labellings, 10), together)
    np.testing.assert_array_equal(predict(labellings[:, 20:21]), together[:, 20:21])


@st.composite
def small_problems(draw):
    """Down to one row, with constant features, repeated rows and classes that do not occur."""
    rows, tests, features = draw(
        st.tuples(st.integers(1, 70), st.integers(1, 40), st.integers(1, 9))
    )
    values = st.sampled_from([0.0, 1.0]) | st.floats(-50, 50, width=32)
    classes = draw(st.sampled_from([2, 3, 64]))
    labels = st.integers(0, classes - 1)
    return (
        draw(arrays(np.float32, (rows, features), elements=values)),
        draw(arrays(np.uint8, (rows, draw(st.integers(1, 18))), elements=labels)),
        draw(arrays(np.float32, (tests, features), elements=values)),
        classes,
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("covered", COVERS)
@given(problem=small_problems())
def test_predicts_only_classes_that_it_was_shown(covered, problem):
    for array in problem[:3]:
        array.flags.writeable = False
    predictions = quick(covered).predict(*problem, 0)
    assert len(predictions) == len(problem[2])
    for labelling, predicted in zip(problem[1].T, predictions.T, strict=True):
        assert set(predicted) <= set(labelling)


def test_survives_pickling(path):
    assert pickle.loads(pickle.dumps(quick(path))) == quick(path)


def test_assumes_the_defaults_of_scikit_learn(path):
    kernel, free, fixed = COVERS[path]
    defaults = pydoc.locate(path)().get_params()
    assumed = {name: getattr(kernel, name) for name in free} | fixed
    assert assumed == {name: defaults[name] for name in assumed}
    assert kernel_for(path, assumed) == kernel


def test_bagged_trees_are_default_trees():
    tree, bagging = "sklearn.tree.DecisionTreeClassifier", "sklearn.ensemble.BaggingClassifier"
    one = dataclasses.replace(kernel_for(bagging, {}), n_estimators=1, bootstrap=False)
    assert one == kernel_for(tree, {})


@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        ("sklearn.linear_model.LogisticRegression", {}),
        ("sklearn.neighbors.KNeighborsClassifier", {"p": 1}),
        ("sklearn.neighbors.KNeighborsClassifier", {"n_neighbors": 0}),
        ("sklearn.naive_bayes.GaussianNB", {"priors": [0.5, 0.5]}),
        ("sklearn.tree.DecisionTreeClassifier", {"criterion": "entropy"}),
        ("sklearn.tree.DecisionTreeClassifier", {"n_estimators": 3}),
        ("sklearn.tree.DecisionTreeClassifier", {"min_samples_leaf": 0.1}),
        ("sklearn.ensemble.RandomForestClassifier", {"class_weight": "balanced"}),
        ("sklearn.ensemble.RandomForestClassifier", {"random_state": 1}),
        ("sklearn.ensemble.RandomForestClassifier", {"max_depth": True}),
        ("sklearn.ensemble.BaggingClassifier", {"max_features": 0.5}),
        ("sklearn.neural_network.MLPClassifier", {"hidden_layer_sizes": [8, 8]}),
        ("sklearn.neural_network.MLPClassifier", {"learning_rate": "adaptive"}),
        ("sklearn.svm.SVC", {"kernel": "linear"}),
        ("sklearn.svm.SVC", {"C": float("nan")}),
    ],
    ids=str,
)
def test_has_no_kernel_for_what_it_does_not_cover(estimator, params):
    assert kernel_for(estimator, params) is None


def test_needs_neither_scikit_learn_nor_pandas():
    script = """
import sys
import numpy as np
from monitor.battery.kernels.coverage import COVERS
rows = np.eye(4, dtype=np.float32)
for cover in COVERS.values():
    cover.kernel.predict(rows, np.eye(4, dtype=np.uint8), rows, 2, 0)
assert not {"sklearn", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
