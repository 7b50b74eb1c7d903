"""What the benchmarks share: the public tables, and CPU timing."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

LABELMON = (sys.executable, "-m", "monitor")


@dataclass(frozen=True)
class Dataset:
    file: str
    label: str
    leaks: tuple[str, ...] = ()
    """Fields that give the label away, which the peers must not see either."""

    def frame(self, folder: Path) -> pd.DataFrame:
        path = folder / self.file
        if path.suffix == ".parquet":
            return pd.read_parquet(path).reset_index(drop=True)
        if ".log" in path.suffixes:
            return _zeek(path)
        return pd.read_csv(path, low_memory=False)


def _zeek(path: Path) -> pd.DataFrame:
    names = pd.read_csv(path, sep=r"\s+", skiprows=6, nrows=0).columns[1:]
    return pd.read_csv(path, sep=r"\s+", comment="#", names=list(names), na_values="-")


DATASETS = {
    "unsw_nb15": Dataset("unsw_nb15.csv.gz", "label", ("id", "attack_cat")),
    "nsl_kdd": Dataset("nsl_kdd.csv.gz", "label", ("difficulty",)),
    "cicids2017_stream": Dataset("cicids2017_stream.csv.gz", "Labelb"),
    "cicids2017_7class": Dataset("cicids2017_7class.csv.gz", "Attack Type"),
    "cicddos2019_dns": Dataset(
        "cicddos2019_dns.parquet", "label", ("Flow ID", "src_ip", "src_port", "dst_ip", "timestamp")
    ),
    "iot23": Dataset(
        "iot23_34-1.conn.log.labeled.gz",
        "label",
        ("ts", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "detailed-label"),
    ),
    "ctu13_s11": Dataset("ctu13_s11.csv.gz", "Label", ("StartTime", "SrcAddr", "Sport", "DstAddr")),
    "insdn_bfa": Dataset("insdn_bfa.csv.gz", "Label"),
    "insdn_attacks": Dataset(
        "insdn_attacks.csv.gz", "Label", ("Flow ID", "Src IP", "Src Port", "Dst IP", "Timestamp")
    ),
    "iscx_vpn_14class": Dataset("iscx_vpn_14class.csv.gz", "class1"),
    "poqemon_qoe": Dataset(
        "poqemon_qoe.csv.gz",
        "MOS",
        ("id", "user_id", "QoF_begin", "QoF_shift", "QoF_audio", "QoF_video"),
    ),
}


def parser(description: str | None) -> argparse.ArgumentParser:
    """A command line that takes the folder of the public tables."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("folder", type=Path, help="the folder that holds the public tables")
    return arguments


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


@dataclass(frozen=True)
class Run:
    output: str
    cpu: float
    wall: float
    megabytes: float

    def json(self) -> Any:
        return json.loads(self.output)


# A child inherits its parent's peak memory, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
wall, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"\\0{usage.ru_utime + usage.ru_stime} {wall} {usage.ru_maxrss / 1024}")
"""


def run(*command: object) -> Run:
    """Run a process to its end, and measure all of it."""
    printed = subprocess.check_output(
        [sys.executable, "-c", _MEASURE, *map(str, command)], text=True
    )
    output, _, figures = printed.rpartition("\0")
    return Run(output, *map(float, figures.split()))


def labelmon(*arguments: object) -> Run:
    return run(*LABELMON, *arguments)
