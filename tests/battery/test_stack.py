from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.synthetic import noise
from monitor.battery import pools
from monitor.battery.cross_validation import CrossValidation, PartResult
from monitor.battery.stack import vote
from monitor.config.battery import BatterySettings


@given(
    arrays(np.uint8, (6, 4, 3), elements=st.integers(0, 3)),
    arrays(float, (6, 3), elements=st.integers(1, 4)),
)
def test_the_heaviest_class_wins_and_of_equals_the_first(predictions, weights):
    for (record, labelling), winner in np.ndenumerate(vote(predictions, weights)):
        support = Counter()
        for label, weight in zip(
            predictions[:, record, labelling], weights[:, labelling], strict=True
        ):
            support[label] += weight
        assert winner == max(sorted(support), key=support.get)


@pytest.fixture
def part():
    features, labels = noise(np.random.default_rng(0), 600, (0.5, 0.5))
    settings = BatterySettings(levels=[1], resamples=19)
    return CrossValidation.lay_out(features, labels.astype(np.uint8), settings).parts(20)[0]


def test_gml_does_not_trust_a_learner_for_memorising_noise(part):
    tree = pools.learners(BatterySettings(pool="crowd"))["dt"]
    assert part.evaluate(tree, ["gml"]).held_out_accuracy.mean() == pytest.approx(0.5, abs=0.05)


def test_gml_follows_the_accurate_learner_of_each_labelling(part):
    right = part.validation.labellings[part.validation.folds == part.fold]
    even = np.arange(20) % 2 == 0
    one = PartResult(None, None, np.where(even, right, 1 - right), np.where(even, 0.9, 0.6))
    other = PartResult(None, None, np.where(even, 1 - right, right), np.where(even, 0.6, 0.9))
    hits = [
        np.trace(part.stack([one, other, other], sharpness).confusions, axis1=1, axis2=2)
        for sharpness in (50, None)
    ]
    assert (hits[0] == len(right)).all()
    assert np.array_equal(hits[1] == 0, even)


def test_a_stacker_fails_with_its_base():
    failures = pools.failures(BatterySettings(learners=["vote", "knn"]), {"svm": "MemoryError"})
    assert failures == {"vote": "needs svm: MemoryError"}
