"""Hand-built results, so that what is exported can be checked against known figures."""

import json
from dataclasses import replace

import numpy as np

from monitor.assessment import Assessment
from monitor.battery.result import BatteryResult, LearnerResult
from monitor.config.stream import WindowSettings
from monitor.detection.evidence import Evidence
from monitor.detection.findings import Alert, Findings
from monitor.detection.incident import DROPPED, Bound, Incident
from monitor.export.snapshot import Point, Snapshot, StreamStatus, WindowStatus
from monitor.quality.figures import Confusion, Estimate, Mislabels, Score, Suspect
from monitor.records.context import Context
from monitor.records.features import Features
from monitor.windows.sample import Sample, Tags

NOW = 1_800_000_000.0
"""2027-01-15 08:00:00 UTC."""
LEVELS = (1.0, 0.5, 0.25, 0.1, 0.05, 0.01)
POOL = ("knn", "gnb", "adaboost", "dt", "rf", "mlp")
HOSTILE = ("<script>alert(1)</script>", "=1+1", 'a "quoted",\r\nbroken\\ name\'')


def estimate(value, margin=0.01):
    return Estimate(value, max(value - margin, 0), min(value + margin, 1))


def battery(score, reach=0.01, weak=(), resamples=100):
    """Significant down to `reach`, but the `weak` learners only at level 1, with less kappa."""
    random = np.random.default_rng(0)

    def p_values(least):
        return {level: 1 / (resamples + 1) if level >= least else 0.4 for level in LEVELS}

    learners = {}
    for position, name in enumerate((*POOL, "river_tree")):
        performance = score * (1 - 0.03 * position)
        levels = np.array(LEVELS)[:, None]
        correlations = 1 - levels + random.normal(0, 0.02, (6, resamples)) * levels**0.5
        learners[name] = LearnerResult(
            "batch" if name in POOL else "incremental",
            performance,
            performance * correlations + random.normal(0, 0.015, (6, resamples)),
            correlations,
            p_values(1 if name in weak else reach),
        )
    mistakes = {name: 20 if name in weak else 1 for name in POOL}
    confusions = {name: np.array([[[100, n], [n, 100]]]) for name, n in mistakes.items()}
    return BatteryResult((), "kappa", 0.05, LEVELS, learners, {}, p_values(reach), confusions, None)


def suspect(given="benign", suggested="dos", place="flows:3", offset=4711, **fields):
    return Suspect(given, suggested, 0.97, NOW - 90, place, offset, fields)


def judged(score=0.97, wrong=0.002, classes=("benign", "dos", "scan"), **options):
    return Assessment(
        "edge",
        "short",
        reason=None,
        start=NOW - 600,
        end=NOW,
        counts=dict(zip(classes, (18_000, 1500, 500), strict=True)),
        sampled=5000,
        records_seen=140_000,
        features=("duration", "proto", "bytes"),
        ignored={"src_ip": "identifier", "ts": "time"},
        entity="src_ip",
        entities=dict.fromkeys(classes, 40),
        battery=battery(score, **options),
        score=Score(estimate(score), dict.fromkeys(classes, estimate(score)), score * 1.01, score),
        mislabels=Mislabels(
            estimate(wrong),
            dict.fromkeys(classes, estimate(wrong)),
            (Confusion(classes[0], classes[1], wrong),),
            tuple(suspect(name, classes[1], offset=at) for at, name in enumerate(classes)),
        ),
        findings=Findings(
            contradiction_ratio=0.0,
            class_contradictions=dict.fromkeys(classes, 0.0),
            familiar_ratio=0.48,
        ),
    )


def not_judged(reason="one_class"):
    return Assessment("edge", "short", reason=reason, end=NOW, counts={"benign": 20_000})


def evidence(suspects):
    """Of an incident that has just these suspects."""

    def each(name, kind=object):
        return np.array([getattr(one, name) for one in suspects], dtype=kind)

    size = len(suspects)
    ones, flags = np.ones(size), np.zeros(size, dtype=bool)
    tags = Tags(each("given"), ones, flags, each("time", float), each("place"), each("offset", int))
    shown = np.array([json.dumps(one.fields) for one in suspects], dtype=object)
    features, context = Features((), np.empty((size, 0), np.float32)), Context.empty(size)
    sample, doubt = Sample(features, tags, shown, context), each("confidence", float)
    return Evidence(sample, context, each("suggested"), doubt, ones, ones.astype(int), ones, flags)


def incident(name=DROPPED, classes=("dos",), since=NOW - 300, **changes):
    bounds = Bound(since, None, 120_000, 6), Bound(NOW, None, 140_000, 7)
    severity, summary = (
        "critical" if name else "notice",
        "The mislabel ratio rose from 0.2% to 12%.",
    )
    whole = Incident(
        "edge-1", "edge", "short", None, name, severity, *bounds, summary, 0.12, classes
    )
    return replace(whole, **{"evidence": evidence([suspect()]), **changes})


def alerting(assessment, name=DROPPED, classes=("dos",), since=NOW - 300, **changes):
    opened = incident(name, classes, since, **changes)
    findings = replace(assessment.findings, incidents=(opened,), alerts=(Alert.of(opened, name),))
    return replace(assessment, findings=findings)


def status(assessment, past=60):
    """With a healthy past, of which the last five minutes are like the present."""
    healthy, present = Point.of(judged()), Point.of(assessment)
    history = tuple(
        replace(present if age < 5 else healthy, time=NOW - 60 * age, records_seen=10**6 - age)
        for age in reversed(range(past))
    )
    return WindowStatus(assessment, history, NOW + 3, 2.5, settings=WindowSettings(name="short"))


def snapshot(*statuses, **stream):
    stream = {"source_up": True, "lag": 12, "records": 140_000, "partitions": ("flows:3",)} | stream
    return Snapshot(NOW + 10, (StreamStatus("edge", statuses, **stream),))


def hostile():
    """Every text that comes from the data is one that must not be run."""
    assessment = alerting(judged(0.7, 0.12, HOSTILE), classes=HOSTILE)
    suspects = tuple(suspect(name, name, name, **{name: name}) for name in HOSTILE)
    return replace(
        assessment,
        group=HOSTILE[0],
        features=HOSTILE,
        ignored=dict(zip(HOSTILE, HOSTILE, strict=True)),
        findings=replace(assessment.findings, suspects=suspects, changed_fields=HOSTILE),
    )
