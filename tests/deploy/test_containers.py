"""The scripts that run inside containers, run here without one."""

import subprocess
import sys

import pytest

from tests.deploy.tools import DEPLOY
from tests.services.daemon import ENVIRONMENT, Daemon, stream
from tests.services.process import Process

pytestmark = pytest.mark.services


class Traffic(Process):
    def ready(self):
        return "Everyday traffic" in self.output


def test_the_stacks_traffic_is_judged_and_the_health_check_follows_the_daemon(tmp_path, broker):
    topic = broker.create_topic()
    daemon = Daemon(tmp_path / "daemon", stream(broker, topic))

    def health():
        command = [sys.executable, DEPLOY / "image/healthy.py"]
        environment = ENVIRONMENT | {"LABELMON_LISTEN": daemon.address}
        return subprocess.run(command, env=environment, capture_output=True).returncode

    assert health() == 1
    command = [sys.executable, DEPLOY / "compose/traffic.py", broker.address, topic]
    with daemon, Traffic(tmp_path / "traffic", command, ENVIRONMENT):
        assert daemon.until(lambda: daemon.metric("quality_score")) > 0.9
        assert health() == 0
