"""Describe sampled records as suspects."""

import hashlib
import json
import math
from collections.abc import Iterable

from monitor.quality.figures import Suspect
from monitor.windows.sample import Sample, Tags


def describe(
    sample: Sample, suggested: Iterable[str], confidences: Iterable[float]
) -> tuple[Suspect, ...]:
    """One suspect for each record of the sample, in its order."""
    tags = sample.tags
    records = record_ids(tags)
    return tuple(
        Suspect(
            given=tags.labels[row],
            suggested=label,
            confidence=float(confidence),
            time=None if math.isnan(tags.times[row]) else float(tags.times[row]),
            place=tags.places[row],
            offset=int(tags.offsets[row]),
            fields=json.loads(sample.shown[row] or "{}"),
            record=records[row],
        )
        for row, (label, confidence) in enumerate(zip(suggested, confidences, strict=True))
    )


def record_ids(tags: Tags) -> list[str]:
    """Each begins with a letter, so that no spreadsheet takes it for a number."""
    records = zip(tags.places, tags.offsets.tolist(), tags.keys.tolist(), strict=True)
    return [
        f"r{hashlib.blake2b(ascii(one).encode(), digest_size=7).hexdigest()}" for one in records
    ]
