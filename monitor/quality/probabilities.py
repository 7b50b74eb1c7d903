"""What a forest makes of each record when it has not seen that record's label."""

from dataclasses import replace
from functools import partial

import numpy as np

from monitor.arrays import Floats32, Ints
from monitor.battery.entities import entity_folds, natural_cuts, small_tree
from monitor.battery.folds import Blocks, deal
from monitor.battery.kernels import forest_probabilities
from monitor.battery.kernels.forest import ForestKernel
from monitor.quality.relevance import informative_columns

FOLDS = 5
LEAVES = (5, 15)
"""Half of the trees have small leaves for detail, and half large ones that noise cannot sway."""
TREES = 24
STEADY = 1000
"""A smaller sample is cross-validated several times, so that no figure hangs on one split."""


def class_probabilities(
    points: Floats32, codes: Ints, blocks: Blocks, random: np.random.Generator
) -> Floats32:
    """Probabilities (n, classes) for points (n, f) whose classes are `codes` (n,).

    An entity that dominates a class is held out too, so that one busy host with a wrong label
    shows. But if it outweighs what is recognised of the rest of its class, it may be all that the
    class really has, and it stays in every fold.
    """
    dominant = blocks.split & (np.bincount(blocks.numbers, blocks.first)[blocks.numbers] > 1)
    whole = _best(points, codes, replace(blocks, split=blocks.split & ~dominant), random)
    recognised = whole.argmax(axis=1) == codes
    needed = np.zeros(len(codes), dtype=bool)
    for code in np.unique(codes[dominant]):
        own, rest = dominant & (codes == code), ~dominant & (codes == code)
        if blocks.weights @ (rest & recognised) < blocks.weights @ own:
            needed |= np.isin(blocks.numbers, blocks.numbers[own])
    if needed.any():
        whole[needed] = _best(points, codes, blocks, random)[needed]
    return whole


def _best(points: Floats32, codes: Ints, blocks: Blocks, random: np.random.Generator) -> Floats32:
    """The probabilities of the learner that predicts held-out blocks best.

    A forest loses its way among many idle columns, so where most are, a second one tries without
    them. Where entities repeat themselves, two more learners take each entity as one example.
    """
    kept = informative_columns(points, codes)
    views = [points, points.compress(kept, axis=1)] if kept.mean() <= 0.5 else [points]
    leaves = LEAVES * min(4, max(1, STEADY // len(codes)))
    forest = partial(
        out_of_fold, codes=codes, random=random, folds=FOLDS, trees=TREES, blocks=blocks
    )
    tries = [np.mean([forest(view, leaf=leaf) for leaf in leaves], axis=0) for view in views]
    classes = int(codes.max()) + 1
    if blocks.repetitive:
        tries += [
            _by_entity(ForestKernel(TREES, min_samples_leaf=3), points, codes, blocks, random),
            _by_entity(small_tree(classes), natural_cuts(points, blocks), codes, blocks, random),
        ]
    labelled = np.eye(classes)[codes]
    best: Floats32 = min(
        tries, key=lambda one: float(blocks.weights @ np.sum((one - labelled) ** 2, axis=1))
    )
    return best


def _by_entity(
    forest: ForestKernel, points: Floats32, codes: Ints, blocks: Blocks, random: np.random.Generator
) -> Floats32:
    classes, labels = int(codes.max()) + 1, codes.astype(np.uint8)
    probabilities = np.empty((len(codes), classes), np.float32)
    for examples, held in entity_folds(blocks, random):
        seed = int(random.integers(1 << 31))
        probabilities[held] = forest.probabilities(
            points[examples], labels[examples], points[held], classes, seed
        )
    return probabilities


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
    fold_of = deal(blocks.units, codes, folds, random)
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
