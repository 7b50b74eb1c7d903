"""Intervals that take each labelling decision, and not each record, as one piece of evidence."""

import numpy as np

from monitor.arrays import Bools, Floats, Ints

Z_95 = 1.96
DRAWS = 1000
"""Plausible confusion matrices behind each interval."""


class Bootstrap:
    """A Bayesian bootstrap of records that come in blocks (n,), and count by their weights (n,)."""

    def __init__(self, blocks: Ints, weights: Floats) -> None:
        self._blocks, self._weights = blocks, weights
        # Records that stand alone are drawn cell by cell, which is the same and much quicker.
        self._alone = (np.bincount(blocks)[blocks] == 1) & np.isclose(weights, 1)
        others, self._others = np.unique(blocks[~self._alone], return_inverse=True)
        self._multipliers = np.random.default_rng(1).standard_exponential((len(others), DRAWS))

    def confusions(self, given: Ints, predicted: Ints, classes: int) -> Floats:
        """(draws, given, predicted)

        The prior is one right and one wrong decision, spread over the cells: Jeffreys' for two
        classes. Unlike a plain bootstrap, it leaves doubt about a rare class on which no mistake
        was made. Where each record stands alone, this is the Dirichlet posterior of the matrix.
        """
        rng = np.random.default_rng(0)
        cells, shape = given * classes + predicted, (DRAWS, classes**2)
        alone = np.bincount(cells[self._alone], minlength=classes**2)
        prior = np.where(np.eye(classes), 1 / classes, 1 / (classes * (classes - 1))).ravel()
        if self._alone.all():
            return rng.standard_gamma(alone + prior, shape).reshape(DRAWS, classes, classes)
        filled, places = np.unique(cells[~self._alone], return_inverse=True)
        by_block = np.zeros((len(self._multipliers), len(filled)))
        np.add.at(by_block, (self._others, places), self._weights[~self._alone])
        sizes = [
            decision_size(self._blocks, self._weights, given == label) for label in range(classes)
        ]
        draws = rng.standard_gamma(alone, shape)
        draws[:, filled] += self._multipliers.T @ by_block
        draws += rng.standard_gamma(prior, shape) * np.minimum.outer(sizes, sizes).ravel()
        return np.asarray(draws.reshape(DRAWS, classes, classes))


def decision_size(blocks: Ints, weights: Floats, flags: Bools) -> float:
    """How many records get a flag (n,) at once: the design effect of Kish.

    It is 1 for a flag that is decided record by record, and the size of a block for one that
    is decided block by block.

    >>> hosts = np.arange(100) // 10
    >>> [decision_size(hosts, np.ones(100), one) for one in (hosts < 5, np.arange(100) % 2 == 0)]
    [10.0, 1.0]
    """
    if flags.all() or not flags.any():
        return 1.0
    offsets = flags - np.average(flags, weights=weights)
    by_record = weights @ offsets**2
    by_block = np.sum(np.bincount(blocks, weights * offsets) ** 2)
    flagged = np.bincount(blocks, weights * flags)
    return max(1.0, float(min(by_block / by_record, flagged @ flagged / flagged.sum())))
