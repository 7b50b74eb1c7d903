"""`labelmon run` as a process, seen from outside."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.services.process import Process, fetch, free_port

LABELMON = [sys.executable, "-m", "monitor"]
QUICK_BATTERY = {"learners": ["knn", "gnb"], "resamples": 20, "levels": [1, 0.5], "sample": 500}
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}


def labelmon(*arguments, cwd=None):
    command = [*LABELMON, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=180)


def stream(broker, topic, size=1000, step=500, kafka=None, **settings):
    """The settings of a stream named `edge`. Its group is named after its topic."""
    kafka = {"bootstrap_servers": [broker.address], "topics": [topic], "group_id": topic} | (
        kafka or {}
    )
    return {"name": "edge", "kafka": kafka, "windows": [{"size": size, "step": step}]} | settings


class Served(Process):
    """A labelmon command that serves HTTP at `address`."""

    def __init__(self, folder, address, *arguments):
        self.address = address
        super().__init__(folder, [*LABELMON, *arguments], ENVIRONMENT)

    def get(self, path):
        return fetch(f"http://{self.address}{path}")

    def ready(self):
        return self.get("/-/ready")

    def metric(self, name, **labels):
        """The sum of the series of `labelmon_<name>` that have these labels, or None."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics"))
            for sample in family.samples
            if sample.name == f"labelmon_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def reaches(self, name, value, **labels):
        self.until(lambda: self.metric(name, **labels) == value)

    def assessments(self):
        return json.loads(self.get("/api/v1/assessments"))

    def assessed(self, records_seen):
        """The first window's assessment, once it ends with that record."""
        self.until(lambda: self.assessments()[0]["records_seen"] >= records_seen)
        assessment = self.assessments()[0]
        assert assessment["records_seen"] == records_seen
        return assessment

    def logged(self, text):
        """The log's entries whose event holds this text."""
        lines = [line for line in self.output.splitlines(keepends=True) if line.endswith("}\n")]
        return [entry for entry in map(json.loads, lines) if text in entry["event"]]

    def workers(self):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if "spawn_main" in _command(child)]

    def peak_memory(self):
        """The most megabytes that the daemon, and each process that it started, have held."""
        daemon = psutil.Process(self.process.pid)
        reports = [Path(f"/proc/{one.pid}/status") for one in (daemon, *daemon.children())]
        return [int(re.search(r"VmHWM:\s*(\d+)", one.read_text())[1]) / 1024 for one in reports]

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(10)


class Daemon(Served):
    def __init__(self, folder, *streams, **settings):
        super().__init__(folder, f"127.0.0.1:{free_port()}", "run", "-c", "config.yaml")
        self.state = folder / "state"
        self.settings = {"listen": self.address, "battery": QUICK_BATTERY, "workers": 1}
        self.configure(streams=list(streams), **settings)

    def configure(self, **settings):
        self.settings |= settings
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.settings))

    def accept(self, *options):
        return labelmon("accept", "-c", "config.yaml", "edge", *options, cwd=self.folder)


def _command(process):
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""


def gone(processes):
    """Whether all have ended. An orphan may stay a zombie where nothing reaps it."""
    return not any(_command(process) for process in processes)
