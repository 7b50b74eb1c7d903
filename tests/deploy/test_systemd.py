"""The unit as systemd's own tools read it, and its commands as systemd would run them."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import yaml

from tests.deploy.tools import DEPLOY, run
from tests.services.daemon import ENVIRONMENT, Served
from tests.services.process import free_port

UNIT = DEPLOY / "systemd/labelmon.service"


def test_systemd_knows_every_setting_and_rates_the_sandbox_well(tmp_path):
    def complaints(unit):
        return [
            line
            for line in run("systemd-analyze", "verify", unit).stderr.splitlines()
            if unit.name in line
        ]

    misspelt = tmp_path / UNIT.name
    misspelt.write_text(UNIT.read_text().replace("ProtectHome", "ProtectHomes"))
    assert complaints(misspelt)
    assert complaints(UNIT) == []
    rating = run("systemd-analyze", "security", "--offline=true", UNIT).stdout
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", rating)[1]) < 2.5


def test_the_units_commands_start_reload_and_refuse_a_bad_configuration(tmp_path):
    places = {
        "/etc/labelmon": tmp_path,
        "/opt/labelmon/bin": Path(sys.executable).parent,
        "%S": tmp_path / "lib",
        "%C": tmp_path / "cache",
    }
    text = re.sub("|".join(places), lambda found: str(places[found[0]]), UNIT.read_text())

    def setting(name):
        return re.findall(rf"(?m)^{name}=(.*)", text)

    def status(command, **more):
        words = shlex.split(command)
        return subprocess.run(words, env=service.environment | more, capture_output=True).returncode

    service = Served(tmp_path / "service", f"127.0.0.1:{free_port()}")
    service.command = shlex.split(*setting("ExecStart"))
    service.environment = ENVIRONMENT | dict(one.split("=") for one in setting("Environment"))
    kafka = {"bootstrap_servers": [f"127.0.0.1:{free_port()}"], "topics": ["flows"]}
    config = {"listen": service.address, "streams": [{"name": "edge", "kafka": kafka}]}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    check, reload = setting("ExecReload")
    with service:
        assert any((places["%S"] / setting("StateDirectory")[0]).iterdir())
        assert status(check) == status(reload, MAINPID=str(service.process.pid)) == 0
        service.until(lambda: service.logged("configuration is reloaded"))
        assert service.stop() == 0

    (tmp_path / "config.yaml").write_text("streams: 3")
    assert status(check) != 0
    assert [str(status(*setting("ExecStart")))] == setting("RestartPreventExitStatus")
