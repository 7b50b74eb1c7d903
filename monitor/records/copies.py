"""Find fields that merely name the label: a copy, a finer or coarser category, a rule id."""

import numpy as np

from monitor.arrays import Bools, Ints, crosstab
from monitor.records.behaviour import FEW_VALUES, Values

DISAGREEMENT = 0.07
_SERIAL = 1e6


def names_the_label(values: Values, classes: Ints, benign: Bools) -> bool:
    """Whether the values, or their gaps, are the classes by other names. This holds in any table.
    `benign` has an entry for each class."""
    if values.gaps.any():
        presence = crosstab(values.gaps.astype(np.int64), classes)
        shares = presence[0] / presence.sum(axis=0)
        # A rule's output may be on only some records of an attack, but it is on no harmless ones.
        on_attacks = benign.any() and shares[benign].max() <= 0.02 and shares.max() >= 0.3
        if on_attacks or _gives_class(presence) or _is_coarser(presence, benign):
            return True
    if not 1 < len(values.distinct) <= values.counts.sum() / 2:
        return False
    counts = crosstab(values.codes[~values.gaps], classes[~values.gaps])
    if not _are_codes(values, counts):
        return False
    return _gives_class(counts) or (counts.shape[1] == len(benign) and _is_coarser(counts, benign))


def avoids(marked: Bools, others: Bools) -> bool:
    """Whether the marked records keep out of the others, beyond chance."""
    expected = marked.sum() * others.mean()
    return bool(expected >= 7 and np.sum(marked & others) <= 0.02 * expected)


def rare_values_give_class(values: Values, classes: Ints) -> bool:
    """Whether the values other than the commonest mostly tell the class, as those of a rule id do
    even when few records have one, or some of the labels are wrong."""
    counts = crosstab(values.codes, classes)
    prior = counts.sum(axis=0) / len(classes)
    counts = np.delete(counts, counts.sum(axis=1).argmax(), axis=0)
    counts = counts[counts.sum(axis=1) >= 5]
    chance = counts.sum(axis=1) @ prior[counts.argmax(axis=1)]
    return bool(len(counts) and counts.max(axis=1).sum() - chance > 0.6 * (counts.sum() - chance))


def _are_codes(values: Values, counts: Ints) -> bool:
    """Words, serial numbers, a numbering, on and off, or numbers whose order means nothing. Two
    values such as 60 and 1,500 are a measurement."""
    distinct = values.distinct
    if values.categorical or (len(distinct) == 2 and distinct[0] == 0):
        return True
    if (distinct != np.floor(distinct)).any():
        return False
    numbering = len(distinct) <= FEW_VALUES and np.ptp(distinct) < len(distinct)
    turns = np.count_nonzero(np.diff(counts.argmax(axis=1)))
    unordered = turns > max(counts.shape[1], len(distinct) / 4) and not values.is_quantity
    return bool(numbering or unordered or distinct[distinct > 0].min(initial=np.inf) >= _SERIAL)


def _gives_class(counts: Ints) -> bool:
    """Whether the value tells the class nearly always, and far better than a guess."""
    sizes = counts.sum(axis=0)
    best = counts.max(axis=1)
    # A value seen once agrees with any label.
    wrong = sizes.sum() - best[best > 1].sum()
    return bool(wrong < min(DISAGREEMENT * sizes.sum(), 0.3 * (sizes.sum() - sizes.max())))


def _is_coarser(counts: Ints, benign: Bools) -> bool:
    """Whether each class has one value, and that groups the classes. A value that marks a small
    attack or two out of many is more likely the trace that they leave."""
    sizes, usual = counts.sum(axis=1), counts.argmax(axis=0)
    steady = counts.max(axis=0) >= (1 - DISAGREEMENT) * counts.sum(axis=0)
    if not steady.all() or len(set(usual)) == 1:
        return False
    of_one_class = np.bincount(usual, minlength=len(sizes)) == 1
    telling = of_one_class[sizes.argmax()] or of_one_class[usual[benign]].any()
    return bool(telling or sizes.max() < 0.8 * sizes.sum())
