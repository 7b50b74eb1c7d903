"""The score: how far the pool's best learner gets from chance toward perfection."""

import numpy as np

from monitor.arrays import Floats
from monitor.battery.metrics import Counts, against_rest, kappa
from monitor.battery.result import BatteryResult
from monitor.quality.figures import Estimate, Score

DRAWS = 1000
"""Plausible confusion matrices behind each interval."""


def score(battery: BatteryResult) -> Score:
    """(T - T0) / (1 - T0), from 0 to 1, overall and for each class against the rest.

    T is the pool's best kappa on the true labels, and T0 the mean of that statistic over the
    resamples at level 1. Higher is better. It assumes that some learner of the pool can find
    whatever ties the labels to the traffic.
    """
    counts = np.array(list(battery.confusions.values()))
    per_class = against_rest(counts)
    slopes = [battery.learners[name].slope for name in battery.confusions]
    return Score(
        _estimate(counts),
        {name: _estimate(per_class[:, :, index]) for index, name in enumerate(battery.classes)},
        max((slope for slope in slopes if slope is not None), default=None),
    )


def _estimate(counts: Counts) -> Estimate:
    """From confusion matrices of shape (learners, labellings, given, predicted)."""
    kappas = kappa(counts)
    best = kappas.max(axis=0)
    chance = best[1:].mean()
    if chance >= 1:  # So few records that the shuffled labels are learned perfectly too.
        return Estimate(0.0, 0.0, 1.0)
    low, high = np.quantile(_plausible_kappas(counts[kappas[:, 0].argmax(), 0]), [0.025, 0.975])
    bounded = np.array([best[0], min(low, best[0]), max(high, best[0])])
    return Estimate(*((bounded - chance) / (1 - chance)).clip(0, 1).tolist())


def _plausible_kappas(counts: Counts) -> Floats:
    """Draws from the Dirichlet posterior of one confusion matrix.

    The prior is one right and one wrong record, spread over the cells: Jeffreys' for two classes.
    Unlike a bootstrap, it leaves doubt about a rare class on which no mistake was made.
    """
    classes = len(counts)
    prior = np.where(np.eye(classes), 1 / classes, 1 / (classes * (classes - 1)))
    draws = np.random.default_rng(0).standard_gamma(counts + prior, (DRAWS, classes, classes))
    return kappa(draws)
