import subprocess
import sys

import pytest

from monitor.battery import pools
from monitor.config.battery import POOLS, BatterySettings
from monitor.config.learners import build
from monitor.config.load import validate
from monitor.errors import InputError

TREE = "sklearn.tree.DecisionTreeClassifier"


def extra(path, **params):
    return {"extra": [{"name": "mine", "path": path, "params": params}]}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"learners": ["knn", "xgb"]}, "unknown learner 'xgb': choose from knn"),
        ({"learners": ["river_tree"]}, "name another learner too"),
        ({"metric": "auc"}, "'kappa'"),
        ({"levels": [50]}, "less than or equal to 1"),
        ({"levels": [0]}, "greater than 0"),
        ({"extra": [{"name": "knn", "path": TREE}]}, "is taken"),
        ({"extra": [{"name": "pool", "path": TREE}]}, "is taken"),
        (extra("sklearn.tree.Missing"), "cannot import"),
        (extra("nowhere.Tree"), "cannot import"),
        (extra("sklearn.tree.DecisionTreeRegressor"), "not a scikit-learn or River classifier"),
        (extra("river.linear_model.LinearRegression"), "not a scikit-learn or River classifier"),
        (extra("builtins.print"), "not a scikit-learn or River classifier"),
        (extra(TREE, depth=3), "depth"),
        (extra(TREE, max_depth=-3), "max_depth"),
        (extra("river.naive_bayes.GaussianNB", alpha=1), "alpha"),
        (
            extra("sklearn.ensemble.BaggingClassifier", estimator={"path": "builtins.dict"}),
            "not a scikit-learn or River classifier",
        ),
    ],
)
def test_a_wrong_setting_is_refused_up_front(values, message):
    with pytest.raises(InputError, match=message):
        validate(BatterySettings, values, "battery")


def test_levels_descend_from_one_and_metrics_take_any_spelling():
    settings = BatterySettings(levels=["0.01", 0.5, 0.5], metric="Macro-F1")
    assert (settings.levels, settings.metric) == ((1, 0.5, 0.01), "macro_f1")


@pytest.mark.parametrize("pool", POOLS)
def test_every_member_of_a_pool_can_be_built(pool):
    declared = pools.learners(BatterySettings(pool=pool))
    assert declared.keys() == set(POOLS[pool]) - set(pools.STACKERS)
    for learner in declared.values():
        build(learner.path, learner.params, seed=0)
        assert pool == "default" or not learner.params


def test_a_nested_classifier_is_built_and_a_given_seed_stays():
    inner = {"path": TREE, "params": {"max_depth": 2, "random_state": 9}}
    model = build("sklearn.ensemble.BaggingClassifier", {"estimator": inner}, seed=4)
    assert (model.random_state, model.estimator.random_state) == (4, 9)


def test_the_default_settings_import_no_numeric_library():
    script = (
        "import sys; from monitor.config.battery import BatterySettings;"
        "BatterySettings(learners=['knn']); assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
