"""State, bounds, odd input, and the statistics against their definitions."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import betabinom

from monitor.config.alerts import AlertSettings
from monitor.config.battery import BatterySettings
from monitor.detection.detector import Detector, Subject
from monitor.detection.incident import Incident
from monitor.detection.likelihood import Baseline, BetaPrior, Count
from monitor.detection.sequential import ChangeTests
from monitor.detection.shares import ShareDetector
from monitor.detection.units import Counts
from monitor.records.features import Feature
from monitor.scoring.learning import LearnedReference
from monitor.scoring.parameters import BURST_CORRELATION, REFERENCE_SIZE
from monitor.scoring.reference import Reference
from monitor.state.codec import decode, encode
from monitor.stored import dump, fill
from tests.detection.traffic import NEW_RULE, flipped, office, pane_of, shuffled


def new_detector():
    return Detector(Subject("table", "default", None, 2), AlertSettings(), BatterySettings())


@pytest.mark.parametrize("fault", [flipped(0.03), NEW_RULE, shuffled])
def test_a_restored_detector_goes_on_as_the_original_does(fault):
    run = office()
    restored = copy.deepcopy(run)
    (evaluator,) = restored.replay.evaluators.values()
    for change in (fault, fault, fault, None, None):
        evaluator.detector = fill(new_detector(), decode(encode(dump(evaluator.detector))))
        assert restored.steps(1, change) == run.steps(1, change)
        assert restored.incidents == run.incidents
    assert run.incidents


def test_a_long_flood_neither_grows_the_reference_nor_displaces_it():
    random, reference = np.random.default_rng(0), LearnedReference(0)
    for number in range(80):
        flooded = number >= 50
        labels = ["attack"] * 1000 if flooded else ["benign", "attack"] * 500
        sample = pane_of(random.normal(100 * flooded, size=(1000, 2)), labels, number).sample
        reference.learn(Reference.of(sample, sample.tags.keys, number))
    rows = reference.rows
    older = rows.labels[rows.features.values[:, 0] < 50]
    assert (len(rows), np.sum(older == "benign")) == (REFERENCE_SIZE, REFERENCE_SIZE / 2)
    assert np.sum(older == "attack") > REFERENCE_SIZE / 20


@given(st.integers(1, 500), st.floats(0, 1), st.floats(0.001, 0.9), st.floats(1, 300))
def test_the_likelihood_is_beta_binomial(size, share, mean, strength):
    count = Count(round(size * share), size)
    own, flat = BetaPrior(mean, 1 / (1 + strength)), BetaPrior(0.5, 1 / 3)
    expected = betabinom.logpmf(*count, mean * strength, (1 - mean) * strength)
    ratio = own.log_likelihood(count) - flat.log_likelihood(count)
    assert ratio == pytest.approx(expected - betabinom.logpmf(*count, 1, 1), abs=1e-6)


def test_a_baseline_finds_the_mean_and_the_spread_of_its_panes():
    hits = betabinom.rvs(400, 0.9, 8.1, size=3000, random_state=0)
    baseline = sum((Baseline.of(Count(one, 400)) for one in hits.tolist()), Baseline())
    assert baseline.healthy(0, 0.002) == pytest.approx((0.1, 0.1), rel=0.1)


@pytest.mark.parametrize("strength", [19, 1e6], ids=["bursty", "steady"])
def test_healthy_counts_stay_within_the_budget(strength):
    tests, alarms, change = ChangeTests(0.02, BURST_CORRELATION), 0, ("benign", "scan")
    tests.start(Counts({"benign": 1000}, {change: 5}))
    drawn = betabinom.rvs(500, 0.005 * strength, 0.995 * strength, size=3000, random_state=1)
    for pane, hits in enumerate(drawn.tolist()):
        tests.add(Counts({"benign": 500}, {change: hits}), 2, pane, learn=True)
        if any(alarm.proven for alarm in tests.alarms(np.log(1000), 2)):
            alarms += 1
            tests.changes[change].reset()
    assert alarms <= 3


@st.composite
def odd_panes(draw):
    random = np.random.default_rng(draw(st.integers(0, 99)))
    size = draw(st.sampled_from([0, 1, 2, 7, 60, 250]))
    columns = draw(st.lists(st.builds(Feature, st.sampled_from("abc"), st.booleans()), unique=True))
    cells = draw(st.lists(st.sampled_from([0, 1, -1, 1e-30, 3e38, np.nan]), min_size=1))
    values = random.choice(cells, (size, len(columns)))
    if draw(st.booleans()):
        values = values * random.random(values.shape)
    first, classes = draw(st.integers(0, 1)), draw(st.sampled_from([1, 2, 300]))
    return values, (first + random.integers(classes, size=size)).astype(str).tolist(), columns


@pytest.mark.filterwarnings("error")
@settings(max_examples=80, deadline=None)
@given(st.lists(odd_panes(), min_size=1, max_size=6), st.integers(0, 6))
def test_any_panes_give_sound_figures_and_a_storable_state(panes, accept_at):
    detector = new_detector()
    for number, (values, labels, columns) in enumerate(panes):
        detector.observe(pane_of(values, labels, number, columns))
        findings = detector.findings
        ratios = [findings.contradiction_ratio, findings.familiar_ratio]
        ratios += [pair.share for pair in findings.contradictions]
        assert all(0 <= ratio <= 1 for ratio in ratios if ratio is not None)
        assert all(incident.summary for incident in findings.incidents)
        if number == accept_at:
            detector.accept("0", "1")
    fill(new_detector(), decode(encode(dump(detector))))


def test_a_counted_class_that_never_comes_raises_nothing_until_it_does():
    watch, quiet = ShareDetector(), pane_of(np.zeros((0, 0)), [])

    def add(number, counts):
        pane = replace(quiet, counts=counts, number=number, records_seen=1000 * (number + 1))
        return watch.add(
            "listed",
            pane,
            np.log(10_000),
            lambda since: Incident("1", "", "", None, None, "notice", since, since),
        )

    assert not any(add(number, {"benign": 1000}) for number in range(3000))
    assert add(3000, {"benign": 320, "listed": 680}).summary.endswith("to 68% of all flows.")
