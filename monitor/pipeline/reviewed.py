"""Leave the records that a review has dealt with out of what is shown."""

from collections.abc import Container
from dataclasses import replace

from monitor.assessment import Assessment
from monitor.detection.timeline import without_reviewed
from monitor.quality.figures import Suspect


def without_reviewed_suspects(assessment: Assessment, records: Container[str]) -> Assessment:
    """The figures stay as they are."""
    if not records:
        return assessment

    def others(suspects: tuple[Suspect, ...]) -> tuple[Suspect, ...]:
        return tuple(one for one in suspects if one.record not in records)

    findings, mislabels = assessment.findings, assessment.mislabels
    incidents = {one.id: without_reviewed(one, records) for one in findings.incidents}
    alerts = (
        replace(one, incident=incidents.get(one.incident.id, one.incident))
        for one in findings.alerts
    )
    findings = replace(
        findings,
        incidents=tuple(incidents.values()),
        alerts=tuple(alerts),
        suspects=others(findings.suspects),
    )
    mislabels = mislabels and replace(mislabels, suspects=others(mislabels.suspects))
    return replace(assessment, findings=findings, mislabels=mislabels)
