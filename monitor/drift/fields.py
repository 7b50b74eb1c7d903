"""Notice when an exporter changes a field's unit, drops a field or adds one."""

from collections.abc import Collection

import numpy as np

from monitor.arrays import Tree
from monitor.drift.units import compare, shared_part
from monitor.stored import dump, load
from monitor.windows.sample import Sample

NORM_AFTER = 8
"""Batches for which a change is reported."""
SOME, NEARLY_ALL = 0.1, 0.95


class Fields:
    """Compares each batch with the two before it: a change may fall in the middle of one."""

    def __init__(self) -> None:
        self._recent: list[Sample] = []
        self._reports: dict[str, int] = {}
        """For how many more batches each change is reported."""
        self.absent: list[str] = []
        self._added: list[str] = []

    @property
    def changed(self) -> tuple[str, ...]:
        return tuple(sorted(self._reports))

    @property
    def incomparable(self) -> list[str]:
        """Fields that either the memory or the present lacks."""
        return self.absent + self._added

    def observe(self, sample: Sample, ignored: Collection[str]) -> dict[str, float]:
        """Return the factor of each field whose unit has just changed. `ignored` names the fields
        that the input has, but that are not features."""
        self._reports = {name: left - 1 for name, left in self._reports.items() if left > 1}
        columns, filled = {column.name for column in sample.features.columns}, _filled(sample)
        factors: dict[str, float] = {}
        added, dropped = filled.intersection(self.absent), set()
        for earlier in self._recent:
            steady, rescaled = compare(earlier, sample)
            factors |= rescaled
            # New traffic can lack a field that most records had, but an exporter's change is the
            # only cause when the traffic is the same.
            share = SOME if steady else NEARLY_ALL
            added |= _filled(shared_part(sample, earlier), share) - _filled(earlier)
            dropped |= _filled(shared_part(earlier, sample), share) - filled
        dropped -= set(ignored) - columns
        self._reports |= dict.fromkeys([*added, *dropped, *factors], NORM_AFTER)
        self.absent = sorted((dropped.union(self.absent) - filled) & columns)
        self._added = sorted(added.union(self._added) & self._reports.keys())
        self._recent = [sample] if factors or added or dropped else [*self._recent[-1:], sample]
        return factors

    def state(self) -> Tree:
        return {
            "recent": [dump(sample) for sample in self._recent],
            "reports": dict(self._reports),
            "absent": self.absent,
            "added": self._added,
        }

    def restore(self, state: Tree) -> None:
        self._recent = [load(Sample, sample) for sample in state["recent"]]
        self._reports = dict(state["reports"])
        self.absent, self._added = state["absent"], state["added"]


def _filled(sample: Sample, share: float = 0) -> set[str]:
    """The fields that more than this share of the records have."""
    enough = np.sum(~np.isnan(sample.features.values), axis=0) > share * len(sample)
    return {column.name for at, column in enumerate(sample.features.columns) if enough[at]}
