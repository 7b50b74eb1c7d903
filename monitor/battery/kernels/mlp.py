"""The multi-layer perceptron: initial weights, batches, and the stop on a plateau."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Bytes, Floats32, Ints
from monitor.battery.kernels.backprop import (
    TILE,
    UNITS,
    Pieces,
    Space,
    Sparse,
    Steps,
    infer,
    train_epoch,
)
from monitor.battery.kernels.columns import LANES, ROOM, in_chunks, in_groups, present, winners
from monitor.battery.kernels.lanes import aligned
from monitor.battery.kernels.similarity import by_similarity

_PIECE = 60  # points whose hidden tile fits the first-level cache


@dataclass(frozen=True)
class MlpKernel:
    """Stands for ``MLPClassifier`` with one hidden layer, ReLU and Adam.

    All labellings share the initial weights and the batches. Each stops by itself, as in
    scikit-learn, once its loss has not improved for ``n_iter_no_change`` epochs.
    """

    hidden_layer_sizes: int | Sequence[int] = (100,)
    alpha: float = 1e-4
    batch_size: int | str = "auto"
    learning_rate_init: float = 1e-3
    max_iter: int = 200
    tol: float = 1e-4
    n_iter_no_change: int = 10
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8

    def predict(
        self, train: Floats32, labellings: Bytes, test: Floats32, classes: int, seed: int
    ) -> Bytes:
        tests = _pieces(test, by_similarity(test), len(test))
        initial, decay = self._initial_weights(train.shape[1], classes, seed)
        space = Space(
            hidden=aligned((len(initial), _PIECE, TILE)),
            outputs=aligned((classes, _PIECE + UNITS, LANES)),
            gradients=aligned(initial.shape),
        )
        logits = aligned((classes, len(test), LANES))

        def predict_some(some: Bytes) -> Bytes:
            predictions = []
            trained = self._train(train, _Cohort(some, initial), decay, seed, space)
            for weights, occur in zip(trained, present(some, classes), strict=True):
                infer(tests, weights, logits, space)
                absent = np.where(occur, np.float32(0), np.float32(-np.inf))
                predictions.append(winners(logits + absent[:, None]))
            return np.hstack(predictions)[:, : some.shape[1]]

        return in_chunks(predict_some, labellings, max(1, ROOM // initial.size) * LANES)

    def _initial_weights(self, features: int, classes: int, seed: int) -> tuple[Floats32, Floats32]:
        """Glorot's uniform weights (tiles, weight rows, TILE), and each row's L2 penalty."""
        (units,) = np.ravel(self.hidden_layer_sizes)
        outputs = 1 if classes == 2 else classes
        random = np.random.default_rng([seed, 0])
        inner = random.uniform(-1, 1, (features + 1, units)) * np.sqrt(6 / (features + units))
        outer = random.uniform(-1, 1, (outputs, units + 1)) * np.sqrt(6 / (units + outputs))
        weights = np.zeros((features + 1 + 2 * outputs, units + -units % UNITS), np.float32)
        weights[features] = -1  # the units that fill up the last tile never fire
        weights[:-outputs, :units] = np.vstack([inner, outer[:, :-1]])
        weights[-outputs:] = outer[:, -1:]
        tiles = weights.reshape(len(weights), -1, UNITS).swapaxes(0, 1).repeat(LANES, axis=2)
        decay = np.repeat([self.alpha, 0, self.alpha, 0], [features, 1, outputs, outputs])
        return tiles, decay.astype(np.float32)

    def _train(
        self, train: Floats32, cohort: "_Cohort", decay: Floats32, seed: int, space: Space
    ) -> Floats32:
        rows, random = len(train), np.random.default_rng([seed, 1])
        batch = min(rows, 200 if self.batch_size == "auto" else int(self.batch_size))
        similar = by_similarity(train)
        best_loss, stalled = np.full(len(cohort.columns), np.inf), np.zeros_like(cohort.columns)
        for epoch in range(self.max_iter):
            batch_of = random.permutation(rows) // batch
            pieces = _pieces(train, similar[batch_of.argsort(kind="stable")], batch)
            losses = cohort.train(pieces, self._steps(pieces, batch, epoch, decay), space)
            columns, losses = cohort.columns, losses / np.float32(rows)
            improved = losses <= best_loss[columns] - self.tol
            stalled[columns] = np.where(improved, 0, stalled[columns] + 1)
            best_loss[columns] = np.minimum(best_loss[columns], losses)
            cohort.stop((stalled[columns] > self.n_iter_no_change) | (epoch + 1 == self.max_iter))
            if not len(cohort.columns):
                break
        return cohort.trained

    def _steps(self, pieces: Pieces, batch: int, epoch: int, decay: Floats32) -> Steps:
        done = pieces.first_row[pieces.first_point[1:]]
        completes = (done % batch == 0) | (done == done[-1])
        step = epoch * completes.sum() + (done - 1) // batch + 1
        rates = self.learning_rate_init * np.sqrt(1 - self.beta_2**step) / (1 - self.beta_1**step)
        return Steps(
            batch_sizes=completes * ((done - 1) % batch + 1),
            rates=rates.astype(np.float32),
            decay=decay,
            beta_1=float(self.beta_1),
            beta_2=float(self.beta_2),
            epsilon=float(self.epsilon),
        )


class _Cohort:
    """The networks in training, packed into as few groups of lanes as they need."""

    def __init__(self, labellings: Bytes, initial: Floats32) -> None:
        self.columns = np.arange(labellings.shape[1])
        """The labelling of the network in each place."""
        self._labels = in_groups(labellings)
        self._state = aligned((len(self._labels), 3, *initial.shape))
        self._state[:, 0] = initial
        self.trained = aligned((len(self._labels), *initial.shape))
        """The weights (groups, tiles, weight rows, TILE) of those that stopped, by labelling."""

    def train(self, pieces: Pieces, steps: Steps, space: Space) -> Floats32:
        """Run one epoch, and return each network's summed loss."""
        losses = np.empty((-(-len(self.columns) // LANES), LANES), np.float32)
        for labels, state, loss in zip(self._labels, self._state, losses, strict=False):
            train_epoch(pieces, steps, labels, state, loss, space)
        return losses.ravel()[: len(self.columns)]

    def stop(self, stopping: Bools) -> None:
        """Keep these networks' weights, and move the last of the others into their places."""
        places, others = np.flatnonzero(stopping), np.flatnonzero(~stopping)
        _copy_lanes(self._state[:, 0], places, self.trained, self.columns[places])
        vacant, moving = places[places < len(others)], others[others >= len(others)]
        for array in self._state, self._labels:
            _copy_lanes(array, moving, array, vacant)
        self.columns[vacant] = self.columns[moving]
        self.columns = self.columns[: len(others)]


def _copy_lanes(source: NDArray[Any], old: Ints, target: NDArray[Any], new: Ints) -> None:
    source, target = (array.reshape(len(array), -1, LANES) for array in (source, target))
    target[new // LANES, :, new % LANES] = source[old // LANES, :, old % LANES]


def _pieces(rows: Floats32, order: Ints, batch: int) -> Pieces:
    """The rows in that order, as points and pieces that never span two batches."""
    inputs = np.ones((len(order), rows.shape[1] + 1), np.float32)  # the last feeds the bias
    inputs[:, :-1] = rows[order]
    differences = np.diff(inputs, axis=0, prepend=np.float32(0))
    first_row = np.flatnonzero((np.arange(len(order)) % batch == 0) | differences.any(axis=1))
    batch_of = first_row // batch
    place = (np.arange(len(first_row)) - batch_of.searchsorted(batch_of)) % _PIECE
    first_point = np.flatnonzero(place == 0)
    differences = differences[first_row]
    differences[first_point] = inputs[first_row[first_point]]
    transposed = np.zeros((len(first_point), inputs.shape[1], place.max() + 1), np.float32)
    transposed[(place == 0).cumsum() - 1, :, place] = differences
    return Pieces(
        rows=order,
        first_row=np.append(first_row, len(order)),
        first_point=np.append(first_point, len(first_row)),
        by_point=Sparse.of(differences),
        by_input=Sparse.of(transposed),
    )
