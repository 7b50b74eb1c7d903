"""Any classifier of scikit-learn or River, as its library runs it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.arrays import Bytes, Floats32
from monitor.battery.refit import new_model
from monitor.comparison.models.model import ModelOutput


@dataclass(frozen=True)
class LibraryModel:
    path: str
    params: Mapping[str, Any]

    def __post_init__(self) -> None:
        new_model(self.path, self.params, 0)  # Imports are no part of a learner's cost.

    def estimate(self, train: Floats32, labels: Bytes, test: Floats32, seed: int) -> ModelOutput:
        model = new_model(self.path, self.params, seed)
        model.fit(train, labels)
        predictions = np.asarray(model.predict(test), dtype=np.uint8)
        classes = int(labels.max()) + 1
        if hasattr(model, "predict_proba"):
            # Naive Bayes divides by zero when no feature varies in the training fold.
            probabilities = np.nan_to_num(model.predict_proba(test), nan=1 / classes)
            return ModelOutput(predictions, probabilities, probabilities)
        if not hasattr(model, "decision_function"):
            return ModelOutput.of_probabilities(np.eye(classes)[predictions])
        margins = model.decision_function(test)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        return ModelOutput.of_margins(predictions, margins)
