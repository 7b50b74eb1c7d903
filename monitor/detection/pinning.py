"""Put records from outside the stream into its reference: trusted files, and reviews."""

from dataclasses import replace

import numpy as np

from monitor.arrays import Bools, Texts, distinct
from monitor.records.thinning import places_in_group
from monitor.scoring import parameters
from monitor.scoring.learning import LearnedReference
from monitor.scoring.reference import Origin, Reference
from monitor.scoring.scorer import Scorer
from monitor.sources.cells import code
from monitor.windows.sample import Sample


def holds(reference: LearnedReference, trusted: Reference) -> bool:
    """Whether its trusted records are this version of them."""
    keys = reference.rows.keys[reference.rows.origins == Origin.TRUSTED]
    return bool(len(keys)) == bool(len(trusted)) and bool(np.isin(keys, trusted.keys).all())


def pin_trusted(reference: LearnedReference, trusted: Reference, seed: int) -> None:
    """They replace the earlier trusted records, and whatever was learned against them: without
    them, the stream may have taken a fault for the norm."""
    reference.forget(lambda rows: np.isin(rows.origins, (Origin.TRUSTED, Origin.BORROWED)))
    if not len(trusted):
        return

    def contradicted(rows: Reference) -> Bools:
        columns = [one for one in rows.features.columns if one in trusted.features.columns]
        if not (len(rows) and columns):
            return np.zeros(len(rows), dtype=bool)
        entities = rows.context.column(rows.context.entity)
        scores = Scorer(trusted, columns, seed).score(rows.features, rows.labels, entities)
        disputed: Bools = scores.clear & scores.familiar & (scores.expected != rows.labels)
        return disputed & ~rows.pinned

    reference.forget(contradicted)
    reference.add(trusted)


def pin_reviewed(reference: LearnedReference, sample: Sample, classes: Texts) -> None:
    """Each record is pinned with its class. That replaces what was learned of it under another
    label, and an earlier decision on it."""
    decided = replace(Reference.of(sample, sample.tags.keys, -1, Origin.REVIEWED), labels=classes)
    corrected = Reference.of(sample, sample.tags.keys).where(classes != sample.labels)

    def outdated(rows: Reference) -> Bools:
        again = (rows.origins == Origin.REVIEWED) & np.isin(rows.keys, decided.keys)
        wrong = (rows.origins != Origin.TRUSTED) & _among(rows, corrected)
        return np.where(again, True, wrong)

    def surplus(rows: Reference) -> Bools:
        own = np.flatnonzero(rows.origins == Origin.REVIEWED)
        places = places_in_group(code(rows.labels[own].tolist()).codes, -own.astype(float))
        return np.isin(
            np.arange(len(rows)), own[np.argsort(places, kind="stable")[parameters.MAX_REVIEWED :]]
        )

    reference.forget(outdated)
    reference.add(decided)
    reference.forget(surplus)


def confirmed(rows: Reference, sample: Sample) -> Bools:
    """Whether a reviewed record had the same features, entity and label as each of these."""
    reviewed = rows.where(rows.origins == Origin.REVIEWED)
    return _among(Reference.of(sample, sample.tags.keys), reviewed)


def _among(rows: Reference, others: Reference) -> Bools:
    """Only the features that both have are compared."""
    columns = [one for one in rows.features.columns if one in others.features.columns]
    if not (len(rows) and len(others) and columns):
        return np.zeros(len(rows), dtype=bool)
    both = Reference.concat([rows, others], columns)
    entities = code(both.context.column(both.context.entity).tolist()).codes
    numbers = distinct(both.features.values, code(both.labels.tolist()).codes, entities)[1]
    return np.isin(numbers[: len(rows)], numbers[len(rows) :])
