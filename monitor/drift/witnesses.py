"""What the nearest labelled records say about a record."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    """(records, at most WITNESSES + 1): rows with distinct vectors, nearest first."""
    shares: Floats32
    """(records, classes): how the witnesses are labelled."""
    likely: Ints
    """The class that most of them have."""
    unanimous: Bools
    nearest: Floats32
    farthest: Floats32


def distinct(*columns: NDArray[Any]) -> tuple[Ints, Ints]:
    """The first row of each distinct vector, and for each row the number of its vector."""
    values = np.ascontiguousarray(np.column_stack(columns), np.float32)
    rows = values.view(f"V{values.itemsize * values.shape[1]}").ravel()
    _, first, numbers = np.unique(rows, return_index=True, return_inverse=True)
    return first, numbers


class Witnesses:
    """Some rows of labelled points (n, f), each with its copies. Equal ones are pooled."""

    def __init__(self, points: Floats32, codes: Ints, rows: Ints, copies: Floats) -> None:
        first, numbers = distinct(points[rows])
        self._all_points = points
        self._points = points[rows[first]]
        self._votes = np.zeros((len(first), codes.max() + 1), np.float32)
        np.add.at(self._votes, (numbers, codes[rows]), copies)
        # A vector is represented by a row that has its commonest label.
        self._rows = rows[first]
        commonest = codes[rows] == self._votes.argmax(axis=1)[numbers]
        self._rows[numbers[commonest]] = rows[commonest]

    def hear(self, points: Floats32, own: Ints | None = None) -> Testimony:
        """Ask the nearest few. Points that are witnesses themselves pass their `own` classes, so
        that they do not vote for themselves."""
        witnesses, distances = self._nearest(points)
        votes = self._votes[witnesses]
        if own is not None:
            votes[np.arange(len(points)), 0, own] -= 1
        return self._testimony(witnesses, distances, votes)

    def vouch(self, testimony: Testimony) -> Bools:
        """Whether a record's nearest witness has a pure neighbourhood, which the record is in.
        A record that has often been seen exactly as it is needs none."""
        asked, which = np.unique(testimony.witnesses[:, 0], return_inverse=True)
        witnesses, distances = self._nearest(self._all_points[asked])
        theirs = self._testimony(
            witnesses, distances, self._votes[witnesses] * (distances > 0)[:, :, None]
        )
        reach = np.minimum(theirs.farthest, usual_reach(theirs))
        pure = theirs.unanimous[which] & (theirs.likely[which] == testimony.likely)
        vouched: Bools = (pure & (testimony.nearest <= reach[which])) | (testimony.farthest == 0)
        return vouched

    def _nearest(self, points: Floats32) -> tuple[Ints, Floats32]:
        return neighbours(self._points, points, min(WITNESSES + 1, len(self._points)))

    def _testimony(self, witnesses: Ints, distances: Floats32, votes: Floats32) -> Testimony:
        """`votes` is (records, witnesses, classes). Copies of the record itself have a voice each,
        but any other vector has one, however often it was seen."""
        copies = votes.sum(axis=2)
        voices = np.minimum(copies, np.where(distances == 0, WITNESSES, 1))
        heard = (voices.cumsum(axis=1) - voices < WITNESSES) & (voices > 0)
        tally = np.einsum("rwc,rw->rc", votes, heard * voices / copies.clip(1))
        shares = tally / tally.sum(axis=1, keepdims=True).clip(1)
        return Testimony(
            witnesses=self._rows[witnesses],
            shares=shares,
            likely=shares.argmax(axis=1),
            unanimous=(voices.sum(axis=1) >= WITNESSES) & (shares.max(axis=1) >= PURITY),
            nearest=np.where(heard, distances, np.inf).min(axis=1),
            farthest=np.where(heard, distances, 0).max(axis=1),
        )


def usual_reach(testimony: Testimony) -> Floats32:
    """For each record, how far away witnesses usually are in its likely class."""
    reach = np.empty_like(testimony.farthest)
    for code in np.unique(testimony.likely):
        members = testimony.likely == code
        reach[members] = np.quantile(testimony.farthest[members], REACH)
    return reach
