import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.export.charts import Axis, HistoryChart, PermutationChart
from monitor.export.snapshot import Point
from tests.export.examples import battery


def history(scores, times=None, alerts=(), step=None):
    times = range(len(scores)) if times is None else times
    points = [
        Point(time, 100 * at, score, None, None, ("Alert",) if at in alerts else ())
        for at, (time, score) in enumerate(zip(times, scores, strict=True))
    ]
    return HistoryChart(points, step)


def positions(path):
    return np.array(re.findall(r"[ML](-?[\d.]+) (-?[\d.]+)", path), float).reshape(-1, 2)


def strokes(path):
    """The runs of points that are joined by a line."""
    return [positions(f"M{run}").tolist() for run in path.split("M")[1:]]


def test_a_window_that_is_not_judged_is_a_gap_not_a_zero():
    past = history([1, 1, None, 0.5, 0.5])
    assert strokes(past.score(0.5).path) == [[[0, 0], [25, 0]], [[75, 50], [100, 50]]]
    assert [band[:2] for band in past.not_judged] == [(50, 25)]
    assert strokes(past.ratio("mislabel_ratio").path) == []


def test_an_outage_of_the_daemon_is_a_gap():
    path = history([1] * 4, [0, 10, 90, 100], step=10).score(0.5).path
    assert strokes(path) == [[[0, 0], [10, 0]], [[90, 0], [100, 0]]]


@pytest.mark.parametrize("times", [[None] * 3, [5, 9, 7], [5, 5, 5], [1, None, 3]])
def test_without_ordered_times_the_axis_counts_records(times):
    assert [mark.text for mark in history([1] * 3, times).across] == ["0 labelled", "200 labelled"]


@given(st.integers(0, 2999))
def test_thinning_hides_neither_a_dip_nor_an_alert(at):
    past = history([0.25 if step == at else 1 for step in range(3000)], alerts={at})
    drawn = positions(past.score(0.5).path)
    assert len(drawn) < 300
    assert drawn[drawn[:, 1].argmax()] == pytest.approx([at / 30, 75], abs=0.6)
    (band,) = past.alerts
    assert band.start - 0.1 <= at / 30 <= band.start + band.width <= 100


@given(st.floats(-1, 1), st.floats(0.01, 1))
def test_an_axis_holds_its_values(low, length):
    axis = Axis.upright(low, low + length, 6)
    assert len(axis.ticks) >= 2
    assert all(0 <= axis.at(value) <= 100 for value in (low, low + length, *axis.ticks))


def test_the_permutation_chart_can_be_read_back_from_its_axes():
    result = battery(0.9)
    chart = PermutationChart(result)

    def reader(marks):
        line = np.polyfit([mark.at for mark in marks], [float(mark.text) for mark in marks], 1)
        return np.poly1d(line)

    across, down, knn = reader(chart.across), reader(chart.down), result.learners["knn"]
    assert (across(chart.truth), down(chart.performances[0].at)) == pytest.approx(
        (1, 0.9), abs=0.01
    )
    assert down(chart.minimum) == pytest.approx(result.learners["mlp"].performance, abs=0.01)
    dots = positions(chart.resamples[0])
    drawn = across(dots[:, 0]) + 1j * down(dots[:, 1])
    resamples = (knn.correlations + 1j * knn.resampled).ravel()
    assert abs(drawn[:, None] - resamples).min(axis=0).max() < 0.01
    ends = positions(chart.slope)
    assert np.diff(down(ends[:, 1])) / np.diff(across(ends[:, 0])) == pytest.approx(0.9, abs=0.02)
