"""Online learners, which keep their models from pane to pane.

Each predicts a pane before it learns any of that pane's labels. Its p-values come from scoring
those predictions against labels shuffled within each pane, so that following a burst of one class
earns it nothing.

Where the records have entities, a learner is two models. Each learns from half of the entities and
predicts the other half, so that recognising an entity earns it nothing either.
"""

import pickle
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from monitor.arrays import Bytes, Floats32, Ints, Texts
from monitor.battery.folds import Blocks
from monitor.battery.kernels.coverage import ONLINE_KERNELS
from monitor.battery.metrics import confusions, performance
from monitor.battery.pools import Learner
from monitor.battery.prepare import Preparer
from monitor.battery.refit import new_model
from monitor.battery.resample import correlations, resample
from monitor.battery.result import LearnerResult
from monitor.battery.tasks import Task
from monitor.config.battery import BatterySettings
from monitor.records.context import Context
from monitor.records.features import Feature, Features
from monitor.stored import Stored
from monitor.windows.sampling import Sampler

PIECES = 10
"""A new model has no past to predict from, so its first pane is cut into this many."""
FEWEST_PER_PANE = 20
MOST_CLASSES = 128
LIFETIME = 200_000
"""After this many records a model starts again from the stored panes. That bounds its size, and
lets its scales follow the traffic."""


@dataclass(frozen=True)
class _PaneSample:
    """A pane's bounded sample, in random order."""

    number: Annotated[int, Stored("number")]
    features: Annotated[Features, Stored("features")]
    labels: Annotated[Texts, Stored("labels")]
    context: Annotated[Context, Stored("context")]
    """Only what tells entities and twins."""


@dataclass(frozen=True)
class Target:
    """What a battery asks about the newest window."""

    columns: tuple[Feature, ...]
    classes: tuple[str, ...]
    positive: int | None


class OnlineLearners:
    """The panes that one window's online learners learn from, and the learners between batteries.

    Observing only stores a sample. The learning happens in a battery's tasks, and the models are
    kept here as bytes, so that the daemon's own process never runs one. After a restart they are
    trained again from the stored panes.
    """

    _samples: Annotated[tuple[_PaneSample, ...], Stored("panes")]

    def __init__(self, settings: BatterySettings, panes: int) -> None:
        self._settings = settings
        self._panes = panes
        self._samples = ()
        self._models: dict[str, bytes] = {}

    def observe(self, features: Features, labels: Texts, context: Context | None = None) -> None:
        """Take the next pane. The window's panes are kept, and as many before them."""
        number = self._samples[-1].number + 1 if self._samples else 0
        size = Sampler.of(self._settings).for_width(len(features.columns)).size
        quota = max(FEWEST_PER_PANE, size // self._panes)
        rows = np.random.default_rng([self._settings.seed, number]).permutation(len(labels))[:quota]
        context = (context or Context.empty(len(labels))).take(rows)
        entities = {context.entity: context.column(context.entity)} if context.entity else {}
        kept = Context.of(entities, context.entity, context.fingerprints)
        sample = _PaneSample(number, features.take(rows), labels[rows], kept)
        self._samples = (*self._samples, sample)[-2 * self._panes :]

    def task(self, name: str, learner: Learner, target: Target) -> Task:
        """The work that brings one learner up to date. Give its outcome to `keep`.

        Until then the model is gone: after a failure, the next task starts a new one.
        """
        model = self._models.pop(name, None)
        return partial(_advance, model, learner, self._samples, self._panes, target, self._settings)

    def keep(self, name: str, outcome: tuple[bytes, LearnerResult]) -> LearnerResult:
        self._models[name], result = outcome
        return result


def _advance(
    stored: bytes | None,
    learner: Learner,
    samples: Sequence[_PaneSample],
    panes: int,
    target: Target,
    settings: BatterySettings,
) -> tuple[bytes, LearnerResult]:
    context = Context.concat([sample.context for sample in samples])
    model = pickle.loads(stored) if stored else None
    if model is None or not model.suits(target, context.entity):
        model = _Model(learner, samples, target, context.entity, settings)
    halves = _halves(samples, context)
    model.follow(samples, halves, target.classes, first=samples[-1].number - panes + 1)
    return pickle.dumps(model), model.result(samples, target, settings)


def _halves(samples: Sequence[_PaneSample], context: Context) -> list[Ints]:
    """Per pane, each record's half, 0 or 1. It is -1 for the twin of an earlier record.

    An entity's half follows from its name, because a model remembers for longer than the panes.
    """
    labels = np.concatenate([sample.labels for sample in samples])
    blocks = Blocks.within(context, np.unique(labels, return_inverse=True)[1])
    names = context.column(context.entity)
    halves = np.array([zlib.crc32(ascii(name).encode()) % 2 for name in names], dtype=np.int64)
    by_flow = blocks.split | np.equal(names, np.array(None))
    halves = np.where(blocks.first, np.where(by_flow, blocks.flows % 2, halves), -1)
    return np.split(halves, np.cumsum([len(sample.labels) for sample in samples])[:-1])


@dataclass(frozen=True)
class _Prediction:
    """What a model said about some rows of a pane before learning from them."""

    pane: int
    rows: Ints
    given: Bytes
    predicted: Bytes


class _Model:
    """An online learner, with the scales and class numbers that it was taught in.

    A built-in one runs on a kernel, and an added one in River.
    """

    def __init__(
        self,
        learner: Learner,
        samples: Sequence[_PaneSample],
        target: Target,
        entity: str | None,
        settings: BatterySettings,
    ) -> None:
        seen = Features.concat([sample.features for sample in samples], target.columns)
        self._preparer = Preparer.fit(seen)
        self._entity = entity
        self._models = [
            new_model(learner.path, learner.params, settings.seed)
            if learner.added
            else ONLINE_KERNELS[learner.path](**learner.params)
            for _ in range(2 if entity else 1)
        ]
        # Scales that were taken from few records are soon taken again from more.
        self._records_left = LIFETIME if 2 * len(seen) > settings.sample else 2 * len(seen)
        self._classes: dict[str, int] = {}
        self._predictions: list[_Prediction] = []
        self._next_pane = 0

    def suits(self, target: Target, entity: str | None) -> bool:
        return (
            self._records_left > 0
            and (self._preparer.columns, self._entity) == (target.columns, entity)
            and len(self._classes.keys() | target.classes) <= MOST_CLASSES
        )

    def follow(
        self,
        samples: Sequence[_PaneSample],
        halves: Sequence[Ints],
        classes: Sequence[str],
        first: int,
    ) -> None:
        """Predict, then learn, each new pane. Keep the guesses from pane `first` on.

        Only classes that a battery has judged are learned.
        """
        for name in classes:
            self._classes.setdefault(name, len(self._classes))
        for sample, half in zip(samples, halves, strict=True):
            if sample.number < self._next_pane:
                continue
            numbers = np.array([self._classes.get(label, -1) for label in sample.labels], int)
            features = self._preparer.transform(sample.features)
            known = np.flatnonzero((numbers >= 0) & (half >= 0))
            trained = any(len(model.classes_) for model in self._models)
            for rows in np.array_split(known, 1 if trained else PIECES):
                given, side = numbers[rows].astype(np.uint8), half[rows] % len(self._models)
                predicted = self._predict(features[rows], side) if sample.number >= first else None
                if predicted is not None and (said := predicted < MOST_CLASSES).any():
                    self._predictions.append(
                        _Prediction(sample.number, rows[said], given[said], predicted[said])
                    )
                for at, model in enumerate(self._models):
                    model.fit(features[rows[side == at]], given[side == at])
            self._records_left -= len(known)
            self._next_pane = sample.number + 1
        self._predictions = [guess for guess in self._predictions if guess.pane >= first]

    def _predict(self, features: Floats32, side: Ints) -> Bytes:
        """By the model of the other half. `MOST_CLASSES` where that has learned nothing yet."""
        predicted = np.full(len(side), MOST_CLASSES, dtype=np.uint8)
        for at, model in enumerate(reversed(self._models)):
            if len(model.classes_):
                predicted[side == at] = model.predict(features[side == at])
        return predicted

    def result(
        self, samples: Sequence[_PaneSample], target: Target, settings: BatterySettings
    ) -> LearnerResult:
        """Score the guesses on the judged classes. Predicting any other class is a miss."""
        other = len(target.classes)
        judged = np.full(len(self._classes), other, dtype=np.uint8)
        judged[[self._classes[name] for name in target.classes]] = np.arange(other)
        if not any((judged[guess.given] != other).any() for guess in self._predictions):
            raise ValueError("it has not predicted a record of this window yet")
        given = judged[np.concatenate([guess.given for guess in self._predictions])]
        predicted = judged[np.concatenate([guess.predicted for guess in self._predictions])]
        sizes = [len(guess.given) for guess in self._predictions]
        groups = np.repeat(np.arange(len(sizes)), sizes)
        contexts = {sample.number: sample.context for sample in samples}
        context = Context.concat([contexts[one.pane].take(one.rows) for one in self._predictions])
        scored = np.flatnonzero(given != other)
        blocks = Blocks.within(context.take(scored), given[scored])
        labellings = resample(given[scored], groups[scored], blocks, settings)
        repeated = np.broadcast_to(predicted[scored, None], labellings.shape)
        counts = confusions(labellings, repeated, other + 1, blocks.weights)
        performances = performance(counts, settings.metric, target.positive)
        related = correlations(labellings, blocks.weights)
        return LearnerResult.of(performances, related, settings.levels, incremental=True)
