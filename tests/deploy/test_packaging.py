"""The compose stack and the Helm chart, as their own tools read them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from monitor import __version__
from monitor.config.load import load_settings
from tests.deploy.tools import DEPLOY, run

CHART = DEPLOY / "helm/labelmon"


@pytest.fixture
def install(tmp_path):
    """`helm template` with the given values."""

    def template(status=0, **values):
        (tmp_path / "values.yaml").write_text(yaml.safe_dump(values))
        return run(
            "helm", "template", "flows", CHART, "-f", tmp_path / "values.yaml", status=status
        )

    return template


def resources(done):
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(done.stdout)}


def test_the_compose_stack_is_valid_and_on_loopback_only():
    done = run("docker-compose", "-f", DEPLOY / "compose/compose.yaml", "config", "--format=json")
    services = json.loads(done.stdout)["services"].values()
    assert {port["host_ip"] for one in services for port in one.get("ports", ())} == {"127.0.0.1"}
    mounts = [mount for one in services for mount in one["volumes"] if mount["type"] == "bind"]
    assert all(Path(mount["source"]).exists() and mount["read_only"] for mount in mounts)


def test_the_compose_stack_has_valid_configurations():
    assert load_settings(DEPLOY / "compose/labelmon.yaml", {}).streams[0].kafka.topics == ("flows",)
    run("promtool", "check", "config", "--syntax-only", DEPLOY / "compose/prometheus.yml")


def test_the_compose_stack_draws_one_token_for_the_daemon_and_its_scrape(tmp_path):
    done = run("docker-compose", "-f", DEPLOY / "compose/compose.yaml", "config", "--format=json")
    services = json.loads(done.stdout)["services"]
    file = Path(services["token"]["entrypoint"][-1])
    (job,) = yaml.safe_load((DEPLOY / "compose/prometheus.yml").read_text())["scrape_configs"]
    assert job["authorization"]["credentials_file"] == str(file)
    assert load_settings(DEPLOY / "compose/labelmon.yaml", {}).http.bearer_token_file == file
    for name in ("token", "labelmon", "prometheus"):
        mounts = {mount["target"]: mount["source"] for mount in services[name]["volumes"]}
        assert mounts[str(file.parent)] == "token"

    def draw(name):
        command = [sys.executable, DEPLOY / "compose/draw_token.py", tmp_path / name]
        subprocess.run(command, check=True)
        return (tmp_path / name).read_text()

    assert draw("one") == draw("one") != draw("other")


def test_the_chart_passes_lint_and_has_the_package_version():
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", CHART).stdout
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == __version__


def test_by_default_the_chart_runs_one_replica_on_a_valid_configuration(install, tmp_path):
    found = resources(install())
    assert {kind for kind, _ in found} == {"ConfigMap", "Service", "StatefulSet"}
    assert found["StatefulSet", "flows-labelmon"]["spec"]["replicas"] == 1
    path = tmp_path / "config.yaml"
    path.write_text(found["ConfigMap", "flows-labelmon"]["data"]["config.yaml"])
    assert load_settings(path, {}).streams[0].name == "edge"


def test_the_chart_ships_the_same_rules_and_dashboards(install):
    found = resources(install(prometheusRule={"enabled": True}, dashboards={"enabled": True}))
    rules = yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())
    assert found["PrometheusRule", "flows-labelmon"]["spec"] == rules
    shipped = found["ConfigMap", "flows-labelmon-dashboards"]["data"]
    assert {name: json.loads(text) for name, text in shipped.items()} == {
        f"labelmon-{path.name}": json.loads(path.read_text())
        for path in (DEPLOY / "grafana/dashboards").iterdir()
    }


def test_tls_and_secrets_reach_the_pod_and_the_scrape(install):
    found = resources(
        install(
            config={"http": {"tls_certfile": "/run/secrets/labelmon/tls.pem"}},
            secrets={"files": {"tls.pem": "key"}},
            serviceMonitor={"enabled": True, "statusPage": "https://labels.example/"},
        )
    )
    assert found["Secret", "flows-labelmon"]["data"] == {"tls.pem": "a2V5"}
    pod = found["StatefulSet", "flows-labelmon"]["spec"]["template"]["spec"]
    assert pod["volumes"][-1]["secret"]["secretName"] == "flows-labelmon"
    assert pod["containers"][0]["readinessProbe"]["httpGet"]["scheme"] == "HTTPS"
    (endpoint,) = found["ServiceMonitor", "flows-labelmon"]["spec"]["endpoints"]
    assert endpoint["scheme"] == "https"
    assert endpoint["relabelings"][0]["targetLabel"] == "status_page"


def test_the_chart_refuses_a_password_in_its_config_map(install):
    done = install(status=1, config={"streams": [{"kafka": {"sasl_password": "hunter2"}}]})
    assert "_file" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize("existing", ["", "mine"])
def test_the_charts_scrape_comes_with_a_token_that_the_pod_has_too(install, existing):
    found = resources(install(serviceMonitor={"enabled": True}, token={"existing": existing}))
    (endpoint,) = found["ServiceMonitor", "flows-labelmon"]["spec"]["endpoints"]
    name, key = (endpoint["authorization"]["credentials"][part] for part in ("name", "key"))
    made = {name: one["data"] for (kind, name), one in found.items() if kind == "Secret"}
    assert (name, made) == ("mine", {}) if existing else len(made[name][key]) > 40

    pod = found["StatefulSet", "flows-labelmon"]["spec"]["template"]["spec"]
    (volume,) = (one for one in pod["volumes"] if one.get("secret", {}).get("secretName") == name)
    folders = {one["name"]: one["mountPath"] for one in pod["containers"][0]["volumeMounts"]}
    config = yaml.safe_load(found["ConfigMap", "flows-labelmon"]["data"]["config.yaml"])
    assert config["http"] == {"bearer_token_file": f"{folders[volume['name']]}/{key}"}


@pytest.mark.parametrize(
    "values",
    [
        {"token": {"enabled": False}},
        {"config": {"http": {"bearer_token_file": "/run/secrets/labelmon/own"}}},
        {"serviceMonitor": {"enabled": True, "endpoint": {"authorization": {"type": "Bearer"}}}},
    ],
)
def test_the_chart_adds_no_token_if_told_so_or_if_the_user_has_one(install, values):
    assert "-token" not in install(**{"serviceMonitor": {"enabled": True}} | values).stdout
