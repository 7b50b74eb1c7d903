"""Count a pane's disputes in units that are independent: entities for bursts, records for strays.

A dispute is part of a *burst* when the records beside it, or most of its entity's, lack the
expected class too. One labelling decision may be behind all of them. Any other is a *stray*.
"""

from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.detection.evidence import Evidence
from monitor.detection.likelihood import Count
from monitor.detection.scored import ScoredPane
from monitor.records.thinning import places_in_group
from monitor.scoring import parameters
from monitor.scoring.scorer import Change, Scorer
from monitor.sources.cells import code

Flag = tuple[str, str, str]
"""An entity, with the change of class that its burst shows."""


@dataclass(frozen=True)
class Counts:
    """One kind of unit in one pane."""

    trials: Mapping[str, float]
    """By expected class."""
    hits: dict[Change, float] = field(default_factory=dict)
    overlap: dict[Change, float] = field(default_factory=dict)
    """The hits that there would be anyway, because the two classes overlap."""

    def of(self, change: Change) -> Count:
        return Count(self.hits.get(change, 0), self.trials.get(change[0], 0))


@dataclass(frozen=True)
class Units:
    bursts: Counts
    strays: Counts
    flags: Counter[Flag]
    """The records of each entity's burst."""
    stray_records: Bools


def count_units(scored: ScoredPane, claimed: Bools, flagged: Container[Flag]) -> Units:
    """`claimed` marks the disputes that an open incident explains, and `flagged` has the bursts
    of earlier panes."""
    records, entities, alone = scored.records, scored.entities, scored.alone
    classes = code(records.expected.tolist()).codes
    owners = np.where(alone, -1 - np.arange(len(records)), records.sample.context.entities)
    unit_of = np.unique(owners * (classes.max() + 1) + classes, return_inverse=True)[1]
    sizes = np.bincount(unit_of)
    by_class = {name: rows[~claimed[rows]] for name, rows in records.classes.items()}
    # What is not judged speaks neither for a fault nor against it, and a stray has to be familiar.
    familiar = scored.scores.familiar
    usable = scored.novelty.judged | ~(scored.scores.clear & familiar)
    trials = {name: rows[usable[rows]] for name, rows in by_class.items()}
    units = Units(
        Counts({name: len(np.unique(unit_of[rows])) for name, rows in trials.items()}),
        Counts({name: int(familiar[rows].sum()) for name, rows in trials.items()}),
        Counter(),
        np.zeros(len(records), dtype=bool),
    )
    disputed, countable = scored.disputed, is_supported(scored) & ~claimed

    for change, shown in records.changes.items():
        rows = shown[disputed[shown]]
        _, which, hits = np.unique(unit_of[rows], return_inverse=True, return_counts=True)
        whole = (2 * hits[which] > sizes[unit_of[rows]]) & ~alone[rows]
        bursting = scored.novelty.clustered[rows] | whole
        repeated = np.array([(entity, *change) in flagged for entity in entities[rows]], bool)
        # An entity's only record may as well be a stray, the first time.
        lone = (hits[which] == 1) & ~scored.novelty.clustered[rows] & ~repeated
        units.stray_records[rows] = stray = ~bursting | lone
        if not (counts := countable[rows]).any():
            continue
        grouped = bursting & ~alone[rows] & ~claimed[rows]
        units.flags.update((entity, *change) for entity in entities[rows[grouped]])
        # A rare label is sampled more densely than the class that it should be.
        weight = records.weights[by_class[change[0]]].mean()
        density = min(1, records.weights[rows].mean() / weight)
        units.bursts.hits[change] = density * len(np.unique(unit_of[rows[bursting & counts]]))
        units.strays.hits[change] = density * int(np.sum(stray & counts))
        overlap, tail = (
            expected_overlap(scored, change, shown),
            expected_tail(scored, change, shown),
        )
        # At most half of a tail is strays: the rest lies beside the others, and so in a burst.
        units.strays.overlap[change] = max(overlap, tail / 2) / weight
        tail *= len(np.unique(unit_of[shown])) / len(shown)
        units.bursts.overlap[change] = max(overlap, tail) / weight
    return units


def decision_units(evidence: Evidence, scorer: Scorer) -> Ints:
    """Records that one decision may have labelled share a number. Where most disputes are strays,
    labels are not decided by entity."""
    context, own = evidence.sample.context, -1 - np.arange(len(evidence))
    if 2 * evidence.strays.sum() > evidence.disputed.sum():
        return own
    alone = scorer.counts_alone(evidence.expected, context.column(context.entity))
    return np.where(alone, own, context.entities)


def is_supported(scored: ScoredPane) -> Bools:
    """A reference record can be contradicted only as often as it was seen. New traffic that
    presses on the edge of a class meets the same few again and again."""
    rows = np.flatnonzero(scored.disputed)
    matches = scored.scores.match[rows]
    turns = places_in_group(matches, scored.records.sample.tags.keys[rows])
    supported = np.zeros(len(scored.records), dtype=bool)
    supported[rows] = turns < np.maximum(
        scored.scorer.support[matches], usual_matches(scored, rows)
    )
    return supported


def usual_matches(scored: ScoredPane, rows: Ints) -> Ints:
    """For each of these records, how often its match may be met in this pane by any traffic: a few
    times its even share of the class. Else a large pane would dilute even a total fault."""
    known, classes = scored.scorer.rows_per_class, scored.records.classes
    limits = {name: parameters.LEAST_FACTOR * len(classes[name]) // known[name] for name in classes}
    return np.array([limits[name] for name in scored.records.expected[rows]], dtype=np.int64)


def expected_overlap(scored: ScoredPane, change: Change, shown: Ints) -> float:
    """How many records with this label would be disputed if they were as in the reference. This
    grows with the label's own traffic, however little there is of the class that they resemble."""
    if not (confused := scored.scorer.confusions[change]):
        return 0
    others = scored.pane.counts[change[1]] - scored.records.weights[shown].sum()
    return float(others * confused / (scored.scorer.sizes[change[1]] - confused + 1))


def expected_tail(scored: ScoredPane, change: Change, shown: Ints) -> float:
    """How many disputes come with so many records that show the change without being judged. Of
    traffic that overlaps another class, only the tail lies deep enough in it to be disputed."""
    scorer, scores, weights = scored.scorer, scored.scores, scored.records.weights[shown]
    unclear = scores.familiar[shown] & ~scores.clear[shown]
    others = ~(scored.novelty.judged[shown] | scored.novelty.relabelled[shown] | unclear)
    ratio = min(1, scorer.confusions[change] / (scorer.near_misses[change] + 1))
    return float(ratio * weights[unclear].sum() + (1 - parameters.MOST) * weights[others].sum())
