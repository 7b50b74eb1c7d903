"""The incidents over HTTP, for a job that asks what went wrong since it last ran."""

import json
import re
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote

from monitor.config.base import parse_age
from monitor.errors import InputError
from monitor.export.snapshot import Snapshot
from monitor.export.suspects import incidents_csv
from monitor.state.incidents import IncidentTable

PATHS = re.compile(r"/api/v1/incidents(?:/([^/]+)/suspects\.csv)?")


class Reply(NamedTuple):
    body: str
    kind: str = "text/plain; charset=utf-8"
    status: HTTPStatus = HTTPStatus.OK


def reply(
    name: str | None,
    query: str,
    stored: IncidentTable,
    snapshot: Snapshot,
    shown: Callable[[Any], Any],
) -> Reply:
    """The list, or the suspects of the incident with this name. Both pass through `shown`."""
    if name is not None:
        if not (incident := stored.with_suspects(unquote(name))):
            return Reply("There is no such incident.\n", status=HTTPStatus.NOT_FOUND)
        return Reply(incidents_csv([shown(incident)]), "text/csv; charset=utf-8")

    asked = {key: values[-1] for key, values in parse_qs(query, keep_blank_values=True).items()}
    try:
        age = parse_age("since", asked.get("since"))
    except InputError as error:
        return Reply(f"{error}.\n", status=HTTPStatus.BAD_REQUEST)
    incidents = {one.id: one for one in stored.listed(since=snapshot.time - age)}
    # While the state cannot be saved, the snapshot is ahead of it.
    windows = [window for stream in snapshot.streams for window in stream.windows]
    for incident in (one for window in windows for one in window.incidents):
        if snapshot.state_error and (incident.open or incident.id in incidents):
            incidents[incident.id] = incident
    wanted = [one for one in incidents.values() if asked.get("stream", one.stream) == one.stream]
    return Reply(json.dumps([one.to_json() for one in shown(wanted)]), "application/json")
