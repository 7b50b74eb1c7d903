"""Choose the context that a pane keeps, within bounds on its fields and its text."""

from collections.abc import Collection, Mapping

import numpy as np

from monitor.arrays import Texts
from monitor.records.context import MAX_CONTEXT_FIELDS
from monitor.records.identity import hashed
from monitor.records.values import Column
from monitor.sources.cells import code

_BYTES_PER_RECORD = 400
_BYTES_PER_TEXT = 56
"""What Python needs for a text, besides its characters."""


def choose_context(
    columns: Mapping[str, Column], labels: Texts, first: Collection[str], varying: Collection[str]
) -> dict[str, Texts]:
    """After the `first` come the fields that could name a cause: those whose values repeat, and
    have differed in this pane or an earlier one. Then the constants, the plain copies of the label,
    and last the fields that hardly repeat."""
    classes = code(labels.tolist()).codes

    def rank(name: str) -> tuple[int, int]:
        distinct, codes = np.unique(hashed(columns[name]), return_inverse=True)
        if len(distinct) > max(len(labels) / 2, 10):
            return 3, len(distinct)
        paired = len(distinct) == classes.max() + 1 > 1
        if paired and len(np.unique(codes * len(labels) + classes)) == len(distinct):
            return 2, 0
        return int(name not in varying), len(distinct)

    others = sorted((name for name in columns if name not in first), key=rank)
    chosen, room = {}, _BYTES_PER_RECORD * max(len(labels), 100)
    for name in [*first, *others][:MAX_CONTEXT_FIELDS]:
        texts = columns[name].texts()
        room -= sum(_BYTES_PER_TEXT + len(text) for text in set(texts) if text)
        if room < 0 and name not in first:
            break
        chosen[name] = texts
    return chosen
