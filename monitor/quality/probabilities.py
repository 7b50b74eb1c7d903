"""What a forest makes of each record when it has not seen that record's label."""

import numpy as np

from monitor.arrays import Floats32, Ints
from monitor.battery.kernels import forest_probabilities


def out_of_fold(
    points: Floats32,
    codes: Ints,
    random: np.random.Generator,
    *,
    folds: int,
    trees: int,
    leaf: int,
) -> Floats32:
    """Class probabilities (n, classes) for points (n, f) whose classes are `codes` (n,).

    The folds are stratified. There must be at least two points, and at most 256 classes.
    """
    classes = int(codes.max()) + 1
    fold_of = np.empty(len(codes), np.int64)
    fold_of[np.lexsort((random.random(len(codes)), codes))] = np.arange(len(codes)) % folds
    probabilities = np.empty((len(codes), classes), np.float32)
    for fold in np.unique(fold_of):
        held = fold_of == fold
        probabilities[held] = forest_probabilities(
            points[~held],
            codes[~held].astype(np.uint8),
            points[held],
            classes,
            int(random.integers(1 << 31)),
            trees=trees,
            min_samples_leaf=leaf,
        )
    return probabilities
