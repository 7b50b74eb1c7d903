"""The score: how far the pool's best learner gets from chance toward perfection."""

import math
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.battery.metrics import kappa
from monitor.battery.result import BatteryResult
from monitor.quality.figures import Estimate, Score
from monitor.quality.intervals import Bootstrap
from monitor.windows.sample import Sample
from monitor.windows.sampling import class_rows

EXPLAINED = 0.5
"""Classes with a kappa under this are more confused than told apart."""


def score(battery: BatteryResult, by_record: BatteryResult | None = None) -> Score:
    """(T - T0) / (1 - T0), from 0 to 1, overall and for each class against the rest.

    T is the pool's best kappa on the true labels, and T0 the mean of that statistic over the
    resamples at level 1. Higher is better. It assumes that some learner of the pool can find
    whatever ties the labels to the traffic.

    `by_record` is a battery on the same sample that ignored its twins and entities.
    """
    names, each = battery.classes, np.arange(len(battery.classes))
    slopes = [battery.learners[name].slope for name in battery.confusions]
    blocks = battery.predictions.blocks
    estimate = partial(_estimate, battery, Bootstrap(blocks.numbers, blocks.weights))
    found = Score(
        estimate(each),
        {name: estimate((each != at).astype(int)) for at, name in enumerate(names)},
        max((slope for slope in slopes if slope is not None), default=None),
        resting_on_few={names[label]: count for label, count in blocks.few.items()},
    )
    if by_record is None:
        return replace(found, by_record=found.overall.value) if blocks.by_record else found
    pairs = _by_address(battery, by_record)
    groups = each.copy()
    for one, other in pairs:
        groups[groups == groups[other]] = groups[one]
    remaining, groups = np.unique(groups, return_inverse=True)
    return replace(
        found,
        by_record=float(_corrected(*_best_and_chance(_kappas(by_record, each)))),
        by_address=tuple((names[one], names[other]) for one, other in pairs),
        merged=estimate(groups) if pairs and len(remaining) > 1 else None,
    )


def entities_per_class(sample: Sample) -> dict[str, int]:
    """How many entities carry each class in the sample. Empty if no field names the entities."""
    if sample.context.entity is None:
        return {}
    classes = class_rows(sample.labels)
    return {name: sample.context.count_entities(rows) for name, rows in classes.items()}


def _kappas(battery: BatteryResult, groups: Ints) -> Floats:
    """(members, labellings), when each class is replaced by its group (classes,)."""
    members = np.eye(groups.max() + 1)[groups]
    return kappa(members.T @ battery.predictions.confusions @ members)


def _best_and_chance(kappas: Floats, by_record: bool = True) -> tuple[float, float]:
    """T and T0, from the kappas (learners, labellings).

    T0 is the luck of the best of several learners. On a few dozen entities it is large, and a
    learner that stands well clear of it was not chosen by luck. So there it counts only as much as
    luck is likely to get that far from it: the two-sided normal tail of the resamples.
    """
    best = kappas.max(axis=0)
    chance, spread = best[1:].mean(), best[1:].std()
    if not by_record and spread and best[0] > chance:
        chance *= math.erfc((best[0] - chance) / spread / math.sqrt(2))
    return float(best[0]), float(chance)


def _corrected(value: float, chance: float) -> float:
    return float(np.clip((value - chance) / (1 - chance), 0, 1)) if chance < 1 else 0.0


def _estimate(battery: BatteryResult, bootstrap: Bootstrap, groups: Ints) -> Estimate:
    """The score of the labelling in which each class is replaced by its group (classes,)."""
    kappas, tested = _kappas(battery, groups), battery.predictions
    best, chance = _best_and_chance(kappas, not tested.blocks.repetitive)
    if chance >= 1:  # So few records that the shuffled labels are learned perfectly too.
        return Estimate(0.0, 0.0, 1.0)
    predicted = list(tested.predicted.values())[kappas[:, 0].argmax()]
    plausible = bootstrap.confusions(groups[tested.given], groups[predicted], groups.max() + 1)
    low, high = np.quantile(kappa(plausible), [0.025, 0.975])
    return Estimate(
        _corrected(best, chance),
        _corrected(min(low, best), _best_and_chance(kappas)[1]),
        _corrected(max(high, best), chance),
    )


def _by_address(battery: BatteryResult, by_record: BatteryResult) -> list[tuple[int, int]]:
    """The pairs of classes that are told apart record by record, and not entity by entity."""
    if np.bincount(battery.predictions.blocks.numbers).max() == 1:  # Only twins were kept apart.
        return []
    pairs = list(combinations(range(len(battery.classes)), 2))
    held_out = kappa(_pair_counts(battery, pairs)).max(axis=0)
    counts = _pair_counts(by_record, pairs)
    # Less two standard errors: on a handful of predictions, the best learner is lucky.
    seen = (kappa(counts) - 2 / np.sqrt(counts.sum(axis=(-2, -1)).clip(1))).max(axis=0)
    found = (held_out < EXPLAINED) & (seen - held_out.clip(0) > EXPLAINED / 2)
    return [pair for pair, flag in zip(pairs, found, strict=True) if flag]


def _pair_counts(battery: BatteryResult, pairs: list[tuple[int, int]]) -> Floats:
    """(learners, pairs, 2, 2): the records that are given, and predicted, a class of each pair."""
    counts, at = battery.predictions.confusions[:, 0], np.array(pairs)
    return counts[:, at[:, :, None], at[:, None, :]]
