"""Every interface, on small and large inputs, beside its baseline in the same run.

CPU time is that of the whole process, with kernels compiled. Run nothing else meanwhile.
"""

import compileall
import functools
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from threadpoolctl import threadpool_limits

import monitor
from benchmarks.baseline import PAPER, loop_seconds
from benchmarks.common import DATASETS, LABELMON, Run, cpu_seconds, labelmon, parser, run
from benchmarks.ingestion import measure
from monitor.battery.prepare import Preparer
from monitor.battery.run import run_battery
from monitor.config.battery import BatterySettings
from monitor.config.stream import StreamSettings
from monitor.pipeline.offline import read_window, threads
from monitor.runtime import tune_interpreter
from monitor.sources.files import read_files
from monitor.windows.sample import Sample
from tests.services.broker import Broker

ROWS = 5000
SMALL = 500
TABLES = (
    "unsw_nb15",
    "cicids2017_stream",
    "cicddos2019_dns",
    "ctu13_s11",
    "iot23",
    "cicids2017_7class",
    "nsl_kdd:7",
    "iscx_vpn_14class",
)
WIDE_PAIRS = (("nsl_kdd:2", ROWS), ("cicids2017_7class:2", ROWS), ("insdn_bfa", 2220))
"""Further tables of two classes and 30 features or more, and their rows. The last has no more."""
WITHOUT_AVX512 = {
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "ARROW_USER_SIMD_LEVEL": "AVX2",
}
"""Holds the kernels, NumPy, OpenBLAS and Arrow to AVX2."""
ONE_WORKER = ("--workers", 1, "--json")
Row = tuple[str, float, float, str]
"""What was timed, its figure, the baseline's, and a remark."""


class Inputs:
    """Uniform samples of the tables, as CSV files.

    They keep their addresses, ports and times, so entities are on. The loop sees only the fields
    that labelmon takes as features. `name:7` is a table's seven largest classes.
    """

    def __init__(self, folder: Path, scratch: Path, earlier: str | None = None) -> None:
        self.folder, self.scratch, self.earlier = folder, scratch, earlier
        self.baseline = functools.cache(self._baseline)

    def file(self, table: str, rows: int = ROWS) -> Path:
        path = self.scratch / f"{table}-{rows}.csv"
        if not path.exists():
            name, _, classes = table.partition(":")
            dataset = DATASETS[name]
            frame = dataset.frame(self.folder)
            if classes:
                labels = frame[dataset.label]
                frame = frame[labels.isin(labels.value_counts().index[: int(classes)])]
            frame = frame.sample(rows, replace=rows > len(frame), random_state=0)
            frame.rename(columns={dataset.label: "label"}).to_csv(path, index=False)
        return path

    def sample(self, table: str, rows: int = ROWS) -> Sample:
        chunks = read_files([self.file(table, rows)])
        return read_window(chunks, StreamSettings(name="file"), BatterySettings()).sample

    def _baseline(self, table: str, rows: int = ROWS, learners: Sequence[str] = PAPER) -> float:
        sample = self.sample(table, rows)
        prepared = Preparer.fit(sample.features).transform(sample.features)
        return loop_seconds(prepared, sample.labels, learners)


def best(*arguments: object, runs: int = 3) -> Run:
    return min((labelmon(*arguments) for _ in range(runs)), key=lambda one: one.cpu)


def shape(done: Run) -> str:
    found = done.json()
    judged = sum(one["set_aside"] is None for one in found["classes"].values())
    remark = f"{len(found['features'])} features, {judged} classes, {done.megabytes:.0f} MB"
    return f"{remark}, entities by {found['entity']}" if found["entity"] else remark


def default_pool(inputs: Inputs) -> Iterator[Row]:
    """CPU seconds, beside the plain loop."""
    for table, rows in [*((table, ROWS) for table in TABLES), *WIDE_PAIRS, ("unsw_nb15", SMALL)]:
        done = best("assess", inputs.file(table, rows), *ONE_WORKER)
        yield f"assess {table}, {rows} rows", done.cpu, inputs.baseline(table, rows), shape(done)
        call = functools.partial(monitor.assess, pd.read_csv(inputs.file(table, rows)), workers=1)
        warm = min(cpu_seconds(call) for _ in range(3))
        yield "  in a running process", warm, inputs.baseline(table, rows), ""


def in_turns(*commands: Sequence[object], rounds: int = 3) -> list[float]:
    """Each one's least CPU seconds. They take turns, so that a busy moment favours none."""
    seconds = [[run(*command).cpu for command in commands] for _ in range(rounds)]
    return [min(each) for each in zip(*seconds, strict=True)]


def without_avx512(inputs: Inputs) -> Iterator[Row]:
    """CPU seconds on this processor, beside those when it is held to AVX2."""
    held = ("env", *(f"{name}={value}" for name, value in WITHOUT_AVX512.items()))
    for table in TABLES:
        command = (*LABELMON, "assess", inputs.file(table), *ONE_WORKER)
        yield f"assess {table}", *in_turns(command, (*held, *command)), ""


def earlier_release(inputs: Inputs) -> Iterator[Row]:
    """CPU seconds of the release given as --earlier, beside this one's, with addresses left in."""
    if inputs.earlier:
        for path in "../streams/luflow_july.parquet", DATASETS["cicddos2019_dns"].file:
            arguments = ("assess", inputs.folder / path, *ONE_WORKER)
            commands = (*shlex.split(inputs.earlier), *arguments), (*LABELMON, *arguments)
            yield f"assess {Path(path).stem}", *in_turns(*commands, rounds=5), ""


def paper_pool(inputs: Inputs) -> Iterator[Row]:
    """CPU seconds, beside the plain loop with the same learners."""
    for table in ("unsw_nb15", "ctu13_s11", "cicids2017_7class"):
        done = labelmon("assess", inputs.file(table), "--pool", "paper", *ONE_WORKER)
        yield f"assess {table}", done.cpu, inputs.baseline(table, ROWS), shape(done)
    three, path = ("knn", "rf", "adaboost"), inputs.folder / DATASETS["insdn_bfa"].file
    done = best("assess", path, "--pool", "paper", "--learners", ",".join(three), *ONE_WORKER)
    baseline = inputs.baseline("insdn_bfa", done.json()["records"], three)
    yield f"assess insdn_bfa, {', '.join(three)}", done.cpu, baseline, shape(done)


def workers(inputs: Inputs) -> Iterator[Row]:
    """Wall seconds of the battery with two workers, beside one."""

    def wall(sample: Sample, count: int) -> float:
        with threads(count) as executor:
            started = time.perf_counter()
            run_battery(sample.features, sample.labels, BatterySettings(), executor)
            return time.perf_counter() - started

    for table in ("unsw_nb15", "iscx_vpn_14class"):
        sample = inputs.sample(table)
        two, one = (min(wall(sample, count) for _ in range(4)) for count in (2, 1))
        yield f"battery on {table}", two, one, ""


def growth(inputs: Inputs) -> Iterator[Row]:
    """unsw_nb15 at its usual size, beside ten times as much."""
    many = inputs.file("unsw_nb15", 10 * ROWS)
    usual = best("assess", inputs.file("unsw_nb15"), *ONE_WORKER)
    sampled = labelmon("assess", many, "--sample", 10 * ROWS, *ONE_WORKER)
    yield "ten times the sample, CPU seconds", usual.cpu, sampled.cpu, ""
    yield "ten times the sample, MB", usual.megabytes, sampled.megabytes, ""
    for rows in (10 * ROWS, 100 * ROWS):
        done = best("assess", inputs.file("unsw_nb15", rows), *ONE_WORKER)
        yield f"{rows} records, CPU seconds", usual.cpu, done.cpu, "reading included"


def interfaces(inputs: Inputs) -> Iterator[Row]:
    """CPU seconds, beside the plain loop."""
    for table, rows in (("unsw_nb15", SMALL), ("unsw_nb15", ROWS), ("iscx_vpn_14class", ROWS)):
        path, baseline = inputs.file(table, rows), inputs.baseline(table, rows)
        case = f"{table}, {rows} rows"
        done = best("assess", path, "--report", inputs.scratch / "report.html", *ONE_WORKER)
        yield f"assess --report, {case}", done.cpu, baseline, ""

        window = ("--size", rows, "--step", rows // 2)
        done = labelmon("replay", inputs.file(table, 6 * rows), *window, *ONE_WORKER)
        steps = len(done.output.splitlines())
        yield (
            f"replay, a step, {case}",
            done.cpu / steps,
            baseline,
            f"{60 * steps / done.cpu:.0f}/min",
        )


def kafka(inputs: Inputs) -> Iterator[Row]:
    """Microseconds a record from a real broker into windows, beside a bare poll loop."""
    with Broker(inputs.scratch / "kafka") as broker:
        for fields in (20, 80):
            rates = measure(broker, fields)
            ours, bare = rates.windows, rates.bare
            yield f"{fields} fields, CPU", 1e6 / ours.cpu, 1e6 / bare.cpu, f"{ours.cpu:,.0f}/s"
            yield f"{fields} fields, wall", 1e6 / ours.wall, 1e6 / bare.wall, f"{ours.wall:,.0f}/s"
            busy = 1e6 / rates.beside_battery.wall
            yield f"{fields} fields, wall, with a battery and without", busy, 1e6 / ours.wall, ""


def start_up(inputs: Inputs) -> Iterator[Row]:
    """Wall seconds, beside importing scikit-learn."""
    peer = min(run(sys.executable, "-c", "import sklearn.ensemble").wall for _ in range(3))
    yield "--help", best("--help").wall, peer, ""
    yield (
        "check",
        best("check", "-c", Path(__file__).parents[1] / "config/full.yaml").wall,
        peer,
        "",
    )
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(inputs.scratch / "compiled")):
        first = labelmon("assess", inputs.file("unsw_nb15", SMALL), *ONE_WORKER)
    yield "a first assess, which compiles", first.wall, peer, ""


PARTS = {
    part.__name__: part
    for part in (
        default_pool,
        without_avx512,
        earlier_release,
        paper_pool,
        workers,
        growth,
        interfaces,
        kafka,
        start_up,
    )
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument("--earlier", metavar="COMMAND", help="an earlier release's labelmon")
    chosen = arguments.parse_args()
    tune_interpreter()
    compileall.compile_dir(Path(monitor.__file__).parent, quiet=1)  # as installing a wheel does
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        inputs = Inputs(chosen.folder, Path(scratch), chosen.earlier)
        for name in chosen.only:
            print(f"\n{name}: {PARTS[name].__doc__}")
            for case, ours, peer, remark in PARTS[name](inputs):
                print(
                    f"  {case:52} {ours:9.2f} {peer:9.2f} {peer / ours:8.2f}x  {remark}", flush=True
                )


if __name__ == "__main__":
    main()
