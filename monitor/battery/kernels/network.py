"""The multi-layer perceptron: initial weights, batches, and the stop on a plateau."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bytes, Floats32, Ints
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

_PIECE = 40  # rows whose hidden tile fits the first-level cache


@dataclass(frozen=True)
class Network:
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
        tests = _pieces(test, by_similarity(test), _PIECE)
        initial, decay = self._initial_weights(train.shape[1], classes, seed)
        space = Space(
            hidden=aligned((len(initial), _PIECE, TILE)),
            outputs=aligned((_PIECE, classes, LANES)),
            gradients=aligned(initial.shape),
        )
        logits = aligned((classes, len(test), LANES))

        def predict_some(some: Bytes) -> Bytes:
            predictions = []
            trained = self._train(train, _Cohort(some, initial), decay, seed, space)
            for weights, labels in zip(trained, in_groups(some), strict=True):
                infer(tests, weights, logits, space)
                absent = np.where(present(labels, classes), np.float32(0), np.float32(-np.inf))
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
        for epoch in range(self.max_iter):
            batch_of = random.permutation(rows) // batch
            pieces = _pieces(train, similar[batch_of.argsort(kind="stable")], batch)
            losses = cohort.train(pieces, self._steps(pieces, batch, epoch, decay), space)
            cohort.review(losses / np.float32(rows), self.tol, self.n_iter_no_change)
            if not cohort.size:
                break
        return cohort.finish()

    def _steps(self, pieces: Pieces, batch: int, epoch: int, decay: Floats32) -> Steps:
        done = pieces.sizes.cumsum()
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
    """The networks in training. The last one takes the lane of one that stops."""

    def __init__(self, labellings: Bytes, initial: Floats32) -> None:
        self.size = labellings.shape[1]
        self._labels = in_groups(labellings)
        self._state = aligned((len(self._labels), 3, *initial.shape))
        self._state[:, 0] = initial
        self._trained = aligned((len(self._labels), *initial.shape))
        self._columns = np.arange(self.size)
        self._best_loss = np.full(self.size, np.inf)  # by column
        self._stalled = np.zeros(self.size, int)

    def train(self, pieces: Pieces, steps: Steps, space: Space) -> Floats32:
        """Run one epoch, and return each network's summed loss."""
        losses = np.empty((-(-self.size // LANES), LANES), np.float32)
        for labels, state, loss in zip(self._labels, self._state, losses, strict=False):
            train_epoch(pieces, steps, labels, state, loss, space)
        return losses.ravel()[: self.size]

    def review(self, losses: Floats32, tolerance: float, patience: int) -> None:
        """Stop the networks whose loss has been on a plateau for too long."""
        columns = self._columns[: self.size]
        improved = losses <= self._best_loss[columns] - tolerance
        self._stalled[columns] = np.where(improved, 0, self._stalled[columns] + 1)
        self._best_loss[columns] = np.minimum(self._best_loss[columns], losses)
        for place in np.flatnonzero(self._stalled[columns] > patience)[::-1]:
            _lane(self._trained, columns[place])[:] = _lane(self._state, place)[0]
            self.size -= 1
            columns[place] = columns[self.size]
            for array in self._state, self._labels:
                _lane(array, place)[:] = _lane(array, self.size)

    def finish(self) -> Floats32:
        """All weights (groups, tiles, weight rows, TILE), in the order of the labellings."""
        for place, column in enumerate(self._columns[: self.size]):
            _lane(self._trained, column)[:] = _lane(self._state, place)[0]
        return self._trained


def _lane(groups: Floats32 | Bytes, place: int | np.integer) -> Floats32 | Bytes:
    """A view of all that belongs to one network."""
    return groups[place // LANES, ..., place % LANES :: LANES]


def _pieces(rows: Floats32, order: Ints, batch: int) -> Pieces:
    """The rows in that order, in pieces that never span two batches."""
    size, count = min(_PIECE, batch), len(order)
    starts = np.flatnonzero(np.arange(count) % batch % size == 0)
    sizes = np.diff(starts, append=count)
    members = order[(starts[:, None] + np.arange(size)).clip(max=count - 1)]
    matrices = np.zeros((len(starts), size, rows.shape[1] + 1), np.float32)
    matrices[:, :, :-1] = np.diff(rows[members], axis=1, prepend=np.float32(0))
    matrices[:, 0, -1] = 1  # the input of the bias
    matrices[np.arange(size) >= sizes[:, None]] = 0
    return Pieces(members, sizes, Sparse.of(matrices), Sparse.of(matrices.swapaxes(1, 2)))
