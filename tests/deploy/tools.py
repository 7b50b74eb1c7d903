"""Run the programs that check the project's files."""

import json
import re
import subprocess
from pathlib import Path
from string import Template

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


def dashboard_queries(path):
    """Those of the panels, the annotations and the variables, with the variables at `All`."""
    board = json.loads(path.read_text())
    targets = [target for panel in board["panels"] for target in panel.get("targets", ())]
    found = [target["expr"] for target in targets + board["annotations"]["list"]]
    values = {}
    for variable in board["templating"]["list"]:
        found += re.findall(r"label_values\((.*), \w+\)", variable["query"])
        values[variable["name"]] = ".*"
    return [Template(query).substitute(values, __rate_interval="30s") for query in found]
