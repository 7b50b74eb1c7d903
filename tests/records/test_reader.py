import math

import pytest
from pydantic import ValidationError

from monitor.config.records import RecordSettings
from monitor.records.classes import MAX_CLASSES
from monitor.records.reader import Reader
from monitor.stored import dump, fill
from tests.records.reading import read, read_labels, records_of


def restarted(reader, **settings):
    fresh = Reader(RecordSettings(**settings))
    fill(fresh, dump(reader))
    return fresh


@pytest.mark.parametrize(
    "value",
    [
        *(b"NaN", b"Infinity", b"-Infinity", b"1e999", b"1e39", b"1" + b"0" * 400, b"null"),
        *(b'"NaN"', b'"Infinity"', b'"inf"', b'"1e999"', b'"-"', b'"(empty)"', b'""', b'"null"'),
    ],
    ids=lambda value: value[:12].decode(),
)
def test_what_is_no_usable_number_is_a_gap_and_the_record_stays(value):
    messages = [b'{"label": "a", "rate": %s}' % value, b'{"label": "a"}', {"label": "a", "rate": 2}]
    assert read(messages).texts("rate") == [None, None, "2"]


@pytest.mark.parametrize(
    ("value", "number"),
    [
        (-1, -1),
        ("-3.5", -3.5),
        ("18", 18),
        (" 18 ", 18),
        ("1E3", 1000),
        ("0x0303", 771),
        ("2.5 M", 2_500_000),
    ],
)
def test_numbers_as_they_are_written(value, number):
    result = read(records_of(label=["a", "a"], port=[value, 7]))
    assert result.table.column("port").numbers.tolist() == [number, 7]


def test_long_ids_keep_every_digit():
    assert read([{"label": "a", "id": 2**63 + 1}]).texts("id") == [str(2**63 + 1)]


def test_spellings_of_a_class_are_one_class_under_the_first():
    labels = [" Benign ", "BENIGN", "benign", 1.0, 1, "1", "1.0", True, "TRUE", 0.5]
    assert read_labels(labels).labels == [*["Benign"] * 3, *["1"] * 4, "true", "true", "0.5"]


def test_the_first_spelling_survives_a_restart():
    reader = Reader(RecordSettings())
    read_labels(["Benign"], reader)
    assert read_labels(["BENIGN"], restarted(reader)).labels == ["Benign"]


def test_any_text_is_a_class():
    labels = ["unknown", "none", "<script>", 'a "b"', "two\nlines", "=1+1"]
    assert read_labels(labels).labels == labels


def test_no_label_is_counted_and_never_a_class():
    labels = ["No Label", "-", "", " ", None, math.nan, [], "pending", "a"]
    result = read_labels(labels, label={"unlabelled": "Pending"})
    assert (result.labels, result.skipped) == (["a"], {"unlabelled": 8})


def test_aliases_merge_classes_under_the_configured_spelling():
    aliases = {"normal": "benign", 0: "benign", "false": "benign", "n/a": ""}
    result = read_labels(["BENIGN", "Normal", 0.0, False, "N/A"], label={"aliases": aliases})
    assert (result.labels, result.skipped) == (["benign"] * 4, {"unlabelled": 1})


def test_a_pattern_extracts_the_class():
    labels = ["flow=From-Botnet-V42", "flow=Background-UDP", "flow=other", ""]
    result = read_labels(labels, label={"pattern": "flow=(?:From-)?(Botnet|Background)"})
    assert result.labels == ["Botnet", "Background"]
    assert result.skipped == {"label_not_matched": 1, "unlabelled": 1}


def test_a_long_label_is_rejected_and_not_cut():
    result = read_labels(["x" * 256, "x" * 257, "x" * 100_000])
    assert (result.labels, result.skipped) == (["x" * 256], {"label_too_long": 2})


def test_garbage_labels_neither_grow_without_bound_nor_lock_out_a_new_class():
    reader = Reader(RecordSettings())
    burst = read_labels(["benign"] * 50 + [f"junk {n}" for n in range(5000)], reader)
    assert len(set(burst.labels)) == MAX_CLASSES
    assert burst.skipped == {"too_many_classes": 5001 - MAX_CLASSES}
    assert not read_labels([f"more {n}" for n in range(5000)], reader).labels
    later = [read_labels(["scan", "BENIGN"], reader).labels for _ in range(12)]
    assert (later[0], later[-1]) == (["benign"], ["scan", "benign"])


def test_a_users_spelling_names_the_class():
    reader = Reader(RecordSettings(label={"aliases": {"normal": "benign"}}))
    read_labels(["DoS"], reader)
    assert [reader.class_name(text) for text in ("dos", "Normal", "Scan")] == [
        "DoS",
        "benign",
        "Scan",
    ]
    assert (reader.knows("DOS"), reader.knows("scan")) == (True, False)
    assert read_labels(["SCAN"], reader).labels == ["Scan"]


def test_keep_lets_only_some_records_through():
    records = records_of(label=["a", "b", "c", "d"], event_type=["flow", "dns", "Netflow", None])
    result = read(records, keep={"event_type": ["flow", "netflow"]})
    assert (result.labels, result.skipped) == (["a", "c"], {"filtered": 2})


def test_a_record_delivered_twice_counts_once_even_across_a_restart():
    reader = Reader(RecordSettings(id="uid"))
    uids = ["x", "y", "x", None, None, 2**60, 2**60 + 1, "12e999", "13e999"]
    first = read(records_of(label=["a"] * 9, uid=uids), reader)
    assert (first.offsets, first.skipped) == ([0, 1, 3, 4, 5, 6, 7, 8], {"duplicate": 1})
    again = read(records_of(label=["a"] * 2, uid=["y", "z"]), restarted(reader, id="uid"))
    assert again.offsets == [1]


def test_an_id_may_span_fields_and_only_the_latest_are_remembered():
    records = records_of(label=["a"] * 7, a=[1, 2, 1, 3, 4, 5, 1], b=[2, 1, 2, 0, 0, 0, 2])
    assert read(records, id={"fields": ["a", "b"], "remember": 2}).offsets == [0, 1, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "written",
    [
        *(1313681975.5, "1313681975.5", 1313681975500, 1313681975500000, 1313681975500000000),
        *("2011-08-18T15:39:35.5Z", "2011-08-18T17:39:35.500000+0200", "2011-08-18 15:39:35.5"),
        *("2011/08/18 15:39:35.500000", "2011/8/18 15:39:35.5", "2011-08-18 15:39:35.5 UTC"),
        "2011-08-18T15:39:35.500000001Z",
    ],
)
def test_times_are_read_unaided(written):
    alone = read([{"label": "a", "ts": written}], time="ts")
    among_others = read(records_of(label=["a", "a"], ts=[written, "soon"]), time="ts")
    assert alone.times == among_others.times == pytest.approx([1313681975.5], abs=1e-6, rel=0)


def test_a_day_first_time_needs_its_format_and_the_message_says_so():
    records = [{"label": "a", "ts": "09/01/2020 19:23"}]
    refused = read(records, time="ts")
    assert refused.skipped == {"bad_time": 1}
    assert "day or the month first" in refused.problem
    assert "time.format" in refused.problem
    assert read(records, time={"field": "ts", "format": "%d/%m/%Y %H:%M"}).times == [1578597780]


def test_a_format_need_not_have_a_year():
    records = records_of(label=["a", "a"], ts=["Feb 29 23:59:59", "Mar  1 00:00:01"])
    first, second = read(records, time={"field": "ts", "format": "%b %d %H:%M:%S"}).times
    assert second - first == 2


def test_a_record_without_a_time_is_counted():
    times = [None, "soon", -5, "9999-12-31", 20200109192300, 7]
    result = read(records_of(label=["a"] * 6, ts=times), time="ts")
    assert (result.times, result.skipped) == ([7], {"bad_time": 5})


@pytest.mark.parametrize(
    ("record", "settings", "words"),
    [
        ({"bytes": 1, "attack_cat": "dos"}, {}, ["no record has", "--label", "'attack_cat'"]),
        ({"Verdikt": 1.5}, {"label": "Verdict"}, ["'Verdict'", "candidates: 'Verdikt'"]),
        ({"label": {"nkey": "100.3"}}, {}, ["holds an object", "--label", "'label.nkey'"]),
        ({"Label": "No Label"}, {}, ["every record is unlabelled in 'Label'"]),
        ({"label": "a"}, {"label": {"pattern": "z"}}, ["matches no label", "'a'"]),
        ({"label": "a", "kind": "dns"}, {"keep": {"kind": "flow"}}, ["kind is 'dns'"]),
        ({"label": "a", "ts": 1}, {"time": "when"}, ["no record has a time", "'ts'"]),
        (b"not json", {}, ["1 invalid_json"]),
    ],
)
def test_the_problem_names_the_cause_and_the_candidates(record, settings, words):
    problem = read([record], **settings).problem
    assert all(word in problem for word in words), problem


def test_one_usable_record_ends_the_problem():
    reader = Reader(RecordSettings())
    assert read([{"bytes": 1}], reader).problem
    assert read([{" Label": "a"}], reader).problem is None
    assert reader.label_field == "Label"


def test_sections_can_be_written_as_their_main_value():
    settings = RecordSettings(label="attack", time="ts", features=["a", "b"], id="uid", slots="1s")
    assert (settings.label.field, settings.time.field) == ("attack", "ts")
    assert (settings.features.use, settings.id.fields) == (("a", "b"), ("uid",))
    assert settings.slots.length.total_seconds() == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"label": {"pattern": "("}},
        {"time": {"format": "%Q"}},
        {"slots": "0s"},
        {"features": "Label"},
    ],
)
def test_settings_that_cannot_work_are_refused(settings):
    with pytest.raises(ValidationError):
        RecordSettings(**settings)
