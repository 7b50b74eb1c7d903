"""The cross-validation of every pool member, and the tasks that workers do on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitor.arrays import Bytes, Floats, Floats32, Ints, distinct
from monitor.battery.folds import Blocks, deal, renumbered
from monitor.battery.kernels import kernel_for
from monitor.battery.metrics import confusions
from monitor.battery.pools import Learner
from monitor.battery.prepare import Preparer
from monitor.battery.refit import Refit
from monitor.battery.resample import correlations, resample
from monitor.battery.stack import gml_weights, inner_split, vote
from monitor.config.battery import BatterySettings
from monitor.records.context import Context
from monitor.records.features import Features


@dataclass(frozen=True)
class CrossValidation:
    """One record of each flow, in random order, so that no learner can tell the true labelling by
    its place."""

    features: Floats32
    """(records, columns)"""
    points: Ints
    """A number that records with equal features share. One of them is predicted for all."""
    labellings: Bytes
    """(records, labellings)"""
    correlations: Floats
    """Of each labelling with the true one."""
    folds: Ints
    """Each record's fold, which is the same in every labelling."""
    blocks: Blocks
    classes: int
    seed: int

    @classmethod
    def lay_out(
        cls,
        features: Features,
        labels: Bytes,
        settings: BatterySettings,
        context: Context | None = None,
    ) -> Self:
        rng = np.random.default_rng(settings.seed)
        order = rng.permutation(len(labels))
        blocks = Blocks.within(context and context.take(order), labels[order])
        order, blocks = order[blocks.first], blocks.without_twins()
        folds = deal(blocks.units, labels[order], settings.folds, rng)
        labellings = resample(labels[order], folds, blocks, settings)
        prepared = Preparer.fit(features).transform(features)[order]
        classes = int(labels.max()) + 1
        related = correlations(labellings, blocks.weights)
        points = distinct(prepared)[1]
        return cls(prepared, points, labellings, related, folds, blocks, classes, settings.seed)

    def parts(self, block: int) -> list["FoldPart"]:
        """Each fold of each block of labellings."""
        spans = [slice(at, at + block) for at in range(0, self.labellings.shape[1], block)]
        return [
            FoldPart(replace(self, labellings=self.labellings[:, span]), fold, span)
            for span in spans
            for fold in range(self.folds.max() + 1)
        ]


@dataclass(frozen=True)
class PartResult:
    """One learner's result on one part."""

    confusions: Floats
    """(labellings, given, predicted)"""
    first_predictions: Bytes
    """(test records,): under the part's first labelling."""
    predictions: Bytes | None = None
    """(test records, labellings), where a stacker needs them."""
    held_out_accuracy: Floats | None = None
    """Per labelling, inside the training fold, where GML needs it."""


@dataclass(frozen=True)
class FoldPart:
    """One fold of one block of labellings: the size of a task."""

    validation: CrossValidation
    fold: int
    span: slice
    """Where the block lies among all the labellings."""

    def evaluate(self, learner: Learner, stackers: Sequence[str] = ()) -> PartResult:
        """Train and test a learner, and keep what these stackers need of it."""
        validation, training = self.validation, self.validation.folds != self.fold
        engine = kernel_for(learner.path, learner.params) or Refit(learner.path, learner.params)
        train, labellings = validation.features[training], validation.labellings[training]
        points, firsts = renumbered(validation.points[~training])
        test = validation.features[~training][firsts]
        predictions = engine.predict(train, labellings, test, validation.classes, validation.seed)
        predictions = predictions[points]
        accuracy = None
        if "gml" in stackers:
            inner, held_out = inner_split(len(train))
            guesses = engine.predict(
                train[inner],
                labellings[inner],
                train[held_out],
                validation.classes,
                validation.seed,
            )
            accuracy = (guesses == labellings[held_out]).mean(axis=0)
        kept = predictions if stackers else None
        return replace(
            self._count_results(predictions), predictions=kept, held_out_accuracy=accuracy
        )

    def stack(self, bases: Sequence[PartResult], sharpness: float | None) -> PartResult:
        """Combine the base learners' answers as GML does, or without a sharpness by plain vote."""
        predictions = np.array([base.predictions for base in bases])
        if sharpness is None:
            weights = np.ones((len(bases), predictions.shape[2]))
        else:
            weights = gml_weights(np.array([base.held_out_accuracy for base in bases]), sharpness)
        return self._count_results(vote(predictions, weights))

    def _count_results(self, predictions: Bytes) -> PartResult:
        validation, tested = self.validation, self.validation.folds == self.fold
        weights = validation.blocks.weights[tested]
        counts = confusions(validation.labellings[tested], predictions, validation.classes, weights)
        return PartResult(counts, predictions[:, 0].copy())
