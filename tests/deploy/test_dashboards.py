import json
import re
from string import Template

import pytest

from deploy.grafana.build import FOLDER, dashboards
from monitor.export.metrics import METRICS
from tests.deploy.tools import DEPLOY
from tests.services.daemon import Served
from tests.services.process import eventually, fetch, free_port

COMMITTED = {path.name: path.read_text() for path in FOLDER.iterdir()}


def queries(text):
    """Those of the panels, the annotations and the variables, with the variables at `All`."""
    board = json.loads(text)
    targets = [target for panel in board["panels"] for target in panel.get("targets", ())]
    found = [target["expr"] for target in targets + board["annotations"]["list"]]
    values = {}
    for variable in board["templating"]["list"]:
        found += re.findall(r"label_values\((.*), \w+\)", variable["query"])
        values[variable["name"]] = ".*"
    return [Template(query).substitute(values, __rate_interval="30s") for query in found]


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


@pytest.mark.services
def test_every_query_returns_data_from_the_demo(tmp_path, start_prometheus):
    waiting = {query for text in COMMITTED.values() for query in queries(text)}
    assert len(waiting) > 30
    address = f"127.0.0.1:{free_port()}"
    with Served(tmp_path / "demo", address, "demo", "--listen", address) as demo:
        prometheus = start_prometheus([address], rules=[DEPLOY / "prometheus/rules.yml"])
        demo.until(lambda: prometheus.query("labelmon_contradiction_ratio"), seconds=240)

        def all_answered():
            waiting.difference_update([query for query in waiting if prometheus.query(query)])
            return not waiting

        eventually(all_answered, 60, lambda: "\n".join(waiting))
        groups = json.loads(fetch(f"{prometheus.url}/api/v1/rules"))["data"]["groups"]
        assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
