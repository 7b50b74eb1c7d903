"""Tell wrong labels from classes that overlap. Both make a learner disagree with the labels."""

import math

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints
from monitor.battery.folds import Blocks
from monitor.quality.intervals import Z_95, decision_size
from monitor.quality.probabilities import out_of_fold

BANDS = (0.3, 0.5, 0.7, 0.85, 0.95, 1.0)
"""Where the bands of a predicted class end, from its most confident record on."""
NEAR_TIE = 0.1
"""Up to this margin between two classes' probabilities, a record counts as near a tie."""
SHARPNESS = 40
"""A record lies in the interior of its class by this power of a second forest's confidence."""
INTERIOR_OVERLAP = 0.3
"""The share of the overlap's mistakes that is still expected in the interior."""


def standing_of(
    points: Floats32,
    probabilities: Floats32,
    disagrees: Bools,
    blocks: Blocks,
    weights: Floats,
    random: np.random.Generator,
) -> Floats:
    """For how many records each one (n,) speaks, so that overlap does not count as wrong labels.

    If classes overlap, the most confident records of a predicted class, its anchors, speak for all
    of it. But noise in one kind of traffic lowers the confidence too, and the anchors miss it. So
    they are trusted only as far as two other signs allow. Overlap puts records near a tie, and it
    leaves the interior of a class nearly clean.
    """
    likely = probabilities.argmax(axis=1)
    interior = _interior(points, likely, blocks, random)
    standing = np.ones(len(likely))
    for code in np.unique(likely):
        rows = np.flatnonzero(likely == code)
        rows = rows[np.lexsort((random.random(len(rows)), -probabilities[rows, code]))]
        flags, counted = disagrees[rows], weights[rows]
        size = decision_size(blocks.numbers[rows], blocks.weights[rows], flags)
        anchors = np.arange(len(rows)) < _anchors(flags, blocks.weights[rows] / size)
        overall, in_anchors, inside = (
            np.average(flags, weights=counted * one) for one in (1, anchors, interior[rows])
        )
        if in_anchors < overall:
            overlap = _overlap(probabilities[rows], counted)
            excused = min(overlap, overall - inside + INTERIOR_OVERLAP * overlap)
            trust = np.clip(excused / (overall - in_anchors), 0, 1)
            standing[rows] += trust * (anchors * counted.sum() / (counted @ anchors) - 1)
    return standing


def _interior(
    points: Floats32, likely: Ints, blocks: Blocks, random: np.random.Generator
) -> Floats:
    """From 0 to 1. A forest that learns the predicted classes, which are free of noise, is unsure
    only near the borders between them."""
    if not np.ptp(likely):
        return np.ones(len(likely))
    second = out_of_fold(points, likely, random, folds=2, trees=32, leaf=5, blocks=blocks)
    return np.asarray(second[np.arange(len(likely)), likely].clip(0.01).astype(float) ** SHARPNESS)


def _overlap(probabilities: Floats32, weights: Floats) -> float:
    """The share of records that overlap would get wrong, from how many lie near a tie.

    If the log odds of the two likeliest classes have a level density d near 0, the mistakes add up
    to d * ln 2. The margin between their probabilities is half the log odds there.
    """
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    nearness = (1 - (first - second) / NEAR_TIE).clip(0)
    return float(math.log(2) * np.average(nearness, weights=weights) / NEAR_TIE)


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
        if (misses[last] - misses[taken]) / band - misses[taken] / sizes[taken] > Z_95 * error:
            break
        taken = last
    return taken + 1
