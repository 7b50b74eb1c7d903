"""One multi-layer perceptron: 100 ReLU units, Adam, and batches of 200.

A row's hidden units stay in registers while a product of matrices is added up in them.
A bias is the weight of an input, or of a hidden unit, that is always 1.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bytes, Floats, Floats32, Ints
from monitor.battery.kernels.elementary import at_least, exp, log
from monitor.battery.kernels.lanes import (
    Vector,
    aligned,
    fold,
    full,
    largest,
    load,
    sqrt,
    store,
    unpack,
    where,
)
from monitor.comparison.models.model import ProbabilityModel, softmax
from monitor.jit import inline, jit

# The defaults of `MLPClassifier`.
_UNITS, _BATCH, _EPOCHS, _PATIENCE, _TOLERANCE = 100, 200, 200, 10, 1e-4
_RATE, _BETA_1, _BETA_2, _EPSILON = 1e-3, 0.9, 0.999, 1e-8
_LEAST_CHANCE = float(np.finfo(np.float32).eps)

_LANES = 16
_WIDTH = 112  # the units, the bias, and zeros up to a whole number of vectors
_PIECE = 48  # rows whose hidden units fit the first-level cache
_TINY = 1e-15  # smaller weights become 0, because subnormal numbers are slow


class _Layer(NamedTuple):
    """Each is (inputs, _WIDTH) in the hidden layer, and (outputs, _WIDTH) in the output layer."""

    weights: Floats32
    decay: Floats32  # each weight's L2 penalty
    gradients: Floats32
    means: Floats32  # Adam's two moments
    squares: Floats32


class _Piece(NamedTuple):
    """Some rows of a batch."""

    inputs: Floats32  # (_PIECE, inputs)
    labels: Bytes  # (_PIECE,)
    hidden: Floats32  # (_PIECE, _WIDTH) activations, and then their gradients
    outputs: Floats32  # (outputs, _PIECE) logits, and then their gradients
    deltas: Floats32  # (_WIDTH,) one row's gradients at the hidden units


@dataclass(frozen=True)
class Mlp(ProbabilityModel):
    """``MLPClassifier``, with the same initial weights and batches."""

    alpha: float = 1e-4

    def probabilities(self, train: Floats32, labels: Bytes, test: Floats32, seed: int) -> Floats:
        classes, random = int(labels.max()) + 1, np.random.RandomState(seed)
        outputs = 1 if classes == 2 else classes
        inner, outer = self._layers(train.shape[1], outputs, random)
        _train(_with_bias(train), labels, inner, outer, random)
        logits = np.zeros((len(test), classes))
        logits[:, -outputs:] = (_with_bias(test) @ inner.weights).clip(0) @ outer.weights.T
        return softmax(logits).astype(np.float32).astype(float)

    def _layers(
        self, features: int, outputs: int, random: np.random.RandomState
    ) -> tuple[_Layer, _Layer]:
        """With Glorot's uniform weights."""
        inner = _Layer(*aligned((5, features + 1, _WIDTH)))
        outer = _Layer(*aligned((5, outputs, _WIDTH)))
        bound = math.sqrt(6 / (features + _UNITS))
        inner.weights[:, :_UNITS] = random.uniform(-bound, bound, (features + 1, _UNITS))
        inner.weights[features, _UNITS] = 1
        bound = math.sqrt(6 / (_UNITS + outputs))
        outer.weights[:, : _UNITS + 1] = random.uniform(-bound, bound, (_UNITS + 1, outputs)).T
        inner.decay[:features] = outer.decay[:, :_UNITS] = self.alpha
        return inner, outer


def _with_bias(rows: Floats32) -> Floats32:
    return np.hstack([rows, np.ones((len(rows), 1), np.float32)])


def _train(
    inputs: Floats32, labels: Bytes, inner: _Layer, outer: _Layer, random: np.random.RandomState
) -> None:
    """Until the loss has stopped falling."""
    piece = _Piece(
        inputs=aligned((_PIECE, inputs.shape[1])),
        labels=np.zeros(_PIECE, np.uint8),
        hidden=aligned((_PIECE, _WIDTH)),
        outputs=aligned((len(outer.weights), _PIECE)),
        deltas=aligned((_WIDTH,)),
    )
    order, steps = np.arange(len(inputs)), math.ceil(len(inputs) / _BATCH)
    lowest, stalled = math.inf, 0
    for epoch in range(_EPOCHS):
        order = order[random.permutation(len(order))]
        loss = _epoch(inputs, labels, order, epoch * steps, inner, outer, piece) / len(order)
        lowest, stalled = min(lowest, loss), stalled + 1 if loss > lowest - _TOLERANCE else 0
        if stalled > _PATIENCE:
            break


@jit
def _epoch(
    train: Floats32,
    labels: Bytes,
    order: Ints,
    step: int,
    inner: _Layer,
    outer: _Layer,
    piece: _Piece,
) -> float:
    """One pass over the rows in that order, after so many steps. Returns the summed loss."""
    loss = 0.0
    for first in range(0, len(order), _BATCH):
        size = min(_BATCH, len(order) - first)
        for start in range(first, first + size, _PIECE):
            rows = order[start : min(start + _PIECE, first + size)]
            _forward(train, labels, rows, inner, outer, piece)
            loss += _cross_entropy(piece.outputs, piece.labels, len(rows))
            _backward(len(rows), inner, outer, piece)
        step += 1
        rate = _RATE * math.sqrt(1 - _BETA_2**step) / (1 - _BETA_1**step)
        loss += _adam(inner, size, rate) + _adam(outer, size, rate)
    return loss


@inline
def _add_product(total: Floats32, factors: Floats32, matrix: Floats32) -> None:
    """``total += factors @ matrix[: len(factors)]``, for rows of ``_WIDTH`` units.

    The sum is held in three vectors, because LLVM takes a vector apart lane by lane in a loop
    unless its width is a power of two.
    """
    first, second, third = load(64, total, 0), load(32, total, 64), load(16, total, 96)
    for row in range(len(factors)):
        first += factors[row] * load(64, matrix, row, 0)
        second += factors[row] * load(32, matrix, row, 64)
        third += factors[row] * load(16, matrix, row, 96)
    store(first, total, 0)
    store(second, total, 64)
    store(third, total, 96)


@inline
def _clear(units: Floats32) -> None:
    store(full(_WIDTH, np.float32(0)), units, 0)


@inline
def _forward(
    train: Floats32, labels: Bytes, rows: Ints, inner: _Layer, outer: _Layer, piece: _Piece
) -> None:
    for place, row in enumerate(rows):
        piece.labels[place] = labels[row]
        source, inputs = train[row], piece.inputs[place]
        for feature in range(len(source)):
            inputs[feature] = source[feature]
    for place in range(len(rows)):
        hidden = piece.hidden[place]
        _clear(hidden)
        _add_product(hidden, piece.inputs[place], inner.weights)
        store(at_least(load(_WIDTH, hidden, 0), 0.0), hidden, 0)
        for output in range(len(outer.weights)):
            logit = full(_LANES, np.float32(0))
            for unit in range(0, _WIDTH, _LANES):
                logit += load(_LANES, hidden, unit) * load(_LANES, outer.weights, output, unit)
            piece.outputs[output, place] = _sum(logit)


@inline
def _backward(size: int, inner: _Layer, outer: _Layer, piece: _Piece) -> None:
    """Add the piece's gradients to the layers'. A unit that did not fire gets no gradient."""
    hidden, deltas = piece.hidden, piece.deltas
    for output in range(len(outer.weights)):
        _add_product(outer.gradients[output], piece.outputs[output, :size], hidden)
    for place in range(size):
        _clear(deltas)
        _add_product(deltas, piece.outputs[:, place], outer.weights)
        store(where(load(_WIDTH, hidden, place) > 0, load(_WIDTH, deltas, 0), 0), hidden, place)
    for feature in range(len(inner.weights)):
        _add_product(inner.gradients[feature], piece.inputs[:size, feature], hidden)
        inner.gradients[feature, _UNITS] = 0


@inline
def _cross_entropy(outputs: Floats32, labels: Bytes, size: int) -> float:
    """Turn the logits (outputs, rows) into the gradient of the loss, and return the loss.

    Two classes have one output. The logit of class 0 then stays 0.
    """
    loss, first = 0.0, int(len(outputs) == 1)
    for start in range(0, size, _LANES):
        truth = load(_LANES, labels, start)
        top = full(_LANES, np.float32(0 if first else -np.inf))
        for output in range(len(outputs)):
            top = at_least(top, load(_LANES, outputs, output, start))
        own = total = exp(0 - top) if first else full(_LANES, np.float32(0))
        for output in range(len(outputs)):
            odds = exp(load(_LANES, outputs, output, start) - top)
            store(odds, outputs, output, start)
            own, total = where(truth == first + output, odds, own), total + odds
        real = unpack(_LANES, (1 << min(size - start, _LANES)) - 1)
        loss -= _sum(where(real, log(at_least(own / total, _LEAST_CHANCE)), 0))
        for output in range(len(outputs)):
            chance = load(_LANES, outputs, output, start) / total
            store(where(truth == first + output, chance - 1, chance), outputs, output, start)
    return loss


@inline
def _adam(layer: _Layer, size: int, rate: float) -> float:
    """Take one step for a batch of that size, and clear the gradients. Return the L2 penalty."""
    penalty = nothing = full(_LANES, np.float32(0))
    for row in range(len(layer.weights)):
        for unit in range(0, _WIDTH, _LANES):
            weight = load(_LANES, layer.weights, row, unit)
            shrinking = load(_LANES, layer.decay, row, unit) * weight
            penalty += shrinking * weight
            slope = (load(_LANES, layer.gradients, row, unit) + shrinking) * (1 / size)
            mean = load(_LANES, layer.means, row, unit) * _BETA_1 + slope * (1 - _BETA_1)
            square = load(_LANES, layer.squares, row, unit) * _BETA_2
            square += slope * (1 - _BETA_2) * slope
            weight -= rate * mean / (sqrt(square) + _EPSILON)
            store(nothing, layer.gradients, row, unit)
            store(_flushed(weight, _TINY), layer.weights, row, unit)
            store(_flushed(mean, _TINY**2), layer.means, row, unit)
            store(_flushed(square, _TINY**2), layer.squares, row, unit)
    return _sum(penalty) / 2


@inline
def _flushed(vector: Vector, least: float) -> Vector:
    return where(at_least(vector, 0 - vector) < least, 0, vector)


@inline
def _sum(vector: Vector) -> float:
    return float(largest(fold(1, vector)))
