import numpy as np
import pandas as pd
import pytest

import monitor
from tests.flows import generated


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(generated(800)).rename(columns={"label": "verdict"}).add_prefix("f", axis=0)


def test_assess_names_suspects_by_the_frames_index(frame):
    spoilt = frame.copy()
    flipped = spoilt.index[spoilt["verdict"] == "portscan"][:3]
    spoilt.loc[flipped, "verdict"] = "benign"
    result = monitor.assess(spoilt, label="verdict", learners=["knn", "rf"], levels=[0.1])
    assert set(result.suspects.index[:5]) >= set(flipped)
    assert result.p_values.loc["pool"].to_dict() == pytest.approx({1: 1 / 101, 0.1: 1 / 101})
    assert result.classes["records"].to_dict() == spoilt["verdict"].value_counts().to_dict()
    assert 0.9 < result.score < 1
    assert all(tag in result._repr_html_() for tag in ("<table", "<svg"))


def test_a_frame_that_is_not_judged_says_why(frame):
    result = monitor.assess(frame.head(20), label="verdict")
    assert result.score is None
    assert result.p_values.empty
    assert result.suspects.empty
    assert "too few" in repr(result)


def test_compare_gives_tables(frame):
    result = monitor.compare(frame, label="verdict", learners=["dt", "gnb"], folds=3)
    assert set(result.table.index) == {"dt", "gnb"}
    assert set(result.auc.columns) == set(frame["verdict"])
    assert result.auc.mean(axis=1).to_dict() == pytest.approx(result.table["mean_auc"].to_dict())
    assert "&lt;svg" in result._repr_html_()


@pytest.mark.parametrize("options", [{}, {"label": "verdict", "resampels": 3}])
def test_bad_input_is_a_value_error(frame, options):
    with pytest.raises(ValueError, match=r"verdict|resampels"):
        monitor.assess(frame, **options)


def test_anything_but_a_frame_is_refused(frame):
    with pytest.raises(ValueError, match="not ndarray"):
        monitor.assess(frame.to_numpy())


def test_a_list_may_be_one_value_or_any_collection(frame):
    features = frame.select_dtypes("number").columns[-3:]
    options = {"learners": "knn", "levels": 0.1, "ignore": None, "features": features}
    result = monitor.assess(frame, label="verdict", **options)
    assert list(result.p_values.loc["knn"].index) == [1, 0.1]
    assert set(result.assessment.features) == set(features)


def test_the_recall_of_the_larger_class_does_not_mar_right_labels(frame):
    attacks = frame.assign(verdict=(frame["verdict"] != "portscan").astype(int))
    result = monitor.assess(attacks, label="verdict", metric="recall", levels=1)
    assert result.p_values.loc["pool", 1] > 0.05
    assert result.verdict.tone == "good"


def test_the_suspects_of_slots_are_the_rows_of_those_slots():
    random = np.random.default_rng(0)
    second = np.repeat(np.arange(200), 5)
    busy = second % 2 == 1
    wrong = np.isin(second, [17, 90, 151])
    frame = pd.DataFrame(
        {
            "ts": 1.7e9 + second + random.random(1000) * 0.9,
            "bytes": random.normal(100, 5, 1000) + 900 * busy,
            "label": np.where(busy ^ wrong, "dos", "benign"),
        },
        index=np.arange(1000) * 3,
    ).sample(frac=1, random_state=0)
    suspects = monitor.assess(frame, slots="1s", time="ts", levels=1, resamples=19).suspects
    assert sorted(suspects.index) == list(np.flatnonzero(wrong) * 3)
    assert (suspects.given == frame.label[suspects.index]).all()
    assert set(suspects.slot.dt.second) == {(20 + at) % 60 for at in (17, 90, 151)}


def test_a_misspelt_entity_is_refused_with_candidates():
    with pytest.raises(ValueError, match=r"entity field 'scr_ip'.*candidates: 'src_ip'"):
        monitor.assess(pd.DataFrame(generated(50)), entity="scr_ip")


def test_a_reference_shows_a_fault_that_agrees_with_itself():
    golden, tonight = (pd.DataFrame(generated(1500, seed=seed)) for seed in (1, 2))
    tonight["label"] = tonight.label.replace({"ddos": "benign"})
    options = {"learners": "knn", "levels": 1, "resamples": 19}
    assert monitor.assess(tonight, **options).to_json()["alerts"] == []
    (incident,) = monitor.assess(tonight, reference=golden, **options).to_json()["incidents"]
    assert [(one["from"], one["to"]) for one in incident["changes"]] == [("ddos", "benign")]
