"""Suspects as a CSV file that is safe to open in a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence

from monitor.assessment import Assessment
from monitor.detection.incident import Incident
from monitor.quality.figures import Suspect
from monitor.sources.chunk import is_partition
from monitor.wording import moment

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def likeliest(assessment: Assessment) -> list[Suspect]:
    """The suspects that contradict the past, and no more of the others than the mislabel ratio
    allows for: where classes overlap, many right labels look doubtful too."""
    mislabels, contradicted = assessment.mislabels, len(assessment.findings.suspects)
    wrong = math.ceil(mislabels.overall.value * assessment.sampled) if mislabels else 0
    # From 0.5 on, another label is the likelier.
    return [one for one in assessment.suspects[: contradicted + wrong] if one.confidence >= 0.5]


def incidents_csv(incidents: Iterable[Incident]) -> str:
    """The suspects of each, in the form that `labelmon review` reads."""
    pairs = [(suspect, one.id) for one in incidents for suspect in one.suspects()]
    suspects = [suspect for suspect, _ in pairs]
    added = {"incident": [name for _, name in pairs], "record": [one.record for one in suspects]}
    return suspects_csv(suspects, added)


def suspects_csv(suspects: Sequence[Suspect], added: Mapping[str, Sequence[str]] = {}) -> str:
    """One line per suspect: where it is, what it says, what it should say, and its shown fields."""
    from_kafka = bool(suspects) and all(is_partition(one.place) for one in suspects)
    columns = ["topic", "partition", "offset"] if from_kafka else ["file", "row"]
    columns += ["time", "given", "suggested", "confidence", *added]
    fields = list(dict.fromkeys(name for suspect in suspects for name in suspect.fields))
    taken = {*columns, "record", "decision"}
    lines = [columns + [f"field.{name}" if name.lower() in taken else name for name in fields]]
    lines += [
        [
            *(suspect.place.split(":") if from_kafka else [suspect.place]),
            str(suspect.offset),
            "" if suspect.time is None else moment(suspect.time, "%Y-%m-%dT%H:%M:%S.%fZ"),
            suspect.given,
            suspect.suggested,
            f"{suspect.confidence:.4f}",
            *(cells[row] for cells in added.values()),
            *(suspect.fields.get(name) or "" for name in fields),
        ]
        for row, suspect in enumerate(suspects)
    ]
    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, line) for line in lines)
    return text.getvalue()


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run.

    >>> [as_text(cell) for cell in ("=1+1", "-1", "-1+1", "dos")]
    ["'=1+1", '-1', "'-1+1", 'dos']
    """
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
