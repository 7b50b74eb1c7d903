"""What a cleaning found, by class and by cause."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from monitor.arrays import Ints, Texts
from monitor.cleaning.survey import Survey
from monitor.cleaning.verdicts import LabelChecker, RecordVerdict, evidence_of
from monitor.detection.causes import Contrast
from monitor.detection.evidence import change_numbers
from monitor.detection.incident import Cause
from monitor.records.labelled import Records
from monitor.records.thinning import evenly, scattered
from monitor.scoring import parameters
from monitor.scoring.scorer import Change

EXPLAINED = 10
"""A cause is looked for in so many of the largest changes of class."""
_BEYOND_CHANCE = math.log(1e6)


@dataclass(frozen=True)
class Summary:
    classes: Mapping[str, Mapping[str, int]]
    """For each label, its records under each verdict. The largest class comes first."""
    unread: Mapping[str, int]
    """The rows without a usable label, by reason. All of them are `unknown`."""
    changes: Mapping[Change, int]
    """The suspects by suggested class and label, the most first."""
    causes: Mapping[Change, tuple[Cause, ...]]

    @property
    def verdicts(self) -> dict[str, int]:
        totals = Counter(ok=0, suspect=0, unknown=sum(self.unread.values()))
        for own in self.classes.values():
            totals.update(own)
        return dict(totals)

    def to_json(self) -> dict[str, Any]:
        return {
            "rows": sum(self.verdicts.values()),
            **self.verdicts,
            "classes": self.classes,
            "without_label": self.unread,
            "changes": [
                {
                    "from": change[0],
                    "to": change[1],
                    "records": records,
                    "causes": [
                        {"field": cause.field, "value": cause.value, "share": round(cause.share, 6)}
                        for cause in self.causes.get(change, ())
                    ],
                }
                for change, records in self.changes.items()
            ],
        }


class VerdictCounts:
    def __init__(self) -> None:
        self._classes: dict[str, Ints] = {}
        self._unread = Counter[str]()
        self._changes = Counter[Change]()

    @property
    def labelled(self) -> dict[str, int]:
        return {name: int(counts.sum()) for name, counts in self._classes.items()}

    def add(self, records: Records, verdicts: Ints, suggested: Texts) -> None:
        """The arrays have an entry for each labelled record."""
        self._unread.update({reason: len(rows) for reason, rows in records.skipped.items()})
        cells = records.codes * len(RecordVerdict) + verdicts
        counts = np.bincount(cells, minlength=len(records.classes) * len(RecordVerdict))
        for name, own in zip(records.classes, counts.reshape(-1, len(RecordVerdict)), strict=True):
            self._classes[name] = self._classes.get(name, 0) + own
        suspect = verdicts == RecordVerdict.SUSPECT
        labels = np.array(records.classes, dtype=object)[records.codes[suspect]]
        self._changes.update(zip(suggested[suspect], labels, strict=True))

    def summary(self, survey: Survey, checker: LabelChecker) -> Summary:
        classes = {
            name: {one.name.lower(): int(self._classes[name][one]) for one in RecordVerdict}
            for name in survey.counts
        }
        changes = dict(self._changes.most_common())
        large = [one for one, size in changes.items() if size >= parameters.LEAST_RECORDS]
        causes = _causes(survey, checker, large[:EXPLAINED]) if large else {}
        return Summary(classes, dict(self._unread), changes, causes)


def _causes(
    survey: Survey, checker: LabelChecker, changes: list[Change]
) -> dict[Change, tuple[Cause, ...]]:
    """Hold the sampled suspects of each change against the other records of their class."""
    sample = survey.sample(checker.columns)
    results = checker.check(sample)
    expected = np.where(results.suspect, results.suggested, sample.labels)
    kinds = change_numbers(expected, sample.labels)
    rows = evenly(kinds, scattered(sample.numbers), 2 * parameters.MAX_SUSPECTS)
    weights = (
        np.bincount(kinds, survey.weights)[kinds[rows]] / np.bincount(kinds[rows])[kinds[rows]]
    )
    former = checker.former(sample.take(rows))
    evidence = evidence_of(survey.described(rows), former, expected[rows], results.confidence[rows])
    evidence = replace(evidence, weights=weights)
    found = {}
    for change in evidence.changes.keys() & changes:
        own = evidence.where(~evidence.disputed | evidence.showing([change]))
        contrast = Contrast(
            own, np.arange(len(own)), checker.reference, _BEYOND_CHANCE, scattered=False
        )
        found[change] = contrast.causes()
    return found
