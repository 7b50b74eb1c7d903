"""Which records are unlike anything in the reference.

The scorer's test of single records is too slow for millions. It also finds some known traffic
unfamiliar, and the edge of new traffic familiar. So it is put to a sample, and a forest learns from
that sample where, and under which label, most records are new.
"""

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.cleaning.calibration import pair_numbers
from monitor.cleaning.survey import Batch
from monitor.records.features import Feature, Features
from monitor.records.thinning import evenly, scattered
from monitor.scoring.scorer import Scorer
from monitor.scoring.two_sample import discriminator, novelty_gaps

PROBES = 8000
"""The records that the test is put to, shared evenly among the changes of class."""
LEAF = 8
DISTINCT = 0.3
"""By how much a forest must be surer of a record than of its match that it is from the input."""
NEW_SHARE = 1 / 3
"""With so much new traffic in a change of class, or under a new label, the rest is its edge."""


class NewTraffic:
    """`expected` and `given` are numbers of classes, those of the scorer first."""

    def __init__(
        self, scorer: Scorer, sample: Batch, expected: Ints, given: Ints, seed: int
    ) -> None:
        pairs, kinds = np.unique(pair_numbers(expected, given), return_inverse=True)
        rows = evenly(kinds, scattered(sample.numbers), PROBES)
        probes, kinds, expected, given = sample.take(rows), kinds[rows], expected[rows], given[rows]
        features = _with_labels(probes.features, given)
        self._forest, shares = discriminator(features, _are_new(scorer, probes, seed), seed, LEAF)

        def much_of(groups: Ints) -> Bools:
            return (
                np.bincount(groups, shares > 1 / 2)[groups]
                > NEW_SHARE * np.bincount(groups)[groups]
            )

        self._pairs = pairs[np.unique(kinds[much_of(kinds) & (expected != given)])]
        self._labels = np.unique(given[much_of(given) & (given >= len(scorer.classes))])

    def holds(self, batch: Batch, expected: Ints, given: Ints) -> Bools:
        new: Bools = self._forest.votes(_with_labels(batch.features, given).values)[:, 0] < 1 / 2
        edge = np.isin(given, self._labels) | np.isin(pair_numbers(expected, given), self._pairs)
        return new | edge


def _are_new(scorer: Scorer, batch: Batch, seed: int) -> Bools:
    """Far from the reference, or different from it in some field that adds little to a distance."""
    scores = scorer.score(batch.features, batch.labels, batch.entities.texts())
    gaps = novelty_gaps(batch.features, scorer.features, np.arange(len(batch)), scores.match, seed)
    return (gaps > DISTINCT) | ~scores.familiar


def _with_labels(features: Features, given: Ints) -> Features:
    values = np.column_stack([features.values, given.astype(np.float32)])
    return Features((*features.columns, Feature("", categorical=True)), values)
