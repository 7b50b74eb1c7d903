"""Check the reading of real files: counts, leaking fields, limits, memory and time slots.

The folder holds the public tables, with the collectors' samples in `formats` beside it.
"""

import gzip
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import DATASETS, Dataset, Run, labelmon, parser

QUICK = ("--json", "--learners", "gnb", "--levels", "1", "--resamples", "1")


def counts(folder: Path, scratch: Path) -> None:
    """Class sizes against pandas."""
    formats = folder.parent / "formats"
    samples = {
        "argus.binetflow": pd.read_csv(formats / "argus.binetflow", sep="\t")["Label"],
        "cicflowmeter.csv": pd.read_csv(formats / "cicflowmeter.csv")[" Label"],
        "zeek_conn.log.labeled": Dataset("zeek_conn.log.labeled", "").frame(formats)["label"],
    }
    files = {formats / name: labels for name, labels in samples.items()}
    files |= {folder / one.file: one.frame(folder)[one.label] for one in DATASETS.values()}
    for path, labels in files.items():
        result = labelmon("assess", path, "--label", str(labels.name).strip(), *QUICK).json()
        found = {name: entry["records"] for name, entry in result["classes"].items()}
        expected = labels.dropna().astype(str).value_counts().to_dict()
        verdict = "match" if found == expected and result["records"] == labels.count() else "DIFFER"
        print(
            f"{path.name:32}{result['records']:7} records {len(found):3} classes  {verdict}  "
            f"{len(result['features']):3} features  {result['status']}"
        )


def collectors(folder: Path, scratch: Path) -> None:
    """The features chosen once the unlabelled samples have a label."""
    for path in sorted((folder.parent / "formats").glob("*.json*")):
        text = path.read_text()
        lines = text.splitlines() if path.suffix == ".jsonl" else [text]
        labelled = [json.loads(line) | {"kind": n % 2} for n, line in enumerate(lines)]
        (scratch / "sample").write_text("\n".join(map(json.dumps, labelled)))
        result = labelmon("assess", scratch / "sample", "--label", "kind", *QUICK).json()
        print(f"{path.name}: {', '.join(result['features']) or 'none varies'}")


def leaks(folder: Path, scratch: Path) -> None:
    """The score with 30% of the labels shuffled, together with the fields that give them away."""
    for name in ("ctu13_s11", "unsw_nb15", "nsl_kdd", "iot23"):
        dataset = DATASETS[name]
        frame = dataset.frame(folder)
        random = np.random.default_rng(0)
        order = np.arange(len(frame))
        drawn = random.choice(order, int(0.3 * len(frame)), replace=False)
        order[drawn] = random.permutation(drawn)
        for column in (dataset.label, *dataset.leaks):
            frame[column] = frame[column].to_numpy()[order]
        frame.to_csv(scratch / "shuffled.csv", index=False)
        arguments = ("assess", scratch / "shuffled.csv", "--label", dataset.label, "--json")
        chosen = labelmon(*arguments).json()
        every = [*chosen["features"], *dataset.leaks]
        (scratch / "every.yaml").write_text(
            json.dumps({"streams": [{"name": "all", "features": every}]})
        )
        forced = labelmon(*arguments, "-c", scratch / "every.yaml").json()
        print(
            f"{name:12} score {chosen['score']:.3f}, with the leaking fields {forced['score']:.3f}"
        )


def formats(folder: Path, scratch: Path) -> None:
    """The whole assessment of one table, saved in several ways."""
    frame = DATASETS["insdn_attacks"].frame(folder)
    ways: dict[str, Callable[[Path], object]] = {
        "CSV": lambda path: frame.to_csv(path, index=False),
        "semicolons, decimal commas, a title, UTF-16": lambda path: path.write_text(
            "Flows;;\n\n" + frame.to_csv(sep=";", decimal=",", index=False), encoding="utf-16"
        ),
        "columns reversed": lambda path: frame.iloc[:, ::-1].to_csv(path, index=False),
        "JSON Lines": lambda path: path.write_text(
            "\n".join(map(json.dumps, frame.to_dict("records")))
        ),
        "Parquet": frame.to_parquet,
    }
    results = []
    for name, save in ways.items():
        save(scratch / "saved")
        result = labelmon("assess", scratch / "saved", "--json").json()
        kept = ("records", "features", "ignored", "classes", "score", "p_values", "mislabel_ratio")
        results.append([result[key] for key in kept])
        print(f"{name:46}{'same' if results[-1] == results[0] else 'DIFFERS'}")


def limits(folder: Path, scratch: Path) -> None:
    """What input past each limit costs, in a whole process, beside input without any."""
    good = "".join(json.dumps({"bytes": n, "label": n % 2}) + "\n" for n in range(50))
    beyond = {
        "nothing": [],
        "record size": [json.dumps({"label": 1, "note": "x" * 10_000_000})],
        "nesting": ['{"a":' * 100_000 + "1" + "}" * 100_000],
        "fields": [json.dumps(dict.fromkeys(range(50_000), 1))],
        "distinct fields": [json.dumps({"label": 1, f"k{n}": 1}) for n in range(50_000)],
        "label length": [json.dumps({"label": "x" * 500_000})],
        "classes": [json.dumps({"label": f"c{n}"}) for n in range(50_000)],
        "categories": [json.dumps({"label": 1, "note": f"c{n}"}) for n in range(50_000)],
    }
    for name, lines in beyond.items():
        (scratch / "beyond").write_text(good + "\n".join(lines))
        result = labelmon("assess", scratch / "beyond", *QUICK)
        print(f"{name:16}{_cost(result)}  {result.json()['rejected_by_reason']}")


def large(folder: Path, scratch: Path) -> None:
    """Five million rows of UNSW-NB15, repeated."""
    header, *rows = gzip.decompress((folder / DATASETS["unsw_nb15"].file).read_bytes()).splitlines()
    with (scratch / "large.csv").open("wb") as file:
        file.write(header + b"\n")
        for _ in range(5_000_000 // len(rows) + 1):
            file.write(b"\n".join(rows) + b"\n")
    result = labelmon("assess", scratch / "large.csv", "--json")
    print(f"{result.json()['records']} records {_cost(result)}")


def slots(folder: Path, scratch: Path) -> None:
    """Slots of one second."""
    for name, time in (("iot23", "ts"), ("cicddos2019_dns", "timestamp")):
        arguments = ("--slots", "1s", "--time", time, "--json")
        result = labelmon("assess", folder / DATASETS[name].file, *arguments).json()
        print(
            f"{name:16}{result['records']:6} slots {len(result['features']):4} features  "
            f"score {result['score']:.3f}  rejected {result['rejected']}"
        )


def _cost(result: Run) -> str:
    return f"{result.cpu:6.2f} CPU s {result.megabytes:5.0f} MB"


CHECKS = (counts, collectors, leaks, formats, limits, large, slots)


def main() -> None:
    checks = {check.__name__: check for check in CHECKS}
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=checks, action="append")
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.only or checks:
            print(f"\n{checks[name].__doc__}", flush=True)
            checks[name](given.folder, Path(scratch))


if __name__ == "__main__":
    main()
