"""The labellings that a battery is scored on."""

import numpy as np

from monitor.arrays import Bytes, Floats, Ints
from monitor.battery.folds import Blocks, renumbered
from monitor.battery.metrics import confusions, mcc
from monitor.config.battery import BatterySettings

ATTEMPTS = 300
"""How often a shuffle that changed no label is drawn again."""


def resample(labels: Bytes, groups: Ints, blocks: Blocks, settings: BatterySettings) -> Bytes:
    """(records, 1 + levels * resamples): the true labelling, then each level's resamples.

    What moves is a decision: the records of one block that share a label. A resample at level q
    draws a share q of each class's decisions, at least one, and shuffles the labels among those
    drawn. No label leaves its group, which is a fold or a pane, so a group of one class takes no
    part. A block that spans groups moves as one, in the group of its first record. A level's
    resamples do not depend on which other levels run.
    """
    groups = groups[blocks.examples][blocks.numbers]
    keys = np.column_stack([blocks.numbers, labels]).astype(np.int64)
    decisions, firsts = renumbered(np.ravel_multi_index(tuple(keys.T), keys.max(axis=0) + 1))
    weights = np.bincount(decisions, blocks.weights).astype(float)
    return _shuffled(labels[firsts], groups[firsts], weights, settings).T[decisions].copy()


def _shuffled(labels: Bytes, groups: Ints, weights: Floats, settings: BatterySettings) -> Bytes:
    """(labellings, decisions)"""
    labellings = np.tile(labels, (1 + len(settings.levels) * settings.resamples, 1))
    by_level = labellings[1:].reshape(len(settings.levels), settings.resamples, len(labels))
    group_of = np.unique(groups, return_inverse=True)[1]
    group_of = group_of.astype(np.min_scalar_type(group_of.max()))  # Small types sort faster.
    first_label = labels[np.unique(group_of, return_index=True)[1]]
    mixed = np.isin(group_of, group_of[labels != first_label[group_of]])
    classes = [np.flatnonzero(mixed & (labels == label)) for label in np.unique(labels[mixed])]
    even = np.allclose(weights, weights[0])
    for level, resamples in zip(settings.levels, by_level, strict=True):
        rng = np.random.default_rng([settings.seed, *level.as_integer_ratio()])
        waiting = np.arange(settings.resamples if classes else 0)
        for _ in range(ATTEMPTS):
            if not len(waiting):
                break
            drawn = np.hstack([_draw(rows, level, len(waiting), rng) for rows in classes])
            sources = _by_group(rng.permuted(drawn, axis=1), group_of)
            targets = _by_group(drawn, group_of)
            if not even:
                sources, targets = _by_weight(targets, sources, weights), sources
            moved = labels[sources]
            resamples[waiting[:, None], targets] = moved
            waiting = waiting[(moved == labels[targets]).all(axis=1)]
    return labellings


def _by_weight(givers: Ints, takers: Ints, weights: Floats) -> Ints:
    """For each taker, the giver at its middle, when both are laid end to end by their weights.

    Each class then keeps its weight, as nearly as the sizes allow.

    >>> _by_weight(np.array([[0, 1, 2]]), np.array([[1, 2, 0]]), np.array([2.0, 1, 1])).tolist()
    [[0, 0, 1]]
    """
    taken = weights[takers].ravel()
    places = np.searchsorted(weights[givers].cumsum(), taken.cumsum() - taken / 2)
    return np.asarray(givers.ravel()[places].reshape(takers.shape))


def _draw(rows: Ints, level: float, times: int, rng: np.random.Generator) -> Ints:
    """(times, drawn): a share of the rows, without replacement."""
    count = max(1, round(level * len(rows)))
    if count == len(rows):
        return np.tile(rows, (times, 1))
    if len(rows) < 500:  # One call for all is quicker here, and one call for each beyond.
        return rng.permuted(np.tile(rows, (times, 1)), axis=1)[:, :count]
    return rows[[rng.choice(len(rows), count, replace=False, shuffle=False) for _ in range(times)]]


def _by_group(rows: Ints, group_of: Ints) -> Ints:
    return np.take_along_axis(rows, np.argsort(group_of[rows], axis=1, kind="stable"), axis=1)


def correlations(labellings: Bytes, weights: Floats) -> Floats:
    """Each labelling's correlation with the first.

    This is Matthews' coefficient, and so Pearson's when there are two classes.
    """
    true = np.broadcast_to(labellings[:, :1], labellings.shape)
    counts = confusions(true, labellings, int(labellings.max()) + 1, weights)
    return np.where((labellings == true).all(axis=0), 1, mcc(counts))
