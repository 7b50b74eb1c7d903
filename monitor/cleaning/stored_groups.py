"""Read from a daemon's state what `clean` checks a stream's records against."""

from collections.abc import Sequence
from dataclasses import dataclass

from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings
from monitor.detection.acceptance import Acceptance
from monitor.detection.incident import Incident
from monitor.pipeline.trusted import Trusted
from monitor.state.database import FILE
from monitor.state.reading import stored_detectors, stored_incidents


@dataclass(frozen=True)
class StoredGroup:
    """What is stored of one group of a stream, or of a stream without groups."""

    reference: Trusted
    incidents: Sequence[Incident]
    """With their evidence."""
    acceptances: Sequence[Acceptance]


def read_groups(settings: Settings, stream: StreamSettings) -> dict[str | None, StoredGroup]:
    """The groups that have a reference. Of a group's windows, the largest reference is taken."""
    folder = settings.state_dir
    detectors = stored_detectors(settings, stream) if (folder / FILE).exists() else {}
    histories = {key: one.history for key, one in detectors.items() if one.history.reference.rows}
    incidents = stored_incidents(folder, stream.name, evidence=True) if histories else []
    groups = {}
    for group in dict.fromkeys(key.group for key in histories):
        own = [history for key, history in histories.items() if key.group == group]
        rows = max((history.reference.rows for history in own), key=len)
        groups[group] = StoredGroup(
            Trusted(f"of the stream {stream.name}", rows),
            [incident for incident in incidents if incident.group == group],
            [acceptance for history in own for acceptance in history.acceptances],
        )
    return groups
