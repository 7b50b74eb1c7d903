from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from monitor.config.records import RecordSettings
from monitor.records import slots
from monitor.records.catalog import Catalog
from monitor.records.reader import Reader
from monitor.stored import dump, fill
from tests.flows import chunk_of
from tests.records.reading import names, read_chunks, records_of

SETTINGS = {"slots": "1s", "time": {"field": "ts", "lateness": "2s"}}


def file_chunks(records, size=1000):
    starts = range(0, len(records), size)
    return [replace(chunk_of(records[at : at + size], first=at), times=None) for at in starts]


def flows_at(times, label="benign"):
    return [{"ts": time, "label": label, "bytes": 10} for time in times]


FLOWS = st.fixed_dictionaries(
    {
        "ts": st.integers(0, 40).map(lambda tenths: 1_700_000_000 + tenths / 10),
        "label": st.sampled_from(["benign", "benign", "dos", "scan"]),
        "bytes": st.integers(-3, 6) | st.floats(0, 1e6) | st.none(),
        "src_ip": st.sampled_from(["10.0.0.1", "10.0.0.2", "::1"]),
        "src_port": st.integers(1, 4),
        "proto": st.sampled_from(["tcp", "udp", "icmp"]),
        "service": st.sampled_from(["dns", "http", "ssh"]),
        "tcp_flags": st.integers(0, 255),
    }
)


@given(st.lists(FLOWS, min_size=1, max_size=40), st.integers(1, 40))
def test_slot_features_match_pandas(records, size):
    records[0]["bytes"] = 1
    result = read_chunks(file_chunks(records, size), **SETTINGS)
    frame = pd.DataFrame(records).astype({"bytes": float})
    groups = frame.groupby(frame.ts // 1)
    sizes = groups.bytes
    expected = {
        "records": groups.size(),
        "bytes.total": sizes.sum(),
        "bytes.min": sizes.min(),
        "bytes.mean": sizes.mean(),
        "bytes.max": sizes.max(),
        "bytes.std": sizes.std(ddof=0),
        "bytes.commonest": sizes.agg(lambda values: values.mode().min()),
        **{f"bytes.p{p:02}": sizes.quantile(p / 100) for p in (5, 25, 50, 75, 95, 99)},
    }
    for name in ("bytes", "src_ip", "src_port", "proto", "service"):
        counts = [values.value_counts() for _, values in groups[name]]
        expected[f"{name}.distinct"] = groups[name].nunique()
        expected[f"{name}.entropy"] = [entropy(c, base=2) if len(c) else 0 for c in counts]
        expected[f"{name}.top_share"] = [c.max() / c.sum() if len(c) else 0 for c in counts]
    for protocol in ("tcp", "udp", "icmp", "gre"):
        expected[f"proto.{protocol}"] = (frame.proto == protocol).groupby(frame.ts // 1).mean()
    for bit, flag in enumerate(["fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr"]):
        expected[f"tcp_flags.{flag}"] = (
            (frame.tcp_flags & 1 << bit > 0).groupby(frame.ts // 1).mean()
        )

    for name, figures in expected.items():
        found = result.table.column(name).numbers
        np.testing.assert_allclose(found, figures, rtol=1e-9, atol=1e-6, err_msg=name)
    assert result.texts("service.commonest") == [one.mode().min() for _, one in groups.service]
    assert result.times == list(groups.groups)
    present = [sorted(set(labels) - {"benign"}) for _, labels in groups.label]
    assert result.labels == [" + ".join(attacks) or "benign" for attacks in present]


def test_a_target_is_judged_against_the_rest_and_the_background_can_be_named():
    records = flows_at([0, 1, 2], "web") + flows_at([1, 2], "DoS") + flows_at([2, 3], "scan")
    chunks = file_chunks(records)
    target = read_chunks(chunks, time="ts", slots={"length": "1s", "target": "dos"})
    assert target.labels == ["not dos", "dos", "dos", "not dos"]
    named = read_chunks(chunks, time="ts", slots={"length": "1s", "background": "WEB"})
    assert named.labels == ["WEB", "DoS", "DoS + scan", "scan"]


def test_the_spread_of_addresses_is_a_feature_but_no_address_or_leak_is():
    random = np.random.default_rng(0)
    times = np.sort(random.integers(0, 40, 400))
    attack = times % 2 == 1
    records = records_of(
        ts=times,
        label=np.where(attack, "dos", "benign"),
        src_ip=[f"10.0.0.{n}" for n in random.integers(0, 9, 400)],
        src_port=random.integers(0, 9, 400),
        attack_cat=attack * 1,
        copy=attack * 1,
    )
    result = read_chunks(file_chunks(records), **SETTINGS)
    catalog = Catalog(RecordSettings(**SETTINGS))
    catalog.read(result.table, np.array(result.labels, dtype=object), "label")
    spread = ["distinct", "entropy", "top_share"]
    assert names(catalog) == ["records"] + [
        f"{field}.{figure}" for field in ("src_ip", "src_port") for figure in spread
    ]


def feed(reader, times, place="flows:0"):
    return read_chunks([chunk_of(flows_at(times), place=place)], reader, flush=False)


def test_a_live_slot_waits_for_the_lateness_and_survives_a_restart():
    reader = Reader(RecordSettings(**SETTINGS))
    assert feed(reader, [10, 10, 11, 12, 12, 12]).times == []
    restarted = Reader(RecordSettings(**SETTINGS))
    fill(restarted, dump(reader))
    closed = feed(restarted, [10.5, 13, 13, 13])
    assert (closed.times, closed.texts("records")) == ([10], ["3"])
    assert feed(restarted, [10.9, 13]).skipped == {"late": 1}


def test_one_record_dated_weeks_off_closes_no_slot():
    reader = Reader(RecordSettings(**SETTINGS))
    result = feed(reader, [10, 10, 10, 3_000_000, 10, 11, 11])
    assert (result.times, result.skipped) == ([], {"stray_time": 1})
    assert feed(reader, [14] * 5).times == [10, 11]


def test_slots_wait_for_a_partition_that_is_awaited():
    reader = Reader(RecordSettings(**SETTINGS))
    feed(reader, [10] * 5, "flows:1")
    assert not len(reader.read(chunk_of(flows_at([20] * 5)), awaited=["flows:1"]))
    assert feed(reader, [20]).times == [10]


def test_slots_go_on_after_time_has_gone_back_for_good_but_not_after_a_late_batch():
    reader = Reader(RecordSettings(**SETTINGS))
    feed(reader, [1_000_000] * 5)
    batch = feed(reader, [10] * 2000)
    assert (batch.times, sum(batch.skipped.values())) == ([], 2000)
    assert feed(reader, [20] * 10).times == [1_000_000]
    assert feed(reader, [30] * 5).times == [20]


def test_a_crowded_slot_is_sampled_but_its_volume_and_label_are_exact(monkeypatch):
    monkeypatch.setattr(slots, "SLOT_SAMPLE", 100)
    records = [{"ts": 0, "label": "benign", "bytes": size} for size in range(3000)]
    result = read_chunks(file_chunks([*records, {"ts": 0, "label": "dos"}]), **SETTINGS)
    assert (result.labels, result.texts("records")) == (["dos"], ["3001"])
    assert result.table.column("bytes.distinct").numbers[0] <= 100
    assert result.table.column("bytes.total").numbers[0] == pytest.approx(1500 * 3000, rel=0.03)


def test_a_long_file_closes_its_oldest_slots_as_it_goes(monkeypatch):
    chunks = file_chunks(flows_at(np.arange(2000) / 10), 100)
    whole = read_chunks(chunks, **SETTINGS)
    monkeypatch.setattr(slots, "HELD_CELLS", 900)
    monkeypatch.setattr(slots, "_RAW_ROWS", 50)
    assert len(read_chunks(chunks, flush=False, **SETTINGS).times) >= 170
    assert read_chunks(chunks, **SETTINGS).content == whole.content


def test_slots_of_a_file_need_a_time():
    assert "--time" in read_chunks(file_chunks(flows_at([1])), slots="1s").problem


@pytest.mark.parametrize(
    ("harmless", "attack"),
    [
        ("BenignTraffic", "dos"),
        ("normal_flow", "abnormal"),
        ("benign", "non-benign"),
        ("Non-Attack", "Attack"),
    ],
)
def test_a_harmless_class_is_known_in_many_spellings_and_its_negation_is_not(harmless, attack):
    records = flows_at([1, 2], harmless) + flows_at([2], attack)
    assert read_chunks(file_chunks(records), **SETTINGS).labels == [harmless, attack]
