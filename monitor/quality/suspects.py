"""Describe sampled records as suspects."""

import json
import math
from collections.abc import Iterable

from monitor.quality.figures import Suspect
from monitor.windows.sample import Sample


def describe(
    sample: Sample, suggested: Iterable[str], confidences: Iterable[float]
) -> tuple[Suspect, ...]:
    """One suspect for each record of the sample, in its order."""
    tags = sample.tags
    return tuple(
        Suspect(
            given=tags.labels[row],
            suggested=label,
            confidence=float(confidence),
            time=None if math.isnan(tags.times[row]) else float(tags.times[row]),
            place=tags.places[row],
            offset=int(tags.offsets[row]),
            fields=json.loads(sample.shown[row] or "{}"),
        )
        for row, (label, confidence) in enumerate(zip(suggested, confidences, strict=True))
    )
