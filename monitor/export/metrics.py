"""The Prometheus exposition, built anew from one snapshot for each scrape."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, get_args

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.registry import Collector

from monitor import __version__
from monitor.assessment import Assessment
from monitor.detection.findings import Findings
from monitor.detection.incident import ALERTS, SHIFTED, Incident, Severity
from monitor.export.snapshot import Snapshot, StreamStatus, WindowStatus

PREFIX = "labelmon_"
MAX_INCIDENTS = 20
"""The most incidents of one window that have series."""
MAX_CAUSE, MAX_SUMMARY = 200, 1000
"""Characters. A cause's value comes from a record, and may be of any length."""
METRICS = {
    "quality_score": "How well the labels follow from the traffic: 0 is chance, 1 is perfectly.",
    "quality_score_bound": "The ends of the score's 95% interval.",
    "score_by_record": "The score if twins and entities are ignored, as the papers do.",
    "slope": "How steeply performance falls as labels are shuffled. Higher is better.",
    "mislabel_ratio": "The estimated share of wrong labels.",
    "pool_p_value": "How likely the pool is to do as well with this share of labels shuffled.",
    "p_value": "How likely a learner is to do as well with this share of labels shuffled.",
    "learner_performance": "The configured metric of a learner on the true labels.",
    "class_score": "The score of one class against the rest.",
    "class_mislabel_ratio": "The estimated share of wrong labels among those of one class.",
    "class_records": "Labelled records of one class in the judged window.",
    "class_entities": "Entities that carry one class in the judged window's sample.",
    "window_records": "Labelled records of one class in the window, judged or not.",
    "contradiction_ratio": "The share of familiar records that now carry another label.",
    "class_contradiction_ratio": "The contradiction ratio of one expected class.",
    "familiar_ratio": "The share of records that the reference recognises.",
    "changed_field_info": "1 for each field whose unit or presence changed.",
    "judged": "1 when the window has a current score, else 0.",
    "not_judged_info": "1 for the reason why the window is not judged.",
    "alert": "1 while a label alert fires, else 0.",
    "alert_info": "1 while a label alert fires, with its severity and the class most affected.",
    "alert_onset_timestamp_seconds": "When the fault behind a firing alert began.",
    "alert_size_ratio": "The share of labels that a firing alert affects, or the score missing.",
    "open_incidents": "How many incidents are open, also beyond those that have series.",
    "incident_info": "1 for each open incident, with its largest change and its first cause.",
    "incident_text_info": "1 for each incident that alerts, with its summary.",
    "incident_onset_timestamp_seconds": "The time of an open incident's first faulty record.",
    "incident_size_ratio": "The share of labels that an incident affects, or the score missing.",
    "incident_entities": "Entities whose records an open incident affects.",
    "last_assessment_timestamp_seconds": "When the window was last assessed.",
    "window_end_timestamp_seconds": "Where the assessed window ends, in the time of its records.",
    "pane_end_timestamp_seconds": "Where the newest pane that was checked for incidents ends.",
    "assessment_duration_seconds": "How long the last assessment took.",
    "window_step_seconds": "The step of a window by time.",
    "window_step_records": "The step of a window by count.",
    "skipped_assessments_total": "Steps for which no battery ran.",
    "learner_failures_total": "Assessments in which a learner gave no result.",
    "source_up": "1 while fetching from the source works, else 0.",
    "assigned_partitions": "Partitions that this instance judges.",
    "consumer_lag_records": "Records in the assigned partitions that are not read yet.",
    "records_total": "Labelled records read.",
    "unlabelled_records_total": "Records without a label.",
    "filtered_records_total": "Records left out by the stream's filter.",
    "rejected_records_total": "Records that could not be used.",
    "skipped_ahead_records_total": "Records passed over because the lag was beyond its limit.",
    "offset_resets_total": "Times that the stored position was no longer in the topic.",
    "join_flows_total": "Flows whose wait for a label has ended, by outcome.",
    "join_labels_total": "Records of the label topics that are done with, by outcome.",
    "join_sampled_ratio": "The share of keys that are joined. It is 1 unless memory is short.",
    "join_waiting_records": "Messages that stay in Kafka until their wait for a label ends.",
    "join_label_lag_records": "Records in the label topics that are not read yet.",
    "join_memory_bytes": "Roughly the memory of the labels that are held.",
    "join_wait_seconds": "How long each flow waits for its label, and so how old results are.",
    "state_save_failed": "1 while the state cannot be saved, else 0.",
    "reload_failed": "1 when the last reload of the configuration was refused, else 0.",
    "worker_restarts_total": "Times that the workers were replaced after a crash or a deadline.",
    "build_info": "1, with the version.",
    "http_info": "1, with the scheme of the status page's address.",
}
"""Every metric's help text, by its name after the prefix. Those ending in `_total` are counters."""


class _Series(NamedTuple):
    metric: str
    value: float | None
    """None leaves the series out: what is unknown is a gap, never 0."""
    labels: Mapping[str, str] = {}


class _SnapshotCollector(Collector):
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def collect(self) -> Iterator[Metric]:
        families = {name: _family(name) for name in METRICS}
        for scope, samples in _scopes(self._snapshot):
            for name, value, labels in samples:
                if value is not None and math.isfinite(value):
                    families[name].add_sample(PREFIX + name, scope | dict(labels), float(value))
        return (family for family in families.values() if family.samples)


def render_metrics(snapshot: Snapshot) -> bytes:
    """The snapshot and the process's own figures, in the text format 0.0.4."""
    registry = CollectorRegistry()
    registry.register(_SnapshotCollector(snapshot))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


def _family(name: str) -> Metric:
    kind = "counter" if name.endswith("_total") else "gauge"
    return Metric(PREFIX + name.removesuffix("_total"), METRICS[name], kind)


def _scopes(snapshot: Snapshot) -> Iterator[tuple[dict[str, str], Iterator[_Series]]]:
    """The samples of the daemon, each stream and each window, with the labels that they share."""
    yield {}, _daemon(snapshot)
    for stream in snapshot.streams:
        yield {"stream": stream.name}, _stream(stream)
        for status in stream.windows:
            assessment = status.assessment
            scope = {"stream": stream.name, "window": assessment.window}
            if assessment.group is not None:
                scope["group"] = assessment.group
            yield scope, _window(status)


def _daemon(snapshot: Snapshot) -> Iterator[_Series]:
    yield _Series("build_info", 1, {"version": __version__})
    yield _Series("http_info", 1, {"scheme": snapshot.scheme})
    yield _Series("state_save_failed", snapshot.state_error is not None)
    yield _Series("reload_failed", snapshot.reload_failed)
    yield _Series("worker_restarts_total", snapshot.worker_restarts)


def _stream(stream: StreamStatus) -> Iterator[_Series]:
    yield _Series("source_up", stream.source_up)
    yield _Series("assigned_partitions", len(stream.partitions))
    yield _Series("consumer_lag_records", stream.lag)
    yield _Series("records_total", stream.records)
    yield _Series("unlabelled_records_total", stream.unlabelled)
    yield _Series("filtered_records_total", stream.filtered)
    yield _Series("skipped_ahead_records_total", stream.skipped_ahead)
    yield _Series("offset_resets_total", stream.offset_resets)
    yield from _each("rejected_records_total", "reason", stream.rejected)
    if join := stream.join:
        yield from _each("join_flows_total", "outcome", join.flows)
        yield from _each("join_labels_total", "outcome", join.labels)
        yield _Series("join_sampled_ratio", join.share)
        yield _Series("join_waiting_records", join.waiting)
        yield _Series("join_label_lag_records", join.label_lag)
        yield _Series("join_memory_bytes", join.size)
        yield _Series("join_wait_seconds", join.wait)


def _window(status: WindowStatus) -> Iterator[_Series]:
    assessment = status.assessment
    yield _Series("judged", assessment.judged)
    if assessment.reason is None:
        yield from _results(assessment)
    else:
        yield _Series("not_judged_info", 1, {"reason": assessment.reason})
    yield from _findings(assessment.findings)
    yield from _incidents(assessment.findings.incidents)
    yield from _each("window_records", "class", assessment.counts)
    yield _Series("last_assessment_timestamp_seconds", status.assessed_at)
    yield _Series("window_end_timestamp_seconds", assessment.end)
    yield _Series("pane_end_timestamp_seconds", status.pane_end)
    yield _Series("assessment_duration_seconds", status.duration)
    yield from _each("skipped_assessments_total", "reason", status.skipped_assessments)
    yield from _each("learner_failures_total", "learner", status.learner_failures)
    if settings := status.settings:
        step = "window_step_seconds" if settings.timed else "window_step_records"
        yield _Series(step, settings.stride)


def _results(assessment: Assessment) -> Iterator[_Series]:
    yield from _each("class_records", "class", assessment.counts)
    yield from _each("class_entities", "class", assessment.entities)
    if score := assessment.score:
        yield _Series("quality_score", score.overall.value)
        yield _Series("quality_score_bound", score.overall.low, {"bound": "lower"})
        yield _Series("quality_score_bound", score.overall.high, {"bound": "upper"})
        yield _Series("score_by_record", score.by_record)
        yield _Series("slope", score.slope)
        for name, estimate in score.classes.items():
            yield _Series("class_score", estimate.value, {"class": name})
    if mislabels := assessment.mislabels:
        yield _Series("mislabel_ratio", mislabels.overall.value)
        for name, estimate in mislabels.classes.items():
            yield _Series("class_mislabel_ratio", estimate.value, {"class": name})
    if battery := assessment.battery:
        for level, p_value in battery.p_values.items():
            yield _Series("pool_p_value", p_value, {"level": format(level, "g")})
        for name, learner in battery.learners.items():
            yield _Series("learner_performance", learner.performance, {"learner": name})
            for level, p_value in learner.p_values.items():
                yield _Series("p_value", p_value, {"learner": name, "level": format(level, "g")})


def _findings(findings: Findings) -> Iterator[_Series]:
    yield _Series("contradiction_ratio", findings.contradiction_ratio)
    yield _Series("familiar_ratio", findings.familiar_ratio)
    yield from _each("class_contradiction_ratio", "class", findings.class_contradictions)
    yield from _each("changed_field_info", "field", dict.fromkeys(findings.changed_fields, 1))
    firing = findings.firing
    yield from _each("alert", "alert", {name: name in firing for name in ALERTS})
    for alert in firing.values():
        labels = {"alert": alert.name}
        worst = alert.classes[0] if alert.classes else ""
        yield _Series("alert_info", 1, labels | {"severity": alert.severity, "class": worst})
        yield _Series("alert_onset_timestamp_seconds", alert.since, labels)
        yield _Series("alert_size_ratio", alert.size, labels)


def _incidents(incidents: Sequence[Incident]) -> Iterator[_Series]:
    """Past the cap, notices give way to alerts and new incidents to old ones, so that an alert
    never resolves because another has opened."""
    for severity in get_args(Severity):
        count = sum(incident.severity == severity for incident in incidents)
        yield _Series("open_incidents", count, {"severity": severity})
    for incident in sorted(incidents, key=lambda one: not one.alert)[:MAX_INCIDENTS]:
        labels = {"incident": incident.id}
        yield _Series("incident_info", 1, labels | _description(incident))
        yield _Series("incident_onset_timestamp_seconds", incident.since.time, labels)
        yield _Series("incident_size_ratio", incident.size, labels)
        yield _Series("incident_entities", incident.entities, labels)
        if incident.alert:
            summary = {"summary": incident.summary[:MAX_SUMMARY]}
            yield _Series("incident_text_info", 1, labels | summary)


def _description(incident: Incident) -> dict[str, str]:
    old, new = next(((change.old, change.new) for change in incident.changes), ("", ""))
    return {
        "alert": incident.alert or "",
        "severity": incident.severity,
        "from": old,
        "to": incident.classes[0] if incident.alert == SHIFTED else new,
        "cause": next((f"{one.field}={one.value}"[:MAX_CAUSE] for one in incident.causes), ""),
    }


def _each(metric: str, label: str, values: Mapping[str, float]) -> Iterator[_Series]:
    return (_Series(metric, value, {label: key}) for key, value in values.items())
