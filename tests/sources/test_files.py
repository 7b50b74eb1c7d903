import bz2
import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from monitor.errors import InputError
from monitor.sources import text
from monitor.sources.chunk import MAX_FIELDS
from monitor.sources.files import read_files
from monitor.sources.frames import read_frame
from tests.records.reading import read_chunks, read_file

FLOWS = [
    {"host": "192.168.100.200", "bytes": 1234567, "rate": 0.5, "proto": "tcp", "label": "bénin"},
    {"host": "192.168.100.201", "bytes": 12, "rate": 1234.25, "proto": "udp", "label": "scan"},
    {"host": "192.168.100.202", "bytes": 4000, "rate": None, "proto": "tcp", "label": "scan"},
]
CLEAN = (
    "host,bytes,rate,proto,label\n"
    "192.168.100.200,1234567,0.5,tcp,bénin\n"
    "192.168.100.201,12,1234.25,udp,scan\n"
    "192.168.100.202,4000,,tcp,scan\n"
)
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
SEMICOLONS = CLEAN.replace(",", ";").replace("0.5", "0,5").replace("4.25", "4,25")
EXPECTED = (
    ["bénin", "scan", "scan"],
    {},
    {name: [flow[name] and str(flow[name]) for flow in FLOWS] for name in FLOWS[0]},
)


def as_parquet(table):
    file = io.BytesIO()
    parquet.write_table(table, file)
    return file.getvalue()


def as_csv(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


CELLS = list(csv.reader(io.StringIO(CLEAN)))
PARQUET = as_parquet(pa.Table.from_pylist(FLOWS))
WAYS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",-,").replace(",", " "),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234567", "1.234.567").replace("4000", "4.000"),
    "thousands spaces": SEMICOLONS.replace("1234,25", "1\u00a0234,25"),
    "thousands commas": CLEAN.replace("1234567", '"1,234,567"').replace("4000", '"4,000"'),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("1234.25", '"1234,25"'),
    "all quoted": as_csv(CELLS, quoting=csv.QUOTE_ALL),
    "padded": CLEAN.replace(",", " , "),
    "padded and quoted": as_csv(CELLS, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "reversed columns": as_csv(row[::-1] for row in CELLS),
    "title": f"Flows of May,,,,\n,,,,\n{CLEAN}",
    "export details": f"sep=,\nExported,2020-01-09,by,admin,\n# a note\n\n{CLEAN}",
    "empty rows": "".join([HEADER, "\n", ROWS[0], ",,,,\n  \n", *ROWS[1:], ",,,,\n\n"]),
    "totals": f"{CLEAN}Total,1238579,1234.75,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": HEADER + "".join(ROWS).replace("\n", ",\n"),
    "trailing separator in header": CLEAN.replace("label", "label,"),
    "repeated header": "".join([HEADER, ROWS[0], "\ufeff", HEADER, *ROWS[1:], HEADER.upper()]),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstandard": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "json lines": "\n\n".join(map(json.dumps, FLOWS)),
    "json array": json.dumps(FLOWS),
    "indented json array": json.dumps(FLOWS, indent=2),
    "indented json objects": "\n".join(json.dumps(flow, indent=2) for flow in FLOWS),
    "json records with commas": ",\n".join(map(json.dumps, FLOWS)),
    "parquet": PARQUET,
    "gzipped parquet": gzip.compress(PARQUET),
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_saving_a_table_reads_the_same(tmp_path, way):
    assert read_file(tmp_path, WAYS[way]).content == EXPECTED


@pytest.mark.parametrize("way", ["clean", "gzip", "parquet", "json array"])
def test_standard_input_and_several_files(tmp_path, monkeypatch, way):
    content = WAYS[way] if isinstance(WAYS[way], bytes) else WAYS[way].encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    (tmp_path / "more.csv").write_text("LABEL;bytes\nSCAN;7\n")
    shares = []
    result = read_chunks(read_files([Path("-"), tmp_path / "more.csv"], shares.append))
    assert result.labels == ["bénin", "scan", "scan", "scan"]
    assert result.texts("bytes") == ["1234567", "12", "4000", "7"]
    assert (shares[0], shares[-1]) == (0, 1)


def test_frames_read_as_files_do():
    assert read_chunks(read_frame(pd.DataFrame(FLOWS, index=[7, 8, 9]))).content == EXPECTED


def test_frames_and_parquet_with_every_type_of_column():
    frame = pd.DataFrame(
        {
            "label": pd.Categorical(["a", "b"]),
            "mixed": [1, "x"],
            "flag": [True, False],
            "none": [None, None],
            "big": [2**63 + 1, 1],
            "at": pd.to_datetime(["2020-01-09 19:23:00+01:00", "2020-01-09 19:24:00+01:00"]),
            "took": pd.to_timedelta([1, 2], unit="s").as_unit("ns"),
            "flow": [{"bytes": 3}, None],
            "path": [[1, 2], []],
            "raw": [b"\xff", b"ok"],
            0: pd.array([1, None], dtype="Int64"),
        }
    )
    result = read_chunks(read_frame(frame), time="at")
    assert result.times == [1578594180, 1578594240]
    del (fields := result.content[2])["at"]
    assert fields == {
        "label": ["a", "b"],
        "mixed": ["1", "x"],
        "flag": ["true", "false"],
        "none": [None, None],
        "big": [str(2**63 + 1), "1"],
        "took": ["1", "2"],
        "flow.bytes": ["3", None],
        "path": ["1,2", None],
        "raw": ["\ufffd", "ok"],
        "0": ["1", None],
    }


def test_a_header_that_was_repeated_before_the_table_became_a_frame():
    frame = pd.read_csv(io.StringIO(CLEAN + CLEAN))
    result = read_chunks(read_frame(frame))
    assert set(result.labels) == {"bénin", "scan"}
    assert result.skipped == {"repeated_header": 1}


def test_a_class_may_be_named_like_its_column(tmp_path):
    result = read_file(tmp_path, "attack,bytes\nattack,1\nnone,2\n", label="attack")
    assert result.labels == ["attack", "none"]


def test_padded_and_repeated_names_are_all_read(tmp_path):
    result = read_file(tmp_path, "\ufeff, Length ,Length, Label\n0,1,2,a\n")
    assert result.content[2] == {
        "Unnamed: 0": ["0"],
        "Length": ["1"],
        "Length.1": ["2"],
        "Label": ["a"],
    }


def test_the_dash_of_cicids_gives_one_class_in_any_encoding(tmp_path):
    dashes = [b"\x96", "\N{EN DASH}".encode(), "\ufffd".encode(), b"-"]
    paths = [tmp_path / str(number) for number in range(len(dashes) + 1)]
    for path, dash in zip(paths, dashes, strict=False):
        path.write_bytes(b"bytes,Label\n1,Web Attack %s XSS\n" % dash)
    paths[-1].write_bytes(b'{"label": "Web Attack \x96 XSS"}')
    assert read_chunks(read_files(paths)).labels == ["Web Attack \N{EN DASH} XSS"] * 5


ZEEK = (
    "#separator \\x09\n#empty_field\t(empty)\n#unset_field\tUNSET\n"
    "#fields\tts\tservice\ttunnel_parents   label   detailed-label\n"
    "#types\ttime\tstring\tset[string]   string   string\n"
    '1.5\t"dns\t(empty)   Benign   -\n'
    "2.5\tUNSET\t80,443   Malicious   C&C\n"
    "#close\t2019-03-15-14-50-54\n"
    "#fields\tlabel\tts\n"
    "Benign\t3.5\n"
    "#close\t2019-03-15-14-50-55\n"
)


def test_zeek_logs_are_read_as_their_headers_say(tmp_path):
    result = read_file(tmp_path, ZEEK, time="ts")
    assert (result.labels, result.skipped) == (["Benign", "Malicious", "Benign"], {})
    assert (result.times, result.offsets) == ([1.5, 2.5, 3.5], [1, 2, 3])
    assert result.texts("service") == ['"dns', None, None]
    assert result.texts("tunnel_parents") == [None, "80,443", None]
    assert result.texts("detailed-label") == [None, "C&C", None]


@pytest.mark.parametrize("broken", ["9,x,b,extra", "9", '9,"open,b', '9,x,"open'])
def test_a_broken_row_is_counted_and_takes_no_other_with_it(tmp_path, broken):
    result = read_file(tmp_path, f'n,note,label\n1,x,a\n{broken}\n3,"y",a\n4,z,b\n')
    assert result.skipped == {"malformed_row": 1}
    assert result.offsets == [1, 3, 4] == list(map(int, result.texts("n")))


def test_a_comma_that_could_be_read_both_ways_is_reported(tmp_path, caplog):
    assert read_file(tmp_path, "rate;label\n1,234;a\n").texts("rate") == ["1.234"]
    assert "read as a decimal mark" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (bytes(range(256)) * 8, "binary"),
        (b"PK\x03\x04rest", "cut short"),
        (b"\xd0\xcf\x11\xe0rest", "workbook"),
        (bytes(5000), "empty"),
        (b"\xd4\xc3\xb2\xa1rest", "packet capture"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (PARQUET[:-20], "cut short"),
        (json.dumps(FLOWS)[:-20], "cut short"),
        (json.dumps(FLOWS)[:-1], "never closed"),
        (f"```json\n{json.dumps(FLOWS, indent=2)}\n```", "line 1: the JSON .* at '```json"),
        (f"// May\n{json.dumps(FLOWS)}", "line 1: the JSON .* at '// May"),
        (f"[\n// May\n{json.dumps(FLOWS)[1:]}", "line 2: the JSON .* at '// May"),
        ("".join(ROWS), "no header.*--columns"),
        ("some words of prose\nand four more words\n", "no header"),
        (CLEAN + as_csv(row[::-1] for row in CELLS), "another order"),
        (",".join(f"c{n}" for n in range(MAX_FIELDS + 1)), "columns"),
        (gzip.compress(CLEAN.encode() + b"x" * 20_000_000, 1), "longer than"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"input[:,] .*{cause}"):
        read_file(tmp_path, content)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"flows": FLOWS}),
        f'{{"flows": {json.dumps(FLOWS, indent=2)}}}',
        pd.DataFrame(FLOWS).to_json(),
    ],
    ids=["wrapped", "indented", "by column"],
)
def test_a_table_inside_one_json_object_is_explained(tmp_path, content):
    assert "wraps the others, give them" in read_file(tmp_path, content).problem


def test_a_wrong_name_shows_before_any_file_is_read(tmp_path):
    (tmp_path / "first").write_text(CLEAN)
    with pytest.raises(InputError, match="second: No such file"):
        next(read_files([tmp_path / "first", tmp_path / "second"]))


def test_records_are_published_with_numbers_as_numbers(tmp_path):
    (tmp_path / "flows").write_text(CLEAN, encoding="utf-8")
    (chunk,) = read_files([tmp_path / "flows"])
    assert json.dumps(chunk.rows.dicts()) == json.dumps(FLOWS)


def test_reading_imports_no_pandas(tmp_path):
    for way in ("decimal commas", "repeated header", "parquet"):
        content = WAYS[way]
        (tmp_path / way).write_bytes(content if isinstance(content, bytes) else content.encode())
    script = (
        "import pathlib, sys; from monitor.sources.files import read_files\n"
        "from monitor.records.table import Table\n"
        "Table.of(*(c.rows for c in read_files(list(pathlib.Path().iterdir()))))\n"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


NOTES = st.text('ab,;"é', min_size=1, max_size=6) | st.just("two\nlines")


@pytest.mark.parametrize("form", ["csv", "lines", "array"])
@given(notes=st.lists(NOTES, min_size=1, max_size=40), block=st.integers(64, 200))
def test_where_a_block_ends_never_matters(tmp_path_factory, form, notes, block):
    records = [{"n": n, "note": note, "label": "a"} for n, note in enumerate(notes, 1)]
    content = {
        "csv": as_csv([records[0], *(record.values() for record in records)]),
        "lines": "\n".join(map(json.dumps, records)),
        "array": json.dumps(records, indent=1),
    }[form]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK", block)
        result = read_file(tmp_path_factory.getbasetemp(), content)
    assert (result.texts("note"), result.skipped) == (notes, {})
    assert result.offsets == list(range(1, len(notes) + 1))


@given(
    start=st.sampled_from([b"", CLEAN.encode(), ZEEK.encode(), b"[{", b"{", b"PAR1", b"\x1f\x8b"]),
    rest=st.binary() | st.text('1,;\t"\n#{}label ').map(str.encode),
)
def test_no_file_raises_anything_but_an_input_error(tmp_path_factory, start, rest):
    try:
        result = read_file(tmp_path_factory.getbasetemp(), start + rest)
    except InputError:
        return
    assert len(result.table) == len(result.labels)
