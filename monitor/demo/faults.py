"""Labelling faults to inject, for the demo and for fire drills."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.records.values import value_key


@dataclass(frozen=True)
class InjectedFault:
    """What goes wrong with the labels. The default is nothing."""

    flip: float = 0
    """This share gets another class, each equally likely."""
    noise: float = 0
    """This share gets a label drawn from the stream's own mix, as if shuffled."""
    swap: tuple[str, str] | None = None
    """Two classes trade names."""
    relabel: tuple[str, str] | None = None
    """The first class is called by the second's name."""
    stuck: str | None = None
    """Every label is this one."""
    where: tuple[str, str] | None = None
    """Only records whose field has this value are touched, such as one attack family."""


class Injector:
    """Applies faults to a stream's records. It learns the classes as it goes, so pass it the
    records before the fault too."""

    def __init__(self, label_field: str, seed: int = 0) -> None:
        self._field = label_field
        self._random = np.random.default_rng(seed)
        self._counts: Counter[str] = Counter()
        self._spellings: dict[str, Any] = {}

    def inject(self, records: Sequence[dict[str, Any]], fault: InjectedFault) -> int:
        """Rewrite labels in place, and return how many changed."""
        labelled = [record for record in records if _get(record, self._field) not in (None, "")]
        self._learn(_get(record, self._field) for record in labelled)
        if fault.where:
            field, value = fault.where
            labelled = [record for record in labelled if _key(_get(record, field)) == _key(value)]
        before = [_key(_get(record, self._field)) for record in labelled]
        changed = 0
        for record, old, new in zip(labelled, before, self._spoil(before, fault), strict=True):
            if _key(new) != old:
                holder, key = _locate(record, self._field)
                holder[key] = self._spellings.get(_key(new), new)
                changed += 1
        return changed

    def _learn(self, labels: Iterable[Any]) -> None:
        for label in labels:
            self._counts[_key(label)] += 1
            self._spellings.setdefault(_key(label), label)

    def _spoil(self, labels: list[str], fault: InjectedFault) -> list[str]:
        pairs = [fault.swap, fault.swap and fault.swap[::-1], fault.relabel]
        renamed = {_key(pair[0]): pair[1] for pair in pairs if pair}
        spoilt = [fault.stuck or renamed.get(label, label) for label in labels]
        classes = list(self._counts)
        if len(classes) > 1:
            shares = np.array(list(self._counts.values())) / self._counts.total()
            for row in np.flatnonzero(self._random.random(len(labels)) < fault.noise):
                spoilt[row] = classes[self._random.choice(len(classes), p=shares)]
            for row in np.flatnonzero(self._random.random(len(labels)) < fault.flip):
                others = [name for name in classes if name != _key(spoilt[row])]
                spoilt[row] = others[self._random.integers(len(others))]
        return spoilt


def _key(value: object) -> str:
    return value_key(str(value))


def _locate(record: dict[str, Any], path: str) -> tuple[dict[str, Any], str]:
    """The object that holds a dotted field, and the field's key in it."""
    head, _, rest = path.partition(".")
    if path not in record and isinstance(record.get(head), dict):
        return _locate(record[head], rest)
    return record, path


def _get(record: dict[str, Any], path: str) -> Any:
    holder, key = _locate(record, path)
    return holder.get(key)
