"""What a forest makes of each record when it has not seen that record's label."""

import numpy as np

from monitor.arrays import Floats32, Ints
from monitor.battery.folds import Blocks, deal
from monitor.battery.kernels import forest_probabilities


def out_of_fold(
    points: Floats32,
    codes: Ints,
    random: np.random.Generator,
    *,
    folds: int,
    trees: int,
    leaf: int,
    blocks: Blocks | None = None,
) -> Floats32:
    """Class probabilities (n, classes) for points (n, f) whose classes are `codes` (n,).

    The folds are stratified, and keep `blocks` whole.
    There must be at least two points, and at most 256 classes.
    """
    classes = int(codes.max()) + 1
    blocks = blocks or Blocks.within(None, codes)
    fold_of = deal(blocks.numbers, codes, folds, random)
    probabilities = np.empty((len(codes), classes), np.float32)
    for fold in np.unique(fold_of):
        held = fold_of == fold
        training = ~held & blocks.first
        probabilities[held] = forest_probabilities(
            points[training],
            codes[training].astype(np.uint8),
            points[held],
            classes,
            int(random.integers(1 << 31)),
            trees=trees,
            min_samples_leaf=leaf,
        )
    return probabilities
