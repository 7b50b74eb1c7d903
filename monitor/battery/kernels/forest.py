"""Decision trees, random forests and bagged trees: which rows and cuts each tree gets."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bytes, Floats32
from monitor.battery.kernels.columns import ROOM, in_chunks, winners
from monitor.battery.kernels.cuts import WORD, Cuts, Gaps, Words, columns_of
from monitor.battery.kernels.lanes import aligned
from monitor.battery.kernels.similarity import by_similarity
from monitor.battery.kernels.tree import BLOCK, Limits, TreeData, add_votes
from monitor.jit import jit

_FINE = 64  # cuts per feature for a tree that looks at every feature


@dataclass(frozen=True)
class ForestKernel:
    """Stands for ``RandomForestClassifier``, and with other defaults for its two relatives.

    All labellings share each tree's bootstrap, cuts and random numbers. A tree that draws
    features gets 16 cuts per feature, and each tree gets other ones, so that the forest
    resolves much finer than its trees.
    """

    n_estimators: int = 100
    bootstrap: bool = True
    max_features: str | float | None = "sqrt"
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_impurity_decrease: float = 0.0

    def predict(
        self, train: Floats32, labellings: Bytes, test: Floats32, classes: int, seed: int
    ) -> Bytes:
        layout = _Layout(train, test, self._features_drawn(train.shape[1]))

        def predict_some(some: Bytes) -> Bytes:
            return winners(self._votes(layout, some, classes, seed).swapaxes(0, 1)).T

        ordered = in_chunks(predict_some, labellings, ROOM // (classes * len(test)))
        return ordered[layout.test_order.argsort()]

    def probabilities(
        self, train: Floats32, labels: Bytes, test: Floats32, classes: int, seed: int
    ) -> Floats32:
        """The mean class shares (m, classes) for one labelling (n,)."""
        layout = _Layout(train, test, self._features_drawn(train.shape[1]))
        shares = np.empty((len(test), classes), np.float32)
        shares[layout.test_order] = self._votes(layout, labels[:, None], classes, seed)[0].T
        return shares / np.float32(self.n_estimators)

    def _features_drawn(self, features: int) -> int:
        match self.max_features:
            case None:
                return features
            case str(rule):
                return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[rule](features)))
            case float(share):
                return max(1, int(share * features))
            case count:
                return min(count, features)

    def _votes(self, layout: "_Layout", labellings: Bytes, classes: int, seed: int) -> Floats32:
        """The class shares of all trees added up (L, classes, m), in the layout's test order."""
        rows = len(labellings)
        by_column = np.array(labellings[layout.train_order].T, np.uint8, order="C")
        votes = aligned((len(by_column), classes, layout.test.shape[1]))
        limits = Limits(
            blocks=layout.blocks_drawn,
            depth=self.max_depth or rows,
            split=max(self.min_samples_split, 2 * self.min_samples_leaf),
            leaf=self.min_samples_leaf,
            gain=float(self.min_impurity_decrease * rows),
        )
        random = np.random.default_rng(seed)
        for _ in range(self.n_estimators):
            drawn = random.integers(rows, size=rows) if self.bootstrap else np.arange(rows)
            sample = layout.sample(np.sort(drawn.astype(np.uint32)), random)
            add_votes(sample, limits, by_column, votes)
        return votes[:, :, : len(layout.test_order)]


def forest_probabilities(
    train: Floats32,
    labels: Bytes,
    test: Floats32,
    classes: int,
    seed: int,
    *,
    trees: int,
    min_samples_leaf: int = 1,
) -> Floats32:
    """A random forest's class probabilities (m, classes), trained on one labelling (n,).

    There may be up to 254 classes.
    """
    forest = ForestKernel(trees, min_samples_leaf=min_samples_leaf)
    return forest.probabilities(train, labels, test, classes, seed)


class _Layout:
    """The rows as trees want them: by column, and sorted, so that a node lies in few words."""

    def __init__(self, train: Floats32, test: Floats32, features_drawn: int) -> None:
        self.train_order, self.test_order = by_similarity(train), by_similarity(test)
        self.train = columns_of(train[self.train_order])
        self.test = columns_of(test[self.test_order])
        self._columns = np.hstack([self.train, self.test])  # of the tree in hand
        self._fixed: Cuts | None = None
        if features_drawn < train.shape[1]:
            self._gaps = Gaps(train, BLOCK)
            self.blocks_drawn = features_drawn
        else:  # with every cut tried, a block may mix features
            cuts = Gaps(train, _FINE).distinct()
            self.blocks_drawn = -(-len(cuts.features) // BLOCK)
            filled = np.arange(self.blocks_drawn * BLOCK).clip(max=len(cuts.features) - 1)
            self._fixed = Cuts(cuts.features[filled], cuts.thresholds[filled])

    def sample(self, drawn: Words, random: np.random.Generator) -> TreeData:
        """One tree's view of the sorted training rows ``drawn``."""
        cuts = self._fixed or self._gaps.draw(random)
        words = self.train.shape[1] // WORD
        filled = np.resize(drawn, words * WORD)
        _gather(self.train, filled, self._columns)
        left = cuts.answers(self._columns)
        by_block = aligned((len(left) // BLOCK, words, BLOCK), np.uint32)
        _interleave(left, by_block)
        unrepeated = np.packbits(np.append(True, filled[1:] != filled[:-1]), bitorder="little")
        seed = int(random.integers(1 << 32))
        return TreeData(drawn, unrepeated.view("<u4"), by_block, left, seed)


@jit
def _gather(columns: Floats32, rows: Words, gathered: Floats32) -> None:
    for feature in range(len(columns)):
        for place, row in enumerate(rows):
            gathered[feature, place] = columns[feature, row]


@jit
def _interleave(left: Words, by_block: Words) -> None:
    for block in range(len(by_block)):
        for word in range(by_block.shape[1]):
            for cut in range(BLOCK):
                by_block[block, word, cut] = left[block * BLOCK + cut, word]
