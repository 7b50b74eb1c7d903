"""Camacho and Wasielewska's four toy data sets: two variables, and two classes of equal size.

The paper shows them only as pictures, so the parameters here are our own.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from monitor.arrays import Floats, Ints

Shape: TypeAlias = Callable[[Ints, np.random.Generator], Floats]


def _squares(shift: float) -> Shape:
    """Two evenly filled unit squares, the second moved this far up and to the right."""

    def points(labels: Ints, rng: np.random.Generator) -> Floats:
        return rng.uniform(size=(len(labels), 2)) + shift * labels[:, None]

    return points


def _crescents(labels: Ints, rng: np.random.Generator) -> Floats:
    """Two half circles that reach into each other without touching."""
    angles = rng.uniform(0, np.pi, len(labels))
    arcs = np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.where(labels[:, None] == 1, [1.0, 0.3] - arcs, arcs)
    return points + rng.normal(scale=0.05, size=points.shape)


TOYS: dict[str, Shape] = {
    "good": _squares(1.2),
    "mid": _squares(0.37),  # Two fifths of each class lie in the overlap.
    "bad": _squares(0),
    "non-linear": _crescents,
}


def toy(name: str, seed: int = 0, records: int = 200) -> dict[str, Floats | Ints]:
    """The columns `x`, `y` and `label` of one of `TOYS`, ready for `pandas.DataFrame`.

    >>> np.bincount(toy("mid")["label"]).tolist()
    [100, 100]
    """
    rng = np.random.default_rng(seed)
    labels = np.arange(records) % 2
    x, y = TOYS[name](labels, rng).T
    return {"x": x, "y": y, "label": labels}
