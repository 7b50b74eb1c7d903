"""Fields that would fake a score, under names that say nothing, and those that must stay."""

import numpy as np
import pandas as pd
import pytest

from monitor.records.encoding import encode
from monitor.records.features import Feature
from tests.flows import chunk_of
from tests.records.reading import read_labels
from tests.records.traffic import MEASUREMENTS, panes, traffic, whole

N = 1200
ROW = np.arange(N)
TRAFFIC = {
    "unrelated": traffic(related=False),
    "right": traffic(),
    "noisy": traffic(wrong=0.15),
}


def some(random, share):
    return random.random(N) < share


CONTEXT = {
    "interface": lambda r, attack, host: np.where(attack ^ some(r, 0.08), 3, 17),
    "sensor": lambda r, attack, host: r.choice(["north", "south", "lab"], N),
    "numbered sensor": lambda r, attack, host: r.integers(0, 2, N),
    "site of the host": lambda r, attack, host: r.normal(0, 30, 200).round(3)[host],
    "user": lambda r, attack, host: np.char.add("u", (host // 3).astype(str)),
    "version": lambda r, attack, host: np.where(ROW < 800, 1.4, 1.5),
    "rolling upgrade": lambda r, attack, host: 14 + some(r, ROW / N),
    "rule id": lambda r, attack, host: attack * r.choice([2001219, 2010935], N),
    "many rules": lambda r, attack, host: (attack & some(r, 0.5)) * (r.zipf(1.5, N) % 300),
    "rule on each record": lambda r, attack, host: 400 * attack + r.integers(100, 120, N),
    "rare rule": lambda r, attack, host: np.where(attack & some(r, 0.03), 7.0, np.nan),
    "new rule": lambda r, attack, host: 1 * (attack & (ROW > 850) & some(r, 0.3)),
    "overruled rule": lambda r, attack, host: np.where(attack ^ some(r, 0.1), "scan", "pass"),
    "score": lambda r, attack, host: r.uniform(0, 45, N) + 55 * attack,
    "translated port": lambda r, attack, host: ~attack * r.integers(1024, 65536, N),
}


@pytest.mark.parametrize("kind", CONTEXT)
@pytest.mark.parametrize(("labels", "step"), [("unrelated", N), ("right", 400), ("noisy", 400)])
def test_context_is_never_a_feature_and_is_kept_from_its_first_pane(kind, labels, step):
    frame = TRAFFIC[labels]
    attack, host = (frame.label == "attack").to_numpy(), pd.factorize(frame.src_ip)[0]
    frame = frame.assign(hit_rate=CONTEXT[kind](np.random.default_rng(1), attack, host))
    for start, pane in zip(range(0, N, step), panes(frame, step), strict=True):
        assert pane.features == MEASUREMENTS
        given, kept = frame.hit_rate[start : start + step], pane.context.column("hit_rate")
        assert (pd.factorize(given)[0] == pd.factorize(kept)[0]).all()


@pytest.mark.parametrize("labels", ["right", "noisy"])
@pytest.mark.parametrize(
    "make",
    [
        lambda r, long: r.lognormal(3 * long, 0.5),
        lambda r, long: r.normal(0, 1, N),
        lambda r, long: r.poisson(1 + 3 * long),
        lambda r, long: some(r, 0.3) * r.lognormal(5 + long, 1).round(),
        lambda r, long: np.where(some(r, 0.5), r.lognormal(long, 1), np.nan),
        lambda r, long: np.where(some(r, 0.3 + 0.4 * long), "open", "closed"),
        lambda r, long: np.where(long, 22, r.choice([53, 443], N)),
    ],
    ids=["separating", "idle", "count", "mostly 0", "gaps", "category", "port"],
)
def test_an_unfamiliar_measurement_is_a_feature(make, labels):
    frame = TRAFFIC[labels]
    frame = frame.assign(wert=make(np.random.default_rng(1), frame.duration.to_numpy() > 6))
    assert all(pane.features == MEASUREMENTS | {"wert"} for pane in panes(frame, 400))


@pytest.mark.parametrize("labels", ["unrelated", "noisy"])
def test_a_quantity_that_alone_knows_the_labels_is_no_feature_until_listed(labels):
    frame = TRAFFIC[labels]
    frame = frame.assign(xq=np.random.default_rng(1).normal(8 * (frame.label == "attack")))
    assert whole(frame).ignored["xq"] == "names the label"
    assert "xq" in whole(frame, features=["bytes", "xq"]).features


def test_quantities_that_know_the_labels_independently_are_measurements():
    frame = traffic().rename(columns={"duration": "dauer", "bytes": "umfang"})
    assert whole(frame).features > {"dauer", "umfang"}


def test_a_quantity_stays_where_the_known_measurements_merely_overlap():
    frame, random = traffic(), np.random.default_rng(1)
    attack = frame.label == "attack"
    frame = frame.assign(xq=frame.duration, duration=random.normal(9 + 2 * attack), bytes=ROW % 7)
    assert "xq" in whole(frame).features


def test_a_rule_that_only_restates_the_port_is_context():
    frame = traffic()
    assert "zq" in whole(frame.assign(zq=frame.dst_port.map("acl{}".format))).context.names


def test_a_cleared_measurement_outlasts_a_broken_rule_that_follows_it():
    frame = traffic(4000).assign(wert=np.random.default_rng(1).normal(0, 1, 4000))
    frame.loc[500:, "label"] = np.where(frame.wert[500:] > 0, "attack", "benign")
    assert all("wert" in pane.features for pane in panes(frame, 500))


def test_a_measurement_that_was_idle_at_first_becomes_a_feature():
    frame = traffic().assign(wert=(ROW >= 400) * np.random.default_rng(1).lognormal(0, 1, N))
    assert ["wert" in pane.features for pane in panes(frame, 400)] == [False, True, True]


def test_a_known_measurement_stays_although_it_is_constant_per_host():
    frame = traffic()
    host = pd.factorize(frame.src_ip)[0]
    known = dict.fromkeys(["ip_ttl", "tcp.window", "ipDiffServCodePoint", "ip_v"], host % 3)
    assert whole(frame.assign(**known)).features == MEASUREMENTS | set(known)


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_clock_from_the_start_of_the_capture_is_time(shuffled):
    frame = traffic()
    frame = frame.assign(since=frame.ts - 1.7e9, until=frame.ts - 1.7e9 + 5 * frame.duration)
    frame = frame.assign(duration=5 * frame.duration, time=frame.since)
    seen = whole(frame.sample(frac=1, random_state=0) if shuffled else frame.drop(columns="ts"))
    assert [seen.ignored[name] for name in ("since", "until", "time")] == ["time"] * 3


def test_one_column_per_class_is_ignored():
    frame = traffic(wrong=0.15).drop(columns=["src_ip", "dst_ip"])
    kind = np.where(frame.label == "benign", "ok", np.array(["p", "q", "w"])[ROW % 3])
    frame = frame.join(pd.get_dummies(kind, prefix="is", dtype=int).drop(columns="is_ok"))
    assert whole(frame.assign(label=1 * (kind == "ok")).astype({"label": str})).features == (
        MEASUREMENTS
    )


@pytest.mark.parametrize("labels", TRAFFIC)
@pytest.mark.parametrize("step", [N, 200])
def test_the_names_of_two_tools_are_no_evidence(labels, step):
    frame = TRAFFIC[labels]
    other = frame[frame.label == "attack"].rename(columns={"packets": "Tot Pkts", "bytes": "Byts"})
    seen = panes(pd.concat([frame[frame.label == "benign"], other]), step)[-1]
    assert seen.features == {"dst_port", "proto", "duration"}


def test_fields_that_alerts_lack_are_no_evidence_but_a_scans_empty_service_is():
    flow = TRAFFIC["unrelated"].label == "benign"
    parts = {"flow.age": (ROW % 9), "tcp.state": np.where(ROW % 5, None, "closed")}
    events = TRAFFIC["unrelated"].join(pd.DataFrame(parts)[flow])
    assert whole(events).features == MEASUREMENTS
    service = np.where(TRAFFIC["right"].label == "benign", "http", None)
    assert "service" in whole(TRAFFIC["right"].assign(service=service)).features


def values_of(name, cells, categorical=False):
    rows = chunk_of([{name.partition("[")[0]: cell} for cell in cells]).rows
    return encode(rows, Feature(name, categorical)).tolist()


@pytest.mark.parametrize("name", ["duration", "td", "time"])
def test_a_duration_written_like_a_clock_is_seconds(name):
    frame = traffic()
    written = [f"00:{int(one // 60):02}:{one % 60:06.3f}" for one in frame.pop("duration")]
    assert name in whole(frame.assign(**{name: written})).features
    assert values_of(name, ["00:01:02.5", "1d 00:00:01", 3]) == [62.5, 86401, 3]


@pytest.mark.parametrize("form", ["PT{:.3f}S", "{:.3f}s", "0m{:.3f}s", "{:.3f} sec"])
def test_a_duration_written_with_its_unit_is_seconds(form):
    frame = traffic()
    assert "duration" in whole(frame.assign(duration=frame.duration.map(form.format))).features
    assert values_of(
        "duration", [form.format(2.5), "500ms", "250\N{MICRO SIGN}s"]
    ) == pytest.approx([2.5, 0.5, 0.00025])


def test_a_time_of_day_is_no_duration():
    written = [f"00:{one // 60:02}:{one % 60:02}" for one in ROW]
    assert whole(traffic().assign(td=written)).ignored["td"] == "time"


@pytest.mark.parametrize("name", ["time", "flow_time_ms", "time_taken"])
def test_a_duration_that_is_named_time_is_a_feature(name):
    frame = traffic().drop(columns=["bytes", "ts"]).rename(columns={"duration": name})
    assert name in whole(frame).features
    assert name in whole(frame.sort_values("label", kind="stable")).features


def test_a_port_is_the_same_by_name_and_by_number():
    frame = traffic().assign(dst_port=np.array(["telnet", "https", "8080"])[ROW % 3])
    assert "dst_port" in whole(frame).features
    telnet, number, https, other = values_of("Dport", ["telnet", 23, "HTTPS", "gopher"])
    assert (telnet, number, https) == (23, 23, 443)
    assert other > 65535


@pytest.mark.parametrize("name", ["conn.proto", "netflow.protocol_identifier", "stats.protocol"])
def test_a_protocol_inside_an_object_is_the_protocol(name):
    assert len(set(values_of(name, ["TCP", 6], categorical=True))) == 1


@pytest.mark.parametrize("write", [list, str, lambda sizes: "|".join(map(str, sizes))])
def test_an_array_of_numbers_is_summarised(write):
    frame, random = TRAFFIC["unrelated"], np.random.default_rng(1)
    lows = np.where(frame.label == "attack", 100, 1150)
    arrays = [random.integers(low, low + 99, random.integers(1, 9)).tolist() for low in lows]
    cells = list(map(write, arrays))
    assert whole(frame.assign(seen=cells)).features > {"seen[mean]", "seen[max]"}
    for summary, oracle in {"mean": np.mean, "std": np.std, "min": min, "count": len}.items():
        expected = list(map(oracle, arrays))
        assert values_of(f"seen[{summary}]", cells) == pytest.approx(expected, abs=1e-3)


def test_words_for_a_missing_label_are_no_class():
    result = read_labels(["NA", "n/a", "NaN", "\\N", "<NA>", "?", "None", "unknown"])
    assert (result.labels, result.skipped) == (["None", "unknown"], {"unlabelled": 6})


def test_every_protocol_of_a_deep_packet_inspector_is_counted():
    assert len(set(read_labels([f"app{number}" for number in range(2000)]).labels)) == 2000
