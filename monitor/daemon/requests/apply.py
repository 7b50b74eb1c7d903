"""Carry out an operator's request on a stream's detectors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from monitor.daemon.requests.review import Review
from monitor.daemon.stream_state import StreamState
from monitor.daemon.track_state import TrackState
from monitor.detection.incident import Incident
from monitor.detection.pinning import pin_reviewed
from monitor.errors import InputError
from monitor.pipeline.track import Key
from monitor.records import values
from monitor.state.incidents import IncidentTable
from monitor.state.requests import Decision, Request
from monitor.wording import quoted


@dataclass(frozen=True)
class AppliedRequest:
    note: str
    """For the history of each of `tracks`, which are those whose detector has changed."""
    tracks: Sequence[TrackState]
    incidents: Sequence[Incident]
    answer: str = "Accepted."
    decisions: Mapping[str, str] = field(default_factory=dict)


class Requests:
    """Only the detection thread uses it. A refusal is an `InputError`, and changes nothing."""

    def __init__(self, state: StreamState, stored: IncidentTable) -> None:
        self._state, self._stored = state, stored

    def apply(self, request: Request) -> AppliedRequest:
        match request.action:
            case "accept":
                return self._accept(*request.argument)
            case "accept_incident":
                return self._accept_incident(request.argument)
            case "revoke":
                return self._revoke(request.argument)
            case "review":
                return self._review([Decision(*line) for line in request.argument])

    def _accept(self, old: str | None, new: str | None) -> AppliedRequest:
        reader = self._state.intake.reader
        with self._state.lock:
            if old and not reader.knows(old):
                raise InputError(f"stream {self._state.name} has had no class {old}: check --from")
            old, new = (one and reader.class_name(one) for one in (old, new))
        tracks = list(self._state.tracks.values())
        incidents = [one for track in tracks for one in track.detector.accept(old, new)]
        note = f"accepted that {old} is now {new}" if old else "accepted the present labelling"
        return AppliedRequest(note, tracks, incidents)

    def _accept_incident(self, name: str) -> AppliedRequest:
        if not (incident := self._stored.find(name, self._state.name)):
            raise InputError(
                f"stream {self._state.name} has no incident {quoted(name)}: "
                "`labelmon incidents` lists them"
            )
        tracks = self._tracks_of(incident)
        return AppliedRequest(f"accepted incident {name}", tracks, self._accepted(incident))

    def _accepted(self, incident: Incident) -> list[Incident]:
        for track in self._tracks_of(incident):
            if all(one.id != incident.id for one in track.detector.history.acceptances):
                return track.detector.accept_incident(incident)
        return [replace(incident, ended="accepted")]

    def _tracks_of(self, incident: Incident) -> list[TrackState]:
        track = self._state.tracks.get(Key(incident.group, incident.window))
        return [track] if track else []

    def _revoke(self, name: str) -> AppliedRequest:
        tracks = [one for one in self._state.tracks.values() if one.detector.revoke(name)]
        if not tracks:
            raise InputError(
                f"stream {self._state.name} has no acceptance {quoted(name)}: "
                "`labelmon accept --list` shows those that can be revoked"
            )
        incident = self._stored.find(name, self._state.name)
        # Nothing has shown that its labels were repaired.
        incidents = [replace(incident, ended="unconfirmed")] if incident else []
        return AppliedRequest(f"revoked the acceptance {name}", tracks, incidents, "Revoked.")

    def _review(self, lines: Sequence[Decision]) -> AppliedRequest:
        state = self._state
        with state.lock:
            panes = {key: list(one.track.sliding.closed.panes) for key, one in state.tracks.items()}
        review = Review(lines, self._classes(line.decision for line in lines))
        review.look_in_incidents(self._with_suspects())
        for key, track in state.tracks.items():
            for incident in track.detector.incidents:
                review.look_in(key.group, incident.evidence.sample, incident.evidence.disputed)
            for pane in panes.get(key, ()):
                review.look_in(key.group, pane.sample)
                review.look_in(key.group, pane.rare_sample)
        review.require_found(state.name)

        tracks = {key: one for key, one in state.tracks.items() if key.group in review.groups}
        for key, track in tracks.items():
            for sample, classes in review.decided(key.group):
                pin_reviewed(track.detector.history.reference, sample, classes)
        accepted, notes = review.judge_incidents(self._stored.decisions(state.name))
        whole = filter(None, (self._stored.find(name, state.name) for name in accepted))
        incidents = [one for incident in whole for one in self._accepted(incident)]
        answer = "\n".join([f"{review.summary.capitalize()}.", *notes])
        note = review.summary + "".join(f"; accepted incident {name}" for name in accepted)
        return AppliedRequest(note, list(tracks.values()), incidents, answer, review.decisions)

    def _with_suspects(self) -> Iterator[Incident]:
        for incident in reversed(self._stored.listed(self._state.name)):
            yield from filter(None, [self._stored.with_suspects(incident.id, reviewed=True)])

    def _classes(self, decisions: Iterable[str | None]) -> dict[str, str]:
        """For each decision that names a class, the stream's spelling of that class."""
        reader = self._state.intake.reader
        rows = (one.detector.history.reference.rows for one in self._state.tracks.values())
        trusted = {values.key(name) for one in rows for name in set(one.labels)}
        with self._state.lock:
            return {
                text: reader.class_name(text)
                for text in filter(None, set(decisions))
                if reader.knows(text) or values.key(text) in trusted
            }
