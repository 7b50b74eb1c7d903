"""Peak memory of the daemon and its worker on records with a great many fields, on real Kafka."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.services.broker import Broker
from tests.services.daemon import Daemon, stream

_BATCH = 1000


def changing(first: int) -> Iterator[dict[str, object]]:
    """Ten fields, whose names change every 50 records."""
    random = np.random.default_rng(first)
    for row in range(first, first + _BATCH):
        values = (random.normal(row % 2, 1, 10)).round(3).tolist()
        yield {f"k{row // 50}_{at}": one for at, one in enumerate(values)} | {"label": row % 2}


def steady(first: int) -> Iterator[dict[str, object]]:
    """The same 2,000 fields in every record."""
    random = np.random.default_rng(first)
    for row in range(first, first + _BATCH):
        values = (random.normal(row % 2 / 10, 1, 2000)).round(3).tolist()
        yield {f"k{at}": one for at, one in enumerate(values)} | {"label": row % 2}


CASES = {"changing": (changing, 44_000), "steady": (steady, 12_000)}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--only", choices=CASES, action="append")
    arguments.add_argument("--size", type=int, default=10_000, help="records in the window")
    arguments.add_argument("--step", type=int, default=1000)
    arguments.add_argument("--resamples", type=int, default=100)
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Broker(Path(scratch) / "kafka") as broker:
        for name in given.only or CASES:
            make, count = CASES[name]
            topic = broker.create_topic()
            settings = stream(broker, topic, given.size, given.step)
            battery = {"resamples": given.resamples}
            with Daemon(Path(scratch) / name, settings, battery=battery) as daemon:
                daemon.until(lambda: daemon.logged("The source is up"))
                for first in range(0, count, _BATCH):
                    broker.send(topic, list(make(first)))
                last = count - count % given.step
                while daemon.assessments()[0]["records_seen"] < last:
                    time.sleep(1)
                peaks = ", ".join(f"{peak:.0f}" for peak in daemon.peak_memory())
                features = len(daemon.assessments()[0]["features"])
                print(f"{name:10}{features:5} features; MB in the daemon and its children: {peaks}")


if __name__ == "__main__":
    main()
