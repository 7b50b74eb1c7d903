"""How likely a pane's count of disputes is without a fault, and with one.

Flows come in bursts, so a count wanders from pane to pane far more than a binomial would. Without a
fault it is therefore beta-binomial, with a mean and a spread that each stream learns. That bounds
what one pane can prove, however many records it holds.
"""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from monitor.arrays import Floats
from monitor.scoring import parameters
from monitor.stored import Stored


class Count(NamedTuple):
    hits: float
    trials: float


class BetaPrior(NamedTuple):
    """The distribution of a pane's share of hits."""

    mean: float
    correlation: float
    """Between two trials of one pane: 0 is a binomial, and 1 is all or nothing."""

    def raised(self, rises: Floats) -> Floats:
        """The means if these shares of the misses became hits."""
        return self.mean + (1 - self.mean) * rises

    def log_likelihood(self, count: Count) -> float:
        """Without the binomial coefficient, which is the same under every hypothesis.

        >>> round(math.exp(BetaPrior(0.5, 1 / 3).log_likelihood(Count(1, 1))), 3)
        0.5
        """
        strength = 1 / self.correlation - 1
        hits, misses = self.mean * strength, (1 - self.mean) * strength
        after = _log_beta(hits + count.hits, misses + count.trials - count.hits)
        return after - _log_beta(hits, misses)


def _log_beta(first: float, second: float) -> float:
    return math.lgamma(first) + math.lgamma(second) - math.lgamma(first + second)


@dataclass(frozen=True)
class Baseline:
    """Sums over healthy panes, from which their mean and their spread follow."""

    trials: Annotated[float, Stored("trials")] = 0
    hits: Annotated[float, Stored("hits")] = 0
    trials_squared: Annotated[float, Stored("trials_squared")] = 0
    hits_squared: Annotated[float, Stored("hits_squared")] = 0
    products: Annotated[float, Stored("products")] = 0

    @classmethod
    def of(cls, count: Count) -> Self:
        hits, trials = count
        return cls(trials, hits, trials**2, hits**2, hits * trials)

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(own + more for own, more in pairs))

    @property
    def mean(self) -> float:
        return self.hits / self.trials if self.trials else 0

    @property
    def standard_error(self) -> float:
        """Of the mean, as of a Poisson count. It is above 0 where there has been no hit."""
        return math.sqrt(self.hits + 1) / (self.trials + 1)

    def healthy(self, least: float, usual_correlation: float) -> BetaPrior:
        """What the next healthy pane should show, with a mean of at least `least`.

        The correlation is the method of moments' estimate, which leans on the usual one while
        there have been few hits, and is never under it.
        Not knowing the mean well spreads the next pane too.
        """
        mean = self.mean
        variance = mean * (1 - mean)
        squares = self.hits_squared - 2 * mean * self.products + mean**2 * self.trials_squared
        excess = max(0, squares - self.trials * variance)
        pairs, leaning = (self.trials_squared - self.trials) * variance, 1 / usual_correlation
        correlation = max(usual_correlation, (excess + 1) / (pairs + leaning))
        correlation += 1 / (self.trials + leaning)
        return BetaPrior(min(max(mean, least), _HIGHEST), min(correlation, _HIGHEST))


_HIGHEST = 1 - 1e-6


def rises(least: float) -> Floats:
    """The sizes of fault that a test looks for: from `least` up, each twice the one before.

    >>> rises(0.2).tolist()
    [0.2, 0.4, 0.8]
    """
    return least * 2.0 ** np.arange(math.ceil(-math.log2(least)))


def log_ratios(count: Count, healthy: BetaPrior, faulty_means: Floats) -> Floats:
    """For each faulty mean, how much likelier the count is with it.

    A healthy stream may be as bursty as `healthy` allows, or steady. Were only the first taken, a
    steady count would seem too regular to be healthy. A fault keeps near its mean.
    """
    steady = healthy._replace(correlation=parameters.STRAY_CORRELATION * healthy.mean)
    own = max(healthy.log_likelihood(count), steady.log_likelihood(count))
    spreads = np.minimum(healthy.correlation, (1 - parameters.MOST) * faulty_means)
    priors = map(BetaPrior, faulty_means.tolist(), spreads.tolist())
    return np.array([prior.log_likelihood(count) - own for prior in priors])
