import csv
import io

import pytest

from monitor.export.suspects import suspects_csv
from tests.export.examples import HOSTILE, suspect


def written(*suspects):
    return list(csv.reader(io.StringIO(suspects_csv(suspects), newline="")))


def test_a_kafka_record_is_found_by_topic_partition_and_offset():
    assert written(suspect(src_ip="10.0.0.1", time=None)) == [
        [
            "topic",
            "partition",
            "offset",
            "time",
            "given",
            "suggested",
            "confidence",
            "src_ip",
            "field.time",
        ],
        [
            "flows",
            "3",
            "4711",
            "2027-01-15T07:58:30.000000Z",
            "benign",
            "dos",
            "0.9700",
            "10.0.0.1",
            "",
        ],
    ]


def test_a_file_record_is_found_by_its_row():
    header, line = written(suspect(place="flows.csv", offset=12))
    assert (header[:2], line[:2]) == (["file", "row"], ["flows.csv", "12"])


def test_no_suspects_leave_a_header():
    assert written() == [["file", "row", "time", "given", "suggested", "confidence"]]


@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "-1\n=1"]
)
def test_a_formula_becomes_text_in_every_column(text):
    header, line = written(suspect(text, text, text, **{text: text}))
    assert {header[-1], line[0], line[3], line[4], line[-1]} == {f"'{text}"}


@pytest.mark.parametrize("text", ["-1", "0", "+1", "-0.5", "-1e-3", "a=b", HOSTILE[0], HOSTILE[2]])
def test_other_labels_stay_as_they_are(text):
    header, line = written(suspect(text))
    assert line[header.index("given")] == text
