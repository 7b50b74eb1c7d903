"""Check each label against the other records of its own input."""

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Floats32
from monitor.cleaning.calibration import Calibration
from monitor.cleaning.hosts import WrongHosts, bags_of
from monitor.cleaning.survey import Batch, Survey
from monitor.cleaning.verdicts import LIKELY, CheckResults
from monitor.errors import InputError
from monitor.records.context import Context
from monitor.records.twins import SKEW, Fingerprints
from monitor.scoring import parameters
from monitor.scoring.reference import Reference
from monitor.scoring.trees import Forest, Prediction
from monitor.sources.cells import class_numbers

TREE_RECORDS = 30_000
"""The most records that a tree learns from."""
WORK = 1_000_000
"""Sampled records times trees, up to which a small input gets more trees."""
MOST_TREES = 128
TREES_PER_FEATURE = 3
PRUNED = {"leaf": 2, "penalty": 3, "effort": 3}
"""With wrong labels among those that a tree learns from, it takes more tries to find a good split,
and a split has to be worth more than one wrong label."""


class HeldOutChecker:
    """Each tree learns from at most half of the sampled flows, and a record is put only to the
    trees that have seen neither it nor a twin of it."""

    def __init__(self, survey: Survey) -> None:
        self.columns, self.reference = survey.columns, Reference.empty()
        if not self.columns:
            raise InputError("the input has no field that can serve as a feature")
        self._sample = sample = survey.sample(self.columns)
        counts = {name: n for name, n in survey.counts.items() if name not in survey.count_only}
        self._classes, self._sizes = np.array([*counts], object), np.array([*counts.values()])
        self._numbers = {name: number for number, name in enumerate(counts)}
        given, flows = class_numbers(sample.labels, self._numbers), sample.fingerprints.flows()

        random = np.random.default_rng(survey.seed)
        wanted = max(WORK // len(sample), TREES_PER_FEATURE * len(self.columns))
        trees = int(np.clip(wanted, parameters.TREES, MOST_TREES))
        self._unseen = ~bags_of(flows, trees, min(1 / 2, TREE_RECORDS / len(sample)), random)
        first = np.zeros(len(sample), dtype=bool)
        first[np.unique(flows, return_index=True)[1]] = True
        bags = ~self._unseen.T & first
        self._forest = Forest.grow(
            sample.features, given, survey.weights, bags, survey.seed, **PRUNED
        )
        self._votes = self._forest.votes(sample.features.values, self._unseen.T)
        self._calibration = Calibration.within(self._votes, given, survey.weights)
        self._hosts = WrongHosts.among(sample, given, flows, random)

        self._order = np.lexsort((sample.fingerprints.times, sample.fingerprints.keys))
        self._sort_keys = _sort_keys(sample.fingerprints)[self._order]

    def check(self, batch: Batch) -> CheckResults:
        given = class_numbers(batch.labels, self._numbers)
        predicted = Prediction.of(self._votes_on(batch), given)
        confidence, suggested = self._calibration.confidence(predicted, given), predicted.rival
        self._hosts.override(batch, given, confidence, suggested)
        # Too few records cannot teach their class, and each of them is a large part of it.
        tempered = (
            confidence * np.minimum(1, LIKELY * self._sizes / parameters.LEAST_RECORDS)[given]
        )
        unknown = (confidence > LIKELY) & (tempered <= LIKELY)
        return CheckResults(tempered, self._classes[suggested], unknown)

    def former(self, batch: Batch) -> Context:
        return Context.empty(len(batch))

    def _votes_on(self, batch: Batch) -> Floats32:
        own = np.searchsorted(self._sample.numbers, batch.numbers).clip(max=len(self._sample) - 1)
        votes: Floats32 = self._votes[own]
        rows = np.flatnonzero(self._sample.numbers[own] != batch.numbers)
        others = batch.take(rows)
        votes[rows] = self._forest.votes(others.features.values, self._without_twins(others).T)
        return votes

    def _without_twins(self, batch: Batch) -> Bools:
        """(records, trees), for records outside the sample. The sampled record of the same
        connection that is nearest in time counts as a twin."""
        sampled, own = self._sample.fingerprints, batch.fingerprints
        asked = np.ones((len(batch), self._unseen.shape[1]), dtype=bool)
        after = np.searchsorted(self._sort_keys, _sort_keys(own))
        around = self._order[np.clip([after - 1, after], 0, len(self._order) - 1)]
        alike = (sampled.keys[around] == own.keys) & (own.keys != 0)
        gaps = np.where(alike, np.abs(sampled.times[around] - own.times), np.inf)
        rows = np.flatnonzero(gaps.min(axis=0) <= SKEW)
        asked[rows] = self._unseen[around[gaps[:, rows].argmin(axis=0), rows]]
        return asked


def _sort_keys(fingerprints: Fingerprints) -> NDArray[np.complex128]:
    """Complex numbers sort by their real part first: here by connection, and then by time."""
    return np.asarray(fingerprints.keys + 1j * fingerprints.times)
