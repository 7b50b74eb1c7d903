"""Two instances share a topic through kills, stops, reloads, rebalances and a broker restart.

python -m benchmarks.chaos --seed 0

Each record's label names its partition and the two seconds in which it was sent. The instances'
exact class counts then show where a record was lost or counted twice, and a double count in one
place cannot hide a loss in another.
"""

import argparse
import json
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kafka import KafkaConsumer

from tests.services.broker import Broker
from tests.services.daemon import Daemon, stream
from tests.services.process import eventually

PARTITIONS, RATE = 4, 200
SLICE, SLICES = 2, 125
"""Seconds that share a label, and how many such slices there are before the labels repeat."""
SAVE_EVERY, SESSION = 2, 6
EVENTS = ("kill", "stop", "reload", "rebalance")
BROKER = "broker restart"


def label(partition: int, seconds: float) -> str:
    return f"p{partition}s{int(seconds // SLICE) % SLICES}"


@contextmanager
def traffic(broker: Broker, topic: str, start: float) -> Iterator[Counter[str]]:
    """Send records until the block ends. The counts are then those that the broker has taken."""
    sent, enough, receipts = Counter[str](), threading.Event(), []

    def send() -> None:
        with broker.producer(enable_idempotence=True, acks="all") as producer:
            while not enough.wait(PARTITIONS * 5 / RATE):
                for partition in [*range(PARTITIONS)] * 5:
                    name = label(partition, time.monotonic() - start)
                    value = json.dumps({"label": name, "bytes": len(receipts)}).encode()
                    receipts.append(producer.send(topic, value, partition=partition))
            producer.flush()

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield sent
    finally:
        enough.set()
        sender.join()
    with KafkaConsumer(
        topic, bootstrap_servers=broker.address, auto_offset_reset="earliest"
    ) as all_:

        def read() -> bool:
            for messages in all_.poll(500, max_records=10**6).values():
                sent.update(json.loads(message.value)["label"] for message in messages)
            return sent.total() >= sum(receipt.succeeded() for receipt in receipts)

        eventually(read)


def rebalance(broker: Broker, topic: str) -> None:
    """A third consumer joins the group, takes partitions and leaves without a commit."""
    options = {"group_id": topic, "enable_auto_commit": False}
    with KafkaConsumer(topic, bootstrap_servers=broker.address, **options) as visitor:
        eventually(lambda: [visitor.poll(200)] and visitor.assignment())


def disturb(
    broker: Broker, topic: str, daemons: Sequence[Daemon], event: str, dice: random.Random
) -> None:
    """One instance in five stays away for long enough to lose its partitions."""
    daemon, away = dice.choice(daemons), dice.choice([0, 0, 0.5, 1, SESSION + 2])
    if event == BROKER:
        broker.process.terminate()
        broker.process.wait()
        broker.start()
    elif event == "rebalance":
        rebalance(broker, topic)
    elif event == "reload":
        daemon.process.send_signal(signal.SIGHUP)
    else:
        daemon.kill() if event == "kill" else daemon.stop()
        time.sleep(away)
        daemon.start()


def counted(daemons: Sequence[Daemon], after: float) -> Counter[str]:
    """What the windows hold together, once they have caught up and end after this time."""

    def windows() -> list[dict] | None:
        shares = [daemon.metric("assigned_partitions") for daemon in daemons]
        lags = [daemon.metric("consumer_lag_records") for daemon in daemons]
        if shares != [PARTITIONS / 2] * 2 or lags != [0, 0]:
            return None
        return [daemon.assessments()[0] for daemon in daemons]

    eventually(windows)
    after = max(after, time.time())
    final = eventually(lambda: (now := windows()) and min(map(_end, now)) > after and now)
    counts = Counter[str]()
    for window in final:
        counts.update({name: one["records"] for name, one in window["classes"].items()})
    return counts


def _end(window: dict) -> float:
    return window["end"] or 0


def run(folder: Path, seed: int, kinds: Sequence[str], count: int) -> bool:
    dice = random.Random(seed)
    events = [dice.choice(kinds) for _ in range(count)]
    events.insert(dice.randrange(count), BROKER)
    labels = [label(one, SLICE * part) for one in range(PARTITIONS) for part in range(SLICES)]
    with Broker(folder / "kafka") as broker:
        topic = broker.create_topic(partitions=PARTITIONS)
        kafka = {"options": {"session_timeout_ms": SESSION * 1000}}
        settings = stream(broker, topic, "20m", "5s", kafka, count_only=labels)
        first, second = (
            Daemon(folder / name, settings, save_every=f"{SAVE_EVERY}s") for name in "ab"
        )
        with first, second:
            for daemon in (first, second):
                daemon.reaches("assigned_partitions", PARTITIONS / 2)
            start, excused = time.monotonic(), set[str]()
            with traffic(broker, topic, start) as sent:
                for event in events:
                    time.sleep(dice.uniform(0, 4))
                    began = time.monotonic() - start
                    print(f"{began:6.1f} s  {event}", flush=True)
                    disturb(broker, topic, (first, second), event, dice)
                    if event in ("kill", BROKER):
                        moments = range(int(began) - SAVE_EVERY - 1, int(began) + 2)
                        excused |= {label(one, at) for one in range(PARTITIONS) for at in moments}
            counts = counted((first, second), time.time())
    lost, doubled = sent - counts, counts - sent
    unexcused = {name: records for name, records in doubled.items() if name not in excused}
    print(f"{sent.total():,} records sent, {lost.total()} lost, {doubled.total()} counted twice")
    print(f"Lost: {dict(lost) or 'none'}")
    print(f"Counted twice, but not sent just before a kill or the restart: {unexcused or 'none'}")
    return not lost and not unexcused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=30, help="events besides the broker's restart")
    parser.add_argument("--events", nargs="+", choices=EVENTS, default=EVENTS)
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep logs and state")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        passed = run(options.keep or Path(folder), options.seed, options.events, options.count)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
