"""How much a count of disputed records speaks for a fault, as a log likelihood ratio.

Flows come in bursts, so the disputed share wanders from batch to batch far more than a binomial
would. Each hypothesis therefore draws the share from a beta distribution first. That bounds what
one batch can prove, however many records it holds.
"""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from monitor.arrays import Tree
from monitor.drift.tally import Count

STEADINESS = 200
"""The disputed share of all classes together wanders like the mean of so many records."""
CLASS_STEADINESS = 15
"""The same for a single class, which one burst can fill."""
LEARNED = 5000
"""Once a class's baseline rests on so many records, it can only fall."""
REMEMBERED = 100_000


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


class Baseline:
    """The share of each class that is disputed in healthy traffic."""

    def __init__(self, min_rise: float) -> None:
        self._min_rise = min_rise
        self._classes: dict[str, list[float]] = {}
        """Records heard, their disputed share, and the share that is taken as usual."""

    def healthy(self, counts: Mapping[str, Count], steadiness: float) -> Belief:
        """What these classes together would show without a fault, in their present mix."""
        known = sum(size for size, _, _ in self._classes.values())
        overall = (1 + sum(size * usual for size, _, usual in self._classes.values())) / (
            known + 10
        )
        expected = 0.0
        for name, count in counts.items():
            size, _, usual = self._classes.get(name, (0, 0, 0))
            expected += count.records * (size * usual + 20 * overall) / (size + 20)
        expected /= sum(count.records for count in counts.values())
        mean = min(0.9, 1.25 * expected + self._min_rise / 5)
        return Belief(mean, 1 / (1 / steadiness + 1 / (known + 10)))

    def raised(self, healthy: Belief) -> Belief:
        """The smallest fault that matters."""
        return around(1.5 * healthy.mean + self._min_rise)

    def learn(self, counts: Mapping[str, Count], classes: Collection[str]) -> None:
        """Add a healthy batch, and keep only `classes`."""
        for name, count in counts.items():
            size, share, usual = self._classes.get(name, (0, 0, 0))
            share += (count.rate - share) * count.size / (size + count.size)
            usual = share if size < LEARNED else min(usual, share)
            self._classes[name] = [min(size + count.size, REMEMBERED), share, usual]
        self._classes = {name: kept for name, kept in self._classes.items() if name in classes}

    def state(self) -> Tree:
        return dict(self._classes)

    def restore(self, state: Tree) -> None:
        self._classes = dict(state)
