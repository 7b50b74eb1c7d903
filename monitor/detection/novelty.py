"""Tell wrong labels from rightly labelled new traffic that lies near another class."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats32, Ints
from monitor.battery.kernels import neighbours
from monitor.detection.evidence import rows_by_change
from monitor.records.features import Features
from monitor.scoring import parameters
from monitor.scoring.reference import distinct
from monitor.scoring.scorer import RecordScores, Scorer
from monitor.scoring.trees import Forest
from monitor.windows.sample import Sample


@dataclass(frozen=True)
class Novelty:
    judged: Bools
    """The reference says which label the record should have."""
    clustered: Bools
    """Disputed, among records that are expected to have the same class and have the same label."""
    new_traffic: Bools
    """To be learned at once."""
    relabelled: Bools
    """Disputed, and from a host that has lost the expected class. It is no new traffic, even where
    it is unfamiliar."""


def filter_novelty(
    sample: Sample, scores: RecordScores, scorer: Scorer, random: np.random.Generator
) -> Novelty:
    """A cluster of disputes is new traffic if its label has come beside the expected class, or if
    a forest can tell it from the reference, unless its hosts have lost that class. The body is all
    records that show the change."""
    known = scores.clear & scores.familiar
    judged, (clustered, new_traffic, relabelled) = known.copy(), np.zeros((3, len(known)), bool)
    lone = []
    for change, body in rows_by_change(scores.expected, sample.labels).items():
        new_traffic[body] = 2 * scores.familiar[body].sum() < len(body)
        if not len(rows := body[known[body]]):
            continue
        peers = np.flatnonzero(scores.expected == change[0])
        nearest = _nearest_others(scores.points, rows, peers)
        clustered[rows] = alike = _mostly(sample.labels[nearest] == change[1])
        lone.append((rows[~alike], nearest[~alike]))
        cluster = rows[alike]
        if len(cluster) <= parameters.NEIGHBOURS:
            continue
        rightful = peers[(sample.labels[peers] == change[0]) & (peers > cluster[0])]
        if hosts_have_lost(change[0], sample, rows, scorer):
            hosts = sample.context.entities
            relabelled[body] = np.isin(hosts[body], hosts[rows])
        elif has_joined(body, rows, rightful, scores, scorer):
            # So does a fault that reaches one partition first. The next pane tells them apart.
            judged[rows] = False
        elif is_distinguishable(sample.features, body, cluster, scores, scorer, random):
            judged[cluster], new_traffic[body] = False, True
    new_traffic &= ~relabelled
    for rows, nearest in lone:
        judged[rows] &= ~is_amid(new_traffic, nearest)
    return Novelty(judged, clustered & judged, new_traffic, relabelled)


def hosts_have_lost(name: str, sample: Sample, disputed: Ints, scorer: Scorer) -> bool:
    """Whether most of these records are from entities that had this class, and have not had it
    since the first of them. A host that starts something new keeps its other traffic. That cannot
    be said of a class's main entity, which stands for many hosts."""
    entities, later = sample.context.column(sample.context.entity), slice(disputed[0], None)
    keeping = set(entities[later][sample.labels[later] == name])
    former = scorer.entities[name].keys() - keeping - set(scorer.main_entities(name))
    return bool(np.mean([entity in former for entity in entities[disputed]]) >= parameters.MOST)


def is_amid(new_traffic: Bools, nearest: Ints) -> Bools:
    """New traffic with several labels is new with each, though the rarer ones look like strays."""
    return _mostly(new_traffic[nearest])


def has_joined(
    body: Ints, disputed: Ints, rightful: Ints, scores: RecordScores, scorer: Scorer
) -> bool:
    """Whether the body has come beside the class, and not in its place: the contradicted reference
    records still draw their part of the rightly labelled ones, and the body lies further out."""
    copies, contradicted = scorer.reference.copies, np.unique(scores.match[disputed])
    usual = len(rightful) * copies[contradicted].sum() / scorer.sizes[scores.expected[body[0]]]
    if not usual or 2 * np.isin(scores.match[rightful], contradicted).sum() < usual:
        return False
    far = np.quantile(scores.distance[rightful], parameters.MOST, method="higher")
    return bool(np.mean(scores.distance[body] > far) > 2 * (1 - parameters.MOST))


def is_distinguishable(
    features: Features,
    body: Ints,
    cluster: Ints,
    scores: RecordScores,
    scorer: Scorer,
    random: np.random.Generator,
) -> bool:
    """A two-sample test of the body against the reference's records of the expected class.

    Relabelled traffic is the same traffic, so a forest that is trained to tell the two apart says
    of a record just what it says of the record's match. New traffic differs in some field, however
    little that adds to a distance, and the forest finds that field.
    """
    old = np.flatnonzero(scorer.reference.labels == scores.expected[body[0]])
    # A repeated record counts once, or its copies would give it away. Many copies rightly do.
    first, numbers = distinct(features.values[body])
    own, body = numbers[np.searchsorted(body, cluster)], body[first]
    unseen = (np.bincount(numbers)[own] >= parameters.LEAST_RECORDS) & (
        scores.distance[cluster] > 0
    )
    both = Features.concat([features.take(body), scorer.features.take(old)], scorer.columns)
    is_new = (np.arange(len(both)) < len(body)).astype(np.int64)
    bags = random.random((parameters.TREES, len(both))) < 1 / 2
    forest = Forest.grow(both, is_new, np.ones(len(both)), bags, int(random.integers(1 << 31)))
    rows = np.concatenate([own, len(body) + np.searchsorted(old, scores.match[cluster])])
    newness = forest.predict(both.values[rows], np.ones_like(rows), ~bags[:, rows]).given_share
    gaps = np.where(unseen, 1, newness[: len(own)] - newness[len(own) :])
    return bool(np.median(gaps) > 1 - parameters.MOST)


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
