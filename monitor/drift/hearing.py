"""Hold each record of a batch against the memory, and against its own neighbours."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints, Texts
from monitor.battery.prepare import Preparer
from monitor.drift.memory import Remembered
from monitor.drift.witnesses import Testimony, Witnesses, usual_reach
from monitor.quality.probabilities import out_of_fold
from monitor.records.features import Features
from monitor.windows.sample import Sample

APART = 0.5
"""A forest tells a record from its witnesses when their probabilities differ by this much."""


@dataclass(frozen=True)
class Opinion:
    """One entry per record."""

    heard: Bools
    """Whether there is an opinion on the record at all."""
    likely: Texts
    disputed: Bools
    """Heard, and labelled otherwise."""
    confidence: Floats
    """How much the record looks like its witnesses, from 0 to 1."""


@dataclass(frozen=True)
class Hearing:
    past: Opinion
    """The memory's. It hears the familiar records, and disputes those that contradict it."""
    present: Opinion
    """That of the neighbours in the batch. They dispute stray labels, never a consistent fault."""
    doubtful: Bools
    """The records that should not be remembered."""
    outdated: Ints
    """Rows of the memory that an accepted change of class has overtaken."""


def hear(
    sample: Sample, memory: Remembered, left_out: Collection[str], random: np.random.Generator
) -> Hearing:
    """The fields named in `left_out` play no part."""
    size = len(sample)
    columns = [column for column in sample.features.columns if column.name not in left_out]
    features = Features.concat([sample.features, memory.features], columns)
    points = Preparer.fit(features).transform(features)
    classes, codes = np.unique(np.concatenate([sample.labels, memory.labels]), return_inverse=True)
    given = codes[:size]

    peers = Witnesses(points[:size], given, np.ones(size), len(classes))
    present = peers.hear(points[:size], given)
    typical = present.nearest <= usual_reach(present)
    past, elders = present, peers
    familiar, outdated = np.zeros(size, dtype=bool), np.empty(0, np.int64)
    if len(memory):
        elders = Witnesses(points[size:], codes[size:], memory.copies, len(classes))
        past = elders.hear(points[:size])
        overtaken, outdated = _overtaken(sample.labels, past, elders, memory.successors)
        familiar = past.unanimous & elders.vouch(past) & ~overtaken

    contradicted = familiar & (past.likely != given)
    settled = typical & (present.unanimous | familiar)
    outvoted = (present.likely != given) & (contradicted | ~familiar)
    stray = settled & outvoted
    alike_past = alike_present = np.ones(size)
    if (contradicted | stray).any():
        rows = np.append(np.arange(size), size + _rows_of(elders, past)) if len(memory) else None
        probabilities = _probabilities(points, codes, rows, random)
        own = probabilities[np.arange(size), given]
        alike_present = _likeness(own, given, present, peers, probabilities[:size])
        if len(memory):
            alike_past = _likeness(own, given, past, elders, probabilities[size:])
    familiar &= ~contradicted | (alike_past > 1 - APART)
    settled &= ~stray | (alike_present > 1 - APART)

    likely = np.where(familiar & ~stray, past.likely, present.likely)
    return Hearing(
        past=Opinion(familiar, classes[past.likely], familiar & contradicted, alike_past),
        present=Opinion(settled, classes[likely], settled & stray, alike_present),
        doubtful=(familiar & contradicted) | (settled & stray),
        outdated=outdated,
    )


def _rows_of(witnesses: Witnesses, testimony: Testimony) -> Ints:
    return np.flatnonzero(np.isin(witnesses.vector_of, testimony.witnesses))


def _overtaken(
    labels: Texts, past: Testimony, elders: Witnesses, successors: Texts
) -> tuple[Bools, Ints]:
    """The records that carry the accepted new label of a witness, and those witnesses' rows."""
    overtaken, outdated = np.zeros(len(labels), dtype=bool), np.zeros(len(successors), dtype=bool)
    for successor in set(successors) - {None}:
        waiting, renamed = successors == successor, labels == successor
        overtaken |= renamed & np.isin(past.witnesses, elders.vector_of[waiting]).any(axis=1)
        outdated |= waiting & np.isin(elders.vector_of, past.witnesses[renamed])
    return overtaken, np.flatnonzero(outdated)


def _probabilities(
    points: Floats32, codes: Ints, rows: Ints | None, random: np.random.Generator
) -> Floats32:
    """Out-of-fold probabilities among the given rows, and zeros for the others."""
    rows = np.arange(len(points)) if rows is None else rows
    found = out_of_fold(points[rows], codes[rows], random, folds=3, trees=12, leaf=2)
    probabilities = np.zeros((len(points), codes.max() + 1), np.float32)
    probabilities[rows, : found.shape[1]] = found
    return probabilities


def _likeness(
    own: Floats32, given: Ints, testimony: Testimony, witnesses: Witnesses, theirs: Floats32
) -> Floats:
    """1 less how much more a forest believes a record's label of it than of its witnesses.

    A wrong label sits on traffic just like that of its witnesses, so the forest believes it of
    both alike, however many records carry it. New traffic that merely lies near old traffic
    differs in some field, and the forest finds that field.
    """
    row_of = np.empty(len(witnesses.points), np.int64)
    row_of[witnesses.vector_of] = np.arange(len(witnesses.vector_of))
    believed = theirs[row_of[testimony.witnesses], given[:, None]]
    opposing = witnesses.votes[testimony.witnesses, testimony.likely[:, None]] > 0
    gap = own - (believed * opposing).sum(axis=1) / opposing.sum(axis=1).clip(1)
    return np.where(testimony.nearest > 0, 1 - gap.clip(0), 1.0)
