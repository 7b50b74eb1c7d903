"""A stream's clock, groups and open panes."""

import math

from monitor.arrays import Tree
from monitor.state.migrations.format_1 import records, samples


def intake(old: Tree) -> Tree:
    return {
        "reader": records.reader(old["reader"]),
        "watermark": records.watermark(old["clock"]),
        "complete_from": old["complete_from"],
        "groups": old["groups"],
        "places": [[group, places] for group, places in old["places"].items()],
        "tracks": [[[group, name], {"window": _window(one)}] for group, name, one in old["tracks"]],
    }


def _window(old: Tree) -> Tree:
    return old | {
        "left_at": -math.inf,
        "open": [[int(index), _open_pane(pane)] for index, pane in old["open"].items()],
        "catalog": records.catalog(old["catalog"]),
    }


def _open_pane(old: Tree) -> Tree:
    return {
        "counts": old["counts"],
        "screened": old["screened"],
        "skipped": old["skipped"],
        "records": [records.table(old["table"]), samples.tags(old["tags"])],
    }
