import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.sources.messages import decode_messages, find
from tests.decoders.wire import decode, decoder, flows, prefix, reasons
from tests.records.reading import read_chunks

FLOWS = flows(6)
NAMES = ["label", "Label", "a", "a.b", "A.B", "a.b.c", 'q"', "é"]


def text(value):
    return json.dumps(value).encode()


def lines(records):
    return b"".join(text(record) + b"\r\n" for record in records)


FRAMINGS = {
    "array": (text, None),
    "lines": (lines, None),
    "confluent": (lambda records: prefix(123) + text(records), None),
    "wrapped": (lambda records: text({"records": records}), "records"),
    "deep": (lambda records: text({"Body": {"items": records}}), "body.items"),
    "as_text": (lambda records: text({"message": lines(records).decode()}), "message"),
    "wrapped_lines": (lambda records: lines({"payload": one} for one in records), "payload"),
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_the_records_of_one_message_share_its_offset_and_time(framing):
    write, path = FRAMINGS[framing]
    reader = decoder(records_at=path)
    for _ in range(2):  # the second time, only the fields that were asked for are parsed
        chunk = decode(reader, [write(FLOWS[:3]), None, write(FLOWS[3:4]), write(FLOWS[4:])])
        assert chunk.rows.values("label") == [flow["label"] for flow in FLOWS]
        assert chunk.rows.dicts() == FLOWS
        assert chunk.offsets.tolist() == chunk.times.tolist() == [0, 0, 0, 2, 3, 3]
        assert reasons(chunk) == {"tombstone": 1}


def test_a_bad_line_or_item_costs_only_itself():
    values = [b'{"a": 1}\n{"a": \n{"a": 2}', b'[{"a": 3}, 7]', b'{\n "a": [\n{"b": 1}\n', b"[]"]
    chunk = decode(decoder(), values)
    assert chunk.rows.values("a") == [1, 2, 3]
    assert {reason: at.tolist() for reason, at in chunk.skipped.items()} == {
        "invalid_json": [0, 2],
        "not_an_object": [1],
    }


def test_a_batch_may_be_larger_than_a_record_but_not_endless():
    many = [{"label": "a", "pad": "x" * 100}] * 12_000
    values = [text(many), lines(many), text(many * 4), b"{}\n" * 60_000, text({"a": "x" * 2**20})]
    chunk = decode(decoder(), values)
    assert (len(chunk.rows), reasons(chunk)) == (24_000, {"too_large": 3})


def test_only_the_label_of_a_counted_record_is_parsed(monkeypatch):
    reader, values = decoder(), list(map(text, FLOWS))
    decode(reader, values).rows.field("label")
    monkeypatch.setattr("monitor.sources.messages.from_json", None)
    assert decode(reader, values).rows.values("label") == [flow["label"] for flow in FLOWS]


@pytest.fixture(scope="module")
def practised():
    reader = decoder()
    for name in NAMES:
        decode(reader, [b"{}"]).rows.field(name)
    return reader


def assert_as_if_parsed_in_full(reader, values):
    whole = decode_messages(values, "flows:0", np.arange(len(values)))
    for name in NAMES:
        chunk = decode(reader, values)
        assert chunk.offsets.tolist() == whole.offsets.tolist(), values
        alone = [find([record], name)[0] for record in whole.rows.dicts()]
        assert repr(chunk.rows.values(name)) == repr(alone), (name, values)
    assert repr(decode(reader, values).rows.dicts()) == repr(whole.rows.dicts())
    assert reasons(chunk) == reasons(whole)


KEYS = [
    b'"%s"' % key for key in b'label LABEL a A a.b b B c \\u006cabel \xc3\xa9 \xff q\\"'.split()
]
SCALARS = [
    *b"null true 0 -0 -0.0 1.50 1e999 1E-400 NaN -Infinity 01 1. - nul".split(),
    b"%d" % 2**64,
    *(
        b'"%s"' % one
        for one in b"x \\ud800 \\udc00 \\ud800\\u0041 \\ud83d\\ude00 \\x \\u00".split()
    ),
    *(b'"\xff"', b'"\t"', b'"\xed\xa0\x80"', b"9" * 4200, b"9" * 4400, b"[1,]", b"{,}", b"1\x0c"),
    *(b"[" * depth + b"]" * depth for depth in (150, 199, 200, 201, 500)),
]


def an_object(values):
    pairs = st.lists(st.tuples(st.sampled_from(KEYS), values).map(b":".join), max_size=4)
    return pairs.map(lambda some: b"{%s}" % b", ".join(some))


@given(st.lists(an_object(st.recursive(st.sampled_from(SCALARS), an_object, max_leaves=3))))
def test_the_result_does_not_depend_on_which_parser_read_a_record(practised, values):
    assert_as_if_parsed_in_full(practised, values)


def test_nor_does_it_for_odd_values_in_any_field_or_for_damaged_text(practised):
    values = [b'{"a": {"b": 1}, %s: %s}' % (key, value) for key in KEYS for value in SCALARS]
    seeded, good = (
        random.Random(0),
        b'{"x":[1.5e3,-2,"\\u00e9\\n",{"y":null}],"label":"a","z":true}',
    )
    for _ in range(5000):
        damaged = bytearray(good)
        at = seeded.randrange(1, len(good))
        damaged[at : at + seeded.randrange(2)] = seeded.choice(
            [b"", bytes([seeded.randrange(256)])]
        )
        values.append(bytes(damaged).replace(b"\n", b""))
    assert_as_if_parsed_in_full(practised, values)


def test_wrapped_records_are_pointed_out():
    for framing in ("wrapped", "as_text", "wrapped_lines"):
        write, path = FRAMINGS[framing]
        problem = read_chunks([decode(decoder(), [write(FLOWS)])]).problem
        assert f"set format.records_at to {path!r}" in problem
