"""From a real Kafka broker into windows, beside a bare kafka-python poll loop. `speed` runs it."""

import gc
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

from monitor.config.settings import Settings
from monitor.daemon.service import open_kafka
from monitor.daemon.stream import Stream
from monitor.daemon.workers import Workers
from monitor.demo.generator import FlowGenerator
from monitor.pipeline.assess import assess_window
from monitor.pipeline.offline import read_window
from monitor.pipeline.track import Key
from monitor.runtime import tune_interpreter
from monitor.state.store import Store
from tests.flows import chunk_of
from tests.services.broker import Broker
from tests.services.flood import Flood

PARTITIONS = 4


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


def _windows(broker: Broker, topic: str, total: int) -> Rate:
    kafka = {"bootstrap_servers": broker.address, "topics": topic, "group_id": uuid.uuid4().hex}
    settings = Settings.model_validate({"streams": [{"name": "flows", "kafka": kafka}]})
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
