"""Suspects as a CSV file that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from monitor.errors import InputError
from monitor.quality.figures import Suspect
from monitor.wording import moment

_PARTITION = re.compile(r"[\w.-]+:\d+")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def write_suspects(suspects: Sequence[Suspect], path: Path) -> None:
    """One line per suspect: where it is, what it says, what it should say, and its shown fields."""
    from_kafka = bool(suspects) and all(_PARTITION.fullmatch(one.place) for one in suspects)
    columns = ["topic", "partition", "offset"] if from_kafka else ["file", "row"]
    columns += ["time", "given", "suggested", "confidence"]
    fields = list(dict.fromkeys(name for suspect in suspects for name in suspect.fields))
    lines = [columns + [f"field.{name}" if name in columns else name for name in fields]]
    lines += [
        [
            *(suspect.place.split(":") if from_kafka else [suspect.place]),
            str(suspect.offset),
            "" if suspect.time is None else moment(suspect.time, "%Y-%m-%dT%H:%M:%S.%fZ"),
            suspect.given,
            suspect.suggested,
            f"{suspect.confidence:.4f}",
            *(suspect.fields.get(name) or "" for name in fields),
        ]
        for suspect in suspects
    ]
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(map(_as_text, line) for line in lines)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run.

    >>> [_as_text(cell) for cell in ("=1+1", "-1", "-1+1", "dos")]
    ["'=1+1", '-1', "'-1+1", 'dos']
    """
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
