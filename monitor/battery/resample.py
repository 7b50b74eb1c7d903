"""Folds, and the labellings that a battery is scored on."""

import numpy as np

from monitor.arrays import Bytes, Floats, Ints
from monitor.config.battery import BatterySettings

ATTEMPTS = 300
"""How often a shuffle that changed no label is drawn again."""


def stratified_folds(labels: Bytes, folds: int, rng: np.random.Generator) -> Ints:
    """Deal each class out evenly, in random order. Returns each record's fold.

    There are never more folds than records of the largest class, so that each fold has one of
    those. A class of two or more records is in the training part of every fold.
    """
    shuffled = rng.permutation(len(labels))
    dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]
    fold_of = np.empty(len(labels), dtype=np.int64)
    fold_of[dealt] = np.arange(len(labels)) % min(folds, np.bincount(labels).max())
    return fold_of


def resample(labels: Bytes, groups: Ints, settings: BatterySettings) -> Bytes:
    """(records, 1 + levels * resamples): the true labelling, then each level's resamples.

    A resample at level q draws a share q of each class, at least one record, and shuffles the
    labels among those drawn. No label leaves its group, which is a fold or a pane, so a group of
    one class takes no part. A level's resamples do not depend on which other levels run.
    """
    labellings = np.tile(labels, (1 + len(settings.levels) * settings.resamples, 1))
    by_level = labellings[1:].reshape(len(settings.levels), settings.resamples, len(labels))
    group_of = np.unique(groups, return_inverse=True)[1]
    group_of = group_of.astype(np.min_scalar_type(group_of.max()))  # Small types sort faster.
    first_label = labels[np.unique(group_of, return_index=True)[1]]
    mixed = np.isin(group_of, group_of[labels != first_label[group_of]])
    classes = [np.flatnonzero(mixed & (labels == label)) for label in np.unique(labels[mixed])]
    for level, resamples in zip(settings.levels, by_level, strict=True):
        rng = np.random.default_rng([settings.seed, *level.as_integer_ratio()])
        waiting = np.arange(settings.resamples if classes else 0)
        for _ in range(ATTEMPTS):
            if not len(waiting):
                break
            drawn = np.hstack([_draw(rows, level, len(waiting), rng) for rows in classes])
            sources = _by_group(rng.permuted(drawn, axis=1), group_of)
            targets = _by_group(drawn, group_of)
            moved = labels[sources]
            resamples[waiting[:, None], targets] = moved
            waiting = waiting[(moved == labels[targets]).all(axis=1)]
    return labellings.T.copy()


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


def correlations(labellings: Bytes) -> Floats:
    """Each labelling's correlation with the first, which has the same class counts.

    This is Matthews' coefficient, and so Pearson's when there are two classes.
    """
    shares = np.bincount(labellings[:, 0]) / len(labellings)
    chance = shares @ shares
    kept = (labellings == labellings[:, :1]).sum(axis=0, dtype=np.uint32) / len(labellings)
    return np.asarray((kept - chance) / (1 - chance)) if chance < 1 else kept
