import csv

import pytest

from monitor.errors import InputError
from monitor.export.suspects import write_suspects
from tests.export.examples import HOSTILE, suspect


@pytest.fixture
def written(tmp_path):
    def write(*suspects):
        write_suspects(suspects, tmp_path / "suspects.csv")
        with (tmp_path / "suspects.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.reader(file))

    return write


def test_a_kafka_record_is_found_by_topic_partition_and_offset(written):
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


def test_a_file_record_is_found_by_its_row(written):
    header, line = written(suspect(place="flows.csv", offset=12))
    assert (header[:2], line[:2]) == (["file", "row"], ["flows.csv", "12"])


def test_no_suspects_leave_a_header(written):
    assert written() == [["file", "row", "time", "given", "suggested", "confidence"]]


@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "-1\n=1"]
)
def test_a_formula_becomes_text_in_every_column(written, text):
    header, line = written(suspect(text, text, text, **{text: text}))
    assert {header[-1], line[0], line[3], line[4], line[-1]} == {f"'{text}"}


@pytest.mark.parametrize("text", ["-1", "0", "+1", "-0.5", "-1e-3", "a=b", HOSTILE[0], HOSTILE[2]])
def test_other_labels_stay_as_they_are(written, text):
    header, line = written(suspect(text))
    assert line[header.index("given")] == text


def test_a_path_that_cannot_be_written_is_the_users_to_mend(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        write_suspects((), tmp_path / "missing" / "suspects.csv")
