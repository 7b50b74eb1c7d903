"""Flows and labels on two topics, through kills of the daemon, against a join in pandas.

python -m benchmarks.join_kills --kills 10

The oracle reads both topics back from the broker. Labels come up to `wait` before or after their
flows, 5% are corrected, and some are too late or have no flow. Each class names its labeller's
verdict and one of 40 ranges of keys, so that an error in one place cannot hide another.
"""

import argparse
import heapq
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import pandas as pd
from kafka import KafkaConsumer, TopicPartition

from tests.records.oracle import offline_join
from tests.services.broker import Broker
from tests.services.daemon import Daemon, stream
from tests.services.process import eventually

PARTITIONS, RANGES, DEFAULT = 2, 40, "benign"
VERDICTS = ("scan", "dos", "corrected")
CLASSES = [DEFAULT, *(f"{verdict}{part}" for verdict in VERDICTS for part in range(RANGES))]


def messages_of(number: int, wait: float, dice: random.Random) -> Iterator[tuple[float, int, dict]]:
    """Those of one key: seconds from now, 0 for a flow or 1 for a label, and the record."""
    key, start = {"uid": f"C{number}"}, wait
    if dice.random() < 0.97:
        for again in range(dice.choice([1] * 9 + [3])):
            yield start + again * wait / 4, 0, key | {"bytes": number}
    if dice.random() < 0.7:
        at = start + wait * dice.uniform(-1, 1.1)
        yield at, 1, key | {"label": f"{dice.choice(VERDICTS[:2])}{number % RANGES}"}
        if dice.random() < 0.05:
            later = dice.uniform(at + 0.05, start + 1.15 * wait)
            yield later, 1, key | {"label": f"corrected{number % RANGES}"}


@contextmanager
def traffic(
    broker: Broker, topics: Sequence[str], wait: float, rate: int, seed: int
) -> Iterator[None]:
    """Begin new keys until the block ends, and then send what is left of them."""
    enough, dice, numbers = threading.Event(), random.Random(seed), count()

    def send() -> None:
        planned: list[tuple[float, int, bytes]] = []
        with broker.producer(enable_idempotence=True, acks="all") as producer:
            while planned or not enough.is_set():
                now = time.monotonic()
                for _ in range(0 if enough.is_set() else rate // 20):
                    for after, side, record in messages_of(next(numbers), wait, dice):
                        heapq.heappush(planned, (now + after, side, json.dumps(record).encode()))
                while planned and planned[0][0] <= now:
                    _, side, value = heapq.heappop(planned)
                    key = json.loads(value)["uid"].encode() if side else None
                    producer.send(topics[side], value, key=key)
                time.sleep(0.05)
            producer.flush()

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        enough.set()
        sender.join()


def read_back(broker: Broker, topic: str) -> pd.DataFrame:
    rows, every = [], [TopicPartition(topic, number) for number in range(PARTITIONS)]
    with KafkaConsumer(bootstrap_servers=broker.address, auto_offset_reset="earliest") as consumer:
        consumer.assign(every)
        total = sum(consumer.end_offsets(every).values())
        while len(rows) < total:
            for found in consumer.poll(500, max_records=10**6).values():
                rows += [json.loads(one.value) | {"time": one.timestamp / 1000} for one in found]
    return pd.DataFrame(rows)


def counted(daemons: Sequence[Daemon], after: float) -> Counter[str]:
    """What the windows hold together, once they end after this time."""

    def windows() -> list[dict] | None:
        now = [daemon.assessments()[0] for daemon in daemons]
        return now if all((window["end"] or 0) > after for window in now) else None

    classes = [window["classes"] for window in eventually(windows)]
    return sum((Counter({k: v["records"] for k, v in one.items()}) for one in classes), Counter())


def run(
    folder: Path,
    broker: Broker,
    kills: int,
    wait: float,
    rate: int,
    seed: int = 0,
    instances: int = 1,
) -> tuple[Counter[str], Counter[str]]:
    """The daemons' counts, and those of pandas. Several instances are stopped instead of killed,
    since flows that a killed one had not yet committed may also be counted by another."""
    topics = [broker.create_topic(partitions=PARTITIONS) for _ in range(2)]
    labels = {"topics": topics[1:], "key": ["uid"], "wait": f"{wait}s", "default": DEFAULT}
    settings = stream(broker, topics[0], "20m", "1s", labels=labels, count_only=CLASSES)
    dice = random.Random(seed)
    with ExitStack() as stack:
        daemons = [
            stack.enter_context(Daemon(folder / f"daemon{number}", settings, save_every="1s"))
            for number in range(instances)
        ]
        for daemon in daemons:
            daemon.reaches("assigned_partitions", PARTITIONS / instances)
        with traffic(broker, topics, wait, rate, seed):
            for _ in range(kills):
                daemon = dice.choice(daemons)
                daemon.until(lambda daemon=daemon: daemon.metric("records_total"))
                time.sleep(dice.uniform(0, wait / 2))
                daemon.kill() if instances == 1 else daemon.stop()
                time.sleep(dice.choice([0, 0, wait / 2]))
                daemon.start()
        flows, verdicts = (read_back(broker, topic) for topic in topics)
        counts = counted(daemons, flows["time"].max())
    joined = offline_join(flows, verdicts, wait)
    return counts, Counter(joined["label"].fillna(DEFAULT))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=10)
    parser.add_argument("--wait", type=float, default=6, help="seconds")
    parser.add_argument("--rate", type=int, default=400, help="keys a second")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--instances", type=int, default=1, choices=(1, 2))
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep logs and state")
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.pop("keep") or Path(temporary)
        with Broker(folder / "kafka") as broker:
            counts, expected = run(folder, broker, **options)
    corrected = sum(flows for name, flows in expected.items() if name.startswith("corrected"))
    print(f"pandas: {expected.total():,} flows, {corrected:,} corrected")
    print(f"labelmon: {counts.total():,} flows in {len(counts)} classes")
    print(f"Missing: {dict(expected - counts)}. Extra: {dict(counts - expected)}")
    sys.exit(counts != expected)


if __name__ == "__main__":
    main()
