"""A classifier two-sample test: whether records are the reference's traffic, or only near it."""

import numpy as np

from monitor.arrays import Bools, Floats32, Ints
from monitor.records.features import Features
from monitor.scoring import parameters
from monitor.scoring.trees import Forest


def discriminator(
    features: Features, marked: Bools, seed: int, leaf: int = 1
) -> tuple[Forest, Floats32]:
    """A forest that tells the marked records, and its out-of-bag share for each being one."""
    bags = np.random.default_rng(seed).random((parameters.TREES, len(features))) < 1 / 2
    forest = Forest.grow(features, marked.astype(np.int64), np.ones(len(marked)), bags, seed, leaf)
    return forest, 1 - forest.votes(features.values, ~bags)[:, 0]


def novelty_gaps(new: Features, old: Features, rows: Ints, matches: Ints, seed: int) -> Floats32:
    """A forest learns to tell `new` from `old`. For each of these `rows` of `new`, this is its
    probability of being new, less that of its match among `old`.

    Of known traffic the forest says just what it says of the match, however much more of that
    traffic there is now. New traffic differs in some field, however little that adds to a distance,
    and the forest finds that field.
    """
    both = Features.concat([new, old], old.columns)
    shares = discriminator(both, np.arange(len(both)) < len(new), seed)[1]
    gaps: Floats32 = shares[rows] - shares[len(new) + matches]
    return gaps
