"""Records whose label has been read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from monitor.arrays import Floats, Ints
from monitor.sources.chunk import Rows

UNLABELLED = "unlabelled"
FILTERED = "filtered"
BAD_TIME = "bad_time"
DUPLICATE = "duplicate"
LATE = "late"
STRAY_TIME = "stray_time"


def rejections(skipped: Mapping[str, int]) -> dict[str, int]:
    """Of the skipped records by reason, all but the unlabelled and the filtered ones.

    >>> rejections({UNLABELLED: 7, LATE: 2, FILTERED: 1})
    {'late': 2}
    """
    return {why: count for why, count in skipped.items() if why not in (UNLABELLED, FILTERED)}


@dataclass(frozen=True)
class Records:
    """The labelled records of one chunk, with their fields still unconverted."""

    rows: Rows
    classes: tuple[str, ...]
    codes: Ints
    """Each record's class, as a position in `classes`."""
    times: Floats
    """Event time if one is configured, else the Kafka timestamp, else NaN."""
    place: str
    offsets: Ints
    skipped: Mapping[str, Ints]
    """Offsets of the chunk's other records, by reason."""

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints) -> Self:
        """The given records, without the skipped ones."""
        return replace(
            self,
            rows=self.rows.take(rows),
            codes=self.codes[rows],
            times=self.times[rows],
            offsets=self.offsets[rows],
            skipped={},
        )
