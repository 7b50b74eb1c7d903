"""The commands that deal with a stream's incidents: incidents, accept and review."""

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from monitor.cli.configuration import Config, stream_named
from monitor.cli.options import require_writable, write_text
from monitor.errors import InputError
from monitor.wording import moment, quoted

if TYPE_CHECKING:
    from monitor.config.settings import Settings
    from monitor.config.stream import StreamSettings
    from monitor.detection.incident import Incident
    from monitor.state.requests import Action

Stream = Annotated[str, Argument(metavar="STREAM", help="The stream's name.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
_NOTED = "Noted in the state. The daemon is stopped or busy, and will apply it when it can."


def _id(help: str) -> Any:
    return Option(metavar="ID", help=help, show_default=False)


def incidents(
    config: Config,
    stream: Annotated[
        str | None, Argument(metavar="[STREAM]", help="Only this stream's.", show_default=False)
    ] = None,
    since: Annotated[
        str | None, Option(metavar="DURATION", help="Leave out those that ended earlier, as 24h.")
    ] = None,
    suspects: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Write their suspects, for a review.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the stored incidents, whether or not the daemon runs."""
    from monitor.config.base import parse_age
    from monitor.config.load import load_settings
    from monitor.export.suspects import incidents_csv
    from monitor.state.reading import incident_table, reading

    settings = load_settings(config)
    require_writable(suspects, config)
    if stream is not None:
        stream_named(settings, stream, config)
    age = parse_age("--since", since)
    with reading(settings.state_dir) as connection:
        table = incident_table(connection)
        found = table.listed(stream, time.time() - age)
        if suspects:
            undecided = (table.with_suspects(one.id) for one in found if one.ended != "accepted")
            write_text(incidents_csv(filter(None, undecided)), suspects)
    if as_json:
        print(json.dumps([incident.to_json() for incident in found], indent=2))
    else:
        print("\n\n".join(map(_described, found)) or "There are no incidents.")


def _described(incident: "Incident") -> str:
    until = "now" if incident.open else moment(incident.until.time)
    state = "open" if incident.open else f"ended as {incident.ended}"
    group = "" if incident.group is None else f", group {quoted(incident.group)}"
    offsets = ", ".join(f"{place} {a} to {b}" for place, (a, b) in sorted(incident.offsets.items()))
    lines = [
        f"{incident.id}: {incident.alert or 'a notice'}{group}, {state}",
        f"  {incident.summary}",
        f"  From {moment(incident.since.time)} until {until}.",
        *([f"  Offsets: {offsets}."] if offsets else []),
    ]
    return "\n".join(map(_printable, lines))


def _printable(line: str) -> str:
    """Values from records must not move a terminal's cursor."""
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in line)


def accept(
    config: Config,
    stream: Stream,
    incident: Annotated[str | None, _id("Take just this incident's change as normal.")] = None,
    old: Annotated[str | None, Option("--from", metavar="CLASS", help="The former class.")] = None,
    new: Annotated[str | None, Option("--to", metavar="CLASS", help="Its present name.")] = None,
    listing: Annotated[bool, Option("--list", help="Show what has been accepted.")] = False,
    revoke: Annotated[str | None, _id("Undo this acceptance.")] = None,
    as_json: Annotated[bool, Option("--json", help="With --list, print JSON.")] = False,
) -> None:
    """Take a deliberate change of the labelling as the new normal."""
    from monitor.config.load import load_settings
    from monitor.state.requests import request_accept

    settings = load_settings(config)
    chosen = stream_named(settings, stream, config)
    if (old, new) != (None, None) and not (old and new):
        raise InputError("--from and --to go together, each with a class")
    if sum(one is not None for one in (incident, old, revoke, listing or None)) > 1:
        raise InputError("give only one of --incident, --from with --to, --list and --revoke")
    if as_json and not listing:
        raise InputError("--json goes with --list")
    if listing:
        _list_acceptances(settings, chosen, as_json)
    elif incident is not None:
        _carry_out(settings, chosen, "accept_incident", incident)
    elif revoke is not None:
        _carry_out(settings, chosen, "revoke", revoke)
    else:
        print("Accepted." if request_accept(settings.state_dir, stream, old, new) else _NOTED)


def _list_acceptances(settings: "Settings", stream: "StreamSettings", as_json: bool) -> None:
    from monitor.state.reading import stored_detectors

    found: list[dict[str, Any]] = [
        {
            "id": one.id,
            "window": key.window,
            "group": key.group,
            "changes": [{"from": old, "to": new} for old, new in one.changes],
            "causes": [{"field": cause.field, "value": cause.value} for cause in one.causes],
        }
        for key, detector in stored_detectors(settings, stream).items()
        for one in detector.history.acceptances
    ]
    lines = [
        f"{one['id']}: "
        + ", ".join(f"{change['from']} is now {change['to']}" for change in one["changes"])
        + "".join(f", with {cause['field']} {cause['value']}" for cause in one["causes"])
        + ("" if one["group"] is None else f", in group {one['group']}")
        for one in found
    ]
    text = "\n".join(map(_printable, lines)) or "No acceptance is in force."
    print(json.dumps(found, indent=2) if as_json else text)


def review(
    config: Config,
    stream: Stream,
    decisions: Annotated[
        Path,
        Argument(
            metavar="DECISIONS.csv",
            help="A suspects file with a column `decision`: `right`, or the correct class.",
        ),
    ],
) -> None:
    """Teach a stream what a reviewer has decided about its suspects."""
    from monitor.config.load import load_settings
    from monitor.state.decisions import read_decisions

    settings = load_settings(config)
    chosen = stream_named(settings, stream, config)
    _carry_out(settings, chosen, "review", read_decisions(decisions))


def _carry_out(
    settings: "Settings", stream: "StreamSettings", action: "Action", argument: object
) -> None:
    """The daemon does it if it runs, and otherwise this process."""
    from monitor.daemon.requests.stopped import apply_unless_running, require_same_settings
    from monitor.state.requests import await_answer, submit

    require_same_settings(settings, stream)
    number = submit(settings.state_dir, stream.name, action, argument)
    apply_unless_running(settings, stream)
    print(await_answer(settings.state_dir, number) or _NOTED)
