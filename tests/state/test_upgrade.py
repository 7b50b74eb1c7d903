"""An upgrade is whole or nothing, and only a daemon that holds the folder makes one."""

import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from monitor.errors import InputError
from monitor.state.database import FILE, FORMAT, lock
from monitor.state.requests import request_accept
from monitor.state.store import Store
from tests.daemon.rig import Rig
from tests.services.daemon import ENVIRONMENT
from tests.state.traffic import SITES

BACKUP = "state.format-1.sqlite"
KILLED_AT = """
import os, pathlib, signal, sqlite3, sys
from monitor.state.store import Store

folder, words, left = pathlib.Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
connect = sqlite3.connect

def count(statement):
    global left
    left -= words in statement
    if not left:
        os.kill(os.getpid(), signal.SIGKILL)

def watched(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.execute("PRAGMA cache_size = 1")  # so that unfinished work reaches the disk
    connection.set_trace_callback(count)
    return connection

sqlite3.connect = watched
Store(folder)
"""


@pytest.fixture
def folder(tmp_path):
    shutil.copyfile(Path(__file__).with_name("format_1_full.sqlite"), tmp_path / FILE)
    return tmp_path


def contents(path):
    """The format, and every table and row."""
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0], list(connection.iterdump())


def tables(path):
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute("SELECT name, sql FROM sqlite_master")
        return {name: sql and sql.split() for name, sql in rows}


def test_an_upgrade_leaves_a_private_backup_and_the_tables_of_a_new_state(folder):
    before = contents(folder / FILE)
    for path in (folder, folder, folder / "new"):
        with Store(path):
            assert contents(path / FILE)[0] == FORMAT
    assert contents(folder / BACKUP) == before
    assert stat.S_IMODE((folder / BACKUP).stat().st_mode) == 0o600
    assert tables(folder / FILE) == tables(folder / "new" / FILE)


@pytest.mark.parametrize("moment", [("journal_mode = OFF", 1), ("INTO parts", 9), ("COMMIT", 1)])
def test_an_upgrade_that_is_killed_leaves_the_old_state_usable(folder, moment):
    before = contents(folder / FILE)
    command = [sys.executable, "-c", KILLED_AT, *map(str, (folder, *moment))]
    assert subprocess.run(command, env=ENVIRONMENT).returncode == -signal.SIGKILL
    assert contents(folder / FILE) == before
    with Rig(folder, **SITES) as rig:
        assert rig.positions == {"flows:0": 6900}
        assert [bool(one.findings.alerts) for one in rig.assessments()] == [False, True]
    assert contents(folder / BACKUP) == before


def test_a_damaged_old_state_is_refused_and_left_as_it_is(folder):
    with closing(sqlite3.connect(folder / FILE)) as connection, connection:
        connection.execute("UPDATE parts SET data = substr(data, 1, 99) WHERE stream = 'slots'")
    before = contents(folder / FILE)
    with pytest.raises(InputError, match=r"is damaged \(stream slots"):
        Store(folder)
    assert contents(folder / FILE) == before


def test_nothing_upgrades_the_state_under_a_daemon_of_the_earlier_release(folder):
    _, before = contents(folder / FILE)
    held = lock(folder)
    try:
        with pytest.raises(InputError, match="in use by another process"):
            Store(folder)
        assert not request_accept(folder, "sites", None, None, seconds=0)
    finally:
        os.close(held)
    version, after = contents(folder / FILE)
    assert version == 1
    assert all("requests" in row for row in set(before) ^ set(after))
    with Rig(folder, **SITES) as rig:  # the request outlasts the upgrade
        assert [one.findings.alerts for one in rig.feed()] == [(), ()]


def test_accept_does_not_set_up_an_emptied_file(folder):
    (folder / FILE).write_bytes(b"")
    with pytest.raises(InputError, match="is empty"):
        request_accept(folder, "sites", None, None, seconds=0)
    assert (folder / FILE).read_bytes() == b""
