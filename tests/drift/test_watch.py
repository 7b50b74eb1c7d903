"""State, bounds and odd input."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import betabinom

from monitor.config.alerts import AlertSettings
from monitor.config.stream import WindowSettings
from monitor.drift.baseline import Baseline
from monitor.drift.batch import Batch
from monitor.drift.evidence import Belief
from monitor.drift.memory import CAPACITY, INTAKE, QUARANTINE, Memory
from monitor.drift.tally import Count
from monitor.drift.watch import Watch
from monitor.records.features import Feature
from monitor.state.codec import decode, encode
from monitor.windows.pane import Window
from tests.drift.traffic import SWAP, flipped, healthy, pane_of, shuffled

WINDOW = WindowSettings(size=2, step=1)


@pytest.mark.parametrize("fault", [flipped(0.03), SWAP, shuffled])
def test_a_restored_watch_goes_on_as_the_original_does(fault):
    run = healthy()
    run.steps(1, fault)
    restored = copy.deepcopy(run)
    for change in (fault, fault, None, None):
        watch = Watch(AlertSettings(), WINDOW, 0)
        watch.restore(decode(encode(restored.watch.state())))
        assert watch.findings == run.last
        restored.replay.evaluator.detector.watch = pickle.loads(pickle.dumps(watch))
        assert restored.steps(1, change) == run.steps(1, change)
        assert restored.last == run.last


def test_a_firing_alert_survives_other_settings():
    run = healthy()
    run.steps(2, SWAP)
    watch = Watch(AlertSettings(min_rise=0.5), WindowSettings(size=10, step=1), 5)
    watch.restore(run.watch.state())
    run.replay.evaluator.detector.watch = watch
    assert all(run.steps(2, SWAP))
    assert not run.steps(5)[-1]


def test_a_long_flood_neither_grows_the_memory_nor_displaces_it():
    random, memory = np.random.default_rng(0), Memory()
    for number in range(160):
        flooded = number >= 100
        values = random.normal(100 * flooded, size=(1000, 2))
        labels = ["attack"] * 1000 if flooded else ["benign", "attack"] * 500
        memory.learn(Batch.of(pane_of(values, labels, number)), np.ones(1000, dtype=bool), random)
    rows = memory.rows
    assert len(rows) <= CAPACITY + QUARANTINE * INTAKE
    older = rows.labels[rows.features.values[:, 0] < 50]
    assert np.sum(older == "benign") == CAPACITY / 2
    assert np.sum(older == "attack") > CAPACITY / 20


def test_the_baseline_does_not_follow_slow_decay():
    baseline = Baseline(0.02)
    for step in range(2000):
        counts = {"benign": Count(1000, 1000, {"attack": 0.001 + step * 1e-5})}
        baseline.learn(counts, ["benign"])
    assert baseline.healthy(counts, counts).mean < 0.006


@given(st.integers(1, 500), st.floats(0, 1), st.floats(0.001, 0.9), st.floats(1, 300))
def test_the_likelihood_is_beta_binomial(size, share, mean, steadiness):
    disputed = round(size * share)
    count = Count(size, size, {"other": disputed / size})
    ratio = Belief(mean, steadiness).log_likelihood(count) - Belief(0.5, 2).log_likelihood(count)
    expected = betabinom.logpmf(disputed, size, mean * steadiness, (1 - mean) * steadiness)
    assert ratio == pytest.approx(expected - betabinom.logpmf(disputed, size, 1, 1), abs=1e-6)


@st.composite
def odd_panes(draw):
    random = np.random.default_rng(draw(st.integers(0, 99)))
    size = draw(st.sampled_from([0, 1, 2, 7, 60, 250]))
    columns = draw(st.lists(st.builds(Feature, st.sampled_from("abc"), st.booleans()), unique=True))
    cells = draw(st.lists(st.sampled_from([0, 1, -1, 1e-30, 3e38, np.nan]), min_size=1))
    values = random.choice(cells, (size, len(columns)))
    if draw(st.booleans()):
        values = values * random.random(values.shape)
    labels = random.integers(draw(st.sampled_from([1, 2, 300])), size=size).astype(str).tolist()
    return values, labels, columns


@pytest.mark.filterwarnings("error")
@settings(max_examples=150)
@given(st.lists(odd_panes(), min_size=1, max_size=6), st.integers(0, 6))
def test_any_panes_give_sound_figures_and_a_storable_state(panes, accept_at):
    watch = Watch(AlertSettings(), WINDOW, 0)
    for number, (values, labels, columns) in enumerate(panes):
        pane = pane_of(values, labels, number, columns)
        window = Window(pane.counts, {}, pane.sample, None, None, len(labels), True, {}, {})
        watch.observe(pane)
        watch.note_score(window, None, None, None)
        findings = watch.findings
        ratios = [findings.contradiction_ratio, findings.familiar_ratio]
        ratios += [pair.share for pair in findings.contradictions]
        assert all(0 <= ratio <= 1 for ratio in ratios if ratio is not None)
        assert all(watch.screen().boxes)
        if number == accept_at:
            watch.accept("0", "1")
    Watch(AlertSettings(), WINDOW, 0).restore(decode(encode(watch.state())))
