"""How much a count of disputed records speaks for a fault, as a log likelihood ratio.

Flows come in bursts, so the disputed share wanders from batch to batch far more than a binomial
would. Each hypothesis therefore draws the share from a beta distribution first. That bounds what
one batch can prove, however many records it holds.
"""

import math
from typing import NamedTuple

import numpy as np

from monitor.drift.tally import Count


class Belief(NamedTuple):
    """A beta distribution of the disputed share."""

    mean: float
    steadiness: float

    def log_likelihood(self, count: Count) -> float:
        """Beta-binomial, without the factor that is the same for every belief."""
        wrong, right = self.mean * self.steadiness, (1 - self.mean) * self.steadiness
        disputed = count.rate * count.size
        return _log_beta(wrong + disputed, right + count.size - disputed) - _log_beta(wrong, right)


ANY_SHARE = Belief(0.6, 1.5)


def _log_beta(first: float, second: float) -> float:
    return math.lgamma(first) + math.lgamma(second) - math.lgamma(first + second)


def around(share: float) -> Belief:
    """This share, give or take half of it."""
    mean = min(share, 0.95)
    return Belief(mean, 4 / mean)


def weigh(count: Count, healthy: Belief, faulty: Belief, otherwise: Belief) -> float:
    """Positive for a fault, which is `faulty` nine times in ten, and else `otherwise`."""
    fault = np.logaddexp(
        math.log(0.9) + faulty.log_likelihood(count),
        math.log(0.1) + otherwise.log_likelihood(count),
    )
    evidence = float(fault) - healthy.log_likelihood(count)
    return evidence if count.rate > healthy.mean else min(evidence, 0)
