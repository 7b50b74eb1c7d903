from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from monitor.battery.metrics import confusions, performance, positive_class
from monitor.config.battery import BatterySettings

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@st.composite
def answers(draw):
    classes = draw(st.integers(2, 5))
    labels = st.integers(0, classes - 1)
    given = [*range(classes), *draw(st.lists(labels, max_size=30))]
    predicted = draw(st.lists(labels, min_size=len(given), max_size=len(given)))
    return np.array(given, np.uint8), np.array(predicted, np.uint8), classes


ORACLES = {
    ("kappa", None): oracle.cohen_kappa_score,
    ("mcc", None): oracle.matthews_corrcoef,
    ("accuracy", None): oracle.accuracy_score,
    ("balanced_accuracy", None): oracle.balanced_accuracy_score,
    ("macro_f1", None): partial(oracle.f1_score, average="macro"),
    ("f1", None): partial(oracle.f1_score, average="macro"),
    ("recall", None): partial(oracle.recall_score, average="macro"),
    ("f1", 1): partial(oracle.f1_score, average="macro", labels=[1]),
    ("recall", 0): partial(oracle.recall_score, average="macro", labels=[0]),
}


@given(answers())
def test_every_metric_is_scikit_learns(case):
    labels, predicted, classes = case
    counts = confusions(labels[:, None], predicted[:, None], classes)
    assert np.array_equal(counts[0], oracle.confusion_matrix(labels, predicted))
    for (metric, positive), expected in ORACLES.items():
        found = performance(counts, metric, positive)
        assert found == pytest.approx([expected(labels, predicted)]), metric


@pytest.mark.parametrize(
    ("classes", "settings", "expected"),
    [
        (("BENIGN", "DDoS"), {}, "DDoS"),
        (("normal", "abnormal"), {}, "abnormal"),
        (("0", "1"), {}, "1"),
        (("-1", "1"), {}, "1"),
        (("video", "web"), {}, "video"),
        (("BENIGN", "DDoS"), {"positive": "benign"}, "BENIGN"),
        (("BENIGN", "DDoS"), {"positive": "scan"}, "DDoS"),
        (("web \N{EN DASH} xss", "a", "b"), {"positive": "Web - XSS"}, "web \N{EN DASH} xss"),
        (("benign", "dos", "scan"), {}, None),
        (("benign", "dos", "scan"), {"positive": "scan"}, "scan"),
        (("benign", "dos"), {"metric": "macro_f1", "positive": "dos"}, None),
    ],
)
def test_the_positive_class(classes, settings, expected):
    first_is_rarest = np.array([*range(len(classes)), *range(1, len(classes))], np.uint8)
    found = positive_class(classes, first_is_rarest, BatterySettings(**{"metric": "f1"} | settings))
    assert (None if found is None else classes[found]) == expected
