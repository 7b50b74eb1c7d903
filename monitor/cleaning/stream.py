"""Check each label against what a daemon has stored: its reference, incidents and acceptances."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.cleaning.referenced import ReferenceChecker, fitted
from monitor.cleaning.stored_groups import StoredGroup
from monitor.cleaning.survey import Batch, Survey
from monitor.cleaning.verdicts import CheckResults, evidence_of
from monitor.detection import scope
from monitor.detection.evidence import Evidence
from monitor.detection.incident import Incident
from monitor.pipeline.intake import MAX_GROUP_LENGTH, NO_GROUP
from monitor.records.context import Context
from monitor.records.times import read_times
from monitor.sources.cells import code
from monitor.windows.sampling import class_rows


class StreamChecker:
    """Every record is checked against the reference. Of the disputed ones, an incident makes
    suspects of its own, and an acceptance clears its own. A group without state borrows another's
    reference."""

    def __init__(self, survey: Survey, stored: Mapping[str | None, StoredGroup]) -> None:
        self._stream, self._stored = survey.stream, stored
        largest = max(stored.values(), key=lambda group: len(group.reference.rows))
        main = fitted(survey, largest.reference)
        self.columns, self.reference = main.columns, main.reference
        sample = survey.sample(self.columns)
        self._checkers: dict[str | None, ReferenceChecker] = {}
        for name, rows in self._groups(sample):
            own = stored.get(name, largest)
            scorer = main if own is largest else fitted(survey, own.reference, self.columns)
            weights = survey.weights[rows]
            self._checkers[name] = ReferenceChecker(scorer, sample.take(rows), weights, survey.seed)
        self._main = (
            ReferenceChecker(main, sample, survey.weights, survey.seed)
            if self._stream.group_by
            else self._checkers[None]
        )

    def check(self, batch: Batch) -> CheckResults:
        found = CheckResults(np.zeros(len(batch)), batch.labels.copy(), np.zeros(len(batch), bool))
        for name, rows in self._groups(batch):
            own = self._check_group(name, batch.take(rows))
            for whole, part in zip(found, own, strict=True):
                whole[rows] = part
        return found

    def former(self, batch: Batch) -> Context:
        return self._main.former(batch)

    def _groups(self, batch: Batch) -> Iterator[tuple[str | None, Ints]]:
        """The records of all groups without state come under None."""
        if self._stream.group_by is None:
            yield None, np.arange(len(batch))
            return
        names = code(batch.field(self._stream.group_by).texts().tolist())
        groups = names.map(lambda name: (name or NO_GROUP)[:MAX_GROUP_LENGTH])
        known = code(groups.tolist()).map(lambda name: name if name in self._stored else None)
        yield from class_rows(known).items()

    def _check_group(self, name: str | None, batch: Batch) -> CheckResults:
        checker, stored = self._checkers.get(name, self._main), self._stored.get(name)
        results = checker.check(batch)
        rows = np.flatnonzero(checker.disputes(batch))
        if not (stored and len(rows)):
            return results
        faults = [one for one in stored.incidents if one.changes and one.ended != "accepted"]
        causes = [cause for one in faults for cause in one.causes]
        causes += [cause for one in stored.acceptances for cause in one.causes]
        disputed = batch.take(rows)
        evidence = self._evidence(checker, disputed, [cause.field for cause in causes])
        for incident in faults:
            own = rows[self._during(incident, disputed) & _belonging(incident, evidence)]
            results.confidence[own] = np.maximum(
                results.confidence[own], evidence.doubt[np.searchsorted(rows, own)]
            )
            results.unknown[own] = False
        for acceptance in stored.acceptances:
            results.confidence[rows[acceptance.covers(evidence)]] = 0
        return results

    def _evidence(self, checker: ReferenceChecker, batch: Batch, fields: Sequence[str]) -> Evidence:
        scores = checker.scores(batch)
        former = checker.reference.context.take(scores.match)
        return evidence_of(
            batch.as_sample(fields), former, scores.expected, scores.doubt.astype(float)
        )

    def _during(self, incident: Incident, batch: Batch) -> Bools:
        """By offsets where the records have theirs, else by event time. An incident's times are
        Kafka's if the stream has no time field, and those say nothing of a record in a file."""
        offsets, partitions = batch.field("offset").numbers, batch.field("partition").numbers
        if incident.offsets and np.isfinite(offsets + partitions).all():
            topics = batch.field("topic")
            within = np.zeros(len(batch), dtype=bool)
            for place, (first, last) in incident.offsets.items():
                topic, _, partition = place.rpartition(":")
                here = (partitions == int(partition)) & (
                    ~topics.present | (topics.texts() == topic)
                )
                within |= here & _between(offsets, first, math.inf if incident.open else last)
            return within
        time, since, until = self._stream.time, incident.since.time, incident.until.time
        if not time.field or since is None or until is None:
            return np.ones(len(batch), dtype=bool)
        times = read_times(code(batch.field(time.field).texts().tolist()), time.format)
        return _between(times, since, math.inf if incident.open else until)


def _between(values: Floats, first: float, last: float) -> Bools:
    return (values >= first) & (values <= last)


def _belonging(incident: Incident, evidence: Evidence) -> Bools:
    """With its change of class, and with its cause or else in its traffic."""
    own = scope.claimed(incident, evidence)
    if not scope.bounding_causes(incident.causes):
        own &= scope.in_traffic(incident, evidence)
    return own
