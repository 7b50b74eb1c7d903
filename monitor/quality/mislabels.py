"""Estimate the share of wrong labels in one window, and rank the records that may carry them."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints
from monitor.battery.folds import Blocks
from monitor.battery.prepare import Preparer
from monitor.quality.figures import Confusion, Estimate, Mislabels
from monitor.quality.intervals import decision_size
from monitor.quality.probabilities import class_probabilities
from monitor.quality.suspects import describe
from monitor.windows.sample import Sample

BANDS = (0.3, 0.5, 0.7, 0.85, 0.95, 1.0)
"""Where the bands of a predicted class end, from its most confident record on."""
PLAUSIBLE = 0.25
"""The least confidence of a suspect. At 0.5 another label is just as likely as its own."""
NEAR_TIE = 0.1
"""Up to this margin between two classes' probabilities, a record counts as near a tie."""
REAL_TIES = 0.8
"""The share of near ties that is taken for overlap. A forest's own scatter makes the rest."""
SLIPS = 2
"""So many disagreements come and go with the learner's luck, so the lower bound leaves them out."""
_Z = 1.96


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
    standing = np.zeros(len(given))
    for code in np.unique(likely):
        rows = np.flatnonzero(likely == code)
        rows = rows[np.lexsort((random.random(len(rows)), -probabilities[rows, code]))]
        size = decision_size(blocks.numbers[rows], blocks.weights[rows], disagrees[rows])
        evidence = blocks.weights[rows] / size
        standing[rows] = _standing(probabilities[rows], disagrees[rows], counted[rows], evidence)

    decisions = [
        decision_size(blocks.numbers, blocks.weights, given == at) for at in np.unique(given)
    ]
    tally = _Tally(blocks, weights, standing, disagrees, np.array(decisions)[given])
    wrong = np.zeros((len(classes), len(classes)))
    np.add.at(wrong, (given, likely), counted * standing * disagrees)
    shares = wrong / np.maximum(np.bincount(given, counted), wrong.sum(axis=1))[:, None]
    suggested, confidence = _rivals(probabilities, given)
    suspects = np.argsort(-confidence, kind="stable")[: np.sum(confidence >= PLAUSIBLE)]
    pairs = sorted(np.argwhere(wrong).tolist(), key=lambda pair: -wrong[*pair])
    return Mislabels(
        overall=tally.ratio(np.ones(len(given), dtype=bool)),
        classes={name: tally.ratio(given == at) for at, name in enumerate(classes)},
        confusions=tuple(Confusion(classes[a], classes[b], shares.item(a, b)) for a, b in pairs),
        suspects=describe(
            sample.take(suspects), classes[suggested[suspects]], confidence[suspects]
        ),
    )


@dataclass(frozen=True)
class _Tally:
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


def _standing(
    probabilities: Floats32, disagrees: Bools, weights: Floats, evidence: Floats
) -> Floats:
    """For how many records each of one predicted class speaks. They come most confident first.

    If the classes overlap, the anchors speak for all. But noise in one kind of traffic lowers the
    confidence too, and the anchors miss it. Overlap shows in records at which two classes are tied,
    so the anchors are trusted only as far as there are enough ties to explain what they leave out.
    """
    anchors = np.arange(len(weights)) < _anchors(disagrees, evidence)
    by_anchors = anchors * weights.sum() / (weights @ anchors)
    left_out = np.average(disagrees * (1 - by_anchors), weights=weights)
    trust = min(1.0, _overlap(probabilities, weights) / left_out) if left_out > 0 else 0.0
    return np.asarray(trust * by_anchors + 1 - trust)


def _overlap(probabilities: Floats32, weights: Floats) -> float:
    """The share of records that overlap would get wrong, from how many lie near a tie.

    If the log odds of the two likeliest classes have a level density d near 0, the mistakes add up
    to d * ln 2. The margin between their probabilities is half the log odds there.
    """
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    nearness = (1 - (first - second) / NEAR_TIE).clip(0)
    return float(REAL_TIES * math.log(2) * np.average(nearness, weights=weights) / NEAR_TIE)


def _anchors(disagrees: Bools, evidence: Floats) -> int:
    """How many of a class's records, most confident first, are free of overlap.

    Noise disagrees evenly and overlap ever more, so bands are taken until one disagrees
    significantly more than those before it. A record is worth `evidence` independent ones.

    >>> ranks, evidence = np.arange(1000), np.ones(1000)
    >>> _anchors(ranks % 10 == 0, evidence), _anchors(ranks > 900, evidence)
    (1000, 850)
    """
    sizes, misses = evidence.cumsum(), (evidence * disagrees).cumsum()
    lasts = np.unique(np.searchsorted(sizes, sizes[-1] * np.array(BANDS))).tolist()
    taken: int = lasts[0]
    for last in lasts[1:]:
        pooled, band = (misses[last] + 0.5) / (sizes[last] + 1), sizes[last] - sizes[taken]
        error = math.sqrt(pooled * (1 - pooled) * (1 / sizes[taken] + 1 / band))
        if (misses[last] - misses[taken]) / band - misses[taken] / sizes[taken] > _Z * error:
            break
        taken = last
    return taken + 1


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
    share, pull = min(1.0, float(share)), _Z**2 / float(size)
    centre = (share + pull / 2) / (1 + pull)
    spread = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    low, high = max(0.0, centre - spread), min(1.0, centre + spread)
    return Estimate(share, min(low, share), max(high, share))
