"""Which records a sample holds.

Every record gets a random key, and a sample is the records with the smallest keys: overall, and
within each class up to a quota. Such samples merge exactly, because the smallest keys of a union
are among the smallest keys of its parts. So a window's sample is as uniform as if it had been
drawn from all its records at once, whatever the rate in each pane.
"""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from monitor.arrays import Bools, Floats, Ints, Texts
from monitor.config.battery import BatterySettings
from monitor.sources.cells import code

WIDE = 512
"""Fields of a record, beyond which the sample shrinks."""
_SMALLEST = 1000


def random_keys(first: int, count: int, seed: int) -> Floats:
    """Keys in [0, 1) for records `first` onward, the same however the stream is cut into chunks."""
    generator = np.random.PCG64(seed)
    generator.advance(first)
    return np.random.Generator(generator).random(count)


def smallest(keys: Floats, count: int) -> Ints:
    """Positions of the `count` smallest keys, ascending."""
    if len(keys) <= count:
        return np.arange(len(keys))
    return np.sort(np.argpartition(keys, count)[:count])


def class_rows(labels: Texts) -> dict[str, Ints]:
    """The positions of each class."""
    distinct, codes = code(labels.tolist())
    classes = cast(list[str], distinct)
    return {label: np.flatnonzero(codes == number) for number, label in enumerate(classes)}


@dataclass(frozen=True)
class Sampler:
    size: int
    least: int
    """No class is cut to fewer records than this."""

    @classmethod
    def of(cls, settings: BatterySettings) -> "Sampler":
        return cls(settings.sample, settings.min_class_records)

    def for_width(self, fields: int) -> "Sampler":
        """Memory grows with records times fields, so very wide records get a smaller sample."""
        size = self.size // max(math.ceil(fields / WIDE), 1)
        return Sampler(max(size, min(self.size, _SMALLEST)), self.least)

    def quota(self, classes: int) -> int:
        """A rare class is topped up to a twentieth of the sample, and all of them to a quarter."""
        return max(self.least, self.size // max(20, 4 * classes))

    def keep(self, labels: Texts, keys: Floats) -> Bools:
        """Every record that the sample of these, with any others, could need."""
        kept = self._quotas(labels, keys)
        kept[smallest(keys, self.size)] = True
        return kept

    def draw(self, labels: Texts, keys: Floats) -> Ints:
        """At most `size` records: each class's quota, then the smallest keys."""
        return smallest(keys - self._quotas(labels, keys), self.size)

    def _quotas(self, labels: Texts, keys: Floats) -> Bools:
        within = np.zeros(len(keys), dtype=bool)
        classes = class_rows(labels)
        for rows in classes.values():
            within[rows[smallest(keys[rows], self.quota(len(classes)))]] = True
        return within
