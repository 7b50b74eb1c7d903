import numpy as np

from monitor.battery.refit import new_model


def test_a_river_classifier_for_two_classes_learns_three():
    """Only a private attribute of River's tells such a classifier from the others."""
    labels = np.random.default_rng(0).integers(3, size=600).astype(np.uint8)
    features = np.eye(3, dtype=np.float32)[labels]
    model = new_model("river.linear_model.Perceptron", {}, seed=0).fit(features, labels)
    assert model.predict(np.eye(3, dtype=np.float32)).tolist() == [0, 1, 2]
