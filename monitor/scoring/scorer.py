"""Give each record an expected class, a confidence, and whether it is familiar."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from monitor.arrays import Bools, Floats, Floats32, Ints, Texts, distinct
from monitor.battery.folds import Blocks
from monitor.battery.kernels import neighbours
from monitor.battery.metrics import kappa
from monitor.battery.prepare import Preparer
from monitor.quality.chance import CHANCE
from monitor.quality.relevance import informative_columns
from monitor.records.features import Feature, Features
from monitor.scoring import parameters
from monitor.scoring.reference import Reference
from monitor.scoring.trees import Forest, Prediction
from monitor.sources.cells import class_numbers, code
from monitor.windows.sampling import class_rows

Change = tuple[str, str]
"""The class that was expected, and the label that came."""


@dataclass(frozen=True)
class RecordScores:
    """One entry per record."""

    expected: Texts
    """The likeliest class."""
    clear: Bools
    """The label is that class, or is all but ruled out beside it."""
    familiar: Bools
    """It lies among reference records of that class."""
    doubt: Floats32
    """From 0 to 1: how much likelier another class is than its label. 0.5 is just as likely."""
    match: Ints
    """The nearest row of the scorer's reference that has the expected class, or else any."""
    distance: Floats32
    """From that row."""
    points: Floats32
    """(records, dimensions): where distances are measured."""


class Scorer:
    """A forest says which class a record should have, and its nearest neighbours in the reference
    say whether the forest has seen anything like it. Only `columns` play a part.

    Each tree knows half of the entities. So a class is expected of a stranger only where several
    entities agree on it, and of a known entity also where it alone has carried that class.
    """

    def __init__(self, reference: Reference, columns: Sequence[Feature], seed: int) -> None:
        self.reference = reference
        self.columns = tuple(columns)
        self.features = reference.features.aligned(self.columns)
        self.classes, self._codes = _numbered(reference.labels)
        self._numbers = {name: number for number, name in enumerate(self.classes)}
        self._named = reference.context.column(reference.context.entity)
        self._grouped = ~self.counts_alone(reference.labels, self._named)
        self._draw_bags(np.random.default_rng(seed))
        self._learned = informative(self.features, self._codes)
        least = 2 * parameters.NEIGHBOURS  # smaller leaves are too sure where classes overlap
        self._forest = Forest.grow(
            self._learned, self._codes, reference.copies, self._bags, seed, least_weight=least
        )

    def _draw_bags(self, random: np.random.Generator) -> None:
        """Of records that count alone a tree draws half, so one with many copies is in all."""
        shape = (parameters.TREES, len(self.reference))
        self._bags = random.random(shape, np.float32) >= 0.5**self.reference.copies
        hosts = code(self._named[self._grouped].tolist())
        halves = np.tile(np.arange(parameters.TREES) % 2 == 0, (len(hosts.distinct), 1))
        drawn = random.permuted(halves, axis=1)
        self._bags[:, self._grouped] = drawn[hosts.codes].T
        self._trees_of = dict(zip(hosts.distinct, drawn, strict=True))

    def counts_alone(self, classes: Texts, entities: Texts) -> Bools:
        """Whether each record is a unit by itself, because its entity cannot be told from its
        class: the class has only a few, or this one is most of it. So is one with no entity."""
        alone: Bools = ~entities.astype(bool)
        for name, rows in class_rows(classes).items():
            if own := self.main_entities(name):
                alone[rows] |= np.array([entity in own for entity in entities[rows]])
        return alone

    def main_entities(self, name: str) -> Collection[str]:
        """All of a class's entities if they are few, or else the one that is most of it."""
        records = self.entities.get(name, Counter())
        if len(records) < parameters.FEW_ENTITIES:
            return records.keys()
        ((entity, count),) = records.most_common(1)
        return [entity] if count > parameters.MOST * records.total() else []

    def predict(self, features: Features, labels: Texts, entities: Texts) -> Prediction:
        """The forest's part alone. Its class numbers are positions in `classes`."""
        hosts, everyone = code(entities.tolist()), np.ones(parameters.TREES, dtype=bool)
        asked = np.array([self._trees_of.get(host, everyone) for host in hosts.distinct])
        given = class_numbers(labels, self._numbers)
        values = features.aligned(self._learned.columns).values
        return self._forest.predict(values, given, asked[hosts.codes].T)

    def score(self, features: Features, labels: Texts, entities: Texts) -> RecordScores:
        """For at least one record. `entities` has None where a record has none."""
        predicted = self.predict(features, labels, entities)
        expected, points = self.classes[predicted.best], self._preparer.transform(features)
        count = min(parameters.NEIGHBOURS, len(self.reference))
        nearest, distances = neighbours(self._points, points, count)
        alike = self._codes[nearest] == predicted.best[:, None]
        everyone, first = np.arange(len(points)), alike.argmax(axis=1)
        match = nearest[everyone, first]
        return RecordScores(
            expected=expected,
            clear=_is_clear(predicted, expected == labels),
            familiar=alike.any(axis=1) & self._within_reach(match, distances[everyone, first]),
            doubt=(1 + predicted.rival_share - predicted.given_share) / 2,
            match=match,
            distance=distances[everyone, first],
            points=points,
        )

    def precedents(self, scores: RecordScores, labels: Texts, entities: Texts) -> Ints:
        """Each record's match. For a dispute, the nearest row of its own entity and expected class
        if there is one: hosts with like traffic may have been labelled by different rules."""
        found = scores.match.copy()
        foreign = (scores.expected != labels) & (self._named[found] != entities)
        groups = defaultdict(list)
        for row in np.flatnonzero(foreign & scores.familiar).tolist():
            groups[entities[row], scores.expected[row]].append(row)
        for key, rows in groups.items():
            if known := self._rows_by_entity.get(key):
                nearest = neighbours(self._points[known], scores.points[rows], 1)[0][:, 0]
                found[rows] = np.take(known, nearest)
        return found

    @cached_property
    def _rows_by_entity(self) -> dict[tuple[str, str], list[int]]:
        """By entity and class."""
        rows = defaultdict(list)
        for row, key in enumerate(zip(self._named, self.reference.labels, strict=True)):
            rows[key].append(row)
        return rows

    def _within_reach(self, match: Ints, distances: Floats32) -> Bools:
        """Whether a record would be among the nearest neighbours of its match, or nearly. Unlike a
        fixed radius, this suits dense and sparse traffic alike."""
        reach = self._reach
        asked = np.unique(match[(distances > 0) & np.isnan(reach[match])])
        vectors = self._points[self._vectors[0]]
        count = min(parameters.NEIGHBOURS + 1, len(vectors))
        reach[asked] = neighbours(vectors, self._points[asked], count)[1][:, -1]
        within: Bools = (distances == 0) | (parameters.CONFIDENT * distances <= reach[match])
        return within

    @cached_property
    def _reach(self) -> Floats:
        """Filled in as it is needed."""
        return np.full(len(self.reference), np.nan)

    @cached_property
    def _preparer(self) -> Preparer:
        return Preparer.fit(self.features)

    @cached_property
    def _points(self) -> Floats32:
        return self._preparer.transform(self.features)

    @cached_property
    def _vectors(self) -> tuple[Ints, Ints]:
        return distinct(self._points)

    @cached_property
    def support(self) -> Floats:
        """For each reference row, how many records had its features and its label."""
        size = len(self.classes)
        numbers = np.unique(self._vectors[1] * size + self._codes, return_inverse=True)[1]
        return np.bincount(numbers, self.reference.copies).astype(float)[numbers]

    @cached_property
    def out_of_bag(self) -> Prediction:
        """Each record is put to the trees that have not seen it, unless it was seen repeatedly."""
        asked = ~self._bags | ((self.reference.copies > 1) & ~self._grouped)
        return self._forest.predict(self._learned.values, self._codes, asked)

    def agreement(self, classes: Collection[str]) -> float:
        """Among the reference's records of these classes, Cohen's kappa of the labels with what is
        expected of them. 1 for a single class. An entity that is held out whole weighs as it does
        in the score, so one large host that is like no other does not decide it."""
        own = np.flatnonzero(np.isin(self._codes, [self._numbers.get(n, -1) for n in classes]))
        best, given = self.out_of_bag.best[own], self._codes[own]
        if len(np.unique(given)) < 2:
            return 1
        entities = np.where(self._grouped[own], self.reference.context.entities[own], -1 - own)
        weights = Blocks.of(given, entities, own).weights
        counts = np.zeros((len(self.classes),) * 2)
        np.add.at(counts, (given, best), weights)
        return float(kappa(counts))

    @cached_property
    def is_no_better_than_chance(self) -> bool:
        """Whether it has enough of a second class to tell, and cannot predict its own labels."""
        others = sum(self.sizes.values()) - max(self.sizes.values())
        return others >= parameters.LEAST_RECORDS and self.agreement(self.classes) < CHANCE

    @cached_property
    def confusions(self) -> Counter[Change]:
        """How often the reference disputes its own labels, with an entity counting once."""
        return self._mistakes(clear=True)

    @cached_property
    def near_misses(self) -> Counter[Change]:
        """How often it expects another class than its own label, but not clearly."""
        return self._mistakes(clear=False)

    def _mistakes(self, *, clear: bool) -> Counter[Change]:
        predicted, copies = self.out_of_bag, self.reference.copies
        differs = (predicted.best != self._codes) & (predicted.best_share > 0)
        counts, hosts = Counter[Change](), set()
        for row in np.flatnonzero(differs & (_is_clear(predicted, ~differs) == clear)).tolist():
            change = (self.classes[predicted.best[row]], self.reference.labels[row])
            if self._grouped[row]:
                hosts.add((self._named[row], change))
            else:
                counts[change] += int(copies[row])
        return counts + Counter(change for _, change in hosts)

    @cached_property
    def sizes(self) -> dict[str, float]:
        """The reference's records in each class."""
        counts = np.bincount(self._codes, self.reference.copies)
        return dict(zip(self.classes, counts.tolist(), strict=True))

    @cached_property
    def rows_per_class(self) -> dict[str, int]:
        """Like `sizes`, but repeated records count once."""
        return dict(zip(self.classes, np.bincount(self._codes).tolist(), strict=True))

    @cached_property
    def entities(self) -> dict[str, Counter[str]]:
        """For each class, the records of each entity that has carried it."""
        found: dict[str, Counter[str]] = {name: Counter() for name in self.classes}
        rows = np.flatnonzero(self._named.astype(bool))
        labels, copies = self.reference.labels[rows], self.reference.copies[rows].astype(int)
        for label, entity, count in zip(labels, self._named[rows], copies.tolist(), strict=True):
            found[label][entity] += count
        return found


def informative(features: Features, codes: Ints) -> Features:
    """Without the numbers that say nothing about the class, if those are most of the fields. A
    forest that has to pick among them is sure of nothing."""
    scaled = np.nan_to_num(np.arcsinh(features.values), nan=-1)
    kept = informative_columns(scaled, codes) | features.categorical
    if 2 * kept.sum() > len(kept):
        return features
    return features.aligned(list(compress(features.columns, kept)))


def _numbered(labels: Texts) -> tuple[Texts, Ints]:
    names, codes = code(labels.tolist())
    return np.array(names, dtype=object), codes.astype(np.int64)


def _is_clear(predicted: Prediction, agrees: Bools) -> Bools:
    both = np.maximum(predicted.best_share + predicted.given_share, 1 / 2)
    clear: Bools = agrees | (predicted.best_share >= parameters.CONFIDENT * both)
    return clear
