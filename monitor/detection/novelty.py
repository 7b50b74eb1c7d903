"""Tell wrong labels from rightly labelled new traffic that lies near another class."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats32, Ints, Texts, distinct
from monitor.battery.kernels import neighbours
from monitor.detection.evidence import rows_by_change
from monitor.records.features import Features
from monitor.scoring import parameters
from monitor.scoring.scorer import Change, RecordScores, Scorer
from monitor.scoring.two_sample import novelty_gaps
from monitor.windows.sample import Sample


@dataclass(frozen=True)
class Novelty:
    judged: Bools
    """The reference says which label the record should have."""
    clustered: Bools
    """Disputed, among records that are expected to have the same class and lack it too."""
    new_traffic: Bools
    """To be learned at once."""
    relabelled: Bools
    """Disputed, and from a host that has lost the expected class. It is no new traffic, even where
    it is unfamiliar."""


def filter_novelty(
    sample: Sample, scores: RecordScores, scorer: Scorer, random: np.random.Generator
) -> Novelty:
    """A cluster of disputes with one label is not judged if it has come beside the expected class,
    and is new traffic if a forest can tell it from the reference. Neither holds if its hosts have
    lost that class."""
    known = scores.clear & scores.familiar
    judged, (clustered, new_traffic, relabelled) = known.copy(), np.zeros((3, len(known)), bool)
    for change, shown in rows_by_change(scores.expected, sample.labels).items():
        new_traffic[shown] = 2 * scores.familiar[shown].sum() < len(shown)
        if not len(rows := shown[known[shown]]):
            continue
        peers = np.flatnonzero(scores.expected == change[0])
        beside = sample.labels[_nearest_others(scores.points, rows, peers)]
        clustered[rows] = are_clustered(beside, change)
        cluster = rows[_mostly(beside == change[1])]
        if len(cluster) <= parameters.NEIGHBOURS:
            continue
        rightful = peers[(sample.labels[peers] == change[0]) & (peers > cluster[0])]
        if hosts_have_lost(change[0], sample, rows, scorer):
            hosts = sample.context.entities
            relabelled[shown] = np.isin(hosts[shown], hosts[rows])
        elif has_joined(shown, rows, rightful, scores, scorer):
            # So does a fault that reaches one partition first. The next pane tells them apart.
            judged[rows] = False
        else:
            novel = novel_records(sample.features, shown, cluster, scores, scorer, random)
            if 2 * len(novel) > len(cluster):
                novel, new_traffic[shown] = cluster, True
            judged[novel] = False
    new_traffic &= ~relabelled
    return Novelty(judged, clustered & judged, new_traffic, relabelled)


def hosts_have_lost(name: str, sample: Sample, disputed: Ints, scorer: Scorer) -> bool:
    """Whether most of these records are from entities that had this class, and have not had it
    since the first of them. A host that starts something new keeps its other traffic. That cannot
    be said of a class's main entity, which stands for many hosts."""
    entities, later = sample.context.column(sample.context.entity), slice(disputed[0], None)
    keeping = set(entities[later][sample.labels[later] == name])
    former = scorer.entities[name].keys() - keeping - set(scorer.main_entities(name))
    return bool(np.mean([entity in former for entity in entities[disputed]]) >= parameters.MOST)


def are_clustered(neighbour_labels: Texts, change: Change) -> Bools:
    """For each row of (disputes, neighbours), whether most lack the expected class too. Their
    labels may differ: new traffic with several labels is no noise."""
    return _mostly(neighbour_labels != change[0])


def has_joined(
    shown: Ints, disputed: Ints, rightful: Ints, scores: RecordScores, scorer: Scorer
) -> bool:
    """Whether the records that show a change have come beside the class, and not in its place.
    Then the contradicted reference records still match their share of rightly labelled records,
    and the records that show the change lie further from the reference than those do."""
    copies, contradicted = scorer.reference.copies, np.unique(scores.match[disputed])
    usual = len(rightful) * copies[contradicted].sum() / scorer.sizes[scores.expected[shown[0]]]
    if not usual or 2 * np.isin(scores.match[rightful], contradicted).sum() < usual:
        return False
    far = np.quantile(scores.distance[rightful], parameters.MOST, method="higher")
    return bool(np.mean(scores.distance[shown] > far) > 2 * (1 - parameters.MOST))


def novel_records(
    features: Features,
    shown: Ints,
    cluster: Ints,
    scores: RecordScores,
    scorer: Scorer,
    random: np.random.Generator,
) -> Ints:
    """The records of the cluster that a two-sample test tells from the expected class. On known
    traffic large positive gaps are as common as large negative ones, so their excess counts."""
    old = np.flatnonzero(scorer.reference.labels == scores.expected[shown[0]])
    # A repeated record counts once, or its copies would give it away. Many copies rightly do.
    first, numbers = distinct(features.values[shown])
    own = numbers[np.searchsorted(shown, cluster)]
    repeated = np.bincount(numbers)[own] >= parameters.LEAST_RECORDS
    matches, seed = np.searchsorted(old, scores.match[cluster]), int(random.integers(1 << 31))
    gaps = novelty_gaps(features.take(shown[first]), scorer.features.take(old), own, matches, seed)
    gaps[repeated & (scores.distance[cluster] > 0)] = 1
    excess = int(np.sign(gaps[np.abs(gaps) > 1 - parameters.MOST]).sum())
    return cluster[np.argsort(-gaps)[: max(0, excess)]]


def _nearest_others(points: Floats32, rows: Ints, peers: Ints) -> Ints:
    """(rows, neighbours): for each of `rows`, the nearest among `peers` other than itself."""
    count = min(parameters.NEIGHBOURS + 1, len(peers))
    nearest = peers[neighbours(points[peers], points[rows], count)[0]]
    others = np.argsort(nearest == rows[:, None], axis=1, kind="stable")[:, : count - 1]
    return np.take_along_axis(nearest, others, axis=1)


def _mostly(marks: Bools) -> Bools:
    """For each row of (records, neighbours), whether more than half of it is marked."""
    most: Bools = 2 * marks.sum(axis=1) > marks.shape[1]
    return most
