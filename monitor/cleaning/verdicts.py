"""What is said of each record."""

from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from monitor.arrays import Bools, Floats, Texts
from monitor.cleaning.survey import Batch
from monitor.detection.evidence import Evidence
from monitor.records.context import Context
from monitor.records.features import Feature
from monitor.scoring.reference import Reference
from monitor.windows.sample import Sample

LIKELY = 0.5
"""From this confidence on, a label is likelier wrong than right, and its record is a suspect."""


class RecordVerdict(IntEnum):
    OK = 0
    SUSPECT = 1
    UNKNOWN = 2


class CheckResults(NamedTuple):
    """One entry per record."""

    confidence: Floats
    """From 0 to 1: how likely its label is wrong."""
    suggested: Texts
    """The likeliest other class."""
    unknown: Bools
    """It is unlike anything known. Its confidence is then under `LIKELY`."""

    @property
    def suspect(self) -> Bools:
        return self.confidence > LIKELY


class LabelChecker(Protocol):
    columns: tuple[Feature, ...]
    reference: Reference
    """The believed records that it checks against, if any."""

    def check(self, batch: Batch) -> CheckResults: ...

    def former(self, batch: Batch) -> Context:
        """The context of the record in `reference` that each of these resembles most."""
        ...


def evidence_of(sample: Sample, former: Context, expected: Texts, doubt: Floats) -> Evidence:
    """These records in the form that causes and incidents are asked about."""
    zeros = np.zeros(len(sample), np.int64)
    ordinals = sample.tags.offsets.astype(float)
    return Evidence(
        sample, former, expected, doubt, np.ones(len(sample)), zeros, ordinals, zeros > 0
    )
