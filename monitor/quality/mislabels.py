"""Estimate the share of wrong labels in one window, and rank the records."""

import numpy as np

from monitor.arrays import Floats
from monitor.battery.prepare import Preparer
from monitor.quality.figures import Confusion, Estimate, Mislabels
from monitor.quality.probabilities import out_of_fold
from monitor.quality.suspects import describe
from monitor.windows.sample import Sample


def find_mislabels(sample: Sample, weights: Floats, seed: int) -> Mislabels:
    classes, codes = np.unique(sample.labels, return_inverse=True)
    points = Preparer.fit(sample.features).transform(sample.features)
    random = np.random.default_rng(seed)
    probabilities = out_of_fold(points, codes, random, folds=4, trees=16, leaf=3)
    likely = probabilities.argmax(axis=1)
    joint = np.zeros((len(classes), len(classes)))
    for code in np.unique(likely):
        rows = np.flatnonzero(likely == code)
        sure = rows[probabilities[rows, code] >= np.median(probabilities[rows, code])]
        given = np.bincount(codes[sure], weights[sure], len(classes))
        joint[code] = given / given.sum() * weights[rows].sum()
    shares = joint / np.maximum(joint.sum(axis=0), 1e-12)
    ratio = float(1 - np.trace(joint) / joint.sum())
    wrong = 1 - shares.diagonal()
    doubt = 1 - probabilities[np.arange(len(codes)), codes]
    order = np.argsort(-doubt, kind="stable")[: (likely != codes).sum()]
    return Mislabels(
        Estimate(ratio, ratio, ratio),
        {name: Estimate(*[float(wrong[code])] * 3) for code, name in enumerate(classes)},
        tuple(
            Confusion(classes[given], classes[code], float(shares[code, given]))
            for code, given in np.argwhere(shares > 0)
            if code != given
        ),
        describe(sample.take(order), classes[likely[order]], doubt[order]),
    )
