"""Windows as a stream fills them. Each expectation is counted from the records themselves."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.config.battery import BatterySettings
from monitor.config.stream import StreamSettings
from monitor.pipeline.intake import Intake
from monitor.records.features import Feature
from monitor.stored import dump, fill
from monitor.windows.rare_filter import Range, RareClassFilter
from tests.flows import chunk_of

T0 = 1_700_000_000
WEEK = 7 * 86_400


class Stream:
    """An intake that notes every step."""

    def __init__(self, size, step, sample=100, **settings):
        windows = [{"size": size, "step": step}]
        self.steps, self.groups, self.fed = [], [], 0
        self.intake = Intake(
            StreamSettings(name="edge", windows=windows, **settings),
            BatterySettings(sample=sample),
            self._note,
        )

    def _note(self, track):
        self.steps.append(track.step())
        self.groups.append(track.key.group)

    @property
    def track(self):
        return next(iter(self.intake.tracks.values()))

    @property
    def windows(self):
        return [step.window for step in self.steps if step.window.full]

    def feed(self, records, times=None, place="flows:0"):
        self.intake.feed(chunk_of(records, times, self.fed, place))
        self.fed += len(records)

    def feed_events(self, labels, times):
        self.feed([{**flow(label), "ts": T0 + t} for label, t in zip(labels, times, strict=True)])


def flow(label, size=1):
    return {"bytes": size, "label": label}


def flows(labels):
    return [flow(label, (row * 7919) % 101) for row, label in enumerate(labels)]


def test_a_count_window_slides_by_one_pane():
    #   aaa bbb abc c     the last record's pane is still open
    #   [-----]
    #       [-----]
    stream = Stream(6, 3)
    stream.feed(flows("aaabbbabcc"))
    assert [(w.counts, w.records_seen) for w in stream.windows] == [
        ({"a": 3, "b": 3}, 6),
        ({"b": 4, "a": 1, "c": 1}, 9),
    ]


def test_a_time_window_lets_go_of_old_records_without_new_ones():
    #   0    10   20   30   40
    #   a a  b         |
    stream = Stream("20s", "10s")
    stream.feed(flows("aab"), T0 + np.array([1, 5, 10]))
    stream.intake.advance(T0 + 45)
    assert [(w.counts, w.end - T0) for w in stream.windows] == [
        ({"a": 2, "b": 1}, 20),
        ({"b": 1}, 30),
        ({}, 40),
    ]


@given(
    st.lists(st.sampled_from(["a", "a", "a", "b", "c", None, "broken"]), max_size=700),
    st.integers(1, 4),
    st.integers(20, 150),
    st.integers(30, 300),
)
def test_count_windows_match_slices_however_the_stream_is_cut(labels, panes, step, chunk):
    labels = labels * 8
    records = [b"{" if one["label"] == "broken" else one for one in flows(labels)]
    stream, whole = Stream(panes * step, step), Stream(panes * step, step)
    for start in range(0, len(records), chunk):
        stream.feed(records[start : start + chunk])
    whole.feed(records)

    at = [row for row, label in enumerate(labels) if label not in (None, "broken")]
    ends = range(panes * step, len(at) + 1, step)
    assert [window.records_seen for window in stream.windows] == list(ends)
    for end, window, same in zip(ends, stream.windows, whole.windows, strict=True):
        start = end - panes * step
        stretch = Counter(labels[at[start - 1] + 1 if start else 0 : at[end - 1] + 1])
        assert window.skipped.get("unlabelled", 0) == stretch.pop(None, 0)
        stretch.pop("broken", 0)
        assert window.counts == stretch
        offsets = window.sample.tags.offsets
        assert set(offsets) <= set(at[start:end])
        assert list(window.sample.labels) == [labels[offset] for offset in offsets]
        assert np.array_equal(offsets, same.sample.tags.offsets)


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from("ab")), min_size=1), st.integers(1, 9))
def test_time_windows_match_a_filter_on_time(events, chunk):
    times = np.cumsum([gap for gap, _ in events])
    labels = [label for _, label in events]
    stream = Stream("30s", "10s", time={"field": "ts", "lateness": "0s"})
    for start in range(0, len(events), chunk):
        stream.feed_events(labels[start : start + chunk], times[start : start + chunk].tolist())
    stream.intake.finish()
    assert len(stream.steps) == times[-1] // 10 - times[0] // 10 + 1
    for window in stream.windows:
        inside = (times >= window.end - T0 - 30) & (times < window.end - T0)
        assert window.counts == Counter(np.array(labels)[inside].tolist())


def test_the_sample_is_uniform_over_panes_of_unequal_rate():
    stream = Stream("20s", "10s", sample=1000)
    stream.feed(flows("a" * 20_000), [T0] * 18_000 + [T0 + 10] * 2000)
    stream.intake.advance(T0 + 20)
    (window,) = stream.windows
    assert len(window.sample) == 1000
    assert np.mean(window.sample.tags.offsets >= 18_000) == pytest.approx(0.1, abs=0.03)
    assert window.weights.sum() == pytest.approx(20_000)


def test_old_panes_are_thinned_and_the_sample_is_unchanged():
    records = flows("aaaaaaaaab" * 1280)
    many, one = Stream(12_800, 200), Stream(12_800, 12_800)
    many.feed(records)
    one.feed(records)
    assert sum(len(pane.sample) for pane in many.track.sliding.closed.panes) < 64 * 100 / 4
    assert np.array_equal(many.windows[0].sample.tags.offsets, one.windows[0].sample.tags.offsets)


@pytest.mark.parametrize("shift", [3 * WEEK, -3 * WEEK])
@pytest.mark.parametrize("row", [0, 37, 39])
def test_one_record_dated_weeks_off_is_counted_and_moves_nothing(shift, row):
    stream = Stream("20s", "10s", time={"field": "ts", "lateness": "0s"})
    times = list(range(80))
    times[row] += shift
    for start in range(0, 80, 10):
        stream.feed_events("a" * 10, times[start : start + 10])
    stream.intake.finish()
    assert [window.end - T0 for window in stream.windows] == list(range(20, 81, 10))
    assert min(window.records for window in stream.windows) == 19
    assert stream.intake.skipped == {"stray_time": 1}


def test_a_record_out_of_order_finds_its_pane_or_the_next_open_one_or_is_late():
    stream = Stream("20s", "10s", time={"field": "ts", "lateness": "10s"})
    stream.feed_events("a" * 55, range(55))
    stream.feed_events(["waited", "moved", "late"], [42, 25, 5])
    stream.intake.finish()
    panes = {pane.start - T0: pane for step in stream.steps for pane in step.panes}
    assert panes[40].counts == {"a": 10, "waited": 1, "moved": 1}
    assert panes[40].skipped == stream.intake.skipped == {"late": 1}


def test_a_long_silence_is_not_stepped_through():
    stream = Stream("20s", "10s", time={"field": "ts", "lateness": "0s"})
    stream.feed_events("a" * 40, [*range(20), *range(52 * WEEK, 52 * WEEK + 20)])
    stream.intake.finish()
    assert [window.records for window in stream.windows] == [20, 10, 0, 10, 20]


def test_windows_start_again_when_event_time_goes_back_for_good(caplog):
    stream = Stream("20s", "10s", time={"field": "ts", "lateness": "0s"})
    stream.feed_events("a" * 40, range(WEEK, WEEK + 40))
    for start in range(0, 100, 10):
        stream.feed_events("b" * 500, np.linspace(start, start + 9, 500).tolist())
    assert stream.windows[-1].counts == {"b": 1000}
    assert stream.windows[-1].end == T0 + 90
    assert caplog.text.count("the windows restart") == 1


@pytest.mark.parametrize(("records", "seconds"), [(1000, 10), (5000, 50), (5000, 600)])
def test_a_late_batch_never_empties_a_window(records, seconds):
    stream = Stream("60s", "10s", time={"field": "ts", "lateness": "5s"})
    stream.feed_events("a" * 120, range(120))
    stream.feed_events("b" * records, np.linspace(-900, seconds - 900, records).tolist())
    stream.feed_events("a" * 120, range(120, 240))
    assert min(window.records for window in stream.windows) >= 50
    assert all(window.start < window.end for window in stream.windows)
    assert (stream.windows[-1].counts, stream.windows[-1].end) == ({"a": 60}, T0 + 230)
    assert stream.intake.skipped == {"late": records if seconds < 60 else 1000}


@given(
    st.lists(st.tuples(st.integers(-1200, 300), st.integers(1, 700)), min_size=1, max_size=5),
    st.integers(7, 500),
)
def test_event_time_windows_do_not_depend_on_how_the_stream_is_cut(runs, chunk):
    """Each run of records has a clock that is off by some seconds."""
    times = np.repeat(*zip(*runs, strict=True)).astype(float)
    times = (times + np.arange(len(times)) / 10).tolist()
    cut, whole = (Stream("60s", "30s", time={"field": "ts", "lateness": "5s"}) for _ in range(2))
    whole.feed_events("a" * len(times), times)
    for start in range(0, len(times), chunk):
        cut.feed_events("a" * len(times[start : start + chunk]), times[start : start + chunk])
    seen = [[(w.end, w.counts, w.skipped) for w in one.windows] for one in (cut, whole)]
    assert seen[0] == seen[1]
    assert cut.intake.skipped == whole.intake.skipped


def test_silences_do_not_run_a_window_ahead_of_its_records():
    stream = Stream("2h", "1h", time="ts")
    for minute in range(0, 300, 5):
        stream.feed_events("a" * 10, [60 * minute] * 10)
        stream.intake.fall_silent()
    assert not stream.intake.skipped
    assert stream.windows[-1].end <= T0 + 60 * 300 + 3600


def test_a_partition_with_only_unusable_records_is_not_waited_for():
    stream = Stream("20s", "10s", time={"field": "ts", "lateness": "0s"})
    stream.feed([{"heartbeat": 1}], place="flows:1")
    stream.intake.feed(chunk_of([flow("a") | {"ts": T0 + t} for t in range(40)]), ["flows:1"])
    assert [window.records for window in stream.windows] == [20, 20]


def test_a_first_start_reads_back_one_whole_window():
    stream = Stream("20s", "10s")
    assert stream.intake.begin(T0 + 104) == T0 + 80
    stream.feed(flows("xab"), [T0 + 75, T0 + 95, T0 + 103])
    stream.intake.advance(T0 + 104)
    assert [window.counts for window in stream.windows] == [{"a": 1}]
    assert not stream.windows[0].skipped


def test_small_and_count_only_classes_are_counted_but_not_sampled():
    stream = Stream(1000, 1000, count_only=["Reputation"])
    stream.feed(flows(["reputation"] * 800 + ["a"] * 100 + ["b"] * 91 + ["tiny"] * 9))
    (window,) = stream.windows
    assert window.counts == {"Reputation": 800, "a": 100, "b": 91, "tiny": 9}
    assert window.set_aside == {"Reputation": "count_only", "tiny": "too_few_records"}
    assert set(window.sample.labels) == {"a", "b"}


def test_records_that_look_rare_are_kept_on_top_of_the_sample():
    stream = Stream(20_000, 20_000)
    size, port = Feature("bytes", False), Feature("dst_port", False)
    stream.track.sliding.rare_filter = RareClassFilter(
        ((Range(size, 500, 600), Range(port, 22, 22)),)
    )
    records = [{**one, "dst_port": 22} for one in flows("a" * 20_000)]
    records[5]["bytes"] = records[17_000]["bytes"] = 550
    records[9].update(bytes=550, dst_port=80)
    stream.feed(records)
    (pane,) = stream.steps[0].panes
    assert list(pane.rare_sample.tags.offsets) == [5, 17_000]
    assert pane.rare_counts == {"a": 2}
    assert len(pane.sample) == 100


def test_groups_have_windows_of_their_own_up_to_a_cap():
    stream = Stream(2, 2, group_by="sensor", max_groups=2)
    sensors = ["east", "west", "north", "east", "west"]
    stream.feed([{**flow(sensor[0]), "sensor": sensor} for sensor in sensors], [T0] * 5)
    assert stream.groups == ["east", "west"]
    assert [window.counts for window in stream.windows] == [{"e": 2}, {"w": 2}]
    assert stream.intake.skipped == {"too_many_groups": 1}

    stream.feed([{**flow("n"), "sensor": "north"}] * 2, [T0 + WEEK] * 2)
    assert stream.groups[-1] == "north"
    assert len(stream.intake.tracks) == 2


@given(st.integers(0, 1000))
def test_a_restored_intake_goes_on_as_if_never_stopped(cut):
    records = flows("aaaabaaacb" * 100)
    before, after, unbroken = Stream(600, 300), Stream(600, 300), Stream(600, 300)
    unbroken.feed(records)
    before.feed(records[:cut])
    closed = {before.track.key: list(before.track.sliding.closed.panes)}
    fill(after.intake, dump(before.intake)).resume(closed)
    after.fed = cut
    after.feed(records[cut:])
    resumed, expected = after.track.sliding.window(), unbroken.windows[-1]
    assert resumed.counts == expected.counts
    assert np.array_equal(resumed.sample.tags.offsets, expected.sample.tags.offsets)
    assert np.array_equal(resumed.sample.features.values, expected.sample.features.values)
