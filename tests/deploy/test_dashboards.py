import json
import re

import pytest

from deploy.grafana.build import FOLDER, dashboards
from monitor.export.metrics import METRICS

COMMITTED = {path.name: path.read_text() for path in FOLDER.iterdir()}


def test_the_committed_json_is_what_the_code_builds():
    assert dashboards() == COMMITTED, "run: python -m deploy.grafana.build"


@pytest.mark.parametrize("name", COMMITTED)
def test_only_metrics_that_exist_are_named_and_gaps_stay_gaps(name):
    assert set(re.findall(r"labelmon_(\w+)", COMMITTED[name])) <= set(METRICS)
    for panel in json.loads(COMMITTED[name])["panels"]:
        if panel["type"] == "timeseries":
            assert panel["fieldConfig"]["defaults"]["custom"]["spanNulls"] is False
        if panel["type"] == "stat":
            assert panel["targets"][0]["instant"]


@pytest.mark.parametrize("name", COMMITTED)
def test_a_table_gives_units_to_its_figures_and_leaves_its_labels_as_text(name):
    (table,) = (one for one in json.loads(COMMITTED[name])["panels"] if one["type"] == "table")
    assert "unit" not in table["fieldConfig"]["defaults"]
    units = {
        one["matcher"]["options"]: one["properties"][0]["value"]
        for one in table["fieldConfig"]["overrides"]
    }
    assert {units[label] for label in ("from", "to", "cause", "group")} == {"string"}
    assert units["size"] == "percentunit"


@pytest.mark.parametrize("name", COMMITTED)
def test_every_query_keeps_to_the_chosen_installation(name):
    for selector in re.findall(r"labelmon_\w+\{(.*?stream=.*?)\}", COMMITTED[name]):
        assert "$job" in selector
        assert "$namespace" in selector
