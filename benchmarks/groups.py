"""Many groups in one daemon: is every pane checked within its step, and every score fresh?

    python -m benchmarks.groups DATA_FOLDER  # 100 groups, steps of a minute: 12 minutes
    python -m benchmarks.groups DATA_FOLDER --groups 20  # steps of 12 s, the same rate: 3 minutes

Each group sends 1,000 records a step from its own stretch of one public stream. Every partition
has the records of all groups, mixed one by one. The topic already holds a whole window when the
daemon starts. Every setting has its default, but `save_every` stays a sixth of the step.
"""

import json
import math
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.common import parser
from benchmarks.streams import SOURCES, Stream
from tests.services.broker import Broker
from tests.services.daemon import Daemon, stream
from tests.services.process import eventually

PANE, PANES, PARTITIONS = 1000, 10, 4
SECONDS_PER_GROUP = 0.6
SCRAPES_PER_STEP = 12
CHECKED, ASSESSED = "pane_end_timestamp_seconds", "window_end_timestamp_seconds"
STAGES = {"poll-edge": "polling and saving", "detection": "detection", "battery": "battery thread"}

# Python does not tell the system its threads' names, so the daemon writes them to a file.
_NAMING_THREADS = """
import json, pathlib, signal, threading
from monitor.cli import main
names = lambda: {thread.native_id: thread.name for thread in threading.enumerate()}
signal.signal(signal.SIGUSR1, lambda *_: pathlib.Path("threads").write_text(json.dumps(names())))
main()
"""


class Sender(threading.Thread):
    """Sends each record once its time has come, beginning a window and a step in the past."""

    def __init__(self, broker: Broker, flows: Stream, groups: int, step: float) -> None:
        super().__init__(daemon=True)
        self.topic = broker.create_topic(partitions=PARTITIONS)
        self.caught_up, self.enough = threading.Event(), threading.Event()
        self._broker, self._groups, self._gap = broker, groups, step / PANE / groups
        self._start = time.time() - (PANES + 1) * step
        lines = flows.frame.to_json(orient="records", lines=True, date_format="iso").splitlines()
        self._ends = [line[1:].encode() for line in lines]

    def run(self) -> None:
        sent, stretch = 0, len(self._ends) // self._groups
        with self._broker.producer(linger_ms=100, batch_size=2**18) as producer:
            while not self.enough.wait(0.05):
                first, due = sent, int((time.time() - self._start) / self._gap)
                for sent in range(first + 1, due + 1):
                    row, group = divmod(sent, self._groups)
                    end = self._ends[(group * stretch + row) % len(self._ends)]
                    producer.send(
                        self.topic,
                        b'{"tenant":"t%d",%b' % (group, end),
                        partition=row % PARTITIONS,
                        timestamp_ms=int(1000 * (self._start + sent * self._gap)),
                    )
                if (sent - first) * self._gap < 1:
                    self.caught_up.set()


@dataclass
class Timeliness:
    """What the scrapes show. Each figure is too high by at most the time between two scrapes."""

    step: float
    started: float = field(default_factory=time.time)
    pane_delay: float = 0
    """The longest from the end of a pane to the scrape that shows it checked."""
    score_age: float = 0
    """The longest from the end of a window to the next score. The first counts from the start."""
    panes: int = 0
    batteries: int = 0
    checked: dict[str, float] = field(default_factory=dict)
    assessed: dict[str, float] = field(default_factory=dict)

    def add(self, checked: dict[str, float], assessed: dict[str, float]) -> None:
        now = time.time()
        for group in checked:
            if group in self.checked:
                self.panes += round((checked[group] - self.checked[group]) / self.step)
                self.pane_delay = max(self.pane_delay, now - self.checked[group] - self.step)
            age = now - max(self.assessed.get(group, 0), self.started)
            self.score_age = max(self.score_age, age)
        self.batteries += sum(end != self.assessed.get(group) for group, end in assessed.items())
        self.checked, self.assessed = checked, assessed


def scrape(daemon: Daemon) -> tuple[dict[str, float], dict[str, float]]:
    """By group: the end of the newest checked pane, and of the newest full assessed window."""
    names = (CHECKED, ASSESSED, "not_judged_info")
    starts = tuple(f"labelmon_{name}{{" for name in names)
    lines = [line for line in daemon.get("/metrics").splitlines() if line.startswith(starts)]
    found: dict[str, dict[str, float]] = {name: {} for name in names}
    for family in text_string_to_metric_families("\n".join(lines)):
        for name, labels, value, *_ in family.samples:
            unscored = labels.get("reason") in (None, "window_filling", "expired", "battery_failed")
            if "group" in labels and unscored:
                found[name.removeprefix("labelmon_")][labels["group"]] = value
    checked, assessed, pending = found.values()
    return checked, {group: end for group, end in assessed.items() if group not in pending}


def cpu_by_stage(daemon: Daemon) -> Counter[str]:
    process, file = psutil.Process(daemon.process.pid), daemon.folder / "threads"
    process.send_signal(signal.SIGUSR1)
    names = json.loads(daemon.until(lambda: file.exists() and file.read_text()))
    file.unlink()
    used: Counter[str] = Counter()
    for thread in process.threads():
        if stage := STAGES.get(names.get(str(thread.id))):
            used[stage] = thread.user_time + thread.system_time
    used["scrapes and the rest"] = sum(process.cpu_times()[:2]) - used.total()
    used["workers"] = sum(sum(worker.cpu_times()[:2]) for worker in daemon.workers())
    return used


def measure(daemon: Daemon, groups: int, step: float, steps: int) -> bool:
    """Print the figures, and return whether both targets are met."""
    seen = Timeliness(step)
    end = seen.started + steps * step

    before, since, caught_up = Counter(), seen.started, False
    while time.time() < end:
        time.sleep(step / SCRAPES_PER_STEP)
        seen.add(*scrape(daemon))
        current = [at for at in seen.checked.values() if at >= time.time() - step]
        if not caught_up and len(current) == groups:
            before, since, caught_up = cpu_by_stage(daemon), time.time(), True
            print(f"The backlog was checked after {since - seen.started:.0f} s.")
            seen.pane_delay = seen.panes = seen.batteries = 0
    used, passed, panes = cpu_by_stage(daemon) - before, time.time() - since, seen.panes

    if not caught_up:
        print("The detectors never caught up with the topic. Is the machine busy with other work?")
    print(f"Worst delay of a pane: {seen.pane_delay:.1f} s, {seen.pane_delay / step:.2f} steps")
    print(f"Worst age of a score: {seen.score_age:.0f} s, {seen.score_age / step:.1f} steps")
    scored, failures = (
        int(daemon.metric(name) or 0) for name in ("judged", "learner_failures_total")
    )
    print(f"At the end, {scored} of {groups} groups have a score. {failures} learners failed.")
    print(f"{panes} panes and {seen.batteries} assessments in {passed:.0f} s took, in CPU time:")
    for stage, seconds in used.items():
        count, unit = (panes or math.nan, "pane")
        if stage in ("battery thread", "workers"):
            count, unit = (seen.batteries or math.nan, "assessment")
        each = f"{1000 * seconds / count:5.0f} ms per {unit}"
        print(f"  {stage:22}{60 * seconds / passed:6.1f} s a minute, {each}")
    own, *others = daemon.peak_memory()
    state = sum(file.stat().st_size for file in daemon.state.iterdir()) / 2**20
    print(f"Peak memory: daemon {own:.0f} MB, workers {sum(others):.0f} MB. State: {state:.0f} MB")
    timely = seen.pane_delay <= step and seen.score_age <= PANES * step
    return caught_up and timely and not failures


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--source", choices=SOURCES, default="luflow_july_a")
    arguments.add_argument("--groups", type=int, default=100)
    arguments.add_argument("--step", type=int, help="in seconds; by default 0.6 for each group")
    arguments.add_argument("--steps", type=int, default=11, help="how long the daemon runs")
    options = arguments.parse_args()
    groups = options.groups
    step = options.step or max(1, round(SECONDS_PER_GROUP * groups))
    started = time.time()
    flows = Stream.load(options.source, options.folder)
    with tempfile.TemporaryDirectory() as name, Broker(Path(name, "kafka")) as broker:
        sender = Sender(broker, flows, groups, step)
        sender.start()
        eventually(sender.caught_up.is_set, seconds=600)
        print(f"The topic was ready after {time.time() - started:.0f} s.")
        window = f"{PANES * step}s", f"{step}s"
        edge = stream(broker, sender.topic, *window, group_by="tenant", max_groups=groups)
        defaults = {"battery": {}, "workers": None, "save_every": f"{round(1000 * step / 6)}ms"}
        daemon = Daemon(Path(name, "daemon"), edge, **defaults)
        daemon.command[1:3] = ["-c", _NAMING_THREADS]
        try:
            with daemon:
                met = measure(daemon, groups, step, options.steps)
        finally:
            sender.enough.set()
            sender.join()
    sys.exit(0 if met else "a target is missed")


if __name__ == "__main__":
    main()
