"""The default pool's settings, as scikit-learn constructor arguments."""

from typing import Any

LIGHT: dict[str, dict[str, Any]] = {
    "knn": {},
    "gnb": {},
    "adaboost": {"n_estimators": 20},
    # Pruned hard, the tree stays right under heavy label noise. Fine detail is the forest's job.
    "dt": {"min_impurity_decrease": 0.004, "min_samples_leaf": 5},
    # So few trees do better on all rows than on bootstraps. Their features and cuts still differ.
    "rf": {"n_estimators": 7, "bootstrap": False, "max_depth": 15, "min_samples_split": 4},
    "mlp": {
        "hidden_layer_sizes": [16],
        "max_iter": 6,
        "learning_rate_init": 0.02,
        "batch_size": 100,
    },
}
