import json

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from monitor.config.records import RecordSettings
from monitor.records.catalog import Catalog
from monitor.sources.chunk import MAX_FIELDS, MAX_RECORD_BYTES
from monitor.sources.messages import decode_messages
from tests.records.reading import read, read_chunks

GOOD = b'{"label": "benign", "bytes": 1}'


def decode(values):
    return decode_messages(values, "flows:0", np.arange(len(values)), np.arange(len(values)) * 1.0)


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (None, "tombstone"),
        (b"", "invalid_json"),
        (b'{"label": ', "invalid_json"),
        (b"\x00\x01\xff", "invalid_json"),
        (b"[1, 2]", "not_an_object"),
        (b'"text"', "not_an_object"),
        (b'{"a": "%s"}' % (b"x" * MAX_RECORD_BYTES), "too_large"),
        (b'{"a":' * 1000 + b"1" + b"}" * 1000, "too_deep"),
        (json.dumps(dict.fromkeys(range(MAX_FIELDS + 1), 1)).encode(), "too_many_fields"),
        (json.dumps({"a": {n: {} for n in range(MAX_FIELDS + 1)}}).encode(), "too_many_fields"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_skipped_and_its_neighbours_keep_their_offsets(message, reason):
    chunk = decode([GOOD, message, GOOD])
    assert {name: offsets.tolist() for name, offsets in chunk.skipped.items()} == {reason: [1]}
    assert chunk.offsets.tolist() == chunk.times.tolist() == [0, 2]
    assert chunk.rows.dicts() == [json.loads(GOOD)] * 2


def test_a_dotted_name_reaches_nested_objects_and_dotted_keys():
    records = [
        {"meta": {"label": "a"}, "id": {"resp": {"p": 80}}},
        {"meta.label": "b", "id.resp.p": 443},
        {"Meta": {" Label": "c"}, "id": {"resp.p": 53}},
    ]
    result = read(records, label="meta.label")
    assert result.labels == ["a", "b", "c"]
    assert result.texts("id.resp.p") == ["80", "443", "53"]


def test_arrays_are_values():
    records = [{"label": "a", "path": path} for path in ([], [7], [7, 9], ["x", None], [{"a": 1}])]
    assert read(records).texts("path") == [None, "7", "7,9", "x", None]


def test_a_few_records_with_thousands_of_keys_do_not_crowd_out_the_real_fields():
    records = [{"label": "a", "flow": {"bytes": size}} for size in range(1000)]
    for row in range(3):
        records[row] |= {f"junk{row}_{key}": 1 for key in range(2000)}
    assert read(records).table.names == ("flow.bytes", "label")


KEYS = st.sampled_from(["label", "Label", "ts", "proto", "flags", "a", "a.b", "", "."]) | st.text()
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
VALUES = st.recursive(
    SCALARS | st.sampled_from([10**400, "0x", "1e999", "2020-13-45", "0001-01-01T00:00+23:00"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
RECORDS = st.fixed_dictionaries(
    {"label": VALUES, "ts": VALUES | st.integers(0, 10)}, optional={"proto": VALUES, "a": VALUES}
)
MESSAGES = st.none() | st.binary() | (RECORDS | VALUES).map(lambda one: json.dumps(one).encode())


@pytest.mark.parametrize("settings", [{}, {"time": "ts", "id": "a", "keep": {"z": ""}}])
@given(st.lists(MESSAGES, max_size=12))
@example([b'{"label": "\\u0000", "ts": 1}', b'{"label": " \\u0000 ", "ts": "\\u0000"}'])
def test_no_bytes_raise_and_every_message_is_accounted_for(settings, messages):
    result = read_chunks([decode(messages)], **settings)
    assert len(result.labels) + sum(result.skipped.values()) == len(messages)
    labels = np.array(result.labels, dtype=object)
    features, _ = Catalog(RecordSettings(**settings)).read(result.table, labels, "label")
    assert len(features) == len(labels)
    assert not np.isinf(features.values).any()
