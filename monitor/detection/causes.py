"""Find the values that set an incident's records apart. No cause is better than a wrong one."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Ints, Texts
from monitor.detection.evidence import Evidence
from monitor.detection.incident import Cause
from monitor.records.context import Context
from monitor.records.values import spell
from monitor.scoring import parameters
from monitor.scoring.reference import Reference
from monitor.windows.sampling import class_rows

Categories = Mapping[tuple[str, float], str]
"""The text behind a categorical feature's hash."""


@dataclass(frozen=True)
class Contrast:
    """An incident's records, beside the rightly labelled ones of its time and those before it."""

    evidence: Evidence
    """From the onset on. Every disputed record in it is the incident's."""
    units: Ints
    """Records that one decision may have labelled share a number."""
    past: Reference
    """From before the onset."""
    threshold: float
    """The log likelihood ratio that rules out chance."""
    scattered: bool
    just_before: Context = field(default_factory=lambda: Context.empty(0))
    """Of the affected classes' last records before the onset."""

    def causes(
        self, hostlike: Collection[str] = (), categories: Mapping[tuple[str, float], str] = {}
    ) -> tuple[Cause, ...]:
        """What changed with the onset goes before what merely describes the records, and on a tie
        context goes before a feature. A `hostlike` field changes with any new traffic."""
        context = self.evidence.sample.context
        fields = [name for name in context.names if name != context.entity]
        changed = [
            cause
            for name in fields
            if name not in hostlike and (cause := self._new(name) or self._lost(name))
        ]
        changed.sort(key=lambda cause: (cause.kind != "new", -cause.share))
        named = {cause.field for cause in changed}
        standing = [
            *self._standing([n for n in fields if n not in named]),
            *self._features(categories),
        ]
        specific = [cause for cause in changed if cause.selective]
        general = [cause for cause in changed if not cause.selective]
        return tuple(specific + general + _best(standing))

    def _new(self, name: str) -> Cause | None:
        """A value that came with the onset, in a field that seldom gets a new one."""
        values = self.evidence.sample.context.column(name)
        value, share = self._commonest(values, self._faulty)
        if value is None or share < parameters.MOST:
            return None
        before = self.past.context.column(name)
        selective = self._separation(values == value, self.units) > 0
        older = self.past.panes < max(1, self.evidence.panes[0] - 1)
        if (before[older | self.past.pinned] == value).any() or not self._is_steady(
            before, selective
        ):
            return None
        if 2 * np.sum(self.just_before.column(name) == value) > len(self.just_before):
            return None
        if not selective and not self._came_at_onset(before, values[self._faulty], value):
            return None
        others = ~self.evidence.disputed
        return Cause(
            name,
            value,
            share,
            "new",
            selective or self._share(values == value, others) < 1 - parameters.MOST,
        )

    def _came_at_onset(self, before: Texts, faulty: Texts, value: str) -> bool:
        """For a value that all records have: whether the first faulty ones had it already, and it
        took the place of another."""
        last = before[self.past.panes == self.past.panes.max(initial=-1)]
        replaced = 2 * np.sum(last.astype(bool) & (last != value)) > len(last)
        at_once = np.mean(faulty[: parameters.LEAST_RECORDS] == value) >= parameters.CONFIDENT
        return bool(replaced and at_once)

    def _is_steady(self, before: Texts, selective: bool) -> bool:
        """Whether the affected classes have had few values, and most panes have brought none. A
        value that is on all records has only its timing for it, so those must be rare."""
        own = np.isin(self.past.labels, list(self._affected))
        values, panes = before[own], self.past.panes[own]
        first: dict[str | None, int] = {}
        for value, pane in zip(values, panes.tolist(), strict=True):
            first[value] = min(pane, first.get(value, pane))
        arrivals = len(set(first.values())) - 1
        most = 1 / 2 if selective else 1 - parameters.CONFIDENT
        return len(first) < parameters.FEW_ENTITIES and arrivals < most * max(1, len(set(panes)))

    def _lost(self, name: str) -> Cause | None:
        """The one value that such traffic used to carry, and that no record carries now. In its
        place is what the new label has always come with, such as no rule at all."""
        now, former = self.evidence.sample.context.column(name), self.evidence.former.column(name)
        present, share = self._commonest(now, self._faulty)
        if share < parameters.MOST or not self._comes_with_label(name, present):
            return None
        carried = Counter(now)
        gone = {v for v, n in Counter(former).items() if carried[v] <= (1 - parameters.MOST) * n}
        vanished = self._faulty & np.array([value in gone for value in former], dtype=bool)
        value, among_vanished = self._commonest(former, vanished)
        share = self._share(former == value, self._faulty)
        if value is None or among_vanished < parameters.MOST or share <= 1 / 2:
            return None
        # A version that has been replaced went from the other classes too.
        elsewhere = ~np.isin(self.past.labels, list(self._affected))
        if (
            np.sum(self.past.context.column(name)[elsewhere] == value)
            > (1 - parameters.MOST) * elsewhere.sum()
        ):
            return None
        return Cause(name, value, share, "lost")

    def _comes_with_label(self, name: str, value: str | None) -> bool:
        """Whether the field merely follows the label: the records that rightly had the new label
        had this value, and those that had the old one did not."""
        had = self.past.context.column(name) == value
        labels = list(set(self.evidence.sample.labels[self._faulty]))
        new, old = (
            had[np.isin(self.past.labels, names)] for names in (labels, list(self._affected))
        )
        follows = new.mean() >= parameters.MOST if len(new) else value is None
        return bool(follows and len(old) and old.mean() <= 1 - parameters.MOST)

    def _standing(self, fields: list[str]) -> Iterator[tuple[float, list[Cause]]]:
        context = self.evidence.sample.context
        for name in fields:
            values = context.column(name)
            value, share = self._commonest(values, self._faulty)
            if value is None or not (separation := self._separation(values == value, self.units)):
                continue
            if not self._comes_with_label(name, value):
                yield separation, [Cause(name, value, share, "context")]
            elif not self.scattered:  # the label's only rule may have begun to match too much
                yield separation, [Cause(name, value, share, "context", selective=False)]
        if hosts := few_hosts(self.evidence):
            named = context.column(context.entity)
            theirs = np.isin(named, [cause.value for cause in hosts])
            if separation := self._separation(theirs, np.arange(len(named))):
                yield separation, hosts

    def _features(self, categories: Categories) -> Iterator[tuple[float, list[Cause]]]:
        features = self.evidence.sample.features
        for column, values in zip(features.columns, features.values.T, strict=True):
            value, share = self._commonest(values, self._faulty & ~np.isnan(values))
            if value is None:
                continue
            number = spell(float(f"{value:.7g}"))
            text = categories.get((column.name, value)) if column.categorical else number
            if text and (separation := self._separation(values == value, self.units)):
                yield separation, [Cause(column.name, text, share, "feature")]

    def _separation(self, carries: Bools, units: Ints) -> float:
        """How much commoner a value is among the faulty records than among the rightly labelled
        ones of the same classes. 0 unless it is common among the one, and that beyond chance."""
        if self._share(carries, self._faulty) < parameters.MOST:
            return 0
        gap = weight = ratio = 0.0
        for faulty, sound in self._comparable:
            own = self.evidence.weights[faulty].sum()
            gap += own * (self._share(carries, faulty) - self._share(carries, sound))
            weight += own
            ratio += _g_statistic(
                [
                    [len(np.unique(units[rows & side])) for side in (carries, ~carries)]
                    for rows in (faulty, sound)
                ]
            )
        return gap / weight if ratio >= self.threshold and 2 * gap > weight else 0

    @cached_property
    def _comparable(self) -> list[tuple[Bools, Bools]]:
        """The faulty and the sound records of each class of which a good part is sound."""
        pairs = []
        for name in self._affected:
            own = self.evidence.expected == name
            if self._share(self._faulty, own) <= parameters.MOST:
                pairs.append((own & self._faulty, own & ~self._faulty))
        return pairs

    @property
    def _faulty(self) -> Bools:
        return self.evidence.disputed

    @cached_property
    def _affected(self) -> list[str]:
        return list(class_rows(self.evidence.expected[self._faulty]))

    def _share(self, marked: Bools, among: Bools) -> float:
        total = self.evidence.weights[among].sum()
        return float(self.evidence.weights[marked & among].sum() / total) if total else 0

    def _commonest(self, values: NDArray[Any], among: Bools) -> tuple[Any, float]:
        return next(iter(_shares(self.evidence, values, among).most_common(1)), (None, 0))


def few_hosts(evidence: Evidence) -> list[Cause]:
    """The entities of the disputed records, the largest first. None if many have bursts: one
    heavy host among many that are affected is no cause."""
    context = evidence.sample.context
    named = context.column(context.entity)
    faulty = evidence.disputed & named.astype(bool)
    if not context.entity or len(set(named[faulty & ~evidence.strays])) >= parameters.FEW_ENTITIES:
        return []
    hosts = _shares(evidence, named, faulty).most_common(parameters.FEW_ENTITIES - 1)
    hosts = [(host, share) for host, share in hosts if share >= (1 - parameters.MOST) / len(hosts)]
    if sum(share for _, share in hosts) < parameters.MOST:
        return []
    return [Cause(context.entity, host, share, "entity") for host, share in hosts]


def _shares(evidence: Evidence, values: NDArray[Any], among: Bools) -> Counter[Any]:
    """Each value's part of the marked records."""
    totals = Counter[Any]()
    weights = evidence.weights[among] / evidence.weights[among].sum()
    for value, weight in zip(values[among].tolist(), weights.tolist(), strict=True):
        totals[value] += weight
    return Counter({value: round(share, 9) for value, share in totals.items()})


def _best(candidates: list[tuple[float, list[Cause]]]) -> list[Cause]:
    """Those that separate about as well as the best one, with context before features."""
    best = max((separation for separation, _ in candidates), default=0)
    close = [one for one in candidates if one[0] >= parameters.MOST * best]
    close.sort(key=lambda one: (one[1][0].kind == "feature", not one[1][0].selective, -one[0]))
    features = [causes[0] for _, causes in close if causes[0].kind == "feature"]
    return [
        cause for _, causes in close if causes[0].kind != "feature" for cause in causes
    ] + features[:2]


def _g_statistic(table: list[list[int]]) -> float:
    """The log likelihood ratio against independence in a table of counts.

    >>> _g_statistic([[10, 10], [5, 5]]), round(_g_statistic([[10, 0], [0, 10]]), 2)
    (0.0, 13.86)
    """
    total = sum(map(sum, table))
    columns = [sum(column) for column in zip(*table, strict=True)]
    return sum(
        count * math.log(count * total / (sum(row) * column))
        for row in table
        for count, column in zip(row, columns, strict=True)
        if count
    )
