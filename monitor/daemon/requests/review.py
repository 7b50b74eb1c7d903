"""Find the records that a review speaks of, and what its decisions say about their incidents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from monitor.arrays import Bools, Texts
from monitor.detection.incident import Incident
from monitor.errors import InputError
from monitor.quality.suspects import record_ids
from monitor.records.values import key
from monitor.scoring import parameters
from monitor.state.requests import Decision
from monitor.windows.sample import Sample
from monitor.wording import listing, quoted

RIGHT = "right"


class Review:
    """`classes` has the stream's class for each decision that names one."""

    def __init__(self, lines: Sequence[Decision], classes: Mapping[str, str]) -> None:
        words = {line.decision for line in lines if line.decision}
        if unknown := sorted(w for w in words - classes.keys() if key(w) != RIGHT):
            raise InputError(
                f"a decision is `right` or a class that the stream has had, and not "
                f"{listing(list(map(quoted, unknown)))}. Nothing was changed"
            )
        self.decisions: dict[str, str] = {}
        """The class of each record that is decided, by its id."""
        self._classes = classes
        self._lines: dict[object, list[Decision]] = defaultdict(list)
        for line in lines:
            self._lines[line.record or (line.place, line.offset)].append(line)
        self._missing = {line for line in lines if line.decision}
        self._seen: set[str] = set()
        """The records that the reviewer had, decided or not."""
        self._found: dict[str | None, list[tuple[Sample, Texts]]] = defaultdict(list)
        self._incidents: list[Incident] = []
        self._right = 0

    @property
    def groups(self) -> set[str | None]:
        return set(self._found)

    def look_in_incidents(self, incidents: Iterable[Incident]) -> None:
        """The evidence of each is its suspects."""
        for incident in incidents:
            if self.look_in(incident.group, incident.evidence.sample, incident.evidence.disputed):
                self._incidents.append(incident)

    def look_in(self, group: str | None, sample: Sample, suspect: Bools | None = None) -> bool:
        """Return whether any of these records is decided. One message may hold several records, so
        a line without an id is taken only for a known `suspect`, or for a message's only record."""
        tags, rows, classes, any_decided = sample.tags, [], [], False
        positions = list(zip(tags.places, tags.offsets.tolist(), strict=True))
        if suspect is None:
            _, which, counts = np.unique(tags.offsets, return_inverse=True, return_counts=True)
            suspect = counts[which] == 1
        for row, record in enumerate(record_ids(tags)):
            by_position = self._lines.get(positions[row], []) if suspect[row] else []
            for line in self._lines.get(record) or _for_label(by_position, tags.labels[row]):
                self._seen.add(record)
                self._missing.discard(line)
                any_decided |= bool(line.decision)
                if line.decision and record not in self.decisions:
                    name = self.decisions[record] = self._class(line.decision, tags.labels[row])
                    self._right += name == tags.labels[row]
                    rows.append(row)
                    classes.append(name)
        if rows:
            self._found[group].append((sample.take(np.array(rows)), np.array(classes, object)))
        return any_decided

    def _class(self, decision: str, label: str) -> str:
        return label if key(decision) == RIGHT else self._classes[decision]

    def require_found(self, stream: str) -> None:
        if not self.decisions:
            raise InputError(
                f"stream {stream} holds none of these records. Review the suspects of one of its "
                "incidents, as `labelmon incidents --suspects` writes them"
            )

    def decided(self, group: str | None) -> Iterator[tuple[Sample, Texts]]:
        """The group's records with their classes, if they have features. Release 0.1.0 kept none
        with its suspects."""
        if parts := [part for part in self._found[group] if part[0].features.columns]:
            sample = Sample.concat([sample for sample, _ in parts], parts[0][0].features.columns)
            yield sample, np.concatenate([classes for _, classes in parts])

    @property
    def summary(self) -> str:
        total, right = len(self.decisions), self._right
        return f"reviewed {total:,} records: {right:,} right, {total - right:,} corrected"

    def judge_incidents(self, earlier: Mapping[str, str]) -> tuple[list[str], list[str]]:
        """The incidents that are accepted by this, and what to tell the reviewer."""
        decisions, accepted, notes = {**earlier, **self.decisions}, [], []
        for incident in self._incidents:
            evidence = incident.evidence
            records = record_ids(evidence.sample.tags)
            classes = np.array([decisions.get(record) for record in records], dtype=object)
            right, decided = classes == evidence.sample.labels, classes.astype(bool)
            # Suspects that came after the reviewer fetched the file do not count against it.
            offered = evidence.panes <= evidence.panes[decided].max()
            offered |= np.array([record in self._seen for record in records])
            enough = max(parameters.MOST * offered.sum(), min(parameters.LEAST_RECORDS, len(right)))
            if incident.ended == "accepted":
                continue
            if right.sum() >= enough and right.sum() == decided.sum():
                accepted.append(incident.id)
                notes.append(f"Incident {incident.id} has ended as accepted.")
            elif right.any():
                notes.append(
                    f"Incident {incident.id} is not accepted: of its {len(right):,} suspects, "
                    f"{right.sum():,} are right and {decided.sum() - right.sum():,} are corrected."
                )
        if self._missing:
            notes.append(
                f"Left out, as the stream no longer holds them: {len(self._missing):,} records."
            )
        return accepted, notes


def _for_label(lines: list[Decision], label: str) -> list[Decision]:
    """Of the lines about one message, those that may mean a record with this label."""
    return [line for line in lines if key(line.given or label) == key(label)]
