"""The verdicts as columns of a pandas frame."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from monitor.cleaning.columns import ADDED, CONFIDENCE, SUGGESTED, VERDICT
from monitor.cleaning.run import Cleaner, Passes
from monitor.cleaning.survey import Survey
from monitor.cleaning.verdicts import LabelChecker, RecordVerdict
from monitor.config.settings import Settings
from monitor.records.labelled import Records
from monitor.sources.cells import match_name
from monitor.sources.chunk import Chunk


def clean_frame(
    frame: pd.DataFrame,
    read: Passes,
    settings: Settings,
    checker: Callable[[Survey], LabelChecker],
    drop: bool,
) -> pd.DataFrame:
    """A suggested class is the frame's own value for it, such as the number 1 or True."""
    first_rows: dict[str, int] = {}

    def on_read(chunk: Chunk, records: Records) -> None:
        firsts = records.offsets[np.unique(records.codes, return_index=True)[1]] - 1
        for name, row in zip(records.classes, firsts.tolist(), strict=True):
            first_rows.setdefault(name, row)

    cleaner = Cleaner(read, settings, checker, on_read)
    parts = [found for _, found in cleaner.verdicts()]
    verdicts = np.concatenate([part.verdicts for part in parts])
    suggested = np.concatenate([part.suggested for part in parts])
    names = list(map(str, frame.columns))
    if label := match_name(settings.streams[0].label.name, names):
        labels = frame.iloc[list(first_rows.values()), names.index(label)]
        values = dict(zip(first_rows, labels, strict=True))
        rows = np.flatnonzero(verdicts == RecordVerdict.SUSPECT)
        suggested[rows] = [values.get(name, name) for name in suggested[rows]]
    cleaned = frame.drop(columns=[name for name in ADDED if name in frame.columns])
    cleaned[VERDICT] = np.array([one.name.lower() for one in RecordVerdict])[verdicts]
    cleaned[SUGGESTED] = pd.Series(suggested, frame.index, object)
    cleaned[CONFIDENCE] = np.concatenate([part.confidence for part in parts])
    cleaned.attrs["labelmon"] = cleaner.summary().to_json()
    return cleaned[verdicts != RecordVerdict.SUSPECT] if drop else cleaned
