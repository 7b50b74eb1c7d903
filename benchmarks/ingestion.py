"""From a real Kafka broker into windows, beside a bare kafka-python poll loop.

    python -m benchmarks.ingestion   # each encoding, by CPU time

`speed` runs the JSON cases too, by the wall clock and beside a battery.
"""

import argparse
import gc
import json
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from kafka import KafkaConsumer, TopicPartition

from monitor.config.formats import FormatSettings
from monitor.config.settings import Settings
from monitor.daemon.batteries.workers import Workers
from monitor.daemon.polling.kafka import open_kafka
from monitor.daemon.stream import Stream
from monitor.demo.generator import FlowGenerator
from monitor.pipeline.assess import assess_window
from monitor.pipeline.offline import read_window
from monitor.pipeline.track import Key
from monitor.runtime import tune_interpreter
from monitor.sources.decoders.encoder import Encoder
from monitor.state.store import Store
from tests.flows import chunk_of
from tests.services.broker import Broker
from tests.services.flood import Flood
from tests.services.web import Registry

PARTITIONS = 4
CASES = ("json:20", "json:80", "protobuf:20", "avro:20", "protobuf+registry:20", "avro+registry:20")


@dataclass(frozen=True)
class Rate:
    """Records a second."""

    cpu: float
    wall: float


@dataclass(frozen=True)
class Ingestion:
    bare: Rate
    windows: Rate
    beside_battery: Rate


def flows(count: int, fields: int) -> list[dict[str, Any]]:
    """Generated flows, with counters and averages added or fields removed to make up `fields`."""
    random = np.random.default_rng(0)
    records = []
    for flow in FlowGenerator().flows(count):
        label = flow.pop("label")
        record = dict(list(flow.items())[: fields - 1])
        for number, value in enumerate(random.lognormal(5, 2, fields - 1 - len(record)).tolist()):
            record[f"measure_{number}"] = round(value, 2) if number % 2 else int(value)
        records.append(record | {"label": label})
    return records


def measure(broker: Broker, fields: int, records: int = 400_000, rounds: int = 5) -> Ingestion:
    """The medians of rounds in which the three take turns. All have the daemon's interpreter
    settings. `windows` is the daemon's polling thread with the default window."""
    distinct = flows(20_000, fields)
    with Flood(broker, distinct, PARTITIONS) as flood:
        flood.send(records)
    thresholds = gc.get_threshold()
    tune_interpreter()
    rates = []
    with _battery(distinct) as battery_running:
        for _ in range(rounds):
            bare = _bare(broker, flood.topic, flood.sent)
            windows = _windows(broker, flood.topic, flood.sent)
            with battery_running():
                rates.append((bare, windows, _windows(broker, flood.topic, flood.sent)))
    gc.set_threshold(*thresholds)
    return Ingestion(
        *(
            Rate(median(rate.cpu for rate in kind), median(rate.wall for rate in kind))
            for kind in zip(*rates, strict=True)
        )
    )


def _rate(progress: Callable[[], int], total: int) -> Rate:
    """Timed from the first records on, so that joining the group is left out."""
    while not (first := progress()):
        pass
    cpu, wall = time.process_time(), time.perf_counter()
    while progress() < total:
        pass
    records = total - first
    return Rate(records / (time.process_time() - cpu), records / (time.perf_counter() - wall))


def _bare(broker: Broker, topic: str, total: int) -> Rate:
    options = {"max_poll_records": 20_000, "metrics_enabled": False}
    with KafkaConsumer(bootstrap_servers=broker.address, **options) as consumer:
        consumer.assign([TopicPartition(topic, number) for number in range(PARTITIONS)])
        consumer.seek_to_beginning()
        seen = 0

        def poll() -> int:
            nonlocal seen
            seen += sum(map(len, consumer.poll(timeout_ms=300).values()))
            return seen

        return _rate(poll, total)


def _windows(
    broker: Broker, topic: str, total: int, encoding: FormatSettings | None = None
) -> Rate:
    kafka = {"bootstrap_servers": broker.address, "topics": topic, "group_id": uuid.uuid4().hex}
    flows = {"name": "flows", "kafka": kafka, "format": encoding or FormatSettings()}
    # Saves go by the wall clock, so on a busy machine they would count many times over.
    settings = Settings.model_validate({"streams": [flows], "save_every": "1h"})
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        stream = Stream(settings, settings.streams[0], store, partial(open_kafka, store.instance))

        def progress() -> int:
            time.sleep(0.02)
            return stream.status(0).records

        stream.start()
        rate = _rate(progress, total)
        stream.stop()
        stream.join(time.monotonic() + 30)
    return rate


@contextmanager
def _battery(records: list[dict[str, Any]]) -> Iterator[Callable[[], Any]]:
    """Gives a context in which one worker runs the default battery again and again."""
    settings = Settings.model_validate({"streams": [{"name": "flows"}]})
    window = read_window([chunk_of(records)], settings.streams[0], settings.battery)
    workers = Workers(1, on_restart=lambda: None)
    assess = partial(assess_window, "flows", Key(None, "all"), window, settings.battery, workers)

    @contextmanager
    def running() -> Iterator[None]:
        enough = threading.Event()

        def repeat() -> None:
            while not enough.is_set():
                assess()

        thread = threading.Thread(target=repeat)
        thread.start()
        try:
            yield
        finally:
            enough.set()
            thread.join()

    try:
        assert assess().judged
        yield running
    finally:
        workers.close()


def _format(encoding: str, example: dict[str, Any], folder: Path, registry: str) -> FormatSettings:
    """Settings with a schema that has the example's fields."""
    kind, _, registered = encoding.partition("+")
    if kind == "json":
        return FormatSettings()
    names = {str: "string", float: "double", int: "long" if kind == "avro" else "int64"}
    types = {name: names.get(type(value), "string") for name, value in example.items()}
    fields = [{"name": name, "type": ["null", one]} for name, one in types.items()]
    lines = [f"{one} {name} = {n};" for n, (name, one) in enumerate(types.items(), 1)]
    (schema := folder / "schema").write_text(
        json.dumps({"type": "record", "name": "Flow", "fields": fields})
        if kind == "avro"
        else f'syntax = "proto3"; message Flow {{ {" ".join(lines)} }}'
    )
    settings = {"type": kind, "schema": schema, "registry": registry if registered else None}
    return FormatSettings.model_validate(settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="ENCODING:FIELDS")
    parser.add_argument("--records", type=int, default=600_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    tune_interpreter()
    print("| Encoding | Fields | Records per CPU second | Bare loop | Ratio | Range |")
    print("|---|--:|--:|--:|--:|--:|")
    with (
        tempfile.TemporaryDirectory() as name,
        Broker(Path(name)) as broker,
        Registry() as registry,
    ):
        for case in options.cases:
            encoding, fields = case.split(":")
            records = flows(20_000, int(fields))
            settings = _format(encoding, records[0], Path(name), registry.url)
            messages = list(map(Encoder(settings, case, "label").encode, records))
            with Flood(broker, messages, PARTITIONS) as flood:
                flood.send(options.records)
            source = broker, flood.topic, flood.sent
            pairs = [
                (_windows(*source, settings).cpu, _bare(*source).cpu) for _ in range(options.rounds)
            ]
            ours, bare = map(median, zip(*pairs, strict=True))
            ratios = [one / other for one, other in pairs]
            print(
                f"| {encoding} | {fields} | {ours:,.0f} | {bare:,.0f} | {median(ratios):.2f} "
                f"| {min(ratios):.2f} to {max(ratios):.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
