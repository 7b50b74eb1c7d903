"""How many records are disputed when nothing is wrong. Each stream learns its own."""

from collections.abc import Collection, Mapping
from dataclasses import astuple, dataclass

from monitor.arrays import Tree
from monitor.drift.evidence import Belief, around
from monitor.drift.tally import Count

STEADINESS = 200
"""The disputed share of all classes together wanders like the mean of so many records."""
CLASS_STEADINESS = 15
"""The same for a single class, which one burst can fill."""
LEARNED = 3000
"""Once a rate rests on so many records it can only fall, so that slow decay cannot hide in it."""
REMEMBERED = 100_000


@dataclass
class _Rate:
    records: float = 0
    size: float = 0
    mean: float = 0
    usual: float = 0

    def learn(self, disputed: float, among: Count) -> None:
        if among.records:
            self.records += among.records
            self.mean += (
                (disputed / among.records - self.mean) * among.size / (self.size + among.size)
            )
            self.usual = self.mean if self.size < LEARNED else min(self.usual, self.mean)
            self.size = min(self.size + among.size, REMEMBERED)


class Baseline:
    """Two rates for each likely class. Steady noise disputes a share of the class's own records,
    and an overlap a share of the other classes' records, however few of its own there are."""

    def __init__(self, min_rise: float) -> None:
        self._min_rise = min_rise
        self._noise: dict[str, _Rate] = {}
        self._overlap: dict[str, _Rate] = {}

    @property
    def size(self) -> float:
        """How many records it rests on."""
        return sum(rate.size for rate in self._noise.values())

    def healthy(self, counts: Mapping[str, Count], classes: Collection[str]) -> Belief:
        """What these of a batch's classes together would show without a fault."""
        known = 10 + self.size
        overall = (1 + sum(rate.size * rate.usual for rate in self._noise.values())) / known
        total = sum(count.records for count in counts.values())
        by_noise = by_overlap = records = 0.0
        for name in classes:
            noise, own = self._noise.get(name, _Rate()), counts[name].records
            by_noise += own * (noise.size * noise.usual + 20 * overall) / (noise.size + 20)
            by_overlap += (total - own) * self._overlap.get(name, _Rate()).usual
            records += own
        mean = 1.25 * max(by_noise, by_overlap) / records + self._min_rise / 5
        return Belief(min(mean, 0.9), 1 / (1 / STEADINESS + 1 / known))

    def healthy_class(self, counts: Mapping[str, Count], name: str) -> Belief:
        """The same for one class. While it is quiet, a few intruders are all that looks like it,
        and an overlap too small to have shown so far is enough to bring those."""
        overlap = self._overlap.get(name, _Rate())
        intruders = _others(counts, name).records * (overlap.usual + 2 / (overlap.records + 1000))
        mean = max(self.healthy(counts, [name]).mean, 2 * intruders / counts[name].records)
        return Belief(min(mean, 0.9), CLASS_STEADINESS)

    def raised(self, healthy: Belief) -> Belief:
        """The smallest fault that matters."""
        return around(1.25 * healthy.mean + self._min_rise)

    def learn(self, counts: Mapping[str, Count], classes: Collection[str]) -> None:
        """Add a healthy batch, and keep only `classes`."""
        self._noise = {name: self._noise.get(name, _Rate()) for name in classes}
        self._overlap = {name: self._overlap.get(name, _Rate()) for name in classes}
        for name in classes:
            own = counts.get(name, Count.pooled([]))
            self._noise[name].learn(own.rate * own.records, own)
            self._overlap[name].learn(own.rate * own.records, _others(counts, name))

    def forget(self) -> None:
        self._noise, self._overlap = {}, {}

    def state(self) -> Tree:
        return {
            name: [list(astuple(noise)), list(astuple(self._overlap[name]))]
            for name, noise in self._noise.items()
        }

    def restore(self, state: Tree) -> None:
        self._noise = {name: _Rate(*noise) for name, (noise, _) in state.items()}
        self._overlap = {name: _Rate(*overlap) for name, (_, overlap) in state.items()}


def _others(counts: Mapping[str, Count], name: str) -> Count:
    return Count.pooled(count for other, count in counts.items() if other != name)
