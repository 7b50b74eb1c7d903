import json
import re

import pandas as pd
import pytest
from typer.testing import CliRunner

from monitor.cli import app
from monitor.config.battery import POOLS
from monitor.errors import InputError
from monitor.sources.toys import toy


def labelmon(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture
def flows(tmp_path):
    frame = pd.DataFrame(toy("mid"))
    frame["label"] = frame["label"].map({0: "benign", 1: "[red]<b>scan"})
    frame.loc[:2, "label"] = "rare"
    frame.to_csv(tmp_path / "flows.csv", index=False)
    return tmp_path / "flows.csv"


def test_compare_prints_json_and_writes_a_report(flows, tmp_path):
    report = tmp_path / "report.html"
    document = json.loads(
        labelmon("compare", flows, "--learners", "knn,gnb", "--json", "--report", report)
    )
    assert (document["folds"], list(document["set_aside"])) == (10, ["rare"])
    assert document["learners"]["gnb"]["auc"].keys() == {"benign", "[red]<b>scan"}
    assert "<svg" in report.read_text()
    assert "<b>scan" not in report.read_text()


def test_compare_prints_tables(flows):
    text = labelmon("compare", flows, "--learners", "knn", "--folds", 3, "--grid", "--balance")
    for words in ("3 folds", "ROC AUC", "Precision", "Recall", "[red]<b>scan", "n_neighbors"):
        assert words in text


def test_compare_says_what_each_learner_is(flows, tmp_path):
    names, report = dict.fromkeys(POOLS["crowd"] + POOLS["default"]), tmp_path / "report.html"
    options = ["--learners", ",".join(names), "--folds", 2, "--report", report]
    for text in labelmon("compare", flows, *options), report.read_text():
        assert [name for name in names if not re.search(rf"\b{name}: \w", text)] == []
        assert "vote: the majority vote of dt, gnb, mlp, svm, rf and knn" in text


def test_compare_says_why_it_has_nothing_to_compare(flows):
    with pytest.raises(InputError, match="fewer than two classes"):
        labelmon("compare", flows, "--count-only", "benign")


def test_the_toy_sets_show_the_pattern_of_the_paper(tmp_path):
    sets = json.loads(labelmon("toys", "--json", "--report", tmp_path / "toys.html"))
    p_values = {name: assessment["p_values"] for name, assessment in sets.items()}
    assert max([*p_values["good"].values(), *p_values["non-linear"].values()]) <= 0.05
    assert p_values["mid"]["1"] <= 0.05 < p_values["mid"]["0.01"]
    assert min(p_values["bad"].values()) > 0.05
    assert (tmp_path / "toys.html").read_text().count("<svg") >= 4


def test_the_verdicts_keep_quality_apart_from_complexity():
    headlines = [line for line in labelmon("toys").splitlines() if line.startswith("Labels are")]
    words = [headline.removeprefix("Labels are ").partition(":")[0] for headline in headlines]
    assert words == ["good", "fair", "poor", "good but complex"]
