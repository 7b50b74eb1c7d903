"""Small tables of flows, and what a catalog makes of them pane by pane."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from monitor.config.records import RecordSettings
from monitor.records.catalog import Catalog
from monitor.records.context import Context
from monitor.records.table import Table
from monitor.sources.frames import read_frame

MEASUREMENTS = {"dst_port", "proto", "duration", "packets", "bytes"}


def traffic(count=1200, hosts=120, *, related=True, wrong=0.0, seed=0):
    """Each host has one class, which shows in its flows unless they are not `related`."""
    random = np.random.default_rng(seed)
    host = random.integers(0, hosts, count)
    attack = host % 2 == 1
    shift = attack * related
    return pd.DataFrame(
        {
            "ts": 1.7e9 + random.exponential(0.2, count).cumsum(),
            "src_ip": [f"192.0.{one // 200}.{one % 200}" for one in host],
            "src_port": random.integers(1024, 65536, count),
            "dst_ip": [f"198.51.100.{one}" for one in random.integers(1, 9, count)],
            "dst_port": random.choice([25, 53, 443], count),
            "proto": random.choice(["tcp", "udp"], count),
            "duration": random.lognormal(3.5 * shift, 0.5).round(3),
            "packets": random.geometric(0.1, count),
            "bytes": random.lognormal(6 + 2 * shift, 0.4).astype(int),
            "label": np.where(attack ^ (random.random(count) < wrong), "attack", "benign"),
        }
    )


@dataclass
class Seen:
    features: set
    ignored: dict
    context: Context


def panes(frame, step=None, **settings):
    catalog, seen = Catalog(RecordSettings(**settings)), []
    for start in range(0, len(frame), step or len(frame)):
        part = frame.iloc[start : start + (step or len(frame))]
        table = Table.of(*(chunk.rows for chunk in read_frame(part)))
        _, context = catalog.read(table, part.label.to_numpy(object), "label")
        seen.append(Seen({one.name for one in catalog.columns}, dict(catalog.ignored), context))
    return seen


def whole(frame, **settings):
    return panes(frame, **settings)[0]
