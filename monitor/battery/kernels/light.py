"""The default pool's settings, as scikit-learn constructor arguments."""

from typing import Any

LIGHT: dict[str, dict[str, Any]] = {
    "knn": {},
    "gnb": {},
    "adaboost": {"n_estimators": 20},
    # Pruned hard, the tree stays right under heavy label noise. Fine detail is the forest's job.
    "dt": {"min_impurity_decrease": 0.004, "min_samples_leaf": 5},
    # A forest this small does better without bootstraps. Its trees differ in features and cuts.
    "rf": {"n_estimators": 7, "bootstrap": False, "max_depth": 15, "min_samples_split": 4},
    # The early stop spends epochs only where there is something left to learn.
    "mlp": {
        "hidden_layer_sizes": [32],
        "alpha": 0.5,
        "batch_size": 120,
        "learning_rate_init": 0.015,
        "max_iter": 30,
        "tol": 0.01,
        "n_iter_no_change": 1,
    },
}
