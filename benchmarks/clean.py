"""`labelmon clean` against cleanlab, and what cleaning does for a model.

flips: scattered wrong labels, found without a reference. faults: a lost rule, a swap and new
traffic in one half of a table, with the other half as the reference. Both also train a forest on
the faulty and on the cleaned rows. speed: the whole process. scale: ten million rows.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, f1_score

import monitor
from benchmarks.clean_tables import SET_ASIDE, TUNED_ON, Table, cleanlab, flipped
from benchmarks.common import labelmon, parser

Row = dict[str, object]
SHARES = (0.03, 0.1)
PART = 20_000
"""The most rows in a reference, in tonight's file, and in the forest's test."""


def judged(frame: pd.DataFrame, reference: pd.DataFrame | None = None) -> pd.DataFrame:
    return monitor.clean(frame, reference=reference).rename(
        columns=lambda name: name.removeprefix("labelmon_")
    )


def flips(name: str, table: Table, cache: Path | None) -> Iterator[Row]:
    for share in (0, *SHARES):
        labels = flipped(table.labels, share, seed=0)
        ours, wrong = judged(table.frame.assign(label=labels)), labels != table.labels
        row: Row = {"flips": share, "suspect": (ours["verdict"] == "suspect").mean()}
        if share:
            theirs = cleanlab(table.points, labels, cache and cache / f"{name}-{share}-0.npz")
            row |= {
                "AP": average_precision_score(wrong, ours["confidence"]),
                "cleanlab AP": average_precision_score(wrong, theirs["confidence"]),
                "F1": f1_score(wrong, ours["verdict"] == "suspect"),
                "cleanlab F1": f1_score(wrong, theirs["suspect"]),
            }
        yield row


def parts(table: Table) -> list[Table]:
    """A reference, tonight's file and a test set, drawn at random and each in the table's order."""
    rows = np.random.default_rng(0).permutation(len(table.frame))[: 3 * PART]
    return [table.take(np.sort(part)) for part in np.array_split(rows, 3)]


def faulty(labels: np.ndarray, points: np.ndarray) -> dict[str, np.ndarray]:
    """The lost rule gives the largest class's label to the second class, or with two classes to
    the half of it that is lower in its most varied field. The swap is between the next largest."""
    names = pd.Series(labels).value_counts().index
    lost = labels == names[1]
    if len(names) == 2:
        field = points[:, np.argmax([len(np.unique(one)) for one in points[lost].T])]
        lost &= field <= np.median(field[lost])
    one, other = names[1:3] if len(names) > 2 else names
    swapped = np.where(labels == one, other, np.where(labels == other, one, labels))
    return {"lost rule": np.where(lost, names[0], labels), "swap": swapped}


def faults(name: str, table: Table, cache: Path | None) -> Iterator[Row]:
    reference, tonight, _ = parts(table)
    for fault, labels in {"none": tonight.labels, **faulty(tonight.labels, tonight.points)}.items():
        verdicts = judged(tonight.frame.assign(label=labels), reference.frame)["verdict"]
        row: Row = {
            "fault": fault,
            **verdicts.value_counts(normalize=True).drop("ok", errors="ignore"),
        }
        if (wrong := labels != tonight.labels).any():
            row["F1"] = f1_score(wrong, verdicts == "suspect")
            if cache:
                theirs = cleanlab(tonight.points, labels, cache / f"{name}-{fault}.npz")
                row["cleanlab F1"] = f1_score(wrong, theirs["suspect"])
        yield row


def new_traffic(name: str, table: Table, cache: Path | None) -> Iterator[Row]:
    """Each of the next largest classes is missing from the reference in turn. It has a label of
    its own, or with only `attack` and the largest class, one that the reference knows."""
    reference, tonight, _ = parts(table)
    sizes = pd.Series(tonight.labels).value_counts()
    for new in sizes.index[1:6][sizes.iloc[1:6] >= 100] if len(sizes) > 2 else ():
        frames = tonight.frame, reference.frame[reference.labels != new]
        binary = [
            one.assign(label=one["label"].where(one["label"] == sizes.index[0], "attack"))
            for one in frames
        ]
        for labelled, pair in {"own label": frames, "attack": binary}.items():
            verdicts = judged(*pair)["verdict"][tonight.labels == new]
            shares = {one: (verdicts == one).mean() for one in ("suspect", "unknown")}
            yield {"new": new, "labelled": labelled, "rows": len(verdicts), **shares}


def training(name: str, table: Table, cache: Path | None) -> Iterator[Row]:
    """The macro-F1 of a forest, over the classes with 20 test rows or more."""
    reference, tonight, test = parts(table)
    sizes = pd.Series(test.labels).value_counts()

    def score(labels: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        forest = RandomForestClassifier(30, random_state=0).fit(tonight.points[rows], labels[rows])
        classes = sizes.index[sizes >= 20]
        return float(
            f1_score(test.labels, forest.predict(test.points), labels=classes, average="macro")
        )

    right = score(tonight.labels)
    cases = [("none", tonight.labels, None), ("10% flips", flipped(tonight.labels, 0.1, 0), None)]
    cases += [
        (fault, labels, reference.frame)
        for fault, labels in {
            "none, reference": tonight.labels,
            **faulty(tonight.labels, tonight.points),
        }.items()
    ]
    for fault, labels, trusted in cases:
        cleaned = judged(tonight.frame.assign(label=labels), trusted)
        kept = (cleaned["verdict"] != "suspect").to_numpy()
        before = right if labels is tonight.labels else score(labels)
        after = {
            "dropped": score(labels, kept) if kept.any() else 0.0,
            "relabelled": score(np.where(kept, labels, cleaned["suggested"])),
        }
        won = {
            f"won, {how}": (one - before) / (right - before)
            for how, one in after.items()
            if right > before
        }
        yield {"fault": fault, "right": right, "faulty": before, **after, **won}


def speed(name: str, table: Table, cache: Path | None) -> Iterator[Row]:
    labels = flipped(table.labels, SHARES[0], seed=0)
    theirs = float(cleanlab(table.points, labels, None)["cpu"])
    with tempfile.TemporaryDirectory() as folder:
        for suffix, write in {
            "csv": pd.DataFrame.to_csv,
            "parquet": pd.DataFrame.to_parquet,
        }.items():
            file, out = (Path(folder, f"{stem}.{suffix}") for stem in ("in", "out"))
            write(table.frame.assign(label=labels), file, index=False)
            ours = min(labelmon("clean", file, "--out", out).cpu for _ in range(2))
            yield {
                "format": suffix,
                "CPU s": ours,
                "cleanlab CPU s": theirs,
                "ratio": ours / theirs,
            }


def scale(name: str, table: Table, cache: Path | None) -> Iterator[Row]:
    """The table again and again, each time later and with other flips."""
    with tempfile.TemporaryDirectory() as folder:
        files, out = Path(folder, "in"), Path(folder, "out.parquet")
        files.mkdir()
        copies = 0
        for rows in (1_000_000, 3_000_000, 10_000_000):
            while copies * len(table.frame) < rows:
                copy = table.frame.assign(label=flipped(table.labels, SHARES[0], seed=copies))
                copy["ts"] = copy.get("ts", 0) + copies * 1e6
                copy.to_parquet(files / f"{copies}.parquet")
                copies += 1
            run = labelmon("clean", files, "--out", out)
            yield {"rows": copies * len(table.frame), "CPU s": run.cpu, "MB": run.megabytes}


def main() -> None:
    measures = {one.__name__: one for one in (flips, faults, new_traffic, training, speed, scale)}
    arguments = parser(__doc__)
    arguments.add_argument("measures", nargs="*", choices=measures, default="flips")
    arguments.add_argument("--tables", nargs="+", help="by default all, or for time the largest")
    arguments.add_argument("--cache", type=Path, help="a folder that keeps cleanlab's results")
    options = arguments.parse_args()
    for measure in np.atleast_1d(options.measures):
        timed = measure in ("speed", "scale")
        rows = [
            {"table": name + "*" * (name in SET_ASIDE), **row}
            for name in options.tables or (TUNED_ON[:1] if timed else TUNED_ON + SET_ASIDE)
            for row in measures[measure](name, Table.read(name, options.folder), options.cache)
        ]
        print(
            pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.4f}".format),
            flush=True,
        )
    print("* played no part in the choice of any setting")


if __name__ == "__main__":
    main()
