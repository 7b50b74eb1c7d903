"""The vector type against NumPy. It is built on Numba's internals, so an upgrade shows here."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numba.core.errors import NumbaError

from monitor.battery.kernels import lanes
from monitor.battery.kernels.knn import KnnKernel
from monitor.battery.kernels.mlp import MlpKernel
from monitor.battery.kernels.naive_bayes import NaiveBayesKernel
from monitor.jit import inline, jit

GENERIC = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}


@jit
def compute(values, results):
    first, second = lanes.load(8, values), lanes.load(8, values, 8)
    mask = lanes.unpack(8, lanes.pack(first > second))
    lanes.store(lanes.where(mask, first * 2 - second, lanes.sqrt(second) / 4), results, 0)
    lanes.store(lanes.repeat(8, lanes.fold(4, lanes.join(first, second))), results, 1)
    lanes.store(lanes.full(8, lanes.largest(first)), results, 2)


def test_vectors_compute_what_arrays_do():
    values = np.random.default_rng(0).random(16, np.float32)
    first, second = values.reshape(2, 8)
    results = np.empty((3, 8), np.float32)
    compute(values, results)
    expected = [
        np.where(first > second, first * 2 - second, np.sqrt(second) / 4),
        np.tile(values.reshape(4, 4).sum(axis=0), 2),
        np.full(8, first.max()),
    ]
    np.testing.assert_allclose(results, expected, rtol=1e-6)


COUNT_BITS = """
import numba, numpy as np
from monitor.battery.kernels.lanes import MOST_PARTIALS, finish_popcount, partial_popcount
from monitor.battery.kernels.lanes import full, load, store

@numba.njit
def count(words, counts):
    partials, rows = full(16, np.uint32(0)), min(len(words), MOST_PARTIALS)
    for row in range(rows):
        partials += partial_popcount(load(16, words, row))
    store(finish_popcount(partials), counts)
    return rows

words = np.random.default_rng(0).integers(2**32, size=(100, 16), dtype=np.uint32)
words[:, 0], counts = 2**32 - 1, np.empty(16, np.uint32)
rows = count(words, counts)
print(rows, (counts == np.bitwise_count(words[:rows]).sum(axis=0)).all())
"""


def test_bits_are_counted_right_on_a_processor_without_an_instruction_for_it():
    printed = subprocess.check_output([sys.executable, "-c", COUNT_BITS], env=GENERIC, text=True)
    assert printed.split() == ["31", "True"]


def test_inlined_helpers_still_do_without_reference_counts():
    @inline
    def allocate(size):
        return np.zeros(size)

    @jit
    def call(size):
        return allocate(size)

    with pytest.raises(NumbaError, match="array passed into the function"):
        call(3)


PREDICT = """
import pickle, sys
kernels, problem = pickle.load(sys.stdin.buffer)
pickle.dump([kernel.predict(*problem) for kernel in kernels], sys.stdout.buffer)
"""


@pytest.mark.parametrize("classes", [6])
def test_a_processor_with_narrow_registers_predicts_the_same(flows, classes):
    train, labels, test, _ = flows
    problem = train, labels[:, None], test, classes, 0
    kernels = [KnnKernel(), NaiveBayesKernel(), MlpKernel(11, learning_rate_init=0.02, max_iter=20)]
    printed = subprocess.check_output(
        [sys.executable, "-c", PREDICT], input=pickle.dumps((kernels, problem)), env=GENERIC
    )
    for kernel, theirs in zip(kernels, pickle.loads(printed), strict=True):
        assert (kernel.predict(*problem) == theirs).mean() >= 0.998
