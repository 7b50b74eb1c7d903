"""From a forest's doubt to the probability that a label is wrong.

Where classes overlap, a forest doubts many right labels. So records are counted in cells, by the
class that was expected, the label, and how firmly the forest rules that label out. What a cell
holds beyond what right labels would put there is wrong.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.arrays import Floats, Floats32, Ints
from monitor.scoring.trees import Prediction

_EDGES = np.array([0.01, 0.025, 0.05, 0.08, 0.12, 0.17, 0.23, 0.3, 0.39])
_MIDDLES = (np.append(0, _EDGES) + np.append(_EDGES, 0.5)) / 2
_BINS = len(_MIDDLES)
_PAIR = 1 << 20
_SHOWN = 0.1
"""The features show a class if the forest agrees with this share of its labels."""
_SLACK = 2
"""How much commoner than the others the slips into a class that they do not show may be."""
_MIXED = (0.2, 0.4)
"""Between these shares of other labels in a class's heart, weak features become a likelier reason
than wrong labels."""
_HEART = 1 / 3
"""The least share of a class that counts as its heart."""
_TIE_BREAK = 0.1
"""The part of a confidence that is the forest's own doubt, which orders the records of a cell."""


@dataclass(frozen=True)
class Calibration:
    """`pairs` (p,) are ascending numbers of an expected class and a label. `wrong` (p, bins) is
    the share of wrong labels in each cell."""

    pairs: Ints
    wrong: Floats

    @classmethod
    def within(cls, votes: Floats32, given: Ints, weights: Floats) -> Self:
        """From held-out votes (n, classes) on records whose own labels may be wrong.

        A label that slips from a to b lands anywhere in class a, whatever the forest thinks of b
        there. So the rate of b in the heart of a is the rate of such slips in all of a.
        """
        predicted = Prediction.of(votes, given)
        pairs, seen = _disputes(predicted, given, weights)
        expected, labels = np.divmod(pairs, _PAIR)
        unit, totals = np.zeros(votes.shape[1]), seen.copy()
        unit[given] = weights
        agrees = predicted.best == given
        for own in np.unique(expected):
            rows = np.flatnonzero(agrees & (given == own))
            for at in np.flatnonzero(expected == own):
                bins = _bins(votes[rows, labels[at]], predicted.best_share[rows])
                totals[at] += unit[own] * np.bincount(bins, minlength=_BINS)
        slips, least = _noise_rates(seen, totals, unit[labels])
        rates = np.maximum(_rising(seen, totals), slips[:, None]).clip(1e-12, 1)

        # A class that the features hardly show looks just like slips. It is taken for slips only
        # as far as labels also slip into the classes that they do show.
        shown = np.bincount(given, agrees)[labels] >= _SHOWN * np.bincount(given)[labels]
        mixed = np.bincount(expected, slips)[expected]
        usual = least[shown & (mixed < _MIXED[1])].max(initial=0)
        slips = np.where(shown, slips, slips.clip(max=_SLACK * usual))[:, None]
        wrong = np.minimum(1, slips / (1 - slips).clip(1e-9) * (1 - rates) / rates)
        return cls(pairs, wrong * np.interp(mixed, _MIXED, [1, 0])[:, None])

    @classmethod
    def against(
        cls,
        records: tuple[Prediction, Ints, Floats],
        trusted: tuple[Prediction, Ints, Floats],
    ) -> Self:
        """Each is a prediction, the labels and the weights. The trusted records were held out.

        They show how many right labels fall in each cell, for each one that the forest agrees with.
        """
        pairs, seen = _disputes(*records)
        natural = _disputes(*trusted, pairs)[1]
        size = max(records[1].max(initial=0), trusted[1].max()) + 1
        agreeing = [
            np.bincount(given, weights * (predicted.best == given), size)
            for predicted, given, weights in (records, trusted)
        ]
        scale = (agreeing[0] + 1) / (agreeing[1] + 1)
        right = _rising(natural * scale[pairs % _PAIR, None], seen)
        return cls(pairs, 1 - right.clip(0, 1))

    def confidence(self, predicted: Prediction, given: Ints) -> Floats:
        """From 0 to 1. A change of class that the sample did not show gets the forest's doubt."""
        doubt = (1.0 + predicted.rival_share - predicted.given_share) / 2
        wrong = np.where(predicted.best != given, doubt, 0)
        pairs = pair_numbers(predicted.best, given)
        rows = np.flatnonzero(np.isin(pairs, self.pairs))
        odds = _odds(predicted.given_share[rows], predicted.best_share[rows])
        place = np.interp(odds, _MIDDLES, np.arange(_BINS))
        at, low = np.searchsorted(self.pairs, pairs[rows]), place.astype(int).clip(max=_BINS - 2)
        below, above = self.wrong[at, low], self.wrong[at, low + 1]
        wrong[rows] = below + (above - below) * (place - low)
        confidence: Floats = (1 - _TIE_BREAK) * wrong + _TIE_BREAK * doubt.astype(float)
        return confidence


def pair_numbers(expected: Ints, given: Ints) -> Ints:
    return expected * _PAIR + given


def _noise_rates(seen: Floats, totals: Floats, unit: Floats) -> tuple[Floats, Floats]:
    """For each pair, the rate of the label in the heart of the expected class, and a lower bound on
    it. The heart reaches as far as gives the lowest upper bound. `unit` is one label's weight."""
    found, among, each = seen.cumsum(axis=1), totals.cumsum(axis=1).clip(1), unit[:, None]
    upper = (found + each + 2 * np.sqrt(each * (found + each))) / among
    upper[among < _HEART * among[:, -1:]] = np.inf
    heart = np.arange(len(seen)), upper.argmin(axis=1)
    found, among = found[heart], among[heart]
    return found / among, (found - 2 * np.sqrt(unit * found)) / among


def _odds(given_share: Floats32, best_share: Floats32) -> Floats32:
    """From 0, where the label is ruled out, to 0.5, where it is as likely as the best class."""
    odds: Floats32 = given_share / (given_share + best_share).clip(1e-9)
    return odds


def _bins(given_share: Floats32, best_share: Floats32) -> Ints:
    return np.searchsorted(_EDGES, _odds(given_share, best_share))


def _disputes(
    predicted: Prediction, given: Ints, weights: Floats, pairs: Ints | None = None
) -> tuple[Ints, Floats]:
    """The pairs, by default all that occur, and the weight in each of their cells."""
    own = pair_numbers(predicted.best, given)
    pairs = np.unique(own[predicted.best != given]) if pairs is None else pairs
    rows = np.flatnonzero(np.isin(own, pairs))
    bins = _bins(predicted.given_share[rows], predicted.best_share[rows])
    cells = np.searchsorted(pairs, own[rows]) * _BINS + bins
    seen = np.bincount(cells, weights[rows], len(pairs) * _BINS)
    return pairs, seen.reshape(-1, _BINS).astype(float)


def _rising(parts: Floats, totals: Floats) -> Floats:
    """Isotonic regression of `parts / totals` along each row, by the max-min formula.

    >>> _rising(np.array([[1.0, 5, 3, 9]]), np.full((1, 4), 10.0)).round(2).tolist()
    [[0.1, 0.4, 0.4, 0.9]]
    """
    top, bottom = (np.pad(one.cumsum(axis=1), ((0, 0), (1, 0))) for one in (parts, totals))
    rates = np.zeros_like(parts)
    for first in range(parts.shape[1]):
        part, total = (one[:, first + 1 :] - one[:, first, None] for one in (top, bottom))
        means = np.divide(part, total, out=np.full_like(part, np.inf), where=total > 1e-6)
        lowest = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        rates[:, first:] = np.maximum(rates[:, first:], np.where(np.isinf(lowest), 0, lowest))
    return rates
