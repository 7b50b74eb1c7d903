"""A file's records for a fire drill: as they are at first, then with a labelling fault."""

from collections.abc import Iterable, Iterator
from typing import Any

from monitor.config.field_names import name_key
from monitor.demo.faults import InjectedFault, Injector
from monitor.errors import InputError
from monitor.sources.chunk import Chunk
from monitor.sources.messages import JsonRows


class Drill:
    """The fault starts after `after` records. Without `label`, it hits the field of that name."""

    def __init__(self, fault: InjectedFault, after: int, label: str | None, seed: int) -> None:
        self.spoils = fault != InjectedFault(where=fault.where)
        self.changed = 0
        self.unreadable = 0
        self._fault, self._spared, self._label, self._seed = fault, after, label, seed

    def records(self, chunks: Iterable[Chunk]) -> Iterator[dict[str, Any]]:
        injector = None
        for chunk in chunks:
            self.unreadable += sum(map(len, chunk.skipped.values()))
            records = chunk.rows.dicts()
            if self.spoils and records:
                injector = injector or Injector(_label_field(records, self._label), self._seed)
                injector.inject(records[: self._spared], InjectedFault())
                self.changed += injector.inject(records[self._spared :], self._fault)
                self._spared = max(0, self._spared - len(records))
            yield from records


def _label_field(records: list[dict[str, Any]], wanted: str | None) -> str:
    """The field as the records spell it."""
    wanted = wanted or "label"
    for name in JsonRows(records[:1000]).fields():
        if name_key(name) == name_key(wanted):
            return name
    raise InputError(f"no field is named {wanted}: say with --label which one the fault changes")
