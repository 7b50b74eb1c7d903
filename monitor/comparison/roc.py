"""The ROC curve of one class against the rest."""

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.comparison.result import Curve

CURVE_STEP = 0.01
"""The distance along a ROC curve between the points that are kept."""


def roc(positive: Bools, scores: Floats) -> tuple[float, Curve]:
    """The area under the whole curve, and the curve thinned. Equal scores make one straight step.

    scikit-learn has this too, but importing it takes longer than comparing a small table.

    >>> area, curve = roc(np.array([True, True, False, False]), np.array([0.9, 0.5, 0.5, 0.1]))
    >>> area, curve.false_positive_rates, curve.true_positive_rates
    (0.875, (0.0, 0.0, 0.5, 1.0), (0.0, 0.5, 1.0, 1.0))
    """
    steps = np.unique(-scores, return_inverse=True)[1] + 1
    false, true = (
        np.bincount(steps, members).cumsum() / max(1, members.sum())
        for members in (~positive, positive)
    )
    stretch = (false + true) // CURVE_STEP
    # Both ends of each stretch stay, so that corners do.
    kept = (np.diff(stretch, prepend=-1) > 0) | (np.diff(stretch, append=np.inf) > 0)
    curve = Curve(tuple(false[kept].tolist()), tuple(true[kept].tolist()))
    return float(np.trapezoid(true, false)), curve
