"""Casas's two stackers: a majority vote, and GML, which trusts accurate learners more."""

import numpy as np

from monitor.arrays import Bytes, Floats


def inner_split(records: int) -> tuple[slice, slice]:
    """The part of a shuffled training fold to learn from, and the third that is held out."""
    held_out = max(1, records // 3)
    return slice(held_out, None), slice(held_out)


def gml_weights(accuracies: Floats, sharpness: float) -> Floats:
    """Weights that grow exponentially with accuracy, and sum to 1 over the first axis.

    >>> gml_weights(np.array([0.99, 0.97, 0.6]), sharpness=50).round(2).tolist()
    [0.73, 0.27, 0.0]
    """
    weights = np.exp(sharpness * (accuracies - accuracies.max(axis=0)))
    return np.asarray(weights / weights.sum(axis=0))


def vote(predictions: Bytes, weights: Floats) -> Bytes:
    """The class with the most weight behind it, and of equals the first.

    (records, labellings), from predictions (bases, records, labellings) and weights (bases,
    labellings).
    """
    winner, most = predictions[0], np.zeros(predictions.shape[1:])
    for candidate in predictions:
        support = np.einsum("brl,bl->rl", predictions == candidate, weights)
        better = (support > most) | ((support == most) & (candidate < winner))
        winner, most = np.where(better, candidate, winner), np.maximum(support, most)
    return np.asarray(winner)
