"""The settings and records behind `format_1_full.sqlite`. The fixture depends on them as they are.

Only the standard library is used, so that no change to the product alters the traffic.
"""

import random

START = 1_700_000_000
STEP, PANE = 10, 300
"""Seconds in a step, and each sensor's records in it."""
BATTERY = {"learners": ["knn", "river_logistic"], "resamples": 20, "levels": [1], "sample": 300}
_COMMON = {"battery": BATTERY, "id": "uid", "time": {"field": "ts", "lateness": "1s"}}
SITES = _COMMON | {
    "name": "sites",
    "group_by": "sensor",
    "windows": [{"size": "20s", "step": "10s"}],
}
SLOTS = _COMMON | {"name": "slots", "slots": "1s", "windows": [{"size": 200, "step": 100}]}

RENAMED = {"scan": "probe"}
SWAPPED = {"benign": "dos", "dos": "benign"}
_KINDS = {"benign": (2000, 12), "scan": (60, 2), "dos": (400, 90)}
"""Typical bytes and packets."""


def flow(uid, time, kind, names):
    rng = random.Random(uid)
    size, packets = (round(typical * (0.6 + 0.8 * rng.random())) for typical in _KINDS[kind])
    source = f"192.0.2.{int(200 * rng.random())}"
    facts = {"uid": uid, "ts": time, "src_ip": source, "bytes": size, "packets": packets}
    return facts | {"label": names.get(kind, kind)}


def site_step(step, north=None, south=None):
    """One step of both sensors, each with the labels that it gives other names."""
    kinds = ("benign", "scan", "benign", "dos", "benign")
    return [
        flow(f"{sensor}-{step}-{row}", START + STEP * (step + row / PANE), kinds[row % 5], names)
        | {"sensor": sensor}
        for row in range(PANE)
        for sensor, names in (("north", north or {}), ("south", south or {}))
    ]


def slot_seconds(first, end):
    """Two records a second. Every third second is an attack."""
    return [
        flow(f"slot-{half}", START + half / 2, "benign" if half // 2 % 3 else "dos", {})
        for half in range(2 * first, 2 * end)
    ]
