"""Two small learners that take each entity as one example.

The pool learns from records. Forty hosts of fifty like flows look to it like two thousand examples,
so it fits every wrongly labelled host, and then does worse on other hosts than the labels deserve.
These learners see one flow of each entity, have little to fit, and train on nine tenths of them.
"""

from collections.abc import Iterator

import numpy as np

from monitor.arrays import Bools, Bytes, Floats, Floats32, Ints
from monitor.battery.cross_validation import CrossValidation
from monitor.battery.folds import Blocks, deal
from monitor.battery.kernels import Kernel
from monitor.battery.kernels.forest import ForestKernel
from monitor.battery.kernels.naive_bayes import NaiveBayesKernel
from monitor.battery.metrics import confusions

FOLDS = 10


def entity_learners(validation: CrossValidation, resamples: int) -> dict[str, tuple[Floats, Bytes]]:
    """Each one's confusion matrices up to level 1, and its predictions under the true labelling."""
    labellings = validation.labellings[:, : 1 + resamples]
    learners: dict[str, tuple[Kernel, Floats32]] = {
        "entity_tree": (
            small_tree(validation.classes),
            natural_cuts(validation.features, validation.blocks),
        ),
        "entity_gnb": (NaiveBayesKernel(), validation.features),
    }
    found = {}
    for name, (kernel, points) in learners.items():
        predicted = np.empty_like(labellings)
        for examples, held in entity_folds(
            validation.blocks, np.random.default_rng(validation.seed)
        ):
            predicted[held] = kernel.predict(
                points[examples],
                labellings[examples],
                points[held],
                validation.classes,
                validation.seed,
            )
        counts = confusions(labellings, predicted, validation.classes, validation.blocks.weights)
        found[name] = counts, predicted[:, 0].copy()
    return found


def small_tree(classes: int) -> ForestKernel:
    """A tree that is just deep enough to give each class a leaf."""
    return ForestKernel(1, bootstrap=False, max_features=None, max_depth=(classes - 1).bit_length())


def entity_folds(blocks: Blocks, rng: np.random.Generator) -> Iterator[tuple[Ints, Bools]]:
    """Per fold, one record of each other block, and the records that are held out.

    These folds are not stratified, which would favour the true labelling over its resamples.
    """
    fold_of = deal(blocks.numbers, np.zeros_like(blocks.numbers), FOLDS, rng)
    examples = blocks.examples
    for fold in np.unique(fold_of):
        yield examples[fold_of[examples] != fold], fold_of == fold


def natural_cuts(points: Floats32, blocks: Blocks) -> Floats32:
    """Each column of points (n, f) as 0 or 1, cut where the blocks fall into two groups.

    The cut is Otsu's, which leaves the least variance on its two sides. No label plays a part in
    it, so wrong labels cannot move it.

    >>> points = np.float32([[1], [2], [3], [4], [20], [21]])
    >>> natural_cuts(points, Blocks.within(None, np.zeros(6, int))).ravel().tolist()
    [0.0, 0.0, 0.0, 0.0, 1.0, 1.0]
    """
    ordered = np.sort(points[blocks.examples], axis=0).astype(float)
    below = np.arange(1, len(ordered))[:, None]
    offsets = (ordered - ordered.mean(axis=0)).cumsum(axis=0)[:-1]
    last = (offsets**2 / (below * (len(ordered) - below))).argmax(axis=0)
    columns = np.arange(points.shape[1])
    cuts = (ordered[last, columns] + ordered[last + 1, columns]) / 2
    return np.asarray(points > cuts, dtype=np.float32)
