"""The cache of compiled code, as seen by one process after another."""

import os
import subprocess
import sys

import pytest

SCRIPT = "import logging; logging.basicConfig(level='INFO'); from toy.top import run; print(run(2))"
TOP = """
from monitor.jit import jit
from toy.helper import scaled

@jit
def run(number):
    return scaled(number)
"""
HELPER = """
from monitor.jit import inline
from toy.constants import FACTOR

@inline
def scaled(number):
    return FACTOR * number
"""


@pytest.fixture
def toy(tmp_path):
    folder = tmp_path / "toy"
    folder.mkdir()
    sources = {"__init__": "", "top": TOP, "helper": HELPER, "constants": "FACTOR = 3"}
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source)
    return folder


def start(toy, before=""):
    """The result, and what was logged."""
    environment = os.environ | {
        "PYTHONPATH": str(toy.parent),
        "HOME": str(toy.parent / "home"),
        "XDG_CACHE_HOME": str(toy.parent / "home" / "cache"),
        "NUMBA_CACHE_DIR": "",
    }
    command = [sys.executable, "-B", "-c", before + SCRIPT]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return int(done.stdout), done.stderr


def test_compiles_once_and_again_when_an_imported_module_changes(toy):
    assert "INFO:monitor.jit:Compiling" in start(toy)[1]
    assert start(toy) == (6, "")
    (toy / "constants.py").write_text("FACTOR = 4")
    assert start(toy)[0] == 8


def test_caches_where_the_install_cannot_be_written_to(toy):
    (toy / "__pycache__").touch()  # a file in the folder's place stops root too
    assert "Compiling" in start(toy)[1]
    assert start(toy) == (6, "")


def test_runs_and_names_the_fix_where_nothing_can_be_written_to(toy):
    (toy / "__pycache__").touch()
    (toy.parent / "home").touch()
    result, logged = start(toy)
    assert result == 6
    assert "NUMBA_CACHE_DIR" in logged


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_empty_cache_files_are_replaced(toy, files):
    start(toy)
    (file,) = (toy / "__pycache__").glob(files)
    file.write_bytes(b"")
    result, logged = start(toy)
    assert (result, "damaged" in logged) == (6, True)
    assert start(toy) == (6, "")


def test_runs_when_the_cache_cannot_take_the_result(toy):
    result, logged = start(toy, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (500, 500)); ")
    assert (result, "cannot be kept (File too large)" in logged) == (6, True)
    assert start(toy)[0] == 6
