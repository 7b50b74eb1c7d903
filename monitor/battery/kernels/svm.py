"""A support vector machine with the RBF kernel, one class against one.

Nearly all of an SVM's time goes into the kernel matrix, which does not depend on the labels. Its
rows are computed when first needed and kept for all labellings and pairs of classes. What is
left is sequential minimal optimisation, with the second-order choice of pairs that Fan, Chen and
Lin describe. It works on signed coefficients: 0 to C in the first class, -C to 0 in the second.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bytes, Floats, Floats32, Ints
from monitor.battery.kernels.columns import winners
from monitor.battery.kernels.distances import SLAB, slabs_of, squared_distances
from monitor.battery.kernels.elementary import at_least, exp
from monitor.battery.kernels.lanes import aligned, full, largest, load, pack, popcount, store, where
from monitor.jit import inline, jit

_CACHED = 1 << 25  # the most entries of the kernel matrix that are kept
_STRIP = 32  # rows that the solver handles side by side
_FLAT = 1e-12  # the least curvature, for rows with the same features
_MOST_STEPS = 10_000_000
_Pairs = Iterator[tuple[int, int, Floats32]]


class _Matrix(NamedTuple):
    """The kernel between the training rows and all rows, the test rows first."""

    train: Floats32
    slabs: Floats32
    gamma: float
    first_train: int
    rows: Floats32  # row i is kept in place i % len(rows)
    kept: Ints  # which row each place holds


class _Problem(NamedTuple):
    """Per row of two classes, filled up to whole strips with rows that cannot move."""

    coefficients: Floats
    lowest: Floats
    highest: Floats
    residuals: Floats  # the row's sign, less its decision value without the intercept
    merits: Floats
    rising: Floats  # the kernel with the row whose coefficient rises
    falling: Floats


@dataclass(frozen=True)
class SvmKernel:
    """Stands for ``SVC``."""

    C: float = 1.0
    gamma: str | float = "scale"
    tol: float = 1e-3

    def predict(
        self, train: Floats32, labellings: Bytes, test: Floats32, classes: int, seed: int
    ) -> Bytes:
        matrix = self._matrix(train, test)
        predictions = np.empty((len(test), labellings.shape[1]), np.uint8)
        for column, labels in enumerate(labellings.T):
            votes = np.zeros((classes, len(test)), np.uint8)
            votes[np.unique(labels)] = 1
            for first, second, decisions in self._pairs(matrix, labels, len(test)):
                wins = decisions > 0
                votes[first] += wins
                votes[second] += ~wins
            predictions[:, column] = winners(votes)
        return predictions

    def decisions(self, train: Floats32, labels: Bytes, test: Floats32) -> _Pairs:
        """For one labelling (n,): each pair of classes, with the test rows' decision values (m,).
        These are positive for the first class, and last until the next pair."""
        return self._pairs(self._matrix(train, test), labels, len(test))

    def _pairs(self, matrix: _Matrix, labels: Bytes, tests: int) -> _Pairs:
        problem = _Problem(*aligned((7, len(labels) + -len(labels) % _STRIP), np.float64))
        decisions, settings = aligned((matrix.first_train,)), (float(self.C), float(self.tol))
        members = {label: np.flatnonzero(labels == label) for label in np.unique(labels).tolist()}
        for first, second in combinations(members, 2):
            rows = np.concatenate([members[first], members[second]])
            _decide(matrix, rows, len(members[first]), *settings, problem, decisions)
            yield first, second, decisions[:tests]

    def _matrix(self, train: Floats32, test: Floats32) -> _Matrix:
        match self.gamma:
            case "scale":
                gamma = 1 / (train.shape[1] * train.var(dtype=np.float64) or 1)
            case "auto":
                gamma = 1 / train.shape[1]
            case given:
                gamma = float(given)
        first_train = len(test) + -len(test) % SLAB
        filled = np.resize(test, (first_train, test.shape[1]))
        slabs = slabs_of(np.vstack([filled, train]))
        width = len(slabs) * SLAB
        rows = aligned((min(len(train), max(1, _CACHED // width)), width))
        points = np.array(train, np.float32, order="C")
        return _Matrix(points, slabs, float(gamma), first_train, rows, np.full(len(rows), -1))


@jit
def _decide(
    matrix: _Matrix,
    rows: Ints,
    positives: int,
    bound: float,
    tolerance: float,
    problem: _Problem,
    decisions: Floats32,
) -> None:
    """Separate the first ``positives`` of the rows from the rest, and score the test rows."""
    size = len(rows) + -len(rows) % _STRIP
    for place in range(size):
        problem.coefficients[place] = problem.rising[place] = problem.falling[place] = 0
        problem.highest[place] = bound if place < positives else 0
        problem.lowest[place] = -bound if positives <= place < len(rows) else 0
        problem.residuals[place] = 1 if place < positives else -1
    intercept = _optimise(matrix, rows, size, tolerance, problem)
    for start in range(0, len(decisions), SLAB):
        store(full(SLAB, np.float32(intercept)), decisions, start)
    for place in range(len(rows)):
        if problem.coefficients[place] != 0:
            kept = _keep(matrix, rows[place])
            for start in range(0, len(decisions), SLAB):
                pull = load(SLAB, matrix.rows, kept, start) * problem.coefficients[place]
                store(load(SLAB, decisions, start) + pull, decisions, start)


@inline
def _optimise(matrix: _Matrix, rows: Ints, size: int, tolerance: float, problem: _Problem) -> float:
    """Move weight between two rows at a time until no pair gains. Return the intercept."""
    coefficients, residuals = problem.coefficients, problem.residuals
    step = top = bottom = 0.0
    for _ in range(_MOST_STEPS):
        top, bottom = _apply(step, size, problem)
        if top - bottom < tolerance:
            break
        up = _find(top, problem.merits)
        _gather(matrix, rows, up, problem.rising)
        down = _find(_rate_partners(top, size, problem), problem.merits)
        _gather(matrix, rows, down, problem.falling)
        headroom = problem.highest[up] - coefficients[up]
        legroom = coefficients[down] - problem.lowest[down]
        ideal = (top - residuals[down]) / max(2 - 2 * problem.rising[down], _FLAT)
        step = min(ideal, min(headroom, legroom))
        coefficients[up] = problem.highest[up] if step == headroom else coefficients[up] + step
        coefficients[down] = problem.lowest[down] if step == legroom else coefficients[down] - step
    return (top + bottom) / 2


@inline
def _apply(step: float, size: int, problem: _Problem) -> tuple[float, float]:
    """Update the residuals. Return the largest that can rise and the smallest that can fall."""
    top = negated_bottom = full(_STRIP, -np.inf)
    for start in range(0, size, _STRIP):
        change = load(_STRIP, problem.rising, start) - load(_STRIP, problem.falling, start)
        residual = load(_STRIP, problem.residuals, start) - step * change
        store(residual, problem.residuals, start)
        coefficient = load(_STRIP, problem.coefficients, start)
        merit = where(coefficient < load(_STRIP, problem.highest, start), residual, -np.inf)
        store(merit, problem.merits, start)
        can_fall = coefficient > load(_STRIP, problem.lowest, start)
        top = at_least(top, merit)
        negated_bottom = at_least(negated_bottom, where(can_fall, 0 - residual, -np.inf))
    return largest(top), -largest(negated_bottom)


@inline
def _rate_partners(top: float, size: int, problem: _Problem) -> float:
    """Put in ``merits`` what each row would gain as the falling one, and return the most."""
    best = full(_STRIP, 0.0)
    for start in range(0, size, _STRIP):
        gap = at_least(top - load(_STRIP, problem.residuals, start), 0.0)
        curvature = at_least(2 - 2 * load(_STRIP, problem.rising, start), _FLAT)
        can_fall = load(_STRIP, problem.coefficients, start) > load(_STRIP, problem.lowest, start)
        merit = where(can_fall, gap * gap / curvature, -1)
        store(merit, problem.merits, start)
        best = at_least(best, merit)
    return float(largest(best))


@inline
def _find(merit: float, merits: Floats) -> int:
    start = 0
    while pack(load(_STRIP, merits, start) == merit) == 0:
        start += _STRIP
    matches = pack(load(_STRIP, merits, start) == merit)
    return int(start + popcount((matches & -matches) - 1))


@inline
def _gather(matrix: _Matrix, rows: Ints, place: int, kernel: Floats) -> None:
    """The kernel between one of the rows and all of them."""
    kept = matrix.rows[_keep(matrix, rows[place])]
    for other in range(len(rows)):
        kernel[other] = kept[np.uint64(matrix.first_train + rows[other])]


@inline
def _keep(matrix: _Matrix, row: int) -> int:
    """Make sure that a training row's kernel is kept, and return its place."""
    place = row % len(matrix.rows)
    if matrix.kept[place] != row:
        matrix.kept[place] = row
        for slab in range(len(matrix.slabs)):
            squares = squared_distances(matrix.slabs, slab, matrix.train, row)
            store(exp(squares * -matrix.gamma), matrix.rows, place, slab * SLAB)
    return place
