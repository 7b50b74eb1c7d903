"""What was learned about classes, ids and fields, and the open time slots."""

import math

import numpy as np

from monitor.arrays import Tree


def reader(old: Tree) -> Tree:
    known = [
        {"name": name, "records": records, "last_seen": last_seen}
        for name, records, last_seen in old["classes"]["known"]
    ]
    return {
        "classes": {"known": known, "seen": old["classes"]["seen"]},
        "repeats": old["repeats"],
        "slots": old["slots"] and _slots(old["slots"]),
    }


def catalog(old: Tree) -> Tree:
    records = len(old["evidence"]["labels"])
    unknown = {"sources": np.zeros(records, np.int64), "times": np.zeros(records)}
    return old | {
        "fields": {name: _field(field) for name, field in old["fields"]},
        "evidence": old["evidence"] | unknown,
        "source": None,
    }


def _field(old: Tree) -> Tree:
    """A leak stays one, and its kind is learned again. The other fields are examined anew."""
    leak = old["kind"] == "names the label"
    return {name: value for name, value in old.items() if name != "credit"} | {
        "kind": "empty" if leak else old["kind"],
        "share": 1.0,
        "late": False,
        "objection": old["kind"] if leak else None,
        "observed": leak,
        "decided": leak,
    }


def watermark(old: Tree) -> Tree:
    return {"time": -math.inf, "recent": old}


def table(old: Tree) -> Tree:
    return old | {"words": dict(old["words"])}


def _slots(old: Tree) -> Tree:
    held = old["held"]
    arrived, seen = held["counters"]
    return {name: old[name] for name in ("microseconds", "counts", "next", "closed")} | {
        "held": {"records": [table(held["table"]), held["tags"]], "arrived": arrived, "seen": seen},
        "catalog": catalog(old["catalog"]),
        "watermark": watermark(old["clock"]),
    }
