"""Hold a new group against the others, since it has no past of its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.arrays import Bools
from monitor.records.features import Feature
from monitor.records.thinning import evenly
from monitor.scoring import parameters
from monitor.scoring.reference import Origin, Reference
from monitor.scoring.scorer import Scorer
from monitor.sources.cells import code


def borrowed(peers: Sequence[Reference], columns: Sequence[Feature]) -> Reference:
    """An even part of what each of the other groups has learned by itself."""
    parts = [Reference.empty()]
    for peer in peers:
        own = np.flatnonzero((peer.origins == Origin.LEARNED) & peer.in_force)
        classes, size = (
            code(peer.labels[own].tolist()).codes,
            parameters.REFERENCE_SIZE // len(peers),
        )
        parts.append(peer.take(own[evenly(classes, peer.keys[own], size)]))
    rows = Reference.concat(parts, columns)
    origins, panes = np.full(len(rows), int(Origin.BORROWED)), np.full(len(rows), -1)
    return replace(rows, origins=origins, panes=panes)


def agree(rows: Reference, floor: float) -> bool:
    """Whether the other groups label alike. If they do not, they are no standard."""
    columns = rows.features.columns
    return (
        bool(len(rows) and columns)
        and Scorer(rows, columns, 0).agreement(set(rows.labels)) >= floor
    )


def no_longer_needed(rows: Reference) -> Bools:
    """The borrowed records of the classes that the group has learned enough of."""
    classes = code(rows.labels.tolist()).codes
    learned = np.bincount(classes, rows.copies * (rows.origins == Origin.LEARNED))
    needless: Bools = (rows.origins == Origin.BORROWED) & (
        learned[classes] >= parameters.LEAST_RECORDS
    )
    return needless
