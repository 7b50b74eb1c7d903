"""What the nearest labelled records say about a record."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints
from monitor.battery.kernels import neighbours

WITNESSES = 5
PURITY = 0.9
"""The share that counts as unanimous. It is under 1 for the sake of much repeated vectors."""
REACH = 0.75
"""No witness reaches further than this quantile of its class, so that outliers vouch for little."""


@dataclass(frozen=True)
class Testimony:
    """One entry per record that was asked about."""

    witnesses: Ints
    """(records, at most WITNESSES + 1): distinct vectors, nearest first."""
    likely: Ints
    """The class that most witnesses have."""
    unanimous: Bools
    nearest: Floats32
    farthest: Floats32


def distinct(values: Floats32) -> tuple[Ints, Ints]:
    """The first row of each distinct vector, and for each row the number of its vector."""
    rows = np.ascontiguousarray(values).view(f"V{values.itemsize * values.shape[1]}").ravel()
    _, first, numbers = np.unique(rows, return_index=True, return_inverse=True)
    return first, numbers


class Witnesses:
    """Labelled points (n, f), each of which stands for some copies. Equal ones are pooled."""

    def __init__(self, points: Floats32, codes: Ints, copies: Floats, classes: int) -> None:
        first, self.vector_of = distinct(points)
        self.points = points[first]
        self.votes = np.zeros((len(first), classes), np.float32)
        np.add.at(self.votes, (self.vector_of, codes), copies)

    def hear(self, points: Floats32, own: Ints | None = None) -> Testimony:
        """Ask the nearest few. Points that are witnesses themselves pass their `own` classes, so
        that they do not vote for themselves."""
        rows = np.arange(len(points))
        witnesses, distances = neighbours(self.points, points, min(WITNESSES + 1, len(self.points)))
        votes = self.votes[witnesses]
        if own is not None:
            votes[rows, 0, own] = (votes[rows, 0, own] - 1).clip(0)
        copies = votes.sum(axis=2)
        heard = (copies.cumsum(axis=1) - copies < WITNESSES) & (copies > 0)
        tally = np.einsum("rwc,rw->rc", votes, heard * WITNESSES / copies.clip(WITNESSES))
        return Testimony(
            witnesses=witnesses,
            likely=tally.argmax(axis=1),
            unanimous=(copies.sum(axis=1) >= WITNESSES)
            & (tally.max(axis=1) >= PURITY * tally.sum(axis=1)),
            nearest=np.where(heard, distances, np.inf).min(axis=1),
            farthest=np.where(heard, distances, 0).max(axis=1),
        )

    def vouch(self, testimony: Testimony) -> Bools:
        """Whether a record's nearest witness has a pure neighbourhood, which the record is in."""
        asked, which = np.unique(testimony.witnesses[:, 0], return_inverse=True)
        theirs = self.hear(self.points[asked], self.votes[asked].argmax(axis=1))
        reach = np.minimum(theirs.farthest, usual_reach(theirs))
        pure = theirs.unanimous[which] & (theirs.likely[which] == testimony.likely)
        return pure & (testimony.nearest <= reach[which])


def usual_reach(testimony: Testimony) -> Floats32:
    """For each record, how far away witnesses usually are in its likely class."""
    reach = np.empty_like(testimony.farthest)
    for code in np.unique(testimony.likely):
        members = testimony.likely == code
        reach[members] = np.quantile(testimony.farthest[members], REACH)
    return reach
