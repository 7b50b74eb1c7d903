"""Closed panes, and the sampled records that other parts hold too."""

import numpy as np

from monitor.arrays import Tree


def pane(old: Tree) -> Tree:
    samples = {"sample": sample(old["sample"]), "lookalikes": sample(old["lookalikes"])}
    return old | samples | {"ignored": {}}


def sample(old: Tree) -> Tree:
    """Format 1 kept no context."""
    records = len(old["shown"])
    context = {
        "names": [],
        "values": np.empty((records, 0), object),
        "entity": None,
        "flow_keys": np.zeros(records, np.int64),
    }
    return old | {"tags": tags(old["tags"]), "context": context}


def tags(old: Tree) -> Tree:
    return old


def learners(old: Tree) -> Tree:
    """The panes that the River learners are trained from."""
    return {"panes": old["lessons"]}
