"""Closed panes, and the sampled records that other parts hold too."""

import numpy as np

from monitor.arrays import Tree


def pane(old: Tree) -> Tree:
    samples = {"sample": sample(old["sample"]), "lookalikes": sample(old["lookalikes"])}
    return old | samples | {"ignored": {}, "width": 0, "categories": []}


def sample(old: Tree) -> Tree:
    return old | {"tags": tags(old["tags"]), "context": no_context(len(old["shown"]))}


def no_context(records: int) -> Tree:
    """Format 1 kept none."""
    return {
        "names": [],
        "entity": None,
        "texts": np.array([None], object),
        "codes": np.empty((records, 0), np.int32),
        "fingerprints": {
            "keys": np.zeros(records, np.int64),
            "times": np.zeros(records),
            "sizes": np.zeros((records, 4), np.float32),
            "per_connection": np.zeros(records, bool),
            "per_conversation": np.zeros(records, bool),
        },
    }


def tags(old: Tree) -> Tree:
    return old


def learners(old: Tree) -> Tree:
    """The panes that the River learners are trained from."""
    return {"panes": [one | {"context": no_context(len(one["labels"]))} for one in old["lessons"]]}
