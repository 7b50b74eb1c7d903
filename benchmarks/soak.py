"""The daemon under the highest rate that it sustains, and then under a tenth of that.

python -m benchmarks.soak --minutes 20
"""

import argparse
import sqlite3
import sys
import tempfile
import threading
import time
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil

from benchmarks.ingestion import PARTITIONS, flows
from monitor.state.codec import decode
from monitor.state.database import FILE
from tests.services.broker import Broker
from tests.services.daemon import Daemon, stream
from tests.services.flood import Flood

MAX_LAG = 400_000
"""At the highest rate, the sender waits whenever the daemon is this many records behind."""
WINDOW, STEP = 60, 10
WARM_UP = 0.25
"""The share of the run that is left out of the comparisons."""
RETENTION = {"retention.bytes": str(2**28), "segment.bytes": str(2**26)}


@dataclass
class Trace:
    """One entry per scrape in each list. Sizes are in megabytes."""

    scrapes: list[float] = field(default_factory=list)
    daemon: list[float] = field(default_factory=list)
    workers: list[float] = field(default_factory=list)
    state: list[float] = field(default_factory=list)
    rate: float = 0
    windows: float = 0
    assessments: int = 0
    lost: float = 0


def soak(broker: Broker, folder: Path, seconds: float, rate: float | None) -> Trace:
    trace, enough = Trace(), threading.Event()
    read = 0.0

    def send() -> None:
        while not enough.is_set():
            due = rate * (time.monotonic() - started) if rate else read + MAX_LAG
            if flood.sent < due:
                flood.send(1)
            else:
                time.sleep(0.01)

    with Flood(broker, flows(50_000, 20), PARTITIONS, RETENTION) as flood:
        edge = stream(broker, flood.topic, f"{WINDOW}s", f"{STEP}s")
        with Daemon(folder, edge, battery={}, history="5m") as daemon:
            daemon.reaches("assigned_partitions", PARTITIONS)
            process, started = psutil.Process(daemon.process.pid), time.monotonic()
            sender = threading.Thread(target=send)
            sender.start()
            ends = set()
            try:
                while time.monotonic() < started + seconds:
                    time.sleep(0.25)
                    asked = time.perf_counter()
                    text = daemon.get("/metrics")
                    trace.scrapes.append(time.perf_counter() - asked)
                    read = _value(text, "records_total")
                    ends.add(_value(text, "window_end_timestamp_seconds") * _value(text, "judged"))
                    trace.daemon.append(_resident([process]))
                    trace.workers.append(_resident(process.children()))
                    trace.state.append(sum(f.stat().st_size for f in daemon.state.iterdir()) / 1e6)
            finally:
                enough.set()
                sender.join()
            trace.rate, trace.assessments = read / seconds, len(ends - {0})
            daemon.reaches("consumer_lag_records", 0)
            time.sleep(2)
            trace.lost = flood.sent - daemon.metric("records_total")
            daemon.stop()
    trace.windows = _windows(daemon.state / FILE)
    return trace


def _value(text: str, metric: str) -> float:
    lines = [line for line in text.splitlines() if line.startswith(f"labelmon_{metric}{{")]
    return float(lines[0].split()[-1]) if lines else 0


def _resident(processes: list[psutil.Process]) -> float:
    """Without the pages of files, such as libraries, whose eviction could hide a leak."""
    return sum(use.rss - use.shared for use in map(psutil.Process.memory_info, processes)) / 1e6


def _windows(state: Path) -> float:
    """The size in memory of the closed panes' arrays."""

    def size(node: object) -> int:
        return (
            sum(map(size, node.values())) if isinstance(node, dict) else getattr(node, "nbytes", 0)
        )

    with closing(sqlite3.connect(state)) as connection:
        panes = connection.execute("SELECT data FROM parts WHERE name LIKE 'pane %'").fetchall()
    return sum(size(decode(data)) for (data,) in panes) / 1e6


def _thirds(sizes: list[float]) -> list[float]:
    """The median of each third of the run after its warm-up."""
    warm = sizes[int(WARM_UP * len(sizes)) :]
    return [float(np.median(part)) for part in np.array_split(warm, 3)]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--minutes", type=float, default=20)
    seconds = 60 * arguments.parse_args().minutes
    with tempfile.TemporaryDirectory() as name, Broker(Path(name, "kafka")) as broker:
        full = soak(broker, Path(name, "full"), seconds, None)
        tenth = soak(broker, Path(name, "tenth"), min(seconds, 2 * WINDOW), full.rate / 10)

    print(
        f"{full.rate:,.0f} records a second, {full.assessments} assessments, {full.lost:.0f} lost"
    )
    met = full.lost == 0 and full.assessments > 0
    for title, sizes in (("daemon", full.daemon), ("workers", full.workers), ("state", full.state)):
        thirds = _thirds(sizes)
        growth = max(thirds) / thirds[0] - 1
        figures = ", ".join(f"{size:.0f}" for size in thirds)
        print(
            f"{title}: {figures} MB by thirds after warm-up ({growth:+.1%}), peak {max(sizes):.0f}"
        )
        met &= growth <= 0.1
    median, slow = np.percentile(full.scrapes, [50, 99]) * 1000
    print(f"{len(full.scrapes)} scrapes: median {median:.0f} ms, 99% under {slow:.0f} ms")
    print(
        f"windows: {full.windows:.2f} MB, and {tenth.windows:.2f} MB at {tenth.rate:,.0f} records "
        f"a second, where the daemon takes {_thirds(tenth.daemon)[-1]:.0f} MB"
    )
    met &= slow < 100 and full.windows <= 1.1 * tenth.windows
    sys.exit(0 if met else "a target is missed")


if __name__ == "__main__":
    main()
