"""One pane, held against the reference."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitor.arrays import Bools, Floats, Texts
from monitor.detection.evidence import Evidence
from monitor.detection.novelty import Novelty, filter_novelty
from monitor.scoring.scorer import RecordScores, Scorer
from monitor.windows.pane import Pane
from monitor.windows.sample import Sample
from monitor.windows.sampling import class_rows


@dataclass(frozen=True)
class ScoredPane:
    """Each array has an entry for every one of `records`, judged or not."""

    pane: Pane
    records: Evidence
    scorer: Scorer
    scores: RecordScores
    novelty: Novelty
    entities: Texts
    alone: Bools
    """The record is a unit of evidence by itself, and not as a part of its entity."""

    @classmethod
    def of(
        cls,
        pane: Pane,
        sample: Sample,
        weights: Floats,
        scorer: Scorer,
        random: np.random.Generator,
    ) -> Self:
        entities = sample.context.column(sample.context.entity)
        scores = scorer.score(sample.features, sample.labels, entities)
        novelty = filter_novelty(sample, scores, scorer, random)
        records = Evidence(
            sample=sample,
            former=scorer.reference.context.take(
                scorer.precedents(scores, sample.labels, entities)
            ),
            expected=scores.expected,
            doubt=scores.doubt.astype(float),
            weights=weights,
            panes=np.full(len(sample), pane.number),
            ordinals=ordinals(pane, len(sample)),
            strays=np.zeros(len(sample), dtype=bool),
        )
        alone = scorer.counts_alone(scores.expected, entities)
        return cls(pane, records, scorer, scores, novelty, entities, alone)

    @property
    def disputed(self) -> Bools:
        return self.records.disputed & self.novelty.judged

    @property
    def around_disputes(self) -> Bools:
        """The records to learn along with the disputes. Learned first, they would make classes
        that overlap seem apart."""
        return self.scores.familiar

    def unjudged(self, rows: Bools) -> Self:
        """With these records left unjudged."""
        novelty = self.novelty
        judged, clustered = novelty.judged & ~rows, novelty.clustered & ~rows
        return replace(self, novelty=replace(novelty, judged=judged, clustered=clustered))


def ordinals(pane: Pane, size: int) -> Floats:
    """For each of a pane's sampled records, about how many of the stream's came before it."""
    return pane.records_seen - pane.records + np.arange(size) * (pane.records / max(1, size))


def sampled_flows(pane: Pane) -> tuple[Sample, Floats]:
    """A pane's sample and what the rare-class filter added, one record for each flow, in the order
    of arrival. Also how many of the pane's records each stands for."""
    sample = pane.sample
    if (added := ~np.isin(pane.rare_sample.tags.keys, sample.tags.keys)).any():
        both = [sample, pane.rare_sample.take(np.flatnonzero(added))]
        sample = Sample.concat(both, sample.features.columns)
        sample = sample.take(np.lexsort((sample.tags.offsets, np.nan_to_num(sample.tags.times))))
    # Within a class, the records that passed the filter are one uniform sample, the rest another.
    weights = np.empty(len(sample))
    for label, rows in class_rows(sample.labels).items():
        passed, count = sample.tags.looks_rare[rows], pane.rare_counts.get(label, 0)
        weights[rows[passed]] = count / max(1, passed.sum())
        weights[rows[~passed]] = (pane.counts[label] - count) / max(1, (~passed).sum())
    flows = sample.context.flows
    first = np.sort(np.unique(flows, return_index=True)[1])
    if len(first) == len(sample):
        return sample, weights
    return sample.take(first), np.bincount(flows, weights).astype(float)[flows[first]]
