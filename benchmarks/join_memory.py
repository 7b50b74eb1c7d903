"""The memory of a stream that joins 50,000 flows a second with a wait of 15 minutes.

python -m benchmarks.join_memory --minutes 15 --labelled 1

Kafka is left out and time is simulated. The messages go through the daemon's own decoder, join,
windows and saves, to a state folder on disk. No battery runs: that is the workers' memory.

With `--kafka`, a real daemon reads a real broker in real time, with a wait of 20 seconds.
"""

import argparse
import json
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from monitor.config.formats import FormatSettings
from monitor.config.settings import Settings
from monitor.daemon.stream_state import StreamState
from monitor.demo.generator import FlowGenerator
from monitor.sources.chunk import Chunk
from monitor.sources.decoders.decoder import Decoder
from monitor.sources.kafka.partition import CHUNK
from monitor.sources.live import Delivery
from monitor.state.store import Store
from tests.services.broker import Broker
from tests.services.daemon import Daemon, stream
from tests.services.flood import Flood

START, WAIT, SAVE_EVERY = 1_800_000_000, 900, 10
LABEL = b'{"uid":"C%017d","label":"scan","rule_id":2001219,"rule":"Inbound SSH scan","score":0.93}'


class Topic:
    def __init__(self, name: str, templates: list[bytes], rate: int, every: int) -> None:
        self._place, self._templates, self._rate, self._every = f"{name}:0", templates, rate, every
        self._decoder = Decoder(FormatSettings())

    def second(self, second: int) -> Iterator[Chunk]:
        """The messages for every so many of this second's keys."""
        keys = np.arange(second * self._rate, (second + 1) * self._rate, self._every)
        for some in np.split(keys, range(CHUNK, len(keys), CHUNK)):
            templates = self._templates
            values = [templates[key % len(templates)] % key for key in some.tolist()]
            yield self._decoder.decode(values, self._place, some, START + some / self._rate)


def flow_templates() -> list[bytes]:
    flows = FlowGenerator(0).flows(10_007, START)
    records = ({"uid": "C%017d"} | flow | {"label": None} for flow in flows)
    return [json.dumps(record).encode() for record in records]


def written() -> int:
    figures = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(figures["wchar"])


def run(folder: Path, minutes: float, rate: int, labelled: float) -> None:
    labels = {"topics": ["verdicts"], "key": "uid", "wait": f"{WAIT}s", "default": "benign"}
    settings = Settings.model_validate({"streams": [{"name": "edge", "labels": labels}]})
    flows = Topic("flows", flow_templates(), rate, 1)
    verdicts = Topic("verdicts", [LABEL], rate, round(1 / labelled))
    seconds, saves, counts = round(minutes * 60), [], Counter[str]()
    with Store(folder) as store:
        state = StreamState(settings, settings.streams[0], store)
        join = state.join
        assert join
        join.restart(START - WAIT)
        for now in range(seconds + WAIT):
            for chunk in verdicts.second(now) if now < seconds else ():
                join.add(chunk)
            if (due := now - WAIT) >= 0:
                state.feed(Delivery(map(join.label, flows.second(due)), START + due + 1))
                join.expire(START + due - WAIT)
            while waiting := state.waiting.take():
                counts.update(waiting.pane.counts)
            state.waiting.release()
            if now % SAVE_EVERY == 0:
                before, state.changed = written(), True
                state.save()
                saves.append((written() - before) / 2**20)
            if now % 120 == 0:
                print(
                    f"{now:5} s  {_peak():4.0f} MB  {join.share(np.inf):6.1%} of keys", flush=True
                )
        size = sum(file.stat().st_size for file in folder.iterdir()) / 2**20
    outcomes = join.counts.flows
    print(f"{outcomes.total():,} flows: {dict(outcomes)}. In the panes: {dict(counts)}")
    print(f"Peak memory {_peak():.0f} MB, {time.process_time():.0f} CPU s, state {size:.0f} MB")
    print(f"Written per save: median {np.median(saves):.1f} MB, most {max(saves):.0f} MB")


def run_on_kafka(folder: Path, minutes: float, rate: int, labelled: float) -> None:
    """The keys repeat after 100,000 flows, since no producer here makes new ones fast enough."""
    templates, keys = flow_templates(), range(100_000)
    with (
        Broker(folder / "kafka") as broker,
        Flood(broker, [templates[key % len(templates)] % key for key in keys], 2) as flows,
        Flood(broker, [LABEL % key for key in keys[:: round(1 / labelled)]], 2) as verdicts,
    ):
        labels = {"topics": [verdicts.topic], "key": "uid", "wait": "20s", "default": "benign"}
        settings = stream(broker, flows.topic, "10m", "1m", labels=labels)
        with Daemon(folder / "daemon", settings) as daemon:
            daemon.reaches("source_up", 1)
            start = time.monotonic()
            while (elapsed := time.monotonic() - start) < minutes * 60:
                flows.send(round(elapsed * rate) - flows.sent)
                verdicts.send(round(elapsed * rate * labelled) - verdicts.sent)
                time.sleep(0.05)
            daemon.reaches("join_flows_total", flows.sent)
            late = time.monotonic() - start - elapsed
            print(f"{flows.sent:,} flows and {verdicts.sent:,} labels, done {late:.0f} s after")
            print(f"{daemon.metric('join_flows_total', outcome='matched'):,.0f} flows matched")
            print(f"Peak memory of the daemon: {daemon.peak_memory()[0]:.0f} MB")


def _peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--rate", type=int, default=50_000, help="flows a second")
    parser.add_argument("--labelled", type=float, default=1, help="the share of flows with a label")
    parser.add_argument("--kafka", action="store_true")
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder:
        (run_on_kafka if options.pop("kafka") else run)(Path(folder), **options)


if __name__ == "__main__":
    main()
