"""The scorer against scikit-learn, and against what its words promise."""

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from monitor.records.context import Context
from monitor.records.features import Feature, Features
from monitor.scoring.reference import Reference
from monitor.scoring.scorer import Scorer
from monitor.windows.sample import Sample
from tests.detection.traffic import pane_of


def scorer_of(values, labels, hosts=None, columns=None):
    sample = pane_of(values, labels, columns=columns).sample
    if hosts is not None:
        sample = Sample(
            sample.features, sample.tags, sample.shown, Context.of({"src": hosts}, "src")
        )
    return Scorer(Reference.of(sample, sample.tags.keys), sample.features.columns, 0)


def scores_of(scorer, values, label, host=None):
    features = Features(scorer.columns, np.float32(values))
    return scorer.score(features, *(np.full(len(values), one, object) for one in (label, host)))


def test_it_predicts_as_well_as_a_random_forest():
    values, codes = make_classification(3000, 12, n_informative=6, n_classes=4, random_state=0)
    labels = codes.astype(str).astype(object)
    oracle = RandomForestClassifier(32, max_samples=0.5, random_state=0)
    accuracy = oracle.fit(values[:2000], labels[:2000]).score(values[2000:], labels[2000:])
    scores = scores_of(scorer_of(values[:2000], labels[:2000]), values[2000:], "0")
    assert np.mean(scores.expected == labels[2000:]) > accuracy - 0.03


def test_categories_gaps_and_hundreds_of_classes_need_no_preparation():
    codes = np.arange(3000) % 600
    values = np.column_stack([codes // 2 * 7919 % 10007, np.where(codes % 2, np.nan, 5)])
    columns = [Feature("service", True), Feature("bytes", False)]
    scorer = scorer_of(values, codes.astype(str).tolist(), columns=columns)
    assert np.mean(scores_of(scorer, values[:600], "0").expected == codes[:600].astype(str)) > 0.99


def test_like_traffic_is_familiar_and_far_traffic_is_not():
    random = np.random.default_rng(0)
    scorer = scorer_of(random.normal(size=(2000, 4)), ["benign"] * 2000)
    assert scores_of(scorer, random.normal(size=(500, 4)), "scan").familiar.mean() > 0.85
    assert not scores_of(scorer, random.normal(9, size=(500, 4)), "scan").familiar.any()


def test_what_one_host_alone_has_carried_is_expected_of_that_host_only():
    random = np.random.default_rng(0)
    centres = np.repeat([0, 10, 20], 400)
    hosts = [f"{centre}.{row % 20 * (centre > 0)}" for row, centre in enumerate(centres)]
    labels = np.where(centres == 10, "benign", "scan").tolist()
    scorer = scorer_of(random.normal(centres[:, None], size=(1200, 1)), labels, hosts)
    flows = random.normal(size=(50, 1))
    assert scores_of(scorer, flows, "benign", "0.0").clear.all()
    strangers = scores_of(scorer, flows, "benign", "stranger")
    assert not strangers.clear[strangers.expected == "scan"].any()
