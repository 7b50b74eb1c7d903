"""River learners that are carried from pane to pane.

Each predicts a pane before it learns any of that pane's labels. Its p-values come from scoring
those predictions against labels shuffled within each pane, so that following a burst of one class
earns it nothing.
"""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from monitor.arrays import Bytes, Texts
from monitor.battery.folds import Blocks
from monitor.battery.metrics import confusions, performance
from monitor.battery.pools import Learner
from monitor.battery.prepare import Preparer
from monitor.battery.refit import new_model
from monitor.battery.resample import correlations, resample
from monitor.battery.result import LearnerResult
from monitor.battery.tasks import Task
from monitor.config.battery import BatterySettings
from monitor.records.features import Feature, Features
from monitor.stored import Stored

BLOCKS = 10
"""A new model has no past to predict from, so its first pane is cut into this many."""
FEWEST_PER_PANE = 20
MOST_CLASSES = 128
LIFETIME = 200_000
"""After this many records a model starts again from the stored panes. That bounds its size, and
lets its scales follow the traffic."""


@dataclass(frozen=True)
class _Lesson:
    """A pane's bounded sample, in random order."""

    number: Annotated[int, Stored("number")]
    features: Annotated[Features, Stored("features")]
    labels: Annotated[Texts, Stored("labels")]


@dataclass(frozen=True)
class Question:
    """What a battery asks about the newest window."""

    columns: tuple[Feature, ...]
    classes: tuple[str, ...]
    positive: int | None


class Carried:
    """The panes that one window's River learners learn from, and the learners between batteries.

    Observing only stores a sample. The learning happens in a battery's tasks, and the models rest
    here as bytes, so that the calling process never runs River. After a restart they are
    trained again from the stored panes.
    """

    _lessons: Annotated[tuple[_Lesson, ...], Stored("panes")]

    def __init__(self, settings: BatterySettings, panes: int) -> None:
        self._settings = settings
        self._panes = panes
        self._lessons = ()
        self._models: dict[str, bytes] = {}

    def observe(self, features: Features, labels: Texts) -> None:
        """Take the next pane. The window's panes are kept, and as many before them."""
        number = self._lessons[-1].number + 1 if self._lessons else 0
        quota = max(FEWEST_PER_PANE, self._settings.sample // self._panes)
        rows = np.random.default_rng([self._settings.seed, number]).permutation(len(labels))[:quota]
        lesson = _Lesson(number, features.take(rows), labels[rows])
        self._lessons = (*self._lessons, lesson)[-2 * self._panes :]

    def task(self, name: str, learner: Learner, question: Question) -> Task:
        """The work that brings one learner up to date. Give its outcome to `keep`.

        Until then the model is gone: after a failure, the next task starts a new one.
        """
        model = self._models.pop(name, None)
        return partial(
            _advance, model, learner, self._lessons, self._panes, question, self._settings
        )

    def keep(self, name: str, outcome: tuple[bytes, LearnerResult]) -> LearnerResult:
        self._models[name], result = outcome
        return result


def _advance(
    stored: bytes | None,
    learner: Learner,
    lessons: Sequence[_Lesson],
    panes: int,
    question: Question,
    settings: BatterySettings,
) -> tuple[bytes, LearnerResult]:
    model = pickle.loads(stored) if stored else None
    if model is None or not model.suits(question):
        model = _Model(learner, lessons, question, settings)
    model.follow(lessons, question.classes, first=lessons[-1].number - panes + 1)
    return pickle.dumps(model), model.result(question, settings)


@dataclass(frozen=True)
class _Guess:
    """What a model said about a pane, or a block of one, before learning from it."""

    pane: int
    given: Bytes
    predicted: Bytes


class _Model:
    """A River model, with the scales and class numbers that it was taught in."""

    def __init__(
        self,
        learner: Learner,
        lessons: Sequence[_Lesson],
        question: Question,
        settings: BatterySettings,
    ) -> None:
        seen = Features.concat([lesson.features for lesson in lessons], question.columns)
        self._preparer = Preparer.fit(seen)
        self._model = new_model(learner.path, learner.params, settings.seed)
        # Scales that were taken from few records are soon taken again from more.
        self._records_left = LIFETIME if 2 * len(seen) > settings.sample else 2 * len(seen)
        self._classes: dict[str, int] = {}
        self._guesses: list[_Guess] = []
        self._next_pane = 0

    def suits(self, question: Question) -> bool:
        return (
            self._records_left > 0
            and self._preparer.columns == question.columns
            and len(self._classes.keys() | question.classes) <= MOST_CLASSES
        )

    def follow(self, lessons: Sequence[_Lesson], classes: Sequence[str], first: int) -> None:
        """Predict, then learn, each new pane. Keep the guesses from pane `first` on.

        Only classes that a battery has judged are learned.
        """
        for name in classes:
            self._classes.setdefault(name, len(self._classes))
        for lesson in lessons:
            if lesson.number < self._next_pane:
                continue
            numbers = np.array([self._classes.get(label, -1) for label in lesson.labels], int)
            features = self._preparer.transform(lesson.features)
            known = np.flatnonzero(numbers >= 0)
            blocks = np.array_split(known, 1 if self._trained else BLOCKS)
            for rows in filter(len, blocks):
                given = numbers[rows].astype(np.uint8)
                if self._trained and lesson.number >= first:
                    predicted = self._model.predict(features[rows])
                    self._guesses.append(_Guess(lesson.number, given, predicted))
                self._model.fit(features[rows], given)
            self._records_left -= len(known)
            self._next_pane = lesson.number + 1
        self._guesses = [guess for guess in self._guesses if guess.pane >= first]

    @property
    def _trained(self) -> bool:
        return len(self._model.classes_) > 0

    def result(self, question: Question, settings: BatterySettings) -> LearnerResult:
        """Score the guesses on the judged classes. Predicting any other class is a miss."""
        other = len(question.classes)
        judged = np.full(len(self._classes), other, dtype=np.uint8)
        judged[[self._classes[name] for name in question.classes]] = np.arange(other)
        if not any((judged[guess.given] != other).any() for guess in self._guesses):
            raise ValueError("it has not predicted a record of this window yet")
        given = judged[np.concatenate([guess.given for guess in self._guesses])]
        predicted = judged[np.concatenate([guess.predicted for guess in self._guesses])]
        sizes = [len(guess.given) for guess in self._guesses]
        groups = np.repeat(np.arange(len(sizes)), sizes)
        scored = given != other
        blocks = Blocks.within(None, given[scored])
        labellings = resample(given[scored], groups[scored], blocks, settings)
        repeated = np.broadcast_to(predicted[scored, None], labellings.shape)
        counts = confusions(labellings, repeated, other + 1)
        performances = performance(counts, settings.metric, question.positive)
        return LearnerResult.of(
            performances,
            correlations(labellings, blocks.weights),
            settings.levels,
            incremental=True,
        )
