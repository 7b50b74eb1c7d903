"""The default pool's settings, as scikit-learn constructor arguments."""

from typing import Any

LIGHT: dict[str, dict[str, Any]] = {
    "knn": {},
    "gnb": {},
    "adaboost": {},
    "dt": {},
    "rf": {"n_estimators": 16, "min_samples_split": 8},
    "mlp": {"hidden_layer_sizes": [32], "max_iter": 15, "learning_rate_init": 0.01},
}
