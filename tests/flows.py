"""Small inputs for tests: records as Kafka messages, or as a file."""

import csv
import json

import numpy as np

from monitor.demo.faults import InjectedFault, Injector
from monitor.demo.generator import FlowGenerator
from monitor.sources.messages import decode_messages


def chunk_of(records, times=None, first=0, place="flows:0"):
    """Each record is a dict, or the bytes of a message."""
    values = [one if isinstance(one, bytes) else json.dumps(one).encode() for one in records]
    offsets = np.arange(first, first + len(values))
    times = np.zeros(len(values)) if times is None else np.asarray(times, dtype=float)
    return decode_messages(values, place, offsets, times)


def generated(*phases, seed=0):
    """Flows, a second of them per phase. A phase is a count, or a count and a fault."""
    generator, injector, flows = FlowGenerator(seed), Injector("label", seed), []
    for second, phase in enumerate(phases):
        count, fault = phase if isinstance(phase, tuple) else (phase, InjectedFault())
        flows += generator.flows(count, 1_700_000_001 + second)
        injector.inject(flows[-count:], fault)
    return flows


def write_csv(path, records):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        writer.writerows(records)
    return path
