"""A track's remembered records, baselines, accepted changes and firing alerts."""

import zlib
from collections.abc import Iterator

import numpy as np

from monitor.arrays import Tree
from monitor.state.migrations.format_1 import incidents
from monitor.state.migrations.format_1.samples import no_context

_DROPPED, _CONTRADICTED = "LabelQualityDropped", "LabelsContradictHistory"


def detector(watch: Tree, subject: Tree, next_pane: int) -> Tree:
    """`subject` has the track's stream, window and group."""
    history, pane = watch["history"], max(0, next_pane - 1)
    firing = {alert["name"]: alert for alert in watch["findings"]["alerts"]}
    tag = format(zlib.crc32(repr(sorted(subject.items())).encode(errors="replace")), "08x")
    names = (f"{subject['stream']}-{tag}-{number}" for number in range(1, 1 << 31))

    def opened(alert: Tree) -> Tree:
        return incidents.incident(alert, subject | {"id": next(names)}, next_pane)

    noisy = _DROPPED in firing
    faults = [
        incidents.fault(opened(firing[name]), history[part]["firing"], noisy)
        for name, part in ((_DROPPED, "strays"), (_CONTRADICTED, "contradictions"))
        if name in firing
    ]
    weak = [alert for name, alert in firing.items() if name not in (_DROPPED, _CONTRADICTED)]
    explained = faults and all(watch["weaknesses"][one["name"]]["explained"] for one in weak)
    fields, rows = history["fields"], history["memory"]["rows"]
    return {
        "history": {
            "reference": {
                "rows": _reference(rows),
                "waiting": [],
                "held": _reference(_none_of(rows)),
            },
            "open": {"faults": faults},
            "acceptances": list(_acceptances(rows, names, next_pane)),
            "fields": {
                "glimpses": [_excerpt(sample, pane) for sample in fields["recent"]],
                "reports": dict.fromkeys(fields["reports"], pane),
                "absent": fields["absent"],
                "added": fields["added"],
                "ignored": [],
            },
            "changes": _changes(history["contradictions"]["baseline"], pane),
            "tally": {"judged": [], "records": 0},
            "columns": rows["features"]["columns"],
            "pane": pane,
        },
        "low_score": {
            "stretch": None,
            "by_address": {},
            "was_sound": watch["was_healthy"],
            "tolerated": [],
            "relapses": 0,
            "sound_readings": 0,
        },
        "unexplained": {
            "first": None,
            "incident": opened(weak[0]) if weak and not explained else None,
            "alerts": [alert["name"] for alert in weak],
            "score": 1 - weak[0]["size"] if weak else 0,
        },
        "shares": {},
        "first_panes": None,
        "counts": {name: round(share * 1e6) for name, share in history["memory"]["mix"].items()},
        "sampled": False,
        "mixed_pane": pane,
        "opened": 0,
    }


def _reference(rows: Tree) -> Tree:
    """Format 1 numbered only the batches that it learned from, so no record looks newer."""
    size = len(rows["labels"])
    return {
        "features": rows["features"],
        "context": no_context(size),
        "labels": rows["labels"],
        "copies": rows["copies"],
        "panes": (rows["born"] - 1).clip(0),
        "keys": rows["keys"],
        "origins": np.zeros(size, np.int64),
        "expected": np.full(size, None, object),
        "replaced_by": np.full(size, None, object),
    }


def _none_of(rows: Tree) -> Tree:
    features = rows["features"] | {"values": rows["features"]["values"][:0]}
    return {name: rows[name][:0] for name in rows.keys() - {"features"}} | {"features": features}


def _acceptances(rows: Tree, names: Iterator[str], pane: int) -> Iterator[Tree]:
    """Each remembered record named the class that it was accepted to become."""
    changes = {pair for pair in zip(rows["labels"], rows["successors"], strict=True) if pair[1]}
    for change in sorted(changes):
        yield {
            "id": next(names),
            "changes": [list(change)],
            "since_pane": pane,
            "causes": [],
            "examples": incidents.evidence([], 0, 0),
        }


def _excerpt(sample: Tree, pane: int) -> Tree:
    return {"features": sample["features"], "labels": sample["tags"]["labels"], "first_pane": pane}


def _changes(baseline: Tree, pane: int) -> Tree:
    """Format 1 knew the usual share of disputes in each class, and not which labels they had. So
    each change of class starts from the whole of that share."""
    cusum = {"sums": np.zeros(1), "onset": 0, "healthy": pane}

    def test(trials: float, share: float) -> Tree:
        return {
            "cusum": cusum,
            "baseline": _sums(trials, share),
            "pending": _sums(0, 0),
            "overlap": 0,
        }

    def tests(most: float) -> Tree:
        rates = {
            name: (min(size, most), usual) for name, ((_, size, _, usual), _) in baseline.items()
        }
        classes = {name: test(*rate) for name, rate in rates.items()}
        return {"changes": [], "classes": classes, "noise": test(0, 0)}

    return {
        "bursts": tests(20),
        "strays": tests(np.inf),
        "flags": [],
        "recent": [],
        "calibrated": bool(baseline),
    }


def _sums(trials: float, share: float) -> Tree:
    hits = trials * share
    return {
        "trials": trials,
        "hits": hits,
        "trials_squared": trials**2,
        "hits_squared": hits**2,
        "products": hits * trials,
    }
