import numpy as np
import pytest

from monitor.battery.kernels.coverage import COVERS


@pytest.fixture(params=COVERS, ids=lambda path: path.rpartition(".")[2])
def path(request):
    """Each estimator that has a kernel."""
    return request.param


@pytest.fixture(params=[2, 6], ids="{} classes".format)
def classes(request):
    return request.param


@pytest.fixture
def flows(classes):
    """Train (500, 12), labels, test (1500, 12) and its labels.

    Classes are overlapping pairs of clusters. As in flows, some features are mostly one value.
    """
    random = np.random.default_rng(classes)
    clusters = random.integers(2 * classes, size=2000)
    features = 0.9 * random.normal(size=(2 * classes, 12))[clusters] + random.normal(
        size=(2000, 12)
    )
    features[:, 8:10] *= random.random((2000, 2)) < 0.2
    features[:, 10:] = features[:, 10:] > 0.5
    features, labels = features.astype(np.float32), (clusters % classes).astype(np.uint8)
    return features[:500], labels[:500], features[500:], labels[500:]
