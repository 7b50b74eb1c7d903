"""Entities, twins, and what is kept beside each record."""

import ipaddress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.records.context import MAX_CONTEXT_FIELDS, Context
from monitor.stored import dump, load
from tests.records.traffic import MEASUREMENTS, panes, traffic, whole

FLOWS = traffic(600, 40)
HOSTS = pd.factorize(FLOWS.src_ip)[0]


def same_groups(found, expected):
    return (pd.factorize(np.asarray(found))[0] == pd.factorize(np.asarray(expected))[0]).all()


def as_integers(addresses):
    return [int(ipaddress.ip_address(one.replace("192.0", "10.1"))) for one in addresses]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, FLOWS.src_ip) for name in ("sa", "id.orig_h", "IPV4_SRC_ADDR", "source.ip")),
        *((name, FLOWS.src_ip) for name in ("iana:sourceIPv4Address", "sAddress", "quelle", "f3")),
        *((name, HOSTS) for name in ("SrcAddr", "src_as", "client", "src_host_hash")),
        ("src", FLOWS.src_ip + ":" + FLOWS.src_port.astype(str)),
        ("src", FLOWS.src_ip + "." + FLOWS.src_port.astype(str)),
        ("src", [f"[2001:db8::{one}]:{2000 + at}" for at, one in enumerate(HOSTS)]),
        ("smac", [f"02:00:00:00:00:{one:02x}" for one in HOSTS]),
        ("quelle", as_integers(FLOWS.src_ip)),
    ],
)
def test_the_entity_is_the_source_address_however_it_is_written(name, values):
    others = {"ziel": FLOWS.dst_ip, "exporter_ip": "203.0.113.1", "nat.src_ip": "203.0.113.2"}
    frame = FLOWS.drop(columns="src_ip").assign(**others, **{name: values})
    seen = panes(frame, 200)
    assert {pane.context.entity for pane in seen} == {name}
    assert same_groups(Context.concat([pane.context for pane in seen]).entities, HOSTS)


@pytest.mark.parametrize("name", ["device", "machine_id", "computer.name"])
def test_without_addresses_the_entity_is_the_machine(name):
    frame = FLOWS.drop(columns=["src_ip", "dst_ip"]).assign(**{name: [f"m{n}" for n in HOSTS]})
    assert same_groups(whole(frame).context.entities, HOSTS)


@pytest.mark.parametrize(("no_ipv4", "no_ipv6"), [(None, None), ("0.0.0.0", "::")])
def test_an_address_beats_a_mac_and_a_network_and_ipv6_fills_its_gaps(no_ipv4, no_ipv6):
    six = HOSTS % 3 == 0
    frame = FLOWS.assign(src_as=HOSTS % 2, mac_src="02:00:00:00:00:01", source="zeek", source_id=7)
    frame["local_ip"] = "203.0.113.1"
    frame["src_ip6"] = np.where(six, [f"2001:db8::{one}" for one in HOSTS], no_ipv6)
    context = whole(frame.assign(src_ip=frame.src_ip.mask(six, no_ipv4))).context
    assert context.entity == "src_ip"
    assert same_groups(context.entities, HOSTS)


def test_a_named_entity_is_no_feature_even_if_it_is_listed():
    seen = whole(FLOWS, entity="PACKETS", features=["packets", "bytes"])
    assert (seen.context.entity, seen.features) == ("packets", {"bytes"})


def test_a_stream_without_its_named_entity_warns_and_uses_the_source(caplog):
    assert whole(FLOWS, entity="scr_ip").context.entity == "src_ip"
    assert "candidates: 'src_ip'" in caplog.text


def test_none_turns_off_entities_and_twins_and_changes_no_feature():
    seen = whole(pd.concat([FLOWS, FLOWS]), entity="none")
    assert (seen.context.entity, seen.features) == (None, MEASUREMENTS)
    assert len(set(seen.context.entities)) == len(set(seen.context.flows)) == 1200


def test_unlisted_fields_are_context():
    context = whole(pd.concat([FLOWS, FLOWS]).assign(site="a"), features=["bytes"]).context
    assert context.entity == "src_ip"
    assert {"site", "dst_ip", "proto"} <= set(context.names)
    assert len(set(context.flows)) == 600


def second_exporter(frame, delay):
    other = {"ts": frame.ts + delay, "bytes": frame.bytes + 14, "duration": frame.duration * 1.01}
    return pd.concat([frame.assign(probe="a"), frame.assign(probe="b", **other)])


@pytest.mark.parametrize(
    "frame",
    [
        FLOWS.loc[FLOWS.index.repeat(5)],
        FLOWS[:100].loc[np.arange(100).repeat(20)],
        pd.concat([FLOWS, FLOWS]),
        pd.concat([FLOWS, FLOWS]).drop(columns="ts"),
        pd.concat([FLOWS, FLOWS]).drop(columns=["src_ip", "dst_ip", "src_port"]),
        pd.concat([FLOWS[[*MEASUREMENTS, "label"]].assign(uid=FLOWS.index * 7)] * 2),
        second_exporter(FLOWS, 0.002).sort_values("ts"),
        second_exporter(FLOWS, 1.2),
        second_exporter(FLOWS, 0.0002).drop(columns="src_port"),
        pd.concat([FLOWS[[*MEASUREMENTS, "label"]].assign(ts=1.7e9 + FLOWS.index / 4)] * 2),
        second_exporter(
            FLOWS.assign(src_ip=FLOWS.src_ip + ":" + FLOWS.src_port.astype(str)), 1.2
        ).drop(columns="src_port"),
    ],
    ids=[
        *("5", "20", "resent", "no time", "time only", "id only", "close", "skew", "no port"),
        *("some whole seconds", "port in address"),
    ],
)
def test_twins_are_found_however_many_panes_lie_between(frame):
    context = Context.concat([pane.context for pane in panes(frame, 333)])
    assert same_groups(context.flows, frame.index)


PROBES = FLOWS.assign(**FLOWS.drop(columns=["ts", "label"]).iloc[0])


@pytest.mark.parametrize(
    "frame",
    [
        PROBES.assign(src_port=np.arange(600) + 2000, ts=1.7e9),
        PROBES.assign(ts=1.7e9 + np.arange(600) * 1e-4),
        PROBES.assign(ts=1.7e9 + np.arange(600) // 3),
        PROBES.assign(ts=1.7e9),
        PROBES.assign(ts=1.7e9 + np.arange(600) * 30.5),
        pd.concat([FLOWS, FLOWS])[[*MEASUREMENTS, "label"]],
        pd.concat([FLOWS, FLOWS.assign(ts=FLOWS.ts + 600)]),
    ],
    ids=["ports", "flood", "whole seconds", "one second", "beacon", "bare table", "ports reused"],
)
def test_equal_features_in_different_flows_are_no_twins(frame):
    assert len(set(whole(frame).context.flows)) == len(frame)


def test_within_its_bounds_context_keeps_what_can_name_a_cause():
    row = np.arange(600)
    ids = {f"a{at}_uid": [f"{one}-{at}" * 20 for one in row] for at in range(40)}
    idle = {f"b{at}_agent": "same" for at in range(80)}
    wanted = {"zone": row % 3, "z_release": np.where(row < 300, 14, 15)}
    context = panes(FLOWS.assign(**wanted).join(pd.DataFrame(ids | idle)), 300)[-1].context
    assert len(context.names) <= MAX_CONTEXT_FIELDS
    assert {"src_ip", "dst_ip", *wanted} <= set(context.names)
    long_ids = whole(FLOWS.join(pd.DataFrame(ids))).context
    assert sum(map(len, filter(None, long_ids.texts))) < 400 * 600


COLUMN = st.lists(st.sampled_from([None, "a", "b", "c"]), min_size=4, max_size=4)
PARTS = st.lists(st.dictionaries(st.sampled_from("xyz"), COLUMN, min_size=1), min_size=1)


@given(PARTS, st.lists(st.integers(0, 3)))
def test_context_keeps_its_values_when_joined_thinned_and_stored(parts, rows):
    joined = Context.concat([Context.of(part) for part in parts])
    taken = load(Context, dump(joined.take(np.array(rows, np.int64))))
    for name in "xyz":
        expected = [value for part in parts for value in part.get(name, [None] * 4)]
        assert joined.column(name).tolist() == expected
        assert taken.column(name).tolist() == [expected[row] for row in rows]
