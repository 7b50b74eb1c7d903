"""Estimate the share of wrong labels in one window, and rank the records that may carry them."""

import math

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints
from monitor.battery.prepare import Preparer
from monitor.quality.figures import Confusion, Estimate, Mislabels
from monitor.quality.probabilities import out_of_fold
from monitor.quality.relevance import telling
from monitor.quality.suspects import describe
from monitor.windows.sample import Sample

BANDS = (0.3, 0.5, 0.7, 0.85, 0.95, 1.0)
"""Where the bands of a predicted class end, from its most confident record on."""
PLAUSIBLE = 0.25
"""The least confidence of a suspect. At 0.5 another label is just as likely as its own."""
_Z = 1.96


def find_mislabels(sample: Sample, weights: Floats, seed: int) -> Mislabels:
    """The share of wrong labels, from 0 to 1. Lower is better.

    A forest predicts each record without having seen its label. Where it is most confident, the
    traffic leaves no doubt about the class, so a label that disagrees there is wrong, not hard.
    This assumes that every class has such anchors, and that wrong labels hit them like the rest.

    The sample holds at least two classes, and each record stands for `weights` (n,) others.
    """
    classes, given = np.unique(sample.labels, return_inverse=True)
    points = Preparer.fit(sample.features).transform(sample.features)
    random = np.random.default_rng(seed)
    probabilities = _probabilities(points, given, random)
    likely = probabilities.argmax(axis=1)

    # The anchors of each predicted class stand for all of it.
    standing = np.zeros(len(given))
    for code in np.unique(likely):
        rows = np.flatnonzero(likely == code)
        ranked = rows[np.lexsort((random.random(len(rows)), -probabilities[rows, code]))]
        anchors = ranked[: _anchors(given[ranked] != code)]
        standing[anchors] = weights[anchors] * weights[rows].sum() / weights[anchors].sum()
    wrong = np.zeros((len(classes), len(classes)))
    np.add.at(wrong, (given, likely), standing * (given != likely))
    shares = wrong / np.maximum(np.bincount(given, weights), wrong.sum(axis=1))[:, None]
    sizes = np.bincount(given) * np.mean(standing > 0)

    suggested, confidence = _rivals(probabilities, given)
    suspects = np.argsort(-confidence, kind="stable")[: np.sum(confidence >= PLAUSIBLE)]
    pairs = sorted(np.argwhere(wrong).tolist(), key=lambda pair: -wrong[*pair])
    return Mislabels(
        overall=_wilson(wrong.sum() / weights.sum(), standing.sum() ** 2 / np.sum(standing**2)),
        classes={name: _wilson(shares[at].sum(), sizes[at]) for at, name in enumerate(classes)},
        confusions=tuple(Confusion(classes[a], classes[b], shares.item(a, b)) for a, b in pairs),
        suspects=describe(
            sample.take(suspects), classes[suggested[suspects]], confidence[suspects]
        ),
    )


def _probabilities(points: Floats32, given: Ints, random: np.random.Generator) -> Floats32:
    """A forest loses its way among many idle columns, so where most are, a second one tries
    without them. The better one counts: columns that seem idle may tell together."""
    kept = telling(points, given)
    views = [points, points.compress(kept, axis=1)] if kept.mean() <= 0.5 else [points]
    tries = [out_of_fold(view, given, random, folds=5, trees=48, leaf=5) for view in views]
    labelled = np.eye(given.max() + 1)[given]
    return min(tries, key=lambda probabilities: float(np.sum((probabilities - labelled) ** 2)))


def _anchors(disagrees: Bools) -> int:
    """How many of a class's records, most confident first, are free of overlap.

    Noise disagrees evenly and overlap ever more, so bands are taken until one disagrees
    significantly more than those before it.

    >>> _anchors(np.arange(1000) % 10 == 0), _anchors(np.arange(1000) > 900)
    (1000, 850)
    """
    ends = np.unique(np.ceil(len(disagrees) * np.array(BANDS)).astype(int)).tolist()
    taken: int = ends[0]
    for end in ends[1:]:
        pooled = (disagrees[:end].sum() + 0.5) / (end + 1)
        error = math.sqrt(pooled * (1 - pooled) * (1 / taken + 1 / (end - taken)))
        if disagrees[taken:end].mean() - disagrees[:taken].mean() > _Z * error:
            break
        taken = end
    return taken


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
