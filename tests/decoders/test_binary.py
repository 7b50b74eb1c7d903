import json
import random
import re
import sys
import tracemalloc
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.errors import InputError
from monitor.sources.decoders.binary import varint
from monitor.sources.messages import find
from tests.decoders.wire import (
    PROTO,
    as_avro,
    as_protobuf,
    avro_record,
    decode,
    decoder,
    flows,
    packed,
    prefix,
    reasons,
)

FLOWS = flows(12)


def prefixed(flow):
    return varint(len(written := as_protobuf(flow))) + written


ENCODINGS = {
    "proto": ({"type": "protobuf", "schema": "flow.proto"}, as_protobuf),
    "descriptors": ({"type": "protobuf", "schema": "flow.desc", "message": "Flow"}, as_protobuf),
    "prefixed": ({"type": "protobuf", "schema": "flow.desc", "length_prefixed": True}, prefixed),
    "avro": ({"type": "avro", "schema": "flow.avsc"}, lambda flow: as_avro(packed(flow))),
    "json": ({}, lambda flow: json.dumps(flow).encode()),
}


@pytest.fixture(scope="module")
def readers(schemas):
    return {
        name: decoder(**settings | ({"schema": schemas / settings["schema"]} if settings else {}))
        for name, (settings, _) in ENCODINGS.items()
    }


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_zeros_addresses_and_enums_read_as_in_json(readers, encoding):
    chunk = decode(readers[encoding], list(map(ENCODINGS[encoding][1], FLOWS)))
    assert chunk.rows.dicts() == FLOWS
    for name in [*FLOWS[0], "LABEL", "verdict.Rule", "absent"]:
        assert chunk.rows.values(name) == find(FLOWS, name)


@pytest.mark.parametrize("encoding", ["prefixed", "avro"])
def test_a_message_may_hold_several_records(readers, encoding):
    written = list(map(ENCODINGS[encoding][1], FLOWS))
    chunk = decode(readers[encoding], [b"".join(written[:9]), written[9][:-1], written[10]])
    assert chunk.rows.dicts() == [*FLOWS[:9], FLOWS[10]]
    assert chunk.offsets.tolist() == [0] * 9 + [2]
    assert reasons(chunk) == {"truncated": 1}


@pytest.mark.parametrize(("encoding", "indexes"), [("proto", b"\2\2"), ("avro", b"")])
def test_confluents_prefix_is_passed_over_without_a_registry(readers, encoding, indexes):
    values = [prefix(7) + indexes + ENCODINGS[encoding][1](flow) for flow in FLOWS]
    assert decode(readers[encoding], values).rows.dicts() == FLOWS


def assert_accounted_for(reader, values):
    chunk = decode(reader, values)
    seen = {*chunk.offsets.tolist(), *(at for some in chunk.skipped.values() for at in some)}
    assert all(values[at].endswith(b"]") for at in set(range(len(values))) - seen)  # []
    records = chunk.rows.dicts()
    assert repr(chunk.rows.values("label")) == repr(find(records, "label"))
    assert all(
        len(cells[1] if isinstance(cells, tuple) else cells) == len(records)
        for cells in chunk.rows.fields().values()
    )


@pytest.mark.parametrize("encoding", ENCODINGS)
@given(values=st.lists(st.none() | st.binary() | st.binary().map(prefix(1).__add__), max_size=8))
def test_no_bytes_raise(readers, encoding, values):
    assert_accounted_for(readers[encoding], values)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_no_damage_to_a_real_message_raises(readers, encoding):
    seeded, good, values = random.Random(1), list(map(ENCODINGS[encoding][1], FLOWS)), []
    for _ in range(4000):
        damaged = bytearray(seeded.choice(good))
        at = seeded.randrange(len(damaged))
        damaged[at : at + seeded.choice([0, 1, 1, 99])] = seeded.randbytes(seeded.randrange(3))
        values.append(bytes(damaged))
    assert_accounted_for(readers[encoding], values)


def avro_reader(folder, schema, **settings):
    (folder / "own.avsc").write_text(json.dumps(schema))
    return decoder(type="avro", schema=folder / "own.avsc", **settings)


def test_a_hostile_length_count_or_depth_allocates_nothing(readers, tmp_path):
    nulls = avro_reader(tmp_path, avro_record(a={"type": "array", "items": "null"}))
    chain = avro_reader(tmp_path, avro_record(next=["null", "net.Flow"]))
    cases = [
        (readers["proto"], b"\x42" + varint(2**31 - 1) + b"abc"),
        (readers["prefixed"], varint(2**40) + b"abc"),
        (readers["prefixed"], bytes(5) + b"\xfe\xff\xff\x7f"),
        (readers["avro"], b"\2\2" + varint(2**41) + b"abc"),
        (readers["avro"], b"\2\2" + varint(2**64 - 2) + b"abc"),
        (nulls, varint(2**31) + b"\0"),
        (nulls, varint(2**62) + b"\0"),
        (chain, b"\2" * 20_000 + b"\0"),
    ]
    decode(nulls, [b"\2\0"])  # loads the compiled code
    tracemalloc.start()
    outcomes = [decode(reader, [value]) for reader, value in cases]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(len(one.rows), reasons(one).total()) for one in outcomes] == [(0, 1)] * len(cases)
    assert peak < 300_000


def test_avros_other_types(tmp_path):
    schema = avro_record(
        time={"type": "long", "logicalType": "timestamp-millis"},
        price={"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
        mac={"type": "fixed", "name": "Mac", "size": 6},
        peer=["null", "Mac"],
        mapped="bytes",
        tags={"type": "map", "values": ["boolean", "float"]},
    )
    mac, mapped = bytes(range(6)), bytes(10) + b"\xff\xff\x0a\0\0\1"
    record = {"time": datetime.fromtimestamp(1.7e9, UTC), "price": Decimal("-12.34"), "mac": mac}
    record |= {"peer": mac, "mapped": mapped, "tags": {"a": True, "b": 0.5}}
    rows = decode(avro_reader(tmp_path, schema), [as_avro(record, schema)]).rows
    expected = {"time": 1.7e12, "price": -12.34, "mapped": "10.0.0.1", "tags": record["tags"]}
    expected |= dict.fromkeys(["mac", "peer"], "00:01:02:03:04:05")
    assert rows.dicts() == [expected]
    assert {name: rows.values(name)[0] for name in expected} == expected


def test_avro_batches_in_an_array_a_union_or_a_field(tmp_path):
    flow, records = avro_record(label="string"), [{"label": "a"}, {"label": "b"}]
    array = {"type": "array", "items": flow}
    holder = avro_record("Batch", flows=array)
    for schema, values, path in [
        (array, [records], None),
        (["null", flow], records, None),
        (holder, [{"flows": records}], "flows"),
    ]:
        reader = avro_reader(tmp_path, schema, records_at=path)
        assert decode(reader, [as_avro(one, schema) for one in values]).rows.dicts() == records
    sized = b"\3" + b"\x08" + b"\2a\2b" + b"\0"  # a block of -2 items, with its size
    assert decode(avro_reader(tmp_path, array), [sized]).rows.dicts() == records


def test_protobufs_other_types_and_imports_from_the_root_of_a_tree(tmp_path):
    (tmp_path / "pb").mkdir()
    (tmp_path / "pb" / "kind.proto").write_text('syntax = "proto3"; enum Kind { A = 0; }')
    (tmp_path / "pb" / "flow.proto").write_text(
        """syntax = "proto3";
        import "pb/kind.proto"; import "confluent/meta.proto";
        import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
        message Flow {
          google.protobuf.Timestamp time = 1;
          google.protobuf.Int32Value ttl = 2 [(confluent.field_meta) = {doc: "x"}];
          map<string, Kind> kinds = 3;
          Flow parent = 4;
        }"""
    )
    written = bytes.fromhex("0a08 080a 1080cab5ee01 1200 1a05 0a0178 1005 2200")
    reader = decoder(type="protobuf", schema=tmp_path / "pb" / "flow.proto")
    empty = {"time": None, "ttl": None, "kinds": {}, "parent": None}
    assert decode(reader, [written]).rows.dicts() == [
        {"time": 10.5, "ttl": 0, "kinds": {"x": 5}, "parent": empty}
    ]


@pytest.mark.parametrize(
    ("kind", "content", "message", "words"),
    [
        ("protobuf", PROTO, None, "common/protocol.proto"),
        ("protobuf", "message A {} message B {}", None, "needs format.message. Its messages: A, B"),
        ("protobuf", "message A {}", "C", "has no message C"),
        ("avro", '{"type": "Nothing"}', None, "not a valid Avro schema"),
        ("avro", "{", None, "not a valid Avro schema"),
        ("avro", None, None, "No such file"),
    ],
    ids=range(6),
)
def test_a_faulty_schema_is_refused_with_the_cause(tmp_path, kind, content, message, words):
    if content:
        (tmp_path / "schema").write_text(content)
    with pytest.raises(InputError, match=words):
        decoder(type=kind, schema=tmp_path / "schema", message=message)


@pytest.mark.parametrize(("kind", "module"), [("avro", "fastavro"), ("protobuf", "grpc_tools")])
def test_a_missing_extra_is_named(monkeypatch, kind, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install 'labelmon\[{kind}\]'"):
        decoder(type=kind, registry="http://127.0.0.1:1")


@pytest.mark.parametrize(
    ("reader", "value", "words"),
    [
        ("json", as_protobuf(FLOWS[1]), "format.type to protobuf.*length_prefixed to false"),
        ("json", prefixed(FLOWS[1]), "format.type to protobuf.*length_prefixed to true"),
        ("json", as_avro(packed(FLOWS[1])), "perhaps Avro"),
        ("json", prefix(9) + as_avro(packed(FLOWS[1])), "schema 9: set format.type to avro"),
        (
            "json",
            prefix(9) + b"\0" + as_protobuf(FLOWS[1]),
            "format.type to protobuf, and format.r",
        ),
        ("json", b"\0\x09\0\1" + bytes(40), "put a collector"),
        ("json", b"10.0.0.1,443,benign", "CSV"),
        ("json", b'{"label": "a', "cut short"),
        ("proto", prefixed(FLOWS[1]), "set format.length_prefixed to true"),
        ("prefixed", as_protobuf(FLOWS[1]), "set format.length_prefixed to false"),
        ("avro", b'{"label": "a"}', "set format.type to json"),
    ],
    ids=range(11),
)
def test_a_rejected_message_is_described_with_the_setting_that_reads_it(
    readers, reader, value, words
):
    chunk = decode(readers[reader], [value])
    assert any(re.search(words, advice) for advice in chunk.advice.values()), chunk


def test_bare_avro_that_begins_with_a_zero_is_not_taken_for_a_registrys():
    chunk = decode(decoder(), [b"\0\x90\x81\xf3\x07\x02\xff\x01\x84"])
    assert "without a schema id" in chunk.advice["invalid_json"]


def test_a_protobuf_decimal_is_a_number_unless_it_is_absurd(tmp_path):
    (tmp_path / "priced.proto").write_text(
        'syntax = "proto3"; import "confluent/type/decimal.proto";'
        "message Flow { confluent.type.Decimal price = 1; }"
    )
    reader = decoder(type="protobuf", schema=tmp_path / "priced.proto")
    unscaled = (-1234).to_bytes(2, signed=True)
    values = [b"\n\6\n\2" + unscaled + b"\x18" + varint(scale) for scale in (2, 127)]
    assert decode(reader, values).rows.values("price") == [-12.34, None]
