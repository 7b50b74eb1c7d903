"""The default pool's settings, as scikit-learn constructor arguments."""

from typing import Any

LIGHT: dict[str, dict[str, Any]] = {
    "knn": {},
    "gnb": {},
    "adaboost": {"n_estimators": 20},
    "dt": {"max_depth": 8, "min_impurity_decrease": 0.0005},
    # So few trees do better on all rows than on bootstraps. Their features and cuts still differ.
    "rf": {"n_estimators": 6, "bootstrap": False, "max_depth": 16, "min_samples_split": 8},
    "mlp": {
        "hidden_layer_sizes": [16],
        "max_iter": 6,
        "learning_rate_init": 0.02,
        "batch_size": 100,
    },
}
