"""From labels as they are written to classes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from monitor.arrays import Ints
from monitor.config.records import LabelSettings
from monitor.records.labelled import UNLABELLED
from monitor.records.values import MAX_TEXT, key, spell, value_key
from monitor.sources.cells import Value
from monitor.stored import Stored

MAX_CLASSES = 4096
MAX_LABEL = 4096
"""Characters that a pattern may search. A class's name has at most `MAX_TEXT`."""

LABEL_IS_OBJECT = "label_is_object"
LABEL_TOO_LONG = "label_too_long"
LABEL_NOT_MATCHED = "label_not_matched"
TOO_MANY_CLASSES = "too_many_classes"

BENIGN = re.compile(
    r"(?<![a-z])(?<!no[nt].)(benign|normal|background|legit)"
    r"|^no[nt]?.?(attack|malicious)|^(0|false|no)$",
    re.IGNORECASE,
)
"""Finds the names that data sets give to harmless traffic, and not their negations."""

_UNLABELLED = ("", "?", "No Label", "NeedManualLabel", "NA", "N/A", "#N/A", "<NA>", "\\N", "(null)")
"""As Weka, CICFlowMeter, R, spreadsheets, pandas and SQL exports write a missing label. `None` is a
class, since many a labeller means "no attack" by it."""
_PROOF = 10
"""Records that a new class must show before it may displace another."""
_STALE = 1_000_000
"""A class that was not among this many records gives way, however large it once was."""


class Meaning(NamedTuple):
    """A class's key and spelling, or else the reason why a label gives no class."""

    key: str = ""
    spelling: str = ""
    reason: str | None = None


@dataclass
class _Class:
    name: Annotated[str, Stored("name")]
    records: Annotated[int, Stored("records")] = 0
    last_seen: Annotated[int, Stored("last_seen")] = 0


class Classes:
    """The classes of a stream, each under the first spelling seen.

    When there is no room left, a new class that keeps coming replaces a much smaller or long unseen
    one. So a burst of garbage neither grows without bound nor locks out the classes after it.
    """

    _seen: Annotated[int, Stored("seen")]

    def __init__(self, settings: LabelSettings) -> None:
        self._pattern = re.compile(settings.pattern) if settings.pattern else None
        self._unlabelled = set(map(value_key, (*_UNLABELLED, *settings.unlabelled)))
        self._aliases = {value_key(name): spell(name) or name for name in settings.aliases.values()}
        self._aliases |= {
            value_key(old): spell(new) or new for old, new in settings.aliases.items()
        }
        self._known: dict[str, _Class] = {}
        self._waiting = Counter[str]()
        self._seen = 0

    def admit(self, meanings: Sequence[Meaning], counts: Ints) -> tuple[tuple[str, ...], Ints]:
        """Count so many records of each meaning. Gives the classes that they make, and each
        meaning's position among those: -1 where it has no records, or there is no room for it."""
        classes: dict[str, int] = {}
        codes = np.full(len(meanings), -1)
        for index in np.flatnonzero(counts).tolist():
            if name := self._admit(meanings[index], int(counts[index])):
                codes[index] = classes.setdefault(name, len(classes))
        return tuple(classes), codes

    def name(self, text: str) -> str:
        """The class that a user means. If it is yet to come, it will come in this spelling."""
        meaning = self._meant(text)
        return self._admit(meaning, 0) or meaning.spelling

    def has_records(self, text: str) -> bool:
        known = self._known.get(self._meant(text).key)
        return known is not None and known.records > 0

    @property
    def _listed(self) -> Annotated[list[_Class], Stored("known")]:
        return list(self._known.values())

    @_listed.setter
    def _listed(self, classes: list[_Class]) -> None:
        self._known = {key(one.name): one for one in classes}

    def meaning(self, label: Value) -> Meaning:
        if isinstance(label, bytes):
            return Meaning(reason=LABEL_IS_OBJECT)
        if value_key(label) in self._unlabelled:
            return Meaning(reason=UNLABELLED)
        text = label.strip() if isinstance(label, str) else spell(label) or ""
        if len(text) > MAX_LABEL:
            return Meaning(reason=LABEL_TOO_LONG)
        if self._pattern:
            match = self._pattern.search(text)
            if not match:
                return Meaning(reason=LABEL_NOT_MATCHED)
            text = next(filter(None, match.groups()), match[0]).strip()
        if len(text) > MAX_TEXT:
            return Meaning(reason=LABEL_TOO_LONG)
        meaning = self._meant(text)
        unlabelled = {value_key(text), value_key(meaning.spelling)} & self._unlabelled
        return Meaning(reason=UNLABELLED) if unlabelled else meaning

    def _meant(self, text: str) -> Meaning:
        spelling = self._aliases.get(value_key(text), spell(text) or text)
        return Meaning(key(spelling), spelling)

    def _admit(self, meaning: Meaning, records: int) -> str | None:
        self._seen += records
        if meaning.key not in self._known:
            if len(self._known) >= MAX_CLASSES and not self._make_room(meaning.key, records):
                return None
            self._known[meaning.key] = _Class(meaning.spelling, self._waiting.pop(meaning.key, 0))
        known = self._known[meaning.key]
        known.records += records
        known.last_seen = self._seen
        return known.name

    def _make_room(self, newcomer: str, records: int) -> bool:
        if len(self._waiting) > 8 * MAX_CLASSES:
            self._waiting = Counter(dict(self._waiting.most_common(MAX_CLASSES)))
        self._waiting[newcomer] += records
        if self._waiting[newcomer] < _PROOF:
            return False
        weight, weakest = min(
            (one.records * (self._seen - one.last_seen < _STALE), name)
            for name, one in self._known.items()
        )
        if self._waiting[newcomer] <= 4 * weight:
            return False
        del self._known[weakest]
        return True
