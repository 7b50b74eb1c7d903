import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from monitor.state.codec import decode, encode

TEXT = st.text(st.characters(), max_size=5) | st.sampled_from(["tree", "texts", "bytes", "\ud800"])
SHAPES = arrays.array_shapes(min_side=0, max_side=3)
LEAVES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | TEXT
    | arrays.arrays(st.sampled_from(["?", "u1", "i8", "u8", "f4", "f8"]), SHAPES).map(np.transpose)
    | st.lists(st.none() | TEXT).map(lambda texts: np.array(texts, dtype=object))
)
NODES = st.recursive(LEAVES, lambda nodes: st.lists(nodes) | st.dictionaries(TEXT, nodes))


def described(node):
    if isinstance(node, dict):
        return [(key, described(value)) for key, value in node.items()]
    if isinstance(node, list):
        return tuple(map(described, node))
    if isinstance(node, np.ndarray):
        return f"{node.dtype} {node.shape} {node.tolist()}"
    return repr(node)


@given(st.dictionaries(TEXT, NODES, max_size=3))
def test_a_tree_comes_back_as_it_was(tree):
    assert described(decode(encode(tree))) == described(tree)


def test_arrays_come_back_writable_and_numpy_scalars_as_numbers():
    tree = decode(encode({"array": np.zeros(2), "count": np.int64(3)}))
    tree["array"] += 1
    assert described(tree) == described({"array": np.ones(2), "count": 3})


def test_an_object_is_refused_and_never_pickled():
    with pytest.raises(TypeError):
        encode({"learners": np.array([object()])})


def test_a_changed_byte_is_noticed():
    data = bytearray(encode({"keys": np.random.default_rng(0).random(1000)}))
    data[4000] ^= 1
    with pytest.raises(zlib.error):
        decode(bytes(data))
