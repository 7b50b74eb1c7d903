"""ARFF, zip archives, folders, files without a header, and labels in a second file."""

import gzip
import io
import json
import subprocess
import zipfile

import pandas as pd
import pytest

from monitor.cli.options import read_records, require_writable
from monitor.errors import InputError
from monitor.sources import text
from monitor.sources.files import read_files
from tests.flows import generated
from tests.records.reading import read_chunks, read_file
from tests.services.daemon import ENVIRONMENT, LABELMON

FRAME = pd.DataFrame({"bytes": range(12), "proto": ["tcp", "udp"] * 6, "label": list("aab") * 4})
RECORDS = FRAME.to_dict("records")


def records(paths, columns=(), labels=None, key=()):
    chunks = read_records(paths, lambda share: None, "label", columns, labels, key)
    return [record for chunk in chunks for record in chunk.rows.dicts()]


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def test_arff_with_quotes_comments_gaps_weights_and_sparse_rows(tmp_path):
    content = r"""% a comment, with a comma
        @RELATION 'flows'
        @ATTRIBUTE 'src bytes' REAL
        @attribute note string
        @attribute label{'no, attack', "port scan"}
        @data
        1,plain,other
        % between rows
        2.5 , 'it\'s 100%, "so"' , "port scan" % after a row
        ?,?,'no, attack', {5}
        {1 'a, b', 2 'port scan'}
        {0 7}
        1,2
        {9 1}
    """
    (chunk,) = read_files([written(tmp_path / "flows", content)])
    assert [list(record.values()) for record in chunk.rows.dicts()] == [
        [1, "plain", "other"],
        [2.5, 'it\'s 100%, "so"', "port scan"],
        [None, None, "no, attack"],
        [0, "a, b", "port scan"],
        [7, "0", "no, attack"],
    ]
    assert list(chunk.rows.fields()) == ["src bytes", "note", "label"]
    assert chunk.skipped["malformed_row"].tolist() == [6, 7]


PARTS = {
    "day.10.parquet": FRAME[8:].to_parquet(index=False),
    "day.2.csv.gz": gzip.compress(FRAME[4:8].to_csv(index=False).encode()),
    "day.1.jsonl": FRAME[:4].to_json(orient="records", lines=True),
    "day.3.csv": "",
    "_SUCCESS": "done",
    "README.txt": "Flows, as seen",
    "__MACOSX/._day.1.jsonl": b"\0\5\x16\7",
}


def test_the_parts_of_a_folder_or_a_zip_are_read_in_order(tmp_path):
    for name, content in PARTS.items():
        written(tmp_path / "folder" / name, content)
    assert records([tmp_path / "folder"]) == RECORDS
    assert records([written(tmp_path / "all", zipped(PARTS))]) == RECORDS
    assert records([written(tmp_path / "all", gzip.compress(zipped(PARTS)))]) == RECORDS
    with pytest.raises(InputError, match="inside the input"):
        require_writable(tmp_path / "folder" / "suspects.csv", tmp_path / "folder")


def test_a_partitioned_table_keeps_the_fields_in_its_folders_names(tmp_path):
    FRAME.to_parquet(tmp_path, partition_cols=["label"], index=False)
    assert sorted(records([tmp_path]), key=lambda record: record["bytes"]) == RECORDS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"[Content_Types].xml": "<x/>", "xl/workbook.xml": "<x/>"}), "workbook"),
        (zipped({}), "no file of records"),
        (zipped({"inner.zip": zipped(PARTS)}), "inner.zip: this is a zip archive inside another"),
        (zipped({"a.bin": bytes(range(256))}), "a.bin: binary data"),
        (zipped(PARTS)[:-30], "cut short"),
        ("@relation flows\n@attribute a real\n1\n", "@data"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_file(tmp_path, content)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("header", [False, True, ["x", "y", "z"]])
def test_columns_name_a_file_without_a_header_or_replace_one(tmp_path, separator, header):
    file = written(tmp_path / "flows", FRAME.to_csv(sep=separator, header=header, index=False))
    assert records([file], list(FRAME)) == RECORDS
    with pytest.raises(InputError, match="--columns gives 2 names"):
        records([file], ["bytes", "label"])


def test_nul_bytes_before_a_log_and_inside_it_cost_no_record(tmp_path):
    lines = [f"{json.dumps(record)}\n" for record in RECORDS * 100]
    content = "\0" * (text.BLOCK + 2) + "".join(lines[:-1]) + "\0" * 99 + lines[-1]
    assert records([written(tmp_path / "log", content)]) == RECORDS * 100


def test_labels_from_a_second_file_agree_with_a_join_in_pandas(tmp_path, caplog):
    flows = FRAME.assign(uid=[2**60 + row // 2 for row in range(12)], label="stale")
    labels = flows[["uid", "proto"]].assign(Label=list("abc") * 4, score=0.5)[2:]
    corrected = labels[:3].assign(Label="corrected")
    labels = pd.concat([labels.sample(frac=1, random_state=0), corrected, corrected.assign(uid=7)])
    flows.to_json(tmp_path / "flows", orient="records", lines=True)
    labels.to_csv(tmp_path / "labels", index=False, sep=";")
    key = ["uid", "proto"]
    expected = flows.merge(labels.drop_duplicates(key, keep="last"), how="left", on=key)
    result = read_chunks(
        read_records([tmp_path / "flows"], print, "label", (), tmp_path / "labels", key)
    )
    assert result.labels == expected["Label"].dropna().tolist()
    assert result.skipped == {"unlabelled": 2}
    assert result.table.names == ("bytes", "label", "label_record.score", "proto", "uid")
    assert "2 labels belong to no flow" in caplog.text


def test_a_key_matches_however_a_number_is_spelled_but_text_must_be_the_same(tmp_path):
    flows = written(tmp_path / "flows", json.dumps([{"id": key} for key in (10, "07", "Ab", None)]))
    labels = written(tmp_path / "labels", "id,label\n10.0,a\n7,b\nab,c\n,d\n1,e\n")
    joined = records([flows], labels=labels, key=["id"])
    assert [record["label"] for record in joined] == ["a", "b", None, None]


@pytest.mark.parametrize(
    ("labels", "key", "cause"),
    [
        ("uid,label\n1,a\n", ["bytes"], "has no field 'bytes': check --key"),
        ("bytes,class\n1,a\n", ["bytes"], "has no field 'label': check --label"),
        ("uid,label\n1,a\n", ["uid"], "no flow has a value in uid"),
        ("bytes,label\n99,a\n", ["bytes"], "One flow's bytes is '0', and one label's is '99'"),
        ("bytes,label\n", ["bytes"], "holds no record"),
        ("bytes,label\n1,a\n", [], "go together"),
    ],
)
def test_a_join_that_cannot_work_says_why(tmp_path, labels, key, cause):
    flows = written(tmp_path / "flows", FRAME.to_csv(index=False))
    with pytest.raises(InputError, match=cause):
        records([flows], labels=written(tmp_path / "labels", labels), key=key)


def test_assess_joins_names_columns_and_prints_accents_under_an_ascii_locale(tmp_path):
    frame = pd.DataFrame(generated(400)).rename_axis("uid").replace("benign", "bénin")
    frame.drop(columns="label").to_csv(tmp_path / "flows", header=False)
    frame[["label"]].assign(confidence=frame.index % 7).to_csv(tmp_path / "labels")
    options = ["--columns", ",".join(["uid", *frame.columns.drop("label")]), "--labels", "labels"]
    options += ["--key", "uid", "--learners", "gnb", "--resamples", "20", "--suspects", "out.csv"]
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = subprocess.run(
        [*LABELMON, "assess", "flows", *options],
        cwd=tmp_path,
        env=ENVIRONMENT | plain,
        capture_output=True,
        encoding="ascii",
    )
    assert run.returncode == 0, run.stderr
    assert "b\\xe9nin" in run.stdout
    assert "label_record.confidence" in run.stdout
