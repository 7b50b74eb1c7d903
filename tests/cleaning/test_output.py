import csv
import gzip
import io
import json
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.cli import main

ADDED = ["labelmon_verdict", "labelmon_suggested", "labelmon_confidence"]
ODD = ["007", "", "NA", "-", " padded ", 'say "hi"', "a,b", "two\nlines", "1.10", "é", "=1+1"]
HEADER = ["id", "note", "bytes", " Label"]
ROWS = [
    [str(2**63 + row), ODD[row % len(ODD)], str(row), "=Big" if row >= 150 or row == 7 else "01"]
    for row in range(300)
]
ROWS[200][3], ROWS[20][3] = "01", ""


@pytest.fixture
def clean(capsys, monkeypatch):
    """Returns the exit status, and all that was printed."""

    def clean(*arguments):
        monkeypatch.setattr(sys, "argv", ["labelmon", "clean", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, "".join(capsys.readouterr())

    return clean


def written(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def cells(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def file(tmp_path):
    return written(tmp_path / "in.csv", [HEADER, *ROWS])


def test_every_cell_of_a_csv_file_stays_and_a_second_run_replaces_the_verdicts(clean, file):
    out, again = file.with_name("out.csv.gz"), file.with_name("again.csv")
    status, text = clean(file, "--out", out)
    header, *rows = cells(out)
    assert (status, header, [row[:4] for row in rows]) == (0, HEADER + ADDED, ROWS)
    suspects = {at: row[5] for at, row in enumerate(rows) if row[4] == "suspect"}
    assert suspects == {7: "01", 200: "'=Big"}
    assert rows[20][4:] == ["unknown", "", ""]
    assert "Wrote 300 rows" in text
    clean(out, "--out", again, "--drop")
    assert cells(again) == [header, *(row for row in rows if row[4] != "suspect")]


@pytest.mark.parametrize("gap", ["", "-", "(empty)"])
def test_a_gap_stays_as_it_was_written_in_a_file_without_quotes(clean, tmp_path, gap):
    rows = [[row[0], gap if at == 9 else "x", *row[2:]] for at, row in enumerate(ROWS)]
    file = written(tmp_path / "in.csv", [HEADER, *rows])
    clean(file, "--out", tmp_path / "out.csv")
    assert [row[:4] for row in cells(tmp_path / "out.csv")[1:]] == rows
    clean(file, "--out", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["note"].to_pylist() == [row[1] for row in rows]


def test_unreadable_rows_keep_their_places_among_several_files(clean, file):
    other, out = file.with_name("other.csv"), file.with_name("out.csv")
    other.write_text('Label,bytes,vlan\n01,5,a\n01,6\n01,"7,b\n01,8,c\n')
    clean(file, other, "--out", out)
    header, *rows = cells(out)
    assert header == [*HEADER, "vlan", "labelmon_unreadable", *ADDED]
    assert [row[:4] for row in rows[:300]] == ROWS
    assert [(row[4], row[5], row[6]) for row in rows[300:]] == [
        ("a", "", "ok"),
        ("", "01,6", "unknown"),
        ("", '01,"7,b', "unknown"),
        ("c", "", "ok"),
    ]


def test_text_becomes_a_number_only_where_nothing_is_lost(clean, file):
    clean(file, "--out", out := file.with_name("out.parquet"))
    found = pq.read_table(out).to_pydict()
    assert found["bytes"] == list(range(300))
    for at in (0, 1, 3):
        assert found[HEADER[at]] == [row[at] for row in ROWS]


def test_parquet_keeps_its_types(clean, tmp_path):
    table = pa.table(
        {
            "id": pa.array([2**63 + row for row in range(300)], pa.uint64()),
            "bytes": pa.array(range(300), pa.int16()),
            "flow": [{"hops": [row, None], "raw": b"\xff"} for row in range(300)],
            "start": pa.array(range(300), pa.timestamp("ns", "UTC")),
            "cost": [Decimal("1.10")] * 300,
            "label": pa.array([row[3] or None for row in ROWS]).dictionary_encode(),
        }
    )
    pq.write_table(table, file := tmp_path / "in.parquet")
    for suffix in ("parquet", "csv", "json"):
        assert clean(file, "--out", tmp_path / f"out.{suffix}")[0] == 0
    assert pq.read_table(tmp_path / "out.parquet").drop_columns(ADDED) == pq.read_table(file)
    assert cells(tmp_path / "out.csv")[2][:3] == [
        str(2**63 + 1),
        "1",
        '{"hops":[1,null],"raw":"ff"}',
    ]
    assert json.loads((tmp_path / "out.json").read_text())[299]["id"] == 2**63 + 299


def test_json_keeps_its_text(clean, tmp_path):
    lines = [
        f'{{"id": {id}, "a": {{"bytes": {size}, "x": [1.10, null]}}, "label": "{label}"}}'
        for id, _, size, label in ROWS
    ]
    lines[50] = '{"cut'
    (file := tmp_path / "in.jsonl").write_text("\n".join(lines))
    clean(file, "--out", out := tmp_path / "out.jsonl")
    found = out.read_text().splitlines()
    pairs = zip(lines, found, strict=True)
    assert [at for at, (old, new) in enumerate(pairs) if not new.startswith(old[:-1])] == [50]
    records = list(map(json.loads, found))
    assert records[50]["labelmon_unreadable"] == '{"cut'
    assert (records[7]["labelmon_verdict"], records[200]["labelmon_suggested"]) == (
        "suspect",
        "=Big",
    )
    clean(file, "--out", table := tmp_path / "out.parquet")
    assert pq.read_table(table)["id"][299].as_py() == ROWS[299][0]


def test_labels_from_a_pipe_and_a_second_file(clean, tmp_path, monkeypatch):
    flows = written(tmp_path / "flows.csv", [row[:3] for row in [HEADER, *ROWS]])
    labels = written(tmp_path / "labels.csv", [row[::3] for row in [HEADER, *ROWS]])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(flows.read_bytes())))
    clean("-", "--labels", labels, "--key", "id", "--out", out := tmp_path / "out.csv")
    assert cells(out)[8][:5] == [*ROWS[7], "suspect"]


def test_nothing_is_overwritten_or_left_half_written(clean, file, tmp_path):
    reference, out = written(tmp_path / "good.csv", [HEADER, *ROWS]), tmp_path / "out.csv"
    out.write_text("last night")
    (broken := tmp_path / "cut.csv.gz").write_bytes(gzip.compress(file.read_bytes())[:-40])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for arguments, message in [
        ((file, "--out", file), "also an input"),
        ((file, "--reference", reference, "--out", reference), "also an input"),
        ((file, "--out", tmp_path / "out.xlsx"), "cannot tell the format"),
        ((file, broken, "--out", out), "cut short"),
    ]:
        status, text = clean(*arguments)
        assert (status, message in text) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
