from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from monitor.windows.sampling import Sampler, random_keys


def labelled(counts, seed=0):
    labels = np.repeat(np.array(list(counts), dtype=object), list(counts.values()))
    return np.random.default_rng(seed).permutation(labels), random_keys(0, len(labels), seed)


@given(st.integers(0, 500), st.integers(0, 9))
def test_keys_do_not_depend_on_chunks(cut, seed):
    parts = [random_keys(0, cut, seed), random_keys(cut, 500 - cut, seed)]
    assert np.array_equal(np.concatenate(parts), random_keys(0, 500, seed))


def test_a_rare_class_is_topped_up_to_a_twentieth():
    labels, keys = labelled({"benign": 100_000, "attack": 300, "rarer": 20})
    drawn = Sampler(1000, 10).draw(labels, keys)
    assert Counter(labels[drawn]) == {"benign": 930, "attack": 50, "rarer": 20}


@given(
    st.dictionaries(st.sampled_from("abcdefgh"), st.integers(1, 900), min_size=1),
    st.lists(st.floats(0, 1), max_size=5),
    st.integers(0, 99),
)
def test_drawing_from_kept_parts_equals_drawing_from_the_whole(counts, cuts, seed):
    labels, keys = labelled(counts, seed)
    sampler = Sampler(200, 3)
    parts = np.split(np.arange(len(keys)), sorted(int(cut * len(keys)) for cut in cuts))
    kept = np.concatenate([rows[sampler.keep(labels[rows], keys[rows])] for rows in parts])
    merged = kept[sampler.draw(labels[kept], keys[kept])]
    assert np.array_equal(merged, sampler.draw(labels, keys))
    assert len(merged) == min(200, len(keys))
