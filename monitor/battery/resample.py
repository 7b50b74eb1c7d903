"""The labellings that a battery is scored on."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bytes, Floats, Ints
from monitor.battery.folds import Blocks, renumbered
from monitor.battery.metrics import confusions, mcc
from monitor.config.battery import BatterySettings
from monitor.jit import inline, jit

_Places: TypeAlias = NDArray[np.uint32]
"""Unsigned, which spares Numba's check for negative indices."""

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


class _Decisions(NamedTuple):
    labels: Bytes
    groups: _Places  # numbered from 0
    weights: Floats


class _Draw(NamedTuple):
    """What one resample draws from, and its working memory."""

    candidates: _Places  # the decisions that take part, class by class
    bounds: Ints  # (classes + 1,) where each class starts among them
    counts: Ints  # (classes,) how many of each are drawn
    starts: _Places  # (groups + 1,)
    givers: _Places  # those drawn, by group and then by class
    takers: _Places  # the same, shuffled within each group


def _shuffled(labels: Bytes, groups: Ints, weights: Floats, settings: BatterySettings) -> Bytes:
    """(labellings, decisions)"""
    labellings = np.tile(labels, (1 + len(settings.levels) * settings.resamples, 1))
    by_level = labellings[1:].reshape(len(settings.levels), settings.resamples, len(labels))
    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    mixed = np.flatnonzero(np.isin(groups, groups[labels != labels[firsts][groups]]))
    decisions = _Decisions(labels, groups.astype(np.uint32), weights)
    sizes = np.unique(labels[mixed], return_counts=True)[1]
    for level, resamples in zip(settings.levels, by_level, strict=True):
        rng = np.random.default_rng([settings.seed, *level.as_integer_ratio()])
        counts = np.rint(level * sizes).clip(1).astype(np.int64)
        draw = _Draw(
            mixed[labels[mixed].argsort(kind="stable")].astype(np.uint32),
            np.append(0, sizes.cumsum()),
            counts,
            np.empty(len(firsts) + 1, np.uint32),
            *np.empty((2, counts.sum()), np.uint32),
        )
        for labelling in resamples if len(mixed) else ():
            for _ in range(ATTEMPTS):
                if _shuffle(decisions, draw, rng.random((2, len(draw.givers))), labelling):
                    break
    return labellings


@jit
def _shuffle(decisions: _Decisions, draw: _Draw, uniform: Floats, labelling: Bytes) -> bool:
    """Make one resample in `labelling`, from `uniform` (2, drawn) numbers. Say if it differs."""
    _draw_by_group(decisions.groups, draw, uniform[0])
    start = 0
    for stop in draw.starts[:-1]:
        _sample(draw.takers[start:stop], stop - start, uniform[1, start:])
        start = stop
    # Givers and takers are laid end to end by their weights, and each taker gets the label at its
    # middle. Each class then keeps its weight, as nearly as the sizes allow.
    giver, given, taken, differences = -1, 0.0, 0.0, 0
    for taker in draw.takers:
        weight = decisions.weights[taker]
        taken += weight
        while given < taken - weight / 2:
            giver += 1
            given += decisions.weights[draw.givers[giver]]
        labelling[taker] = decisions.labels[draw.givers[giver]]
        differences += labelling[taker] != decisions.labels[taker]
    return differences > 0


@inline
def _draw_by_group(groups: _Places, draw: _Draw, uniform: Floats) -> None:
    """Fill the givers, and the takers alike, by a counting sort. It leaves in `starts` where each
    group ends."""
    for group in range(len(draw.starts)):
        draw.starts[group] = 0
    drawn = 0
    for label, count in enumerate(draw.counts):
        candidates = draw.candidates[draw.bounds[label] : draw.bounds[label + 1]]
        _sample(candidates, count, uniform[drawn:])
        for decision in candidates[:count]:
            draw.takers[drawn] = decision
            draw.starts[groups[decision] + 1] += 1
            drawn += 1
    for group in range(1, len(draw.starts)):
        draw.starts[group] += draw.starts[group - 1]
    for decision in draw.takers:
        draw.givers[draw.starts[groups[decision]]] = decision
        draw.starts[groups[decision]] += 1
    for place, decision in enumerate(draw.givers):
        draw.takers[place] = decision


@inline
def _sample(items: _Places, count: int, uniform: Floats) -> None:
    """Bring so many random items to the front, in random order: Fisher and Yates's shuffle."""
    for place in range(count):
        other = np.uint64(place + int(uniform[place] * (len(items) - place)))
        items[place], items[other] = items[other], items[place]


def correlations(labellings: Bytes, weights: Floats) -> Floats:
    """Each labelling's correlation with the first.

    This is Matthews' coefficient, and so Pearson's when there are two classes.
    """
    true = np.broadcast_to(labellings[:, :1], labellings.shape)
    counts = confusions(true, labellings, int(labellings.max()) + 1, weights)
    return np.where((labellings == true).all(axis=0), 1, mcc(counts))
