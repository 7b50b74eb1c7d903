"""Estimate the share of wrong labels in one window, and rank the records that may carry them."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints
from monitor.battery.folds import Blocks
from monitor.battery.prepare import Preparer
from monitor.quality.figures import Confusion, Estimate, Mislabels
from monitor.quality.intervals import Z_95, decision_size
from monitor.quality.overlap import standing_of
from monitor.quality.probabilities import class_probabilities
from monitor.quality.suspects import describe
from monitor.windows.sample import Sample

PLAUSIBLE = 0.25
"""The least confidence of a suspect. At 0.5 another label is just as likely as its own."""
SLIPS = 2
"""So many disagreements come and go with the learner's luck, so the lower bound leaves them out."""


def find_mislabels(sample: Sample, weights: Floats, seed: int) -> Mislabels:
    """The share of wrong labels, from 0 to 1. Lower is better.

    Each record is predicted by a learner that has seen neither it, nor its twins, nor its entity.
    A label that disagrees is wrong, unless the classes overlap there. This assumes that most labels
    of each kind of traffic are right: a consistent fault cannot be seen.

    The sample holds at least two classes, and each record stands for `weights` (n,) others.
    """
    classes, given = np.unique(sample.labels, return_inverse=True)
    blocks = Blocks.within(sample.context, given)
    points = Preparer.fit(sample.features).transform(sample.features)
    random = np.random.default_rng(seed)
    probabilities = class_probabilities(points, given, blocks, random)
    likely = probabilities.argmax(axis=1)
    disagrees = given != likely

    counted = weights * blocks.weights
    standing = standing_of(points, probabilities, disagrees, blocks, counted, random)

    decisions = [
        decision_size(blocks.numbers, blocks.weights, given == at) for at in np.unique(given)
    ]
    disagreements = _Disagreements(blocks, weights, standing, disagrees, np.array(decisions)[given])
    wrong = np.zeros((len(classes), len(classes)))
    np.add.at(wrong, (given, likely), counted * standing * disagrees)
    shares = wrong / np.maximum(np.bincount(given, counted), wrong.sum(axis=1))[:, None]
    suggested, confidence = _rivals(probabilities, given)
    suspects = np.argsort(-confidence, kind="stable")[: np.sum(confidence >= PLAUSIBLE)]
    pairs = sorted(np.argwhere(wrong).tolist(), key=lambda pair: -wrong[*pair])
    return Mislabels(
        overall=disagreements.ratio(np.ones(len(given), dtype=bool)),
        classes={name: disagreements.ratio(given == at) for at, name in enumerate(classes)},
        confusions=tuple(Confusion(classes[a], classes[b], shares.item(a, b)) for a, b in pairs),
        suspects=describe(
            sample.take(suspects), classes[suggested[suspects]], confidence[suspects]
        ),
    )


@dataclass(frozen=True)
class _Disagreements:
    """What the ratios are made from. All arrays are (n,)."""

    blocks: Blocks
    weights: Floats
    standing: Floats
    disagrees: Bools
    decision_sizes: Floats
    """How many records of each record's class are labelled at once."""

    def ratio(self, among: Bools) -> Estimate:
        """The interval also reaches the plain share of records, in which no entity is capped."""
        capped, weights = self.blocks.weights[among], self.weights[among]
        wrong = (self.standing * self.disagrees)[among]
        share = min(1.0, float(np.average(wrong, weights=weights * capped)))
        plain = min(1.0, float(np.average(wrong, weights=weights)))
        records = float((weights @ capped) ** 2 / (weights**2 @ capped) / np.mean(self.standing**2))
        seen = decision_size(self.blocks.numbers[among], capped, self.disagrees[among])
        # Where labels are decided by entity, one that is wrong may be missing from the sample.
        unseen = np.average(self.decision_sizes[among], weights=weights * capped)
        low = _wilson(max(0, share - SLIPS / records), records / seen).low
        high = _wilson(share, records / max(seen, unseen)).high
        return Estimate(share, min(low, plain), max(high, plain))


def _rivals(probabilities: Floats32, given: Ints) -> tuple[Ints, Floats32]:
    """Each record's likeliest other class, and its lead over the given one, scaled to 0 to 1."""
    rows = np.arange(len(given))
    others = probabilities.copy()
    others[rows, given] = -1
    lead = others.max(axis=1) - probabilities[rows, given]
    return others.argmax(axis=1), ((1 + lead) / 2).clip(0, 1)


def _wilson(share: float, size: float) -> Estimate:
    """
    >>> estimate = _wilson(0.1, 100)
    >>> round(estimate.low, 3), round(estimate.high, 3)
    (0.055, 0.174)
    """
    share, pull = min(1.0, float(share)), Z_95**2 / float(size)
    centre = (share + pull / 2) / (1 + pull)
    spread = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    low, high = max(0.0, centre - spread), min(1.0, centre + spread)
    return Estimate(share, min(low, share), max(high, share))
