"""Memory stays bounded however many fields the records have."""

import tracemalloc

import numpy as np

from monitor.config.battery import BatterySettings
from monitor.config.stream import StreamSettings
from monitor.pipeline.offline import read_window
from tests.flows import chunk_of


def window_and_peak(record, count, batch, **battery):
    """The peak is in bytes."""
    chunks = (
        chunk_of([record(row) | {"label": row % 2} for row in range(at, at + batch)], first=at)
        for at in range(0, count, batch)
    )
    tracemalloc.start()
    try:
        window = read_window(chunks, StreamSettings(name="wide"), BatterySettings(**battery))
        return window, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_names_that_keep_changing_do_not_get_a_column_each():
    def record(row):
        return {"bytes": row % 97} | {f"k{row // 50}_{at}": row / 7 % 1 for at in range(10)}

    window, peak = window_and_peak(record, 5000, 1000)
    names = [column.name for column in window.sample.features.columns]
    assert "bytes" in names
    assert len(names) <= 256
    assert peak < 70e6  # A column for each of the 1,000 names would take 40 MB in every copy.


def test_very_wide_records_get_a_smaller_sample_that_is_still_even():
    names = [f"k{at}" for at in range(520)]
    window, peak = window_and_peak(lambda row: dict.fromkeys(names, 1), 2400, 100, sample=2200)
    assert (window.records, len(window.sample)) == (2400, 1100)
    thirds = np.bincount(window.sample.tags.offsets // 800)
    assert np.abs(thirds - 1100 / 3).max() < 50
    assert peak < 40e6
