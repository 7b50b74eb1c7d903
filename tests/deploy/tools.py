"""Run the programs that check the project's files."""

import subprocess
from pathlib import Path

from tests.services.fixtures import need
from tests.services.process import find_tool

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def run(tool, *arguments, stdin=None, status=0):
    """The finished process, which must have ended with `status`."""
    command = [need(find_tool, tool), *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stdout + done.stderr
    return done
