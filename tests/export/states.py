"""Every state of the status page, and a replay, as an operator would meet them."""

from dataclasses import replace

from monitor.assessment import Assessment
from monitor.config.stream import WindowSettings
from monitor.detection.findings import Alert
from monitor.detection.incident import CONTRADICTED, DROPPED, Bound, Cause, ClassChange
from monitor.detection.summary import change_summary
from monitor.export.snapshot import WindowStatus
from tests.export import examples
from tests.export.examples import NOW, judged, snapshot, status

UNREACHABLE = "cannot reach Kafka at kafka:9092 with PLAINTEXT: check the address"
REFUSED = "authentication failed at kafka:9092 for the user labelmon: check sasl_password"


def incident(number, changes, minutes, causes=(), alert=CONTRADICTED, **facts):
    """`minutes` are how long ago its first and its last record came."""
    since, until = (Bound(NOW - 60 * ago, None, 140_000 - 2000 * ago, 0) for ago in minutes)
    old, new, _ = changes[0]
    suspects = [examples.suspect(new, old, offset=18_200 + 14 * at) for at in range(642)]
    found = replace(
        examples.incident(alert, (old, new), evidence=examples.evidence(suspects)),
        id=f"edge-20270115-0750-{number}",
        since=since,
        until=until,
        changes=tuple(ClassChange(*change) for change in changes),
        causes=tuple(Cause(*cause) for cause in causes),
        offsets={"flows:3": (18_200, 27_311)},
        **{"entities": 41} | facts,
    )
    return replace(found, summary=change_summary(found))


RULE = incident(7, [("benign", "scan", 0.055)], (5, 0), [("rule_id", "2099999", 0.97, "new")])
SWAP = incident(8, [("dos", "scan", 1), ("scan", "dos", 0.98)], (3, 0))
SCANNER = incident(
    9, [("scan", "benign", 0.3)], (9, 0), [("src_ip", "203.0.113.7", 1, "entity")], None, entities=1
)
PAST = (
    *(
        incident(n, [("dos", "benign", 0.4)], (59 - 4 * n, 57 - 4 * n), ended="recovered")
        for n in (1, 2, 3)
    ),
    incident(
        4, [("benign", "dos", 0.04)], (40, 33), alert=DROPPED, scattered=True, ended="recovered"
    ),
    incident(
        5, [("dos", "benign", 1)], (30, 24), [("rule_id", "31", 0.9, "lost")], ended="unconfirmed"
    ),
    incident(6, [("scan", "recon", 1)], (20, 12), ended="accepted"),
)


def with_incidents(*incidents, assessment=None):
    """A window whose own figures are good, as they are under a consistent fault."""
    assessment = assessment or judged()
    opened = tuple(one for one in incidents if one.open)
    shares = {change.old: change.share for one in opened for change in one.changes}
    wrong = sum(assessment.counts.get(name, 0) * share for name, share in shares.items())
    findings = replace(
        assessment.findings,
        incidents=opened,
        alerts=tuple(Alert.of(one, one.alert) for one in opened if one.alert),
        contradiction_ratio=wrong / assessment.records,
        class_contradictions=assessment.findings.class_contradictions | shares,
    )
    return replace(status(replace(assessment, findings=findings)), incidents=incidents)


def waiting(reason="starting", **stream):
    window = Assessment("edge", "short", reason=reason)
    stream = {"lag": None, "records": 0, "partitions": ()} | stream
    return snapshot(WindowStatus(window, settings=WindowSettings(name="short")), **stream)


def replayed():
    """A swap in rows 5,001 to 8,000, and right labels after it."""
    bounds = {"since": Bound(None, 5001, 4500, 5), "until": Bound(None, 8000, 7200, 8)}
    swap = replace(SWAP, offsets={"flows.csv": (5001, 8000)}, ended="recovered", **bounds)
    return WindowStatus(replace(judged(), records_seen=10_800), incidents=(swap,))


PAGES = {
    "healthy": snapshot(status(judged())),
    "notice": snapshot(with_incidents(SCANNER)),
    "incident": snapshot(with_incidents(RULE)),
    "two_incidents": snapshot(with_incidents(*PAST[-2:], SCANNER, RULE, SWAP)),
    "past": snapshot(with_incidents(*PAST)),
    "noisy": snapshot(status(examples.alerting(judged(0.7, 0.12, weak=("gnb",))))),
    "one_class": snapshot(status(examples.not_judged())),
    "filling": waiting("window_filling", records=1200, lag=0),
    "broker_down": snapshot(status(judged()), source_up=False, source_error=UNREACHABLE),
    "login_refused": waiting(source_up=False, source_error=REFUSED),
    "rejected": waiting(
        rejected={"not_json": 5120}, problem="messages look like protobuf: set format.type"
    ),
    "backlog": replace(
        snapshot(replace(status(judged()), assessed_at=NOW + 9000)), time=NOW + 9010
    ),
    "expired": replace(
        snapshot(
            replace(status(judged()), assessment=Assessment("edge", "short", reason="expired"))
        ),
        time=NOW + 900,
    ),
}
