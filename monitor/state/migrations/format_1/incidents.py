"""A firing alert becomes an open incident."""

import json
from collections.abc import Sequence

import numpy as np

from monitor.arrays import Tree
from monitor.state.migrations.format_1.samples import no_context


def incident(alert: Tree, identity: Tree, pane: int) -> Tree:
    """Format 1 did not keep the pane of the onset, so it counts as the next."""
    since = {"time": alert["since"], "row": None, "ordinal": alert["since_record"], "pane": pane}
    offsets: dict[str, list[int]] = {}
    for suspect in alert["suspects"]:
        ends = [*offsets.get(suspect["place"], ()), suspect["offset"]]
        offsets[suspect["place"]] = [min(ends), max(ends)]
    return identity | {
        "alert": alert["name"],
        "severity": alert["severity"],
        "since": since,
        "until": since,
        "summary": alert["summary"],
        "size": alert["size"],
        "classes": alert["classes"],
        "changes": [],
        "offsets": offsets,
        "entities": 0,
        "causes": [],
        "scattered": True,
        "evidence": evidence(alert["suspects"], alert["since_record"], pane),
        "ended": None,
    }


def fault(opened: Tree, case: Tree, noisy: bool) -> Tree:
    """`case` has the share of each expected class that carried each other label."""
    changes = [
        (share * count["records"], {"from": old, "to": new, "share": share})
        for old, count in case["counts"].items()
        for new, share in count["shares"].items()
    ]
    changes.sort(key=lambda entry: -entry[0])
    usual = 0.002
    return {
        "incident": opened | {"changes": [change for _, change in changes], "scattered": noisy},
        "usual": usual,
        "rate": min(0.5, max(opened["size"], 10 * usual)),
        "level": 0,
        "healthy_panes": 0,
        "silent_panes": 0,
        "explained": 0,
        "before": no_context(0),
        "after": evidence([], 0, 0),
    }


def evidence(suspects: Sequence[Tree], ordinal: int, pane: int) -> Tree:
    """Suspects kept their places and shown fields, and no features."""
    size = len(suspects)

    def each(name: str, kind: type) -> np.ndarray:
        return np.array([suspect[name] for suspect in suspects], dtype=kind)

    shown = [json.dumps(one["fields"]) if one["fields"] else None for one in suspects]
    return {
        "sample": {
            "features": {"columns": [], "values": np.empty((size, 0), np.float32)},
            "tags": {
                "labels": each("given", object),
                "keys": np.linspace(0, 1, size, endpoint=False),
                "screened": np.zeros(size, bool),
                "times": each("time", float),
                "places": each("place", object),
                "offsets": each("offset", np.int64),
            },
            "shown": np.array(shown, dtype=object),
            "context": no_context(size),
        },
        "former": no_context(size),
        "expected": each("suggested", object),
        "doubt": each("confidence", float),
        "weights": np.ones(size),
        "panes": np.full(size, pane),
        "ordinals": np.full(size, float(ordinal)),
        "strays": np.zeros(size, bool),
    }
