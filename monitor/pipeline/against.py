"""Hold a whole file against trusted records, with the detector that the daemon uses."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from monitor.config.settings import Settings
from monitor.detection.detector import Detector, Subject
from monitor.detection.findings import Alert, ConfusionCounts, Findings
from monitor.detection.incident import Incident
from monitor.pipeline.trusted import Trusted
from monitor.pipeline.whole import EVERYTHING
from monitor.scoring.scorer import Change
from monitor.windows.pane import Pane

MOST_PANES, SMALLEST_PANE = 20, 1000


def hold_against(whole: Pane, trusted: Trusted, settings: Settings) -> Findings:
    """The sample is weighed in the file's order, so a fault in one part of it is found with its
    rows. The findings have every incident, whether or not it lasts to the end."""
    trusted.require_fit(whole.sample.features, set(whole.sample.labels))
    subject = Subject(settings.streams[0].name, EVERYTHING.name, None, MOST_PANES)
    detector = Detector(subject, settings.alerts, settings.battery)
    detector.trust(trusted.rows)
    found: dict[str, Incident] = {}
    judged, records = Counter[Change](), 0.0
    for pane in _panes(whole):
        found |= {one.id: one for one in detector.observe(pane) if one.changes}
        judged.update(detector.history.confusions.judged)
        records += detector.history.confusions.records
    incidents = tuple(found.values())
    suspects = (suspect for incident in incidents for suspect in incident.suspects())
    return replace(
        ConfusionCounts(judged, records).findings(),
        incidents=incidents,
        alerts=tuple(Alert.of(one, one.alert) for one in incidents if one.alert),
        suspects=tuple(sorted(suspects, key=lambda one: -one.confidence)),
    )


def _panes(whole: Pane) -> Iterator[Pane]:
    """Consecutive parts of the sample, each with the counts that it stands for."""
    sample, weights, seen = whole.sample, whole.weights, 0
    parts = max(1, min(MOST_PANES, len(sample) // SMALLEST_PANE))
    for number, rows in enumerate(np.array_split(np.arange(len(sample)), parts)):
        labels = sample.labels[rows]
        counts = {name: round(weights[rows][labels == name].sum()) for name in sorted(set(labels))}
        seen += sum(counts.values())
        yield replace(
            whole, sample=sample.take(rows), counts=counts, records_seen=seen, number=number
        )
