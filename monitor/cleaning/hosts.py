"""Find the entities whose records all have the same wrong label.

Such a host's records vouch for each other, so it is held against the other hosts instead.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints
from monitor.battery.folds import ENOUGH_ENTITIES, Blocks
from monitor.cleaning.calibration import Calibration
from monitor.cleaning.survey import Batch
from monitor.cleaning.verdicts import LIKELY
from monitor.records.features import Features
from monitor.records.identity import hashed
from monitor.records.thinning import evenly, lowest_per_group
from monitor.scoring import parameters
from monitor.scoring.trees import Forest, Prediction

SHOWN = 8
"""So many of an entity's records are checked for it."""
RECORDS = 8000
PENALTY = 2.0
"""Less than for records, since there are few hosts to learn from."""


def bags_of(units: Ints, trees: int, share: float, random: np.random.Generator) -> Bools:
    """(records, trees): each unit is in this share of the trees, with all its records."""
    patterns = random.permuted(np.tile(np.arange(trees) < share * trees, (4096, 1)), axis=1)
    bags: Bools = patterns[random.integers(len(patterns), size=units.max() + 1)[units]]
    return bags


@dataclass(frozen=True)
class WrongHosts:
    """One entry per entity, in the order of `hosts`."""

    hosts: Ints
    """Their hashes."""
    labels: Ints
    suggested: Ints
    confidence: Floats

    @classmethod
    def among(cls, sample: Batch, given: Ints, flows: Ints, random: np.random.Generator) -> Self:
        """A host is checked only between classes whose other hosts can be told by their traffic."""
        hosts, none = hashed(sample.entities), np.empty(0, np.int64)
        if len(np.unique(hosts)) < ENOUGH_ENTITIES:
            return cls(none, none, none, np.empty(0))
        blocks = Blocks.of(given, np.where(hosts, hosts, -1 - flows), flows)
        units = np.unique(blocks.units, return_inverse=True)[1]
        rows = lowest_per_group(units, random.random(len(units)), SHOWN)
        rows = rows[evenly(given[rows], random.random(units.max() + 1)[units[rows]], RECORDS)]
        _, firsts, own = np.unique(units[rows], return_index=True, return_inverse=True)
        votes = _votes_on_units(sample.features.take(rows), given[rows], own, random)

        counts = np.zeros(votes.shape, np.int64)
        np.add.at(counts, (own, given[rows]), 1)
        labels, hosts = counts.argmax(axis=1), hosts[rows[firsts]]
        predicted = Prediction.of(votes, labels)
        calibration = Calibration.within(votes, labels, np.ones(len(labels)))
        confidence = calibration.confidence(predicted, labels)
        least = np.maximum(parameters.MOST * counts.sum(axis=1), parameters.NEIGHBOURS)
        whole = (counts.max(axis=1) >= least) & ~blocks.split[rows[firsts]] & (hosts != 0)

        def count(marked: Bools | bool) -> Ints:
            return np.bincount(labels[np.broadcast_to(marked, len(labels))], minlength=len(votes.T))

        told = 2 * count(predicted.best == labels) > count(True)
        checked = whole & (told & (count(whole) >= ENOUGH_ENTITIES))[labels] & told[predicted.best]
        wrong = np.flatnonzero(checked & (confidence > LIKELY))
        wrong = wrong[np.argsort(hosts[wrong])]
        return cls(hosts[wrong], labels[wrong], predicted.best[wrong], confidence[wrong])

    def override(self, batch: Batch, given: Ints, confidence: Floats, suggested: Ints) -> None:
        """Change `confidence` and `suggested` for the records that have such a host's label."""
        hosts = hashed(batch.entities) if len(self.hosts) else self.hosts
        rows = np.flatnonzero(np.isin(hosts, self.hosts))
        at = np.searchsorted(self.hosts, hosts[rows])
        own = (given[rows] == self.labels[at]) & (confidence[rows] < self.confidence[at])
        confidence[rows[own]] = self.confidence[at[own]]
        suggested[rows[own]] = self.suggested[at[own]]


def _votes_on_units(
    features: Features, labels: Ints, units: Ints, random: np.random.Generator
) -> Floats32:
    """(units, classes), from the trees that do not know each. A tree knows half of the units, each
    by one record, since a unit is one labelling decision."""
    sizes, known = np.bincount(units), bags_of(units, parameters.TREES, 1 / 2, random).T
    members, starts = np.argsort(units, kind="stable"), np.cumsum(sizes) - sizes
    drawn = members[starts + random.integers(sizes, size=(len(known), len(sizes)))]
    shown, seed = np.zeros_like(known), int(random.integers(1 << 31))
    np.put_along_axis(shown, drawn, True, axis=1)
    forest = Forest.grow(
        features, labels, np.ones(len(units)), known & shown, seed, penalty=PENALTY
    )
    votes = np.add.reduceat(forest.votes(features.values, ~known)[members], starts)
    return np.asarray(votes / sizes[:, None], np.float32)
