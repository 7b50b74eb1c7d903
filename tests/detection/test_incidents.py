"""Each fault is one incident, with its bounds and its cause."""

import pytest

from benchmarks.replay import START
from monitor.detection import novelty
from monitor.detection.incident import CONTRADICTED, DROPPED, SHIFTED
from tests.detection.traffic import (
    FEW,
    NEW_RULE,
    OFFICE,
    SWAP,
    USUAL,
    Run,
    eight_scanners,
    flipped,
    healthy,
    office,
    renamed,
    together,
    where,
)


def first_cause(incident):
    return next(((cause["field"], cause["value"]) for cause in incident["causes"]), None)


def changes(incident):
    return {(change["from"], change["to"]) for change in incident["changes"]}


def between(first, last, fault):
    def change(frame):
        during = (frame.index >= first - 1) & (frame.index < last)
        return frame.mask(frame.assign(**dict.fromkeys(frame, during)), fault(frame))

    return change


def test_an_incident_tells_the_whole_story():
    run = office()
    run.steps(7, between(5401, 8600, NEW_RULE))
    (incident,) = run.incidents
    assert (incident["alert"], incident["severity"]) == (CONTRADICTED, "critical")
    assert (incident["open"], incident["ended"]) == (False, "recovered")
    assert 5401 <= incident["since_row"] < 5500
    assert 8500 < incident["until_row"] <= 8600
    assert (incident["since"], incident["until"]) == (START + 5.5, START + 8.5)
    assert list(incident["offsets"].values()) == [[incident["since_row"], incident["until_row"]]]
    share = pytest.approx(0.04 / 0.7, abs=0.015)
    assert incident["changes"] == [{"from": "benign", "to": "scan", "share": share}]
    assert incident["causes"][0] == {"field": "rule_id", "value": "2099999", "share": 1}
    assert 40 <= incident["entities"] <= 60
    assert "100% of it has rule_id 2099999, first seen at 22:13." in incident["summary"]
    (suspects,) = (one.suspects() for one in run.replay.incidents.values())
    assert {(one.given, one.suggested) for one in suspects} == {("scan", "benign")}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (where("kind == 'sweep'", label="benign", rule_id=None), ("rule_id", "2002")),
        (where("sensor == 'probe-2'", label="benign"), ("sensor", "probe-2")),
        (
            together(renamed(ddos="flood"), where("rate > 0", labeller_version="1.5")),
            ("labeller_version", "1.5"),
        ),
        (together(NEW_RULE, where("rate > 0", labeller_version="1.5")), ("rule_id", "2099999")),
        (SWAP, None),
        (flipped(0.05), None),
        (where("rate > 0", label="benign", rule_id=None), None),
    ],
    ids=["lost rule", "sensor", "version", "rule beside a version", "swap", "flips", "stuck"],
)
def test_the_first_cause_is_the_true_one_or_there_is_none(fault, cause):
    run = office()
    assert run.steps(3, fault)[-1]
    assert [first_cause(incident) for incident in run.incidents] == [cause]


@pytest.mark.parametrize(
    ("field", "values"), [("dst_port", [25, 53, 443]), ("service", ["smtp", "dns", "ssl"])]
)
def test_a_feature_is_a_cause_where_no_context_is(field, values):
    def with_port(frame):
        return frame.assign(
            **{field: frame.kind.map({"mail": values[0], "dns": values[1]}).fillna(values[2])}
        )

    run = Run(mix=OFFICE)
    run.steps(4, with_port)
    run.steps(3, together(with_port, where("kind == 'dns'", label="scan")))
    assert [first_cause(incident) for incident in run.incidents] == [(field, str(values[1]))]


@pytest.mark.parametrize("earlier", [NEW_RULE, flipped(0.05)], ids=["rule", "noise"])
def test_a_second_fault_is_an_incident_of_its_own_and_ends_on_its_own(earlier):
    lost = where("kind == 'ddos' and index % 100 < 85", label="benign")
    run = office()
    run.steps(4, earlier)
    run.steps(2, together(earlier, lost))
    first, second = run.incidents
    assert (first["open"], second["open"], changes(second)) == (True, True, {("ddos", "benign")})
    assert [alert.incident.id for alert in run.last.alerts] == [first["id"], second["id"]]
    run.steps(3, earlier)
    assert [incident["ended"] for incident in run.incidents] == [None, "recovered"]


def test_two_rules_with_the_same_change_are_two_incidents():
    run = office()
    run.steps(3, NEW_RULE)
    run.steps(2, together(NEW_RULE, where("kind == 'dns'", label="scan", rule_id="2077777")))
    assert [first_cause(one)[1] for one in run.incidents] == ["2099999", "2077777"]


def test_a_scanner_that_changes_class_is_a_notice_until_it_is_believed():
    scanner = together(
        where("kind == 'scan' and index % 3 == 0", src_ip="203.0.113.9"),
        where("src_ip == '203.0.113.9' and index >= 8000", label="benign"),
    )
    run = office()
    assert not any(run.steps(16, scanner))
    (notice,) = run.incidents
    assert (notice["alert"], notice["severity"], notice["ended"]) == (None, "notice", "accepted")
    assert (first_cause(notice), notice["entities"]) == (("src_ip", "203.0.113.9"), 1)


def test_a_host_that_always_had_both_labels_gets_no_notice():
    def mixed(frame):
        return where("index % 4 == 0", src_ip="203.0.113.9")(frame)

    run = Run(mix=OFFICE, hosts={})
    run.steps(5, mixed)
    loses = where("src_ip == '203.0.113.9' and label == 'scan'", label="benign")
    run.steps(2, together(mixed, loses))
    assert run.incidents == []


@pytest.mark.parametrize(("field", "alert"), [("sensor", CONTRADICTED), ("network", None)])
def test_a_few_hosts_alert_if_they_share_a_sensor_and_not_if_they_share_a_network(field, alert):
    run = Run(hosts={"scan": 40})
    run.steps(6, eight_scanners(field, "scan"))
    run.steps(2, eight_scanners(field, "benign"))
    assert [incident["alert"] for incident in run.incidents] == [alert]


@pytest.mark.parametrize("blank", [None, "0"])
def test_a_rule_that_a_few_hosts_lose_alerts_though_their_traffic_is_like_another_rules(blank):
    own_rule = together(where("label == 'benign'", rule_id=blank), where(FEW, rule_id="2010"))
    run = Run(hosts={"scan": 12})
    run.steps(5, own_rule)
    assert run.steps(2, together(own_rule, where(FEW, label="benign", rule_id=blank)))[-1]
    assert [first_cause(incident) for incident in run.incidents] == [("rule_id", "2010")]


def hosts_with_own_traffic(frame):
    return frame.assign(jitter=frame.jitter.mask(frame.eval(FEW), frame.jitter * 1000))


def test_the_hosts_of_a_notice_do_not_keep_a_repaired_fault_firing():
    run, changed = Run(hosts={"scan": 12}), where(FEW, label="benign")
    run.steps(5, hosts_with_own_traffic)
    assert not any(run.steps(3, together(hosts_with_own_traffic, changed)))
    assert run.steps(2, together(hosts_with_own_traffic, renamed(scan="benign")))[-1]
    assert not run.steps(3, together(hosts_with_own_traffic, changed))[-1]


def test_a_notice_waits_ten_steps_for_the_last_host_that_joined_it():
    run = Run(hosts={"scan": 12})
    run.steps(5, hosts_with_own_traffic)
    run.steps(8, together(hosts_with_own_traffic, where("src_ip == '10.0.3.1'", label="benign")))
    run.steps(5, together(hosts_with_own_traffic, where(FEW, label="benign")))
    assert [(one["severity"], one["open"]) for one in run.incidents] == [("notice", True)]


def test_a_lab_attack_from_one_host_that_loses_its_label_alerts():
    run = Run(hosts={"ddos": 1})
    run.steps(4)
    assert run.steps(1, renamed(ddos="benign")) == [{CONTRADICTED}]


def test_an_incident_whose_classes_fall_silent_ends_and_holds_up_no_learning():
    run, quiet = office(), {"benign": 7, "worm": 2}
    run.steps(2, renamed(ddos="benign"))
    assert [bool(names) for names in run.steps(11, mix=quiet)] == [True] * 9 + [False] * 2
    assert run.steps(1, renamed(worm="benign", ddos="benign"), mix=quiet | {"ddos": 1})[0]
    first, second = run.incidents
    assert first["ended"] == "unconfirmed"
    assert changes(second) == {("worm", "benign"), ("ddos", "benign")}


def test_a_counted_class_that_jumps_alerts_until_it_is_back():
    run = Run(stream={"count_only": ["worm"]}, mix={"benign": 199, "worm": 1})
    assert not any(run.steps(12))
    assert run.steps(2, mix={"benign": 32, "worm": 68})[-1] == {SHIFTED}
    assert "to 6" in run.incidents[0]["summary"]
    assert not run.steps(2)[-1]


@pytest.mark.parametrize("late", [0, 4], ids=["from the start", "added later"])
def test_a_group_that_is_broken_from_its_first_record_is_held_against_the_others(late):
    run = Run(stream={"group_by": "sensor"}, hosts={}, count=2000)
    run.steps(late, lambda frame: frame[frame.sensor != "probe-0"])
    run.steps(3, where("sensor == 'probe-0' and kind == 'scan'", label="benign"))
    (incident,) = run.incidents
    assert (incident["group"], incident["alert"]) == ("probe-0", CONTRADICTED)
    assert changes(incident) == {("scan", "benign")}


def test_a_small_class_among_hundreds_is_watched():
    def many(frame):
        names = (frame.index % 300).astype(str)
        spread = frame.assign(bytes=frame.index % 300 * 1000.0, label="app" + names, rate=1.0)
        return spread.where(frame.kind != "worm", frame)

    run = Run(mix={"benign": 300, "worm": 0.9}, count=3000)
    assert not any(run.steps(4, many))
    assert run.steps(5, together(many, renamed(worm="app7")))[-1]
    assert [changes(incident) for incident in run.incidents] == [{("worm", "app7")}]


@pytest.mark.parametrize("seed", [0, 2, 14])
def test_flips_fire_where_classes_overlap_and_right_labels_do_not(seed):
    run = Run(seed=seed, mix={"benign": 1, "twin": 1})
    assert not any(run.steps(10))
    assert DROPPED in run.steps(6, flipped(0.05, "twin"))[-1]


def test_a_larger_budget_waits_for_more_evidence():
    delays = []
    for steps in (100, 10**12):
        run = Run(stream={"alerts": {"false_alarm_steps": steps}})
        run.steps(4)
        delays.append([bool(names) for names in run.steps(8, flipped(0.02))].index(True))
    assert delays[0] < delays[1]


def test_a_fault_that_one_pane_excuses_is_not_learned(monkeypatch):
    run = office()
    with monkeypatch.context() as patched:
        patched.setattr(novelty, "hosts_have_lost", lambda *_: False)
        patched.setattr(novelty, "has_joined", lambda *_: True)
        assert not any(run.steps(1, NEW_RULE))
    assert run.steps(3, NEW_RULE)[-1] == {CONTRADICTED}


def test_a_batch_id_is_no_cause_even_after_few_batches():
    def batched(frame):
        return frame.assign(batch_id=[f"b{row // 900}" for row in frame.index])

    run = Run(count=300, hosts={})
    run.steps(9, batched)
    run.steps(2, together(batched, SWAP))
    assert [incident["causes"] for incident in run.incidents] == [[]]


def test_a_cause_is_told_in_its_own_words():
    run = office()
    run.steps(3, where("kind == 'dns'", label="scan", rule_id="Command and Control"))
    assert "has rule_id Command and Control," in run.incidents[0]["summary"]


def test_records_without_an_address_add_no_entity():
    run = office()
    run.steps(4, together(NEW_RULE, where("index % 3 == 0", src_ip=None)))
    (incident,) = run.incidents
    assert 30 <= incident["entities"] <= 60  # the mail comes from 60 hosts


def test_all_the_active_hosts_of_a_quiet_class_that_change_alert():
    run = Run(hosts={"scan": 14})
    run.steps(5)
    assert run.steps(3, renamed(scan="benign"), hosts={"scan": 4})[-1] == {CONTRADICTED}


def test_new_traffic_that_comes_during_a_swap_is_not_learned_with_its_wrong_label():
    run, mix = healthy(), USUAL | {"worm": 0.2}
    as_scan = renamed(worm="scan")
    assert run.steps(2, SWAP)[-1]
    run.steps(4, together(as_scan, SWAP), mix=mix)
    assert not run.steps(5, as_scan, mix=mix)[-1]
    assert len(run.incidents) == 1


def test_one_large_host_that_is_like_no_other_does_not_make_the_reference_worthless():
    def lab(frame):
        """One attacker, and one server with most of the benign traffic, which is near an attack."""
        return where(FEW, src_ip="10.0.0.99", label="benign")(hosts_with_own_traffic(frame))

    run = Run(mix={"benign": 0.2, "scan": 0.8}, hosts={"scan": 3, "benign": 14})
    run.steps(3, lab)
    assert run.detector.history.scorer.agreement(["benign", "scan"]) > 0.8
