"""The parts that kernels share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from monitor.battery.kernels import neighbours
from monitor.battery.kernels.columns import winners
from monitor.battery.kernels.cuts import Gaps, columns_of
from monitor.battery.kernels.elementary import exp, log
from monitor.battery.kernels.lanes import load, store
from monitor.battery.kernels.similarity import by_similarity
from monitor.jit import jit

VALUES = st.floats(-1000, 1000, width=32)
TABLES = arrays(np.float32, st.tuples(st.integers(1, 300), st.integers(1, 4)), elements=VALUES)


@given(rows=st.integers(1, 300), k=st.integers(1, 140), seed=st.integers(0, 99))
def test_neighbours_are_those_of_a_stable_sort(rows, k, seed):
    random, k = np.random.default_rng(seed), min(k, rows)
    reference, queries = (random.integers(-3, 4, (n, 3)).astype(np.float32) for n in (rows, 9))
    distances = np.linalg.norm(queries[:, None] - reference, axis=2)
    indices, found = neighbours(reference, queries, k)
    np.testing.assert_array_equal(indices, distances.argsort(kind="stable")[:, :k])
    np.testing.assert_allclose(found, np.sort(distances)[:, :k], rtol=1e-6)


@given(TABLES)
def test_a_row_is_at_distance_zero_from_itself(rows):
    assert not neighbours(rows, rows, 1)[1].any()


def test_more_neighbours_than_rows_are_refused():
    with pytest.raises(ValueError, match="3 neighbours among 2 rows"):
        neighbours(np.zeros((2, 1), np.float32), np.zeros((1, 1), np.float32), 3)


@given(TABLES, st.sampled_from([4, 32]))
def test_each_feature_gets_all_the_cuts_that_it_can_use(rows, resolution):
    cuts = Gaps(rows, resolution).distinct()
    for feature, column in enumerate(rows.T):
        sides = {(column <= at).sum() for at in cuts.thresholds[cuts.features == feature]}
        assert len(sides - {0, len(rows)}) == min(resolution, len(np.unique(column)) - 1)


@given(TABLES)
def test_answers_are_the_rows_at_or_under_the_threshold(rows):
    cuts = Gaps(rows, 32).draw(np.random.default_rng(0))
    assert cuts.features.tolist() == np.arange(rows.shape[1]).repeat(32).tolist()
    bits = np.unpackbits(cuts.answers(columns_of(rows)).view(np.uint8), axis=1, bitorder="little")
    np.testing.assert_array_equal(bits.T[: len(rows)], rows[:, cuts.features] <= cuts.thresholds)


@given(arrays(np.float32, (60, 3), elements=st.sampled_from([-2.5, -1.0, 0.0, 3.0])))
def test_equal_rows_end_up_together(rows):
    order = by_similarity(rows)
    assert sorted(order) == list(range(60))
    assert np.diff(rows[order], axis=0).any(axis=1).sum() == len(np.unique(rows, axis=0)) - 1


@given(arrays(np.int8, array_shapes(min_dims=2, max_dims=3), elements=st.integers(0, 3)))
def test_winners_are_argmax(votes):
    np.testing.assert_array_equal(winners(votes), votes.argmax(axis=0))


@jit
def exp_and_log(powers, chances):
    for start in range(0, len(powers), 16):
        store(exp(load(16, powers, start)), powers, start)
        store(log(load(16, chances, start)), chances, start)


def test_exp_and_log_are_as_precise_as_they_say():
    powers = np.linspace(-100, 0, 16_000, dtype=np.float32)
    chances = np.geomspace(1e-7, 1, 16_000, dtype=np.float32)
    expected = np.exp(powers), np.log(chances)
    exp_and_log(powers, chances)
    np.testing.assert_allclose(powers, expected[0], atol=3e-6)
    np.testing.assert_allclose(chances, expected[1], rtol=1e-3, atol=3e-6)
