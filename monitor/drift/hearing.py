"""Hold each record of a batch against the memory, and against its own neighbours."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints, Texts
from monitor.battery.kernels import forest_probabilities
from monitor.battery.prepare import Preparer
from monitor.drift.excuses import excused, likeness
from monitor.drift.memory import Remembered
from monitor.drift.witnesses import Testimony, Witnesses, distinct, usual_reach
from monitor.quality.probabilities import out_of_fold
from monitor.quality.relevance import telling
from monitor.records.features import Features
from monitor.windows.sample import Sample

SURE = 0.9
"""How sure a forest that was trained on the memory has to be of a familiar record's class."""
CONVINCED = 0.7
"""The same for a forest that has seen the batch, and the class of an unfamiliar stray."""
MUTED = 0.2
"""The weight in a distance of a column that says nothing about the label."""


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
    misplaced: Bools
    """Amid another class, in the batch and in the memory, though not so clearly as to count."""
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
    given, rows = codes[:size], np.arange(len(points))
    points[:, ~telling(points, codes)] *= MUTED

    peers = Witnesses(points, codes, rows[:size], np.ones(size))
    present = past = peers.hear(points[:size], given)
    familiar, outdated = np.zeros(size, dtype=bool), np.empty(0, np.int64)
    if len(memory):
        elders = Witnesses(points, codes, rows[size:], memory.copies)
        past, familiar = _recall(elders, points, codes, size, random)
        overtaken, outdated = _overtaken(sample.labels, past.witnesses - size, memory.successors)
        familiar &= ~overtaken
    contradicted = familiar & (past.likely != given)

    reach = usual_reach(present)
    typical = present.nearest <= reach
    outvoted = present.likely != given
    settled = typical & present.unanimous & ~familiar

    believed = np.zeros((len(points), len(classes)), np.float32)
    if (contradicted | (settled & outvoted)).any():
        believed = _cross_examine(points, codes, np.union1d(rows[:size], past.witnesses), random)
    alike_past, alike_present = likeness(past, codes, believed), likeness(present, codes, believed)
    familiar &= ~excused(past, given, contradicted, alike_past, believed, present.shares)
    convinced = (believed[rows[:size], present.likely] >= CONVINCED) | (present.nearest == 0)
    settled &= convinced | ~outvoted
    settled &= ~excused(present, given, settled & outvoted, alike_present, believed, present.shares)
    contradicted &= familiar

    # Heavy noise leaves no neighbourhood unanimous, but the memory knows where one should be.
    clear_cut = settled | (typical & familiar)
    stray = clear_cut & outvoted & (settled | contradicted)
    likely = classes[np.where(familiar, past.likely, present.likely)]
    return Hearing(
        past=Opinion(familiar, classes[past.likely], contradicted, alike_past),
        present=Opinion(clear_cut, likely, stray, np.where(familiar, alike_past, alike_present)),
        misplaced=outvoted & (past.likely != given) & (present.nearest <= 1.5 * reach),
        outdated=outdated,
    )


def _recall(
    elders: Witnesses, points: Floats32, codes: Ints, size: int, random: np.random.Generator
) -> tuple[Testimony, Bools]:
    """What the memory says of the first `size` points, and which of them are familiar.

    Where classes overlap, some neighbourhoods are pure by chance. A forest sees further.
    """
    testimony = elders.hear(points[:size])
    shares = forest_probabilities(
        points[size:],
        codes[size:].astype(np.uint8),
        points[:size],
        int(codes.max()) + 1,
        int(random.integers(1 << 31)),
        trees=24,
    )
    # The forest takes no account of how often a vector was seen.
    shares = np.where(testimony.nearest[:, None] > 0, shares, testimony.shares)
    sure = shares[np.arange(size), testimony.likely] >= SURE
    return replace(testimony, shares=shares), sure & testimony.unanimous & elders.vouch(testimony)


def _overtaken(labels: Texts, witnesses: Ints, successors: Texts) -> tuple[Bools, Ints]:
    """The records that carry the accepted new label of a witness, and those witnesses."""
    replaced = successors[witnesses] == labels[:, None]
    return replaced.any(axis=1), np.unique(witnesses[replaced])


def _cross_examine(
    points: Floats32, codes: Ints, rows: Ints, random: np.random.Generator
) -> Floats32:
    """Out-of-fold probabilities among the given rows, and zeros for the others. A repeated record
    counts once, or its copies would give its label away."""
    first, numbers = distinct(points[rows], codes[rows])
    found = out_of_fold(points[rows[first]], codes[rows[first]], random, folds=3, trees=12, leaf=2)
    probabilities = np.zeros((len(points), codes.max() + 1), np.float32)
    probabilities[rows, : found.shape[1]] = found[numbers]
    return probabilities
