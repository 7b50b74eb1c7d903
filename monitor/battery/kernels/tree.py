"""One Gini tree per labelling, grown on bit sets.

The rows that go left at each cut are the same for every labelling, and are known as bit sets. A
node is a list of *entries*, each of which names a class, a word of 32 rows, and those of the
word's rows that are in the node and have that class. Then

- the rows of a class that a cut sends left are counted by ``popcount(entry & cut)``, for 32 rows
  and 64 cuts at a time, with no histogram and no sorting;
- a node is split by masking its entries.

Test rows travel down with the training rows, as entries of a class of their own, and collect
their votes at the leaves. So no tree is stored, and a branch that no test row takes is not grown.

The hottest loops index with unsigned integers, which spares Numba's check for negative ones.
"""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Bytes, Floats32, Ints
from monitor.battery.kernels.cuts import WORD, Words
from monitor.battery.kernels.lanes import (
    MOST_PARTIALS,
    Vector,
    aligned,
    finish_popcount,
    floats,
    full,
    join,
    largest,
    load,
    pack,
    partial_popcount,
    popcount,
    store,
    unpack,
    where,
)
from monitor.jit import inline, jit

BLOCK = 16
"""Cuts that are drawn together. In a forest, a block holds the cuts of one feature."""

_SWEEP = 4  # blocks that are scored in one pass over a node's entries
_CUTS = _SWEEP * BLOCK
_TEST = 254  # the class of test rows
_NOBODY = 255  # the class of the rows that fill up the last word
_ROWS = (1 << WORD) - 1  # an entry is (class << 54 | word << 32 | rows)
_WORD_SHIFT, _CLASS_SHIFT = 32, 54


class TreeData(NamedTuple):
    """What one tree may see. Words count the drawn training rows first, then the test rows."""

    rows: Words
    """(drawn,) training rows, in which a bootstrap has repeats."""
    unrepeated: Words
    """(training words,) bit set of the rows that do not repeat an earlier one."""
    left_by_block: Words
    """(blocks, training words, BLOCK) bit sets of the rows that go left, for counting."""
    left_by_cut: Words
    """(cuts, words) the same with the test rows, for splitting."""
    seed: int
    """Under 2**32."""


class Limits(NamedTuple):
    """When to stop. As in scikit-learn, the least sizes count a repeated row once."""

    blocks: int
    """How many a node draws."""
    depth: int
    split: int
    leaf: int
    gain: float
    """The least rise in purity, which is counted in rows."""


class _Space(NamedTuple):
    """Working memory, which one labelling after another uses."""

    labels: Bytes  # of the drawn rows
    entries: Ints  # of the waiting nodes, end to end, each sorted by class
    spare: Ints
    waiting: Ints  # (nodes, 2): where a node's entries start, and its depth
    ends: Ints  # where the entries of each of the node's classes end, after where they start
    sizes: Ints  # the node's rows up to each of those places
    blocks: Words  # all blocks, those drawn for the node first
    scores: Floats32  # (blocks, BLOCK), in the order of ``blocks``
    shares: Floats32  # (classes, test rows) of this tree's leaves
    random: Ints


def add_votes(sample: TreeData, limits: Limits, labellings: Bytes, votes: Floats32) -> None:
    """Grow a tree for each of the ``labellings`` (L, n), and add its leaves' class shares.

    ``votes`` is (L, classes, test rows filled up to whole words).
    """
    blocks, words, _ = sample.left_by_block.shape
    most = sample.left_by_cut.shape[1] * WORD + 2
    space = _Space(
        labels=np.full(words * WORD, _NOBODY, np.uint8),
        entries=np.empty(most, np.int64),
        spare=np.empty(most, np.int64),
        waiting=np.empty((most, 2), np.int64),
        ends=np.zeros(votes.shape[1] + 1, np.int64),
        sizes=np.zeros(votes.shape[1] + 1, np.int64),
        blocks=np.empty(blocks, np.uint32),
        scores=aligned((blocks + _SWEEP, BLOCK)),
        shares=aligned(votes.shape[1:]),
        random=np.empty(1, np.int64),
    )
    _grow_all(sample, limits, labellings, votes, space)


@jit
def _grow_all(
    sample: TreeData, limits: Limits, labellings: Bytes, votes: Floats32, space: _Space
) -> None:
    for column in range(len(labellings)):
        _grow(sample, limits, labellings[column], space)
        _bank(space.shares, votes[column])


@inline
def _bank(shares: Floats32, votes: Floats32) -> None:
    """Move a tree's shares to the votes in one pass. Leaf by leaf, each would miss the cache."""
    for label in range(len(votes)):
        for row in range(0, votes.shape[1], WORD):
            store(load(WORD, votes, label, row) + load(WORD, shares, label, row), votes, label, row)
            store(full(WORD, np.float32(0)), shares, label, row)


@inline
def _grow(sample: TreeData, limits: Limits, labels: Bytes, space: _Space) -> None:
    """Depth first. The node in hand is the last of the waiting ones, and ends at ``stop``."""
    waiting = space.waiting
    stop = _plant(sample, labels, space)
    waiting[0, 0] = waiting[0, 1] = node = 0
    while node >= 0:
        start, depth = waiting[node, 0], waiting[node, 1]
        if _class_of(space.entries[stop - 1]) == _TEST:
            classes, distinct = _survey(sample, start, space)
            cut = -1
            if classes > 1 and distinct >= limits.split and depth < limits.depth:
                cut = _best_cut(sample, limits, classes, distinct, space)
            if cut >= 0:
                middle, stop = _split(sample.left_by_cut, cut, start, stop, space)
                waiting[node + 1, 0] = middle
                waiting[node, 1] = waiting[node + 1, 1] = depth + 1
                node += 1
                continue
            _vote(len(sample.unrepeated), classes, stop, space)
        stop = start
        node -= 1


@inline
def _class_of(entry: int) -> int:
    return entry >> _CLASS_SHIFT


@inline
def _word_of(entry: int) -> int:
    return (entry & ((1 << _CLASS_SHIFT) - 1)) >> _WORD_SHIFT


@inline
def _plant(sample: TreeData, labels: Bytes, space: _Space) -> int:
    """Forget the last labelling, write the root's entries and return their number."""
    space.random[0] = sample.seed
    for block in range(len(space.blocks)):
        space.blocks[block] = block
    for place in range(len(sample.rows)):
        space.labels[place] = labels[sample.rows[place]]
    count = 0
    for label in range(len(space.shares)):
        for word in range(len(sample.unrepeated)):
            rows = pack(load(WORD, space.labels, word * WORD) == label)
            space.entries[count] = label << _CLASS_SHIFT | word << _WORD_SHIFT | rows
            count += rows != 0
    for word in range(len(sample.unrepeated), sample.left_by_cut.shape[1]):
        space.entries[count] = _TEST << _CLASS_SHIFT | word << _WORD_SHIFT | _ROWS
        count += 1
    return count


@inline
def _survey(sample: TreeData, start: int, space: _Space) -> tuple[int, int]:
    """Fill in ``ends`` and ``sizes``. Return how many classes and distinct rows the node has."""
    space.ends[0] = start
    place, previous = np.uint64(start), -1
    classes = size = distinct = 0
    while _class_of(space.entries[place]) != _TEST:
        entry = space.entries[place]
        classes += _class_of(entry) != previous
        previous = _class_of(entry)
        size += popcount(entry & _ROWS)
        distinct += popcount(entry & sample.unrepeated[_word_of(entry)])
        place += np.uint64(1)
        space.ends[np.uint64(classes)], space.sizes[np.uint64(classes)] = place, size
    return classes, distinct


@inline
def _best_cut(sample: TreeData, limits: Limits, classes: int, distinct: int, space: _Space) -> int:
    """The best cut of the drawn blocks, or -1. Drawing goes on while no cut splits the node."""
    size = space.sizes[classes]
    needed = _purity(classes, space) + limits.gain if limits.gain else 0.0
    if needed > size:  # more than two pure sides would have
        return -1
    best, winner, drawn = np.float32(0), 0, 0
    while drawn < limits.blocks or (best == 0 and drawn < len(space.blocks)):
        last = min(drawn + _SWEEP, limits.blocks if drawn < limits.blocks else len(space.blocks))
        _draw_blocks(drawn, last, space)
        blocks = (
            space.blocks[drawn],
            space.blocks[min(drawn + 1, last - 1)],
            space.blocks[min(drawn + 2, last - 1)],
            space.blocks[last - 1],
        )
        scores = _purities(sample, blocks, classes, limits.leaf, space)
        if limits.leaf > 1 and distinct < size:
            left = _count_left(sample, blocks, space.ends[0], space.ends[classes], True, space)
            scores = where((left >= limits.leaf) & (left <= distinct - limits.leaf), scores, 0)
        store(scores, space.scores, drawn)
        top = largest(scores)
        winner = drawn if top > best else winner
        best, drawn = max(best, top), last
    if best == 0 or best < needed:
        return -1
    while pack(load(BLOCK, space.scores, winner) == best) == 0:
        winner += 1
    ties = pack(load(BLOCK, space.scores, winner) == best)
    coin = space.random[0] >> 31
    return int(np.int64(space.blocks[winner]) * BLOCK + _middle_of_run(ties, coin))


@inline
def _draw_blocks(start: int, stop: int, space: _Space) -> None:
    """Steps of a Fisher-Yates shuffle, driven by a 32-bit linear congruential generator."""
    blocks, random = space.blocks, space.random[0]
    for place in range(np.uint64(start), np.uint64(stop)):
        random = (random * 1664525 + 1013904223) & 0xFFFFFFFF
        other = place + np.uint64(random * (len(blocks) - np.int64(place)) >> 32)
        blocks[place], blocks[other] = blocks[other], blocks[place]
    space.random[0] = random


@inline
def _middle_of_run(bits: int, round_up: int) -> int:
    """The middle of the first run of set bits: cuts that tie span a gap between the rows."""
    lowest = bits & -bits
    length: int = popcount(bits & ~(bits + lowest))
    return int(popcount(lowest - 1) + (length - 1 + round_up) // 2)


@inline
def _purity(classes: int, space: _Space) -> float:
    """The sum of the node's squared class sizes, over its size: size x (1 - Gini impurity)."""
    squares = 0
    for run in range(classes):
        squares += (space.sizes[run + 1] - space.sizes[run]) ** 2
    return float(squares / space.sizes[classes])


@inline
def _purities(
    sample: TreeData, blocks: tuple[int, ...], classes: int, least: int, space: _Space
) -> Vector:
    """Per cut, the purity of its two sides added up, or 0 where a side has too few rows."""
    left_size = left_squares = right_squares = full(_CUTS, np.float32(0))
    for run in range(classes):
        left = _count_left(sample, blocks, space.ends[run], space.ends[run + 1], False, space)
        right = space.sizes[run + 1] - space.sizes[run] - left
        left_size += left
        left_squares += left * left
        right_squares += right * right
    right_size = space.sizes[classes] - left_size
    purity = (left_squares * right_size + right_squares * left_size) / (left_size * right_size)
    return where((left_size >= least) & (right_size >= least), purity, 0)


@inline
def _count_left(
    sample: TreeData, blocks: tuple[int, ...], start: int, stop: int, distinct: bool, space: _Space
) -> Vector:
    """Per cut of four blocks, how many rows of the entries from start to stop go left."""
    count = full(_CUTS, np.uint32(0))
    while stop - start > MOST_PARTIALS:
        count += _count_some(sample, blocks, start, start + MOST_PARTIALS, distinct, space)
        start += MOST_PARTIALS
    return floats(count + _count_some(sample, blocks, start, stop, distinct, space))


@inline
def _count_some(
    sample: TreeData, blocks: tuple[int, ...], start: int, stop: int, distinct: bool, space: _Space
) -> Vector:
    table = sample.left_by_block
    partials = full(_CUTS, np.uint32(0))
    for place in range(np.uint64(start), np.uint64(stop)):
        entry = space.entries[place]
        word = _word_of(entry)
        left = join(
            join(load(BLOCK, table, blocks[0], word), load(BLOCK, table, blocks[1], word)),
            join(load(BLOCK, table, blocks[2], word), load(BLOCK, table, blocks[3], word)),
        )
        partials += partial_popcount(
            left & (entry & sample.unrepeated[word] if distinct else entry)
        )
    return finish_popcount(partials)


@inline
def _split(left_by_cut: Words, cut: int, start: int, stop: int, space: _Space) -> tuple[int, int]:
    """Replace a node's entries by its children's. Return where the right child's start and stop."""
    entries, spare, answers = space.entries, space.spare, left_by_cut[cut]
    middle, rights = np.uint64(start), np.uint64(0)
    for place in range(np.uint64(start), np.uint64(stop)):
        entry = entries[place]
        left = entry & answers[_word_of(entry)]
        entries[middle], spare[rights] = entry & ~_ROWS | left, entry ^ left
        middle += np.uint64(left != 0)
        rights += np.uint64(left != entry & _ROWS)
    for place in range(rights):
        entries[middle + place] = spare[place]
    return np.int64(middle), np.int64(middle + rights)  # type: ignore[return-value]


@inline
def _vote(first_word: int, classes: int, stop: int, space: _Space) -> None:
    """Give each test row of a leaf the share that each class has of its training rows."""
    for run in range(classes):
        label = _class_of(space.entries[space.ends[run]])
        share = np.float32((space.sizes[run + 1] - space.sizes[run]) / space.sizes[classes])
        for place in range(space.ends[classes], stop):
            entry = space.entries[place]
            row = (_word_of(entry) - first_word) * WORD
            earned = where(unpack(WORD, entry), share, 0)
            store(load(WORD, space.shares, label, row) + earned, space.shares, label, row)
