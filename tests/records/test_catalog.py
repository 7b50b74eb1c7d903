import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.config.records import RecordSettings
from monitor.records.catalog import Catalog
from monitor.records.encoding import encode
from monitor.records.fields import GONE_PANES, LASTING
from monitor.records.leaks import LEAK
from monitor.records.names import NEVER_FEATURES, Role, role_of
from monitor.records.table import Table
from monitor.sources.chunk import MAX_FIELDS
from monitor.stored import dump, fill, load
from tests.flows import chunk_of
from tests.records.reading import catalog_of, names, records_of, show

N = 600
RANDOM = np.random.default_rng(0)
ATTACK = RANDOM.random(N) < 0.3
LABEL = np.where(ATTACK, "attack", "benign")
NOISE = RANDOM.random(N)
SMALL = RANDOM.integers(0, 5, N)

NAMES = {
    Role.ADDRESS: """SrcAddr,id.orig_h,Dst IP,iana:sourceIPv4Address,IPV4_SRC_ADDR,srcip,daddr,sa,
        source.ip,dst_mac,src_as,net_src,src_ip_int,src_ip_octet1,host,
        srcipaddr,ipdst,src_ipv4,sas""",
    Role.SOURCE_PORT: "Sport,id.orig_p,Src Pt,L4_SRC_PORT,port_src,iana:sourceTransportPort,cport",
    Role.IDENTIFIER: """id,uid,Flow ID,Unnamed: 0,pkSeqID,sequence_num,packet_id,community_id,No.,
        filename,tcp.stream,log.offset""",
    Role.TIME: """ts,StartTime,Stime,Timestamp,time_flow_start_ns,flow.start,FIRST_SWITCHED,
        iana:flowEndMilliseconds,bidirectional_first_seen_ms,stamp_inserted""",
    Role.SECOND_LABEL: """attack_cat,detailed-label,detailedlabel,difficulty,alert.severity,rule.id,
        threat.tactic.name,Attack Type,class1,subcategory,is_malicious,flow.alerted,Sub_Cat,
        traffic_category,y_pred,y_true,family,IDS_detection,flow.action,metadata.flowbits,
        L7_PROTO_CATEGORY""",
    Role.LOCATION: """src_vlan,ingressInterface,INPUT_SNMP,bgp_communities,orig_cc,in_if,next_hop,
        iana:sourceIPv4PrefixLength,NAT Destination Port,local_orig,local_pref""",
    Role.EXPORTER: "sensor,sampling_rate,export_proto_seqno,agent.version,observer.name",
    Role.USER: "user.name,ja3,ja4,tls.subject,dns.rrname",
    Role.RECORD_TYPE: "type,@type,event_type,event.kind",
    None: """proto,Dport,id.resp_p,Destination Port,service,conn_state,tcp_flags,history,flag,sttl,
        orig_ip_bytes,dst_host_count,ct_dst_sport_ltm,dst_host_same_src_port_rate,ip_ttl,ip_proto,
        iana:protocolIdentifier,iana:ipClassOfService,Flow IAT Mean,Idle Max,response_time,
        time_to_live,tcp.tcp_flags_ts,is_host_login,hop_limit,Packets/s,f0,x,y,V1,0,width,IPv,
        conns_per_src_ip,TnP_PSrcIP,icmp_type,address_len""",
}


@pytest.mark.parametrize("role", NAMES)
def test_names_of_many_collectors(role):
    roles = {name.strip(): role_of(name.strip()) for name in NAMES[role].split(",")}
    reasons = {name: found if found in NEVER_FEATURES else None for name, found in roles.items()}
    assert reasons == dict.fromkeys(roles, role)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([f"10.0.0.{n}" for n in SMALL], "address"),
        ([f"fe80::{n}" for n in SMALL], "address"),
        ([f"02:00:00:00:00:0{n}" for n in SMALL], "address"),
        ([f"2020-01-09 19:2{n}" for n in SMALL], "time"),
        ([f"0{n + 1}/01/2020 19:23" for n in SMALL], "time"),
        (1.6e12 + NOISE * 1e6, "time"),
        (np.where(SMALL, 1.6e12 + NOISE * 1e6, 0), "time"),
        (np.arange(N) * 17, "identifier"),
        (RANDOM.permutation(N), "identifier"),
        ([f"C{n}x" for n in RANDOM.permutation(N)], "identifier"),
        ([f"seen on the wire by probe {n}" for n in SMALL], "free text"),
        ([7] * N, "constant"),
        ([None] * N, "empty"),
        ([1, 2] + [None] * (N - 2), "sparse"),
    ],
)
def test_values_give_a_field_away_whatever_its_name(values, reason):
    assert catalog_of(label=LABEL, col=values).ignored == {"col": reason}


@pytest.mark.parametrize(
    "values",
    [
        LABEL,
        ATTACK,
        ATTACK * 0.9,
        np.where(ATTACK ^ (NOISE < 0.04), "bad", "good"),
        np.where(ATTACK, np.array(list("abcde"))[SMALL], np.array(list("vwxyz"))[SMALL]),
        np.where(ATTACK, SMALL + 1, 0),
        np.where(ATTACK, 2_000_000 + RANDOM.integers(0, 30, N), 0),
        np.where(ATTACK, NOISE, None),
        np.where(ATTACK & (SMALL < 2), NOISE, None),
        np.where(np.arange(N) < N / 2, None, LABEL),
        SMALL * 2 + ATTACK,
        2_000_000 + 100 * ATTACK + SMALL,
    ],
    ids=[
        "copy",
        "bool",
        "two",
        "noisy",
        "finer",
        "coded",
        "rule",
        "present",
        "some",
        "late",
        "interleaved",
        "serial",
    ],
)
def test_a_field_that_names_the_label_is_ignored(values):
    assert catalog_of(label=LABEL, col=values).ignored == {"col": "names the label"}


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("payload", [f"R0VU{n}IC8g" for n in RANDOM.permutation(N)], "identifier"),
        ("idle_max", np.where(SMALL, 1.6e15 + NOISE * 1e9, 0), "time"),
        ("cnt", np.arange(N), "identifier"),
    ],
)
def test_a_familiar_name_does_not_vouch_for_such_values(name, values, reason):
    assert catalog_of(label=LABEL, **{name: values}).ignored == {name: reason}


def test_a_measurement_that_is_mostly_written_na_is_still_a_number():
    values = np.where(SMALL, "NA", NOISE.astype(str))
    features = show(Catalog(RecordSettings()), label=LABEL, rtt=values, f0=values)
    expected = np.where(SMALL, np.nan, NOISE).astype(np.float32)
    np.testing.assert_array_equal(features.values.T, [expected, expected])


def test_two_levels_are_a_measurement_among_placeholders_and_a_code_among_flow_fields():
    levels = np.where(ATTACK, 1500, 60)
    anonymous = catalog_of(label=LABEL, f0=NOISE, f1=levels, f2=ATTACK * 1, f3=ATTACK + 100)
    assert names(anonymous) == ["f0", "f1"]
    assert names(catalog_of(label=LABEL, bytes=NOISE, ttl=SMALL, f1=levels)) == ["bytes", "ttl"]


def test_a_coarser_label_is_ignored_when_harmless_traffic_is_rare():
    label = np.repeat(["BenignTraffic", "dos", "scan"], [30, 500, 400])
    assert catalog_of(label=label, col=(label != label[0]) * 1).ignored == {"col": LEAK}


def test_a_coarser_label_is_ignored_but_the_mark_of_one_small_class_is_not():
    label = np.repeat(["benign", "dos", "scan", "teardrop"], [900, 400, 100, 30])
    catalog = catalog_of(label=label, f0=(label != "benign") * 1, f1=(label == "teardrop") * 3)
    assert (names(catalog), catalog.ignored) == (["f1"], {"f0": "names the label"})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("f0", ATTACK * 10 + NOISE),
        ("f0", ATTACK * (1 + NOISE)),
        ("f0", ATTACK * 1000 + RANDOM.integers(0, 40, N)),
        ("f0", ATTACK * 20 + SMALL),
        ("f0", ATTACK * RANDOM.integers(1, 40, N)),
        ("f0", np.sort(NOISE)),
        ("f0", np.arange(N) % 100),
        ("colour", np.where(ATTACK ^ (NOISE < 0.15), "red", "blue")),
        ("http.status", np.where(~ATTACK & (SMALL < 2), 200 + SMALL, None)),
        ("HTTP", ATTACK * 1),
        ("ttl", np.where(ATTACK, 254, 64)),
        ("proto", np.where(ATTACK, "udp", "tcp")),
        ("dst_port", np.where(ATTACK, 23, 443)),
        ("conn_state", np.where(ATTACK, "S0", "SF")),
        ("service", np.where(ATTACK, None, "http")),
    ],
)
def test_a_measurement_stays_however_well_it_separates(name, values):
    assert names(catalog_of(label=LABEL, **{name: values})) == [name]


def test_a_leak_is_found_across_panes_of_one_class_and_stays_found():
    catalog = catalog_of(label=["benign"] * N, note=np.array(["p", "q"])[SMALL % 2])
    assert names(catalog) == ["note"]
    restored = Catalog(RecordSettings())
    fill(restored, dump(catalog))
    show(restored, label=["attack"] * N, note=["r"] * N)
    assert restored.ignored == {"note": "names the label"}
    for _ in range(2 * LASTING):
        assert not show(restored, label=LABEL, note=np.array(["p", "r"])[SMALL % 2]).columns


def test_a_measurement_that_tells_the_class_only_in_a_burst_stays():
    catalog = catalog_of(label=LABEL, f0=SMALL)
    for _ in range(2 * LASTING):
        show(catalog, label=["benign"] * N, f0=[0] * N)
        show(catalog, label=["attack"] * N, f0=[4] * N)
        show(catalog, label=LABEL, f0=ATTACK * 4)
        assert names(catalog) == ["f0"]


def test_a_field_that_appears_is_judged_from_then_on(caplog):
    caplog.set_level(logging.INFO)
    catalog = catalog_of(label=["benign"] * N, f0=NOISE)
    show(catalog, label=["attack"] * N, f0=NOISE, upgrade=NOISE, hit=NOISE)
    assert "added hit, upgrade" in caplog.text
    show(catalog, label=["benign"] * N, f0=NOISE, upgrade=NOISE)
    assert (names(catalog), catalog.ignored) == (["f0", "upgrade"], {"hit": "names the label"})


def test_a_field_that_vanishes_is_dropped_only_when_that_lasts(caplog):
    caplog.set_level(logging.INFO)
    catalog = catalog_of(label=LABEL, bytes=SMALL, ttl=SMALL)
    for _ in range(GONE_PANES):
        assert names(catalog) == ["bytes", "ttl"]
        show(catalog, label=LABEL, bytes=SMALL)
    assert names(catalog) == ["bytes"]
    assert "removed ttl" in caplog.text


def test_a_field_with_frequent_gaps_outlasts_a_long_burst_without_it():
    catalog = Catalog(RecordSettings())
    for _ in range(3):
        show(catalog, label=LABEL, service=np.where(SMALL, "dns", None))
    for _ in range(2 * GONE_PANES):
        show(catalog, label=LABEL)
    assert names(catalog) == ["service"]


def test_a_field_changes_its_kind_only_when_that_lasts():
    catalog = catalog_of(label=LABEL, col=SMALL)
    for _ in range(LASTING):
        assert catalog.columns == (("col", False),)
        show(catalog, label=LABEL, col=np.array(list("abcde"))[SMALL])
    assert catalog.columns == (("col", True),)


def test_a_constant_that_starts_to_vary_has_its_value_in_the_older_panes():
    catalog = Catalog(RecordSettings())
    older = show(catalog, label=LABEL, tos=[8] * N)
    assert not catalog.columns
    show(catalog, label=LABEL, tos=[16] * N)
    assert names(catalog) == ["tos"]
    assert (older.aligned(catalog.columns).values == 8).all()


def test_garbage_fields_neither_grow_without_bound_nor_lock_out_a_new_field():
    catalog = catalog_of(label=LABEL, bytes=SMALL)
    for burst in range(3):
        show(catalog, label=["a"], **{f"junk{burst}_{n}": [1] for n in range(1500)})
    show(catalog, label=LABEL, bytes=SMALL, f0=NOISE)
    assert names(catalog) == ["bytes", "f0"]
    assert len(catalog.ignored) <= MAX_FIELDS


def test_a_protocol_and_flags_mean_the_same_in_every_spelling():
    features = show(
        Catalog(RecordSettings()),
        label=["a"] * 5,
        proto=["TCP", 6, "6", "tcp", "strange"],
        tcp_flags=[".AP.S.", 26, "0x1a", ["SYN", "ACK", "PSH"], "S"],
    )
    assert features.categorical.all()
    assert (features.values[:4] == features.values[0]).all()
    assert (features.values[4] != features.values[0]).all()
    assert not np.isnan(features.values).any()


def test_a_feature_list_overrides_every_rule():
    columns = {"label": LABEL, "src_ip": [f"10.0.0.{n}" for n in SMALL], "copy": LABEL, "f0": NOISE}
    before = catalog_of(**columns)
    catalog = Catalog(RecordSettings(features=["SRC_IP", "copy"]))
    fill(catalog, dump(before))
    show(catalog, **columns)
    assert (names(catalog), catalog.ignored) == (["copy", "src_ip"], {"f0": "not listed"})


def test_ignore_takes_patterns_and_a_misspelt_name_is_reported(caplog):
    settings = {"features": {"ignore": ["qof_*", "tcp", "grde"]}}
    columns = dict.fromkeys(["QoF_audio", "tcp.window", "grade"], NOISE)
    catalog = catalog_of(settings, label=LABEL, **columns)
    assert catalog.ignored == {"QoF_audio": "configured", "tcp.window": "configured"}
    assert caplog.messages == ["there is no field 'grde' to ignore. Did you mean 'grade'?"]


def test_an_empty_pane_changes_nothing():
    catalog = catalog_of(label=LABEL, f0=NOISE)
    features, _ = catalog.read(Table.of(), np.empty(0, object), "label")
    assert (features.values.shape, names(catalog)) == ((0, 1), ["f0"])


CELLS = st.sampled_from([None, 6, 6.5, "6", "tcp", "S", "0x12", True, [1], 2**60, "-", 1e99])
ROWS = st.lists(
    st.dictionaries(st.sampled_from(["proto", "flags", "a.b", "f0"]), CELLS), min_size=1
)


@given(ROWS, st.integers(0, 5))
def test_a_row_is_encoded_alike_alone_or_in_any_table(records, cut):
    rows = chunk_of(records).rows
    parts = [Table.of(chunk_of(part).rows) for part in (records[:cut], records[cut:])]
    table = load(Table, dump(Table.concat(parts)))
    labels = np.full(len(records), "a", dtype=object)
    features, _ = Catalog(RecordSettings()).read(table, labels, "label")
    for feature, expected in zip(features.columns, features.values.T, strict=True):
        alone = [encode(rows.take(np.array([row])), feature)[0] for row in range(len(rows))]
        np.testing.assert_array_equal(alone, expected)


def test_the_order_of_keys_does_not_matter():
    forward, backward = (
        Table.of(chunk_of(records_of(**dict(pairs))).rows)
        for pairs in ([("a", SMALL), ("b", NOISE)], [("b", NOISE), ("a", SMALL)])
    )
    assert forward.names == backward.names
    assert (forward.numbers == backward.numbers).all()
