import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from monitor.battery.prepare import ONE_HOT, Preparer
from monitor.records.features import Feature, Features

COLUMNS = (Feature("bytes", False), Feature("duration", False), Feature("service", True))
TABLES = arrays(
    np.float32,
    st.tuples(st.integers(0, 30), st.just(3)),
    elements=st.floats(width=32, allow_infinity=False),
)


def prepared(*fields, categorical=False):
    columns = tuple(Feature(f"f{index}", categorical) for index in range(len(fields)))
    features = Features(columns, np.column_stack(fields).astype(np.float32))
    return Preparer.fit(features).transform(features)


@given(TABLES, TABLES)
def test_any_values_give_a_finite_matrix_of_one_width(known, new):
    preparer = Preparer.fit(Features(COLUMNS, known))
    first, second = (preparer.transform(Features(COLUMNS, values)) for values in (known, new))
    assert first.shape[1] == second.shape[1] >= 1
    assert second.dtype == np.float32
    assert second.flags.c_contiguous
    assert np.isfinite(first).all()
    assert np.isfinite(second).all()


def test_a_short_tail_is_only_standardised():
    values = np.random.default_rng(0).normal(size=500)
    assert np.allclose(prepared(values)[:, 0], (values - values.mean()) / values.std(), atol=1e-5)


def test_a_long_tail_keeps_its_order_in_any_unit():
    seconds = np.sort(np.random.default_rng(0).lognormal(-8, 4, 500))
    column = prepared(seconds)[:, 0]
    assert (np.diff(column) >= 0).all()
    assert np.quantile(column, 0.75) - np.quantile(column, 0.25) > 1
    assert np.allclose(column, prepared(seconds * 1e6)[:, 0], atol=1e-5)


def test_a_gap_differs_from_every_value():
    assert len(np.unique(prepared([1, 2, 3, np.nan]), axis=0)) == 4


def test_constant_and_repeated_fields_are_left_out():
    assert prepared([1, 2, 3], [7, 7, 7], [1, 2, 3], [np.nan] * 3).shape == (3, 1)


def test_many_categories_stay_apart_in_few_columns():
    matrix = prepared(np.append(np.arange(300) % 100, np.nan), categorical=True)
    assert matrix.shape[1] == ONE_HOT + 1
    assert len(np.unique(matrix, axis=0)) == 101


def test_fields_are_matched_by_name():
    features = Features(COLUMNS, np.random.default_rng(0).integers(5, size=(50, 3)).astype("f4"))
    preparer = Preparer.fit(features)
    reordered = features.aligned([Feature("new", False), *reversed(COLUMNS)])
    assert np.array_equal(preparer.transform(reordered), preparer.transform(features))
