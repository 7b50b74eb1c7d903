"""Which records belong to an incident: for holding them back, ending it, accepting it, cleaning."""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Bools, Floats32, Ints, Texts
from monitor.battery.kernels import neighbours
from monitor.battery.prepare import Preparer
from monitor.detection.evidence import Evidence
from monitor.detection.incident import Cause, Incident
from monitor.records.context import Context
from monitor.records.features import Features
from monitor.scoring import parameters


def bounding_causes(causes: Sequence[Cause]) -> list[Cause]:
    """The best cause, or the few hosts that it is one of, if records can be told by it."""
    return [
        cause
        for cause in causes
        if cause.field == causes[0].field and cause.selective and cause.kind != "feature"
    ]


def is_noise(incident: Incident) -> bool:
    """Whether it is wrong labels among right ones, with nothing to tell them by."""
    return incident.scattered and not bounding_causes(incident.causes)


def carrying(causes: Sequence[Cause], context: Context) -> Bools:
    """Whether each record has one of these values of one field."""
    values = {cause.value for cause in causes}
    return np.array([value in values for value in context.column(causes[0].field)], dtype=bool)


def in_traffic(incident: Incident, evidence: Evidence) -> Bools:
    """The records on which the fault would show if it lasted, however they are labelled."""
    within = evidence.expecting(incident.pairs)
    causes = bounding_causes(incident.causes)
    if causes and causes[0].kind in ("context", "entity"):
        within &= carrying(causes, evidence.sample.context)
    if not incident.scattered:
        rows = np.flatnonzero(within)
        features = evidence.sample.features.take(rows)
        within[rows] = resembles(incident.evidence, features, evidence.expected[rows])
    return within


def claimed(incident: Incident, evidence: Evidence) -> Bools:
    """The disputes that an incident explains. Without a cause, those are all of its changes."""
    shown = evidence.showing(incident.pairs)
    causes = bounding_causes(incident.causes)
    if not causes:
        return shown
    if causes[0].kind == "lost":
        return shown & (carrying(causes, evidence.former) | in_traffic(incident, evidence))
    return shown & carrying(causes, evidence.sample.context)


def swapped(incident: Incident, evidence: Evidence) -> Bools:
    """The records with a label that has left most of its own class and gone to most of another.
    Even on new traffic, such a label is likelier wrong than right."""
    large = [change for change in incident.changes if change.share > 1 / 2]
    labels = {change.old for change in large} & {change.new for change in large}
    return np.array([label in labels for label in evidence.sample.labels], dtype=bool)


def resembles(examples: Evidence, features: Features, expected: Texts) -> Bools:
    """Whether the example nearest to each record is a disputed one of the same expected class."""
    if not (len(features) and np.isfinite(examples.sample.features.values).any()):
        return np.ones(len(features), dtype=bool)
    nearest = _nearest(examples, features, 1)[:, 0]
    alike: Bools = examples.disputed[nearest] & (examples.expected[nearest] == expected)
    return alike


def consistency(examples: Evidence) -> float:
    """Around the disputed examples, the share of the same class that has the same label. It is 1
    for a rule that relabels some traffic, and the rate of the noise for noise."""
    rows = np.flatnonzero(examples.disputed)
    count = min(parameters.NEIGHBOURS + 1, len(examples))
    nearest = _nearest(examples, examples.sample.features.take(rows), count)
    labels, expected = examples.sample.labels, examples.expected
    peers = (nearest != rows[:, None]) & (expected[nearest] == expected[rows, None])
    weights = examples.weights[nearest] * peers
    alike = (weights * (labels[nearest] == labels[rows, None])).sum(axis=1)
    known = peers.any(axis=1)
    shares = np.divide(alike, weights.sum(axis=1), out=np.ones(len(rows)), where=known)
    return float(np.average(shares, weights=examples.weights[rows]))


def _nearest(examples: Evidence, features: Features, count: int) -> Ints:
    preparer = Preparer.fit(examples.sample.features)
    points: Floats32 = preparer.transform(examples.sample.features)
    order = np.argsort(examples.sample.tags.keys)  # A tie must not go to the earliest.
    return order[neighbours(points[order], preparer.transform(features), count)[0]]
