"""Check each label against a reference: records whose labels are believed."""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.cleaning.calibration import Calibration
from monitor.cleaning.novelty import NewTraffic
from monitor.cleaning.survey import Batch, Survey
from monitor.cleaning.verdicts import LIKELY, CheckResults
from monitor.detection.pinning import confirmed
from monitor.pipeline.trusted import Trusted
from monitor.records.context import Context
from monitor.records.features import Feature
from monitor.scoring.reference import Origin
from monitor.scoring.scorer import RecordScores, Scorer
from monitor.scoring.trees import Prediction
from monitor.sources.cells import class_numbers


def fitted(survey: Survey, trusted: Trusted, columns: Sequence[Feature] = ()) -> Scorer:
    """By default on the features that the input has too, if the reference fits the input."""
    trusted = trusted.spelt(survey.reader.class_name)
    reference, own = trusted.rows.where(trusted.rows.in_force), survey.usual.features
    if not columns:
        trusted.require_fit(own, survey.counts.keys() - survey.count_only)
        columns = [one for one in reference.features.columns if one in own.columns]
    return Scorer(reference, columns, survey.seed)


class ReferenceChecker:
    """`sample` is of the input, and `weights` say how many of its records each stands for."""

    def __init__(self, scorer: Scorer, sample: Batch, weights: Floats, seed: int) -> None:
        self._scorer, self.columns, self.reference = scorer, scorer.columns, scorer.reference
        names = dict.fromkeys([*scorer.classes, *sample.labels])
        self._numbers = {name: number for number, name in enumerate(names)}
        predicted, given = self._predict(sample)
        self._new = NewTraffic(scorer, sample, predicted.best, given, seed)
        known = ~self._new.holds(sample, predicted.best, given)
        self._calibration = Calibration.against(
            (predicted, given, weights * known),
            (
                scorer.out_of_bag,
                class_numbers(self.reference.labels, self._numbers),
                self.reference.copies,
            ),
        )

    @classmethod
    def of(cls, survey: Survey, trusted: Trusted) -> "ReferenceChecker":
        scorer = fitted(survey, trusted)
        return cls(scorer, survey.sample(scorer.columns), survey.weights, survey.seed)

    def check(self, batch: Batch) -> CheckResults:
        predicted, given = self._predict(batch)
        new = self._new.holds(batch, predicted.best, given)
        confidence = self._calibration.confidence(predicted, given) * np.where(new, LIKELY, 1)
        confidence[self._confirmed(batch, predicted.best != given)] = 0
        return CheckResults(confidence, self._scorer.classes[predicted.rival], new)

    def disputes(self, batch: Batch) -> Bools:
        """Whether another class is likelier, and no review has confirmed the label."""
        predicted, given = self._predict(batch)
        disputed: Bools = predicted.best != given
        disputed[self._confirmed(batch, disputed)] = False
        return disputed

    def _confirmed(self, batch: Batch, among: Bools) -> Ints:
        rows = np.flatnonzero(among & (self.reference.origins == Origin.REVIEWED).any())
        return rows[confirmed(self.reference, batch.take(rows).as_sample())] if len(rows) else rows

    def scores(self, batch: Batch) -> RecordScores:
        return self._scorer.score(batch.features, batch.labels, batch.entities.texts())

    def former(self, batch: Batch) -> Context:
        return self.reference.context.take(self.scores(batch).match)

    def _predict(self, batch: Batch) -> tuple[Prediction, Ints]:
        predicted = self._scorer.predict(batch.features, batch.labels, batch.entities.texts())
        return predicted, class_numbers(batch.labels, self._numbers)
