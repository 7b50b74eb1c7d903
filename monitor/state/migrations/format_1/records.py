"""What was learned about classes, ids and fields, and the open time slots."""

import math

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
    return old | {"fields": dict(old["fields"])}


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
