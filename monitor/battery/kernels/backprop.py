"""Forward pass, gradients and Adam for 16 networks side by side.

The networks see the same rows in the same order, so an input is one scalar for all of them. One
vector, a *tile*, holds a few hidden units of all 16 networks, and is the unit of all the work.

Similar flows agree in most features, and the order within a batch does not matter. So a batch is
sorted by similarity and each row is given as its sparse difference from the one before. Going
forward, the hidden units' input is a running sum. Going back, a difference takes the gradient of
its own row and of all that follow. Equal rows make one *point*, which passes through once.

The weights of a tile are rows of one array, in this order: one per feature, the hidden bias, one
per output, and the outputs' biases (of which every hidden unit keeps the same copy).
"""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Bytes, Floats32, Ints
from monitor.battery.kernels.columns import LANES
from monitor.battery.kernels.cuts import Words
from monitor.battery.kernels.elementary import at_least, exp, log
from monitor.battery.kernels.lanes import (
    ACCUMULATOR,
    Vector,
    fold,
    full,
    load,
    repeat,
    sqrt,
    store,
    where,
)
from monitor.jit import inline, jit

TILE = ACCUMULATOR
UNITS = TILE // LANES

_LEAST_CHANCE = float(np.finfo(np.float32).eps)  # where scikit-learn clips the loss
_MOST_LOSS = -float(np.log(_LEAST_CHANCE))
_TINY = 1e-25  # keeps the moments of dead units from becoming subnormal, which is slow


class Sparse(NamedTuple):
    """A matrix in compressed rows."""

    starts: Words
    columns: Words
    values: Floats32

    @classmethod
    def of(cls, dense: Floats32) -> "Sparse":
        """All axes but the last count as rows."""
        flat, width = dense.ravel(), dense.shape[-1]
        places = np.flatnonzero(flat != 0)
        starts = places.searchsorted(np.arange(0, dense.size + 1, width))
        return cls(starts.astype(np.uint32), (places % width).astype(np.uint32), flat[places])


class Pieces(NamedTuple):
    """Points in pieces that fit the cache. The first difference in each is from 0."""

    rows: Ints
    """(n,) in the order of their points."""
    first_row: Ints
    """(points + 1,) where in ``rows`` each point's rows start."""
    first_point: Ints
    """(pieces + 1,)"""
    by_point: Sparse
    """(points, inputs) differences."""
    by_input: Sparse
    """(pieces x inputs, size of a piece) the same, with each piece transposed."""


class Steps(NamedTuple):
    """What Adam does in one epoch."""

    batch_sizes: Ints
    """(pieces,) the size of the batch that a piece completes, or 0."""
    rates: Floats32
    """(pieces,) the learning rate after that piece, corrected for bias."""
    decay: Floats32
    """(weight rows,) the L2 penalty."""
    beta_1: float
    beta_2: float
    epsilon: float


class Space(NamedTuple):
    hidden: Floats32  # (tiles, size, TILE) activations, then the gradient from each row on
    outputs: Floats32  # (classes, size + UNITS, LANES) logits, then chances, then gradients
    gradients: Floats32  # (tiles, weight rows, TILE)


@jit
def train_epoch(
    pieces: Pieces, steps: Steps, labels: Bytes, state: Floats32, loss: Floats32, space: Space
) -> None:
    """Train on ``labels`` (n, LANES) and put the summed loss in ``loss`` (LANES,).

    ``state`` (3, tiles, weight rows, TILE) holds the weights and Adam's two moments.
    """
    total, weights = full(LANES, np.float32(0)), state[0]
    for piece in range(len(pieces.first_point) - 1):
        _forward(pieces, piece, weights, space)
        _softmax(_size(pieces, piece), space.outputs)
        total += _errors(pieces, piece, labels, space.outputs)
        _backward(pieces, piece, weights, space)
        if steps.batch_sizes[piece]:
            total += _adam(steps, piece, state, space.gradients)
    store(total, loss)


@jit
def infer(pieces: Pieces, weights: Floats32, logits: Floats32, space: Space) -> None:
    """Fill ``logits`` (classes, m, LANES)."""
    for piece in range(len(pieces.first_point) - 1):
        _forward(pieces, piece, weights, space)
        for place in range(_size(pieces, piece)):
            point = pieces.first_point[piece] + place
            for row in pieces.rows[pieces.first_row[point] : pieces.first_row[point + 1]]:
                for label in range(len(logits)):
                    store(load(LANES, space.outputs, label, place), logits, label, row)


@inline
def _size(pieces: Pieces, piece: int) -> int:
    return int(pieces.first_point[piece + 1] - pieces.first_point[piece])


@inline
def _add_product(total: Vector, matrix: Sparse, row: int, dense: Floats32) -> Vector:
    """``total + matrix[row] @ dense``."""
    for place in range(np.uint64(matrix.starts[row]), np.uint64(matrix.starts[row + 1])):
        total += matrix.values[place] * load(TILE, dense, matrix.columns[place])
    return total


@inline
def _shape(space: Space) -> tuple[int, int, int]:
    """Inputs with the bias, outputs, and the first output's class.

    Two classes have one output: the logit of class 0 stays 0, which makes softmax the logistic.
    """
    classes = len(space.outputs)
    outputs = 1 if classes == 2 else classes
    return space.gradients.shape[1] - 2 * outputs, outputs, classes - outputs


@inline
def _forward(pieces: Pieces, piece: int, weights: Floats32, space: Space) -> None:
    inputs, outputs, first = _shape(space)
    size, start = _size(pieces, piece), pieces.first_point[piece]
    for place in range(size):
        store(full(LANES, np.float32(0)), space.outputs, 0, place)
        for output in range(outputs):
            bias = load(LANES, weights, 0, inputs + outputs + output)
            store(bias, space.outputs, first + output, place)
    for tile in range(len(weights)):
        own, stimulus = weights[tile], full(TILE, np.float32(0))
        for place in range(size):
            stimulus = _add_product(stimulus, pieces.by_point, start + place, own)
            hidden = at_least(stimulus, 0.0)
            store(hidden, space.hidden, tile, place)
            for output in range(outputs):
                logit = load(LANES, space.outputs, first + output, place)
                logit += fold(LANES, hidden * load(TILE, own, inputs + output))
                store(logit, space.outputs, first + output, place)


@inline
def _softmax(size: int, outputs: Floats32) -> None:
    """Turn logits into chances, for as many points at a time as a tile has units."""
    for place in range(0, size, UNITS):
        top, total = load(TILE, outputs, 0, place), full(TILE, np.float32(0))
        for label in range(1, len(outputs)):
            top = at_least(top, load(TILE, outputs, label, place))
        for label in range(len(outputs)):
            odds = exp(load(TILE, outputs, label, place) - top)
            store(odds, outputs, label, place)
            total += odds
        scale = 1 / total
        for label in range(len(outputs)):
            store(load(TILE, outputs, label, place) * scale, outputs, label, place)


@inline
def _errors(pieces: Pieces, piece: int, labels: Bytes, outputs: Floats32) -> Vector:
    """Turn chances into the gradient of the cross-entropy, and return the cross-entropy.

    The rows' chances are multiplied, so that one logarithm serves them all. Whenever the product
    gets small, a factor of it is moved into the loss.
    """
    loss = nothing = full(LANES, np.float32(0))
    likelihood = full(LANES, np.float32(1))
    classes = len(outputs)
    for place in range(_size(pieces, piece)):
        point = pieces.first_point[piece] + place
        rows = pieces.rows[pieces.first_row[point] : pieces.first_row[point + 1]]
        for row in rows:
            own, truth = nothing, load(LANES, labels, row)
            for label in range(classes):
                own = where(truth == label, load(LANES, outputs, label, place), own)
            likelihood *= at_least(own, _LEAST_CHANCE)
            small = likelihood < _LEAST_CHANCE
            likelihood = where(small, likelihood * (1 / _LEAST_CHANCE), likelihood)
            loss = where(small, loss + _MOST_LOSS, loss)
        for label in range(classes):
            error = load(LANES, outputs, label, place) * len(rows)
            for row in rows:
                error = where(load(LANES, labels, row) == label, error - 1, error)
            store(error, outputs, label, place)
    return loss - log(likelihood)


@inline
def _backward(pieces: Pieces, piece: int, weights: Floats32, space: Space) -> None:
    inputs, outputs, first = _shape(space)
    size = _size(pieces, piece)
    for tile in range(len(weights)):
        hidden, gradients = space.hidden[tile], space.gradients[tile]
        for output in range(outputs):
            slope = load(TILE, gradients, inputs + output)
            bias_slope = load(LANES, gradients, inputs + outputs + output)
            for place in range(size):
                error = load(LANES, space.outputs, first + output, place)
                slope += repeat(TILE, error) * load(TILE, hidden, place)
                bias_slope += error
            store(slope, gradients, inputs + output)
            store(repeat(TILE, bias_slope), gradients, inputs + outputs + output)
        onward = nothing = full(TILE, np.float32(0))
        for place in range(size - 1, -1, -1):
            gradient = nothing
            for output in range(outputs):
                error = load(LANES, space.outputs, first + output, place)
                gradient += repeat(TILE, error) * load(TILE, weights, tile, inputs + output)
            onward += where(load(TILE, hidden, place) > 0, gradient, 0)
            store(onward, hidden, place)
        for feature in range(inputs):
            slope = load(TILE, gradients, feature)
            slope = _add_product(slope, pieces.by_input, piece * inputs + feature, hidden)
            store(slope, gradients, feature)


@inline
def _adam(steps: Steps, piece: int, state: Floats32, gradients: Floats32) -> Vector:
    """Take one step and clear the gradients. Return the L2 penalty."""
    penalty = nothing = full(LANES, np.float32(0))
    share, rate = 1 / steps.batch_sizes[piece], steps.rates[piece]
    for tile in range(len(gradients)):
        for row in range(gradients.shape[1]):
            decay = steps.decay[row]
            for unit in range(0, TILE, LANES):
                weight = load(LANES, state, 0, tile, row, unit)
                penalty += decay * weight * weight
                slope = (load(LANES, gradients, tile, row, unit) + decay * weight) * share
                mean = load(LANES, state, 1, tile, row, unit) * steps.beta_1 + _TINY
                mean += slope * (1 - steps.beta_1)
                square = load(LANES, state, 2, tile, row, unit) * steps.beta_2 + _TINY
                square += slope * (1 - steps.beta_2) * slope
                weight -= rate * mean / (sqrt(square) + steps.epsilon)
                store(weight, state, 0, tile, row, unit)
                store(mean, state, 1, tile, row, unit)
                store(square, state, 2, tile, row, unit)
                store(nothing, gradients, tile, row, unit)
    return penalty * 0.5
