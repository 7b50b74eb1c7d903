"""Cleaning as a step before a scikit-learn model."""

# ruff: noqa: N803  (scikit-learn calls the features X)

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing, check_consistent_length

from monitor.api import clean
from monitor.arrays import Bools
from monitor.cleaning.columns import CONFIDENCE, SUGGESTED, VERDICT

_LABEL = "labelmon_label"


class LabelCleaner(BaseEstimator):  # type: ignore[misc]
    """Finds the rows of a training set whose labels are suspect.

    `X` is an array, every column of which is a feature, or a frame, whose columns get their roles
    as in `labelmon clean`. `reference` is a pair `(X, y)` of trusted rows.

    After `fit`, each of these has an entry for every row: `mask_` is False for the suspects, and
    `sample_weight_` is 0 for them and 1 for the others. `verdicts_`, `suggested_` and
    `confidence_` are the columns that `labelmon clean` adds.

    >>> X, y = np.arange(400.0)[:, None], np.arange(400) >= 200
    >>> y[7] = True
    >>> np.flatnonzero(~LabelCleaner().fit(X, y).mask_).tolist()
    [7]
    """

    def __init__(
        self, reference: tuple[Any, Any] | None = None, entity: str | None = None, seed: int = 0
    ) -> None:
        self.reference = reference
        self.entity = entity
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        frame = _frame(X, y)
        cleaned = clean(
            frame,
            _LABEL,
            reference=None if self.reference is None else _frame(*self.reference),
            features=None if isinstance(X, pd.DataFrame) else frame.columns[:-1],
            entity=self.entity,
            seed=self.seed,
        )
        self.verdicts_ = cleaned[VERDICT].to_numpy()
        self.suggested_ = cleaned[SUGGESTED].to_numpy()
        self.confidence_ = cleaned[CONFIDENCE].to_numpy()
        self.mask_: Bools = self.verdicts_ != "suspect"
        self.sample_weight_ = self.mask_.astype(float)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """`X` and `y` without the suspects, as a sampler of imbalanced-learn gives them."""
        rows = np.flatnonzero(self.fit(X, y).mask_)
        return _safe_indexing(X, rows), _safe_indexing(y, rows)


def _frame(X: Any, y: Any) -> pd.DataFrame:
    check_consistent_length(X, y)
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    return frame.assign(**{_LABEL: np.asarray(y)})
