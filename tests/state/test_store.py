import sqlite3
import stat
import time
from contextlib import closing

import pytest

from monitor.errors import InputError
from monitor.state.database import FILE
from monitor.state.store import Additions, Checkpoint, Store


def execute(folder, script):
    with closing(sqlite3.connect(folder / FILE)) as connection:
        connection.executescript(script)


def test_a_part_is_written_once_and_goes_when_it_is_no_longer_listed(tmp_path):
    with Store(tmp_path) as store:
        store.save("edge", Checkpoint(b"1", {"a": lambda: b"A", "b": lambda: b"B"}))
        store.save("edge", Checkpoint(b"2", {"b": pytest.fail, "c": lambda: b"C"}))
        instance = store.instance
    with Store(tmp_path) as store:
        assert (store.instance, store.head("edge"), store.head("core")) == (instance, b"2", None)
        assert [store.part("edge", name) for name in "bc"] == [b"B", b"C"]
        with pytest.raises(LookupError):
            store.part("edge", "a")


def test_on_a_full_disk_nothing_of_a_checkpoint_is_written(tmp_path):
    large = Checkpoint(b"2", {"b": lambda: bytes(2**20)}, Additions([("short", {"score": 1})]))
    with Store(tmp_path) as store:
        store.save("edge", Checkpoint(b"1", {"a": lambda: b"A"}))
        store._query("PRAGMA max_page_count = 50")
        with pytest.raises(sqlite3.OperationalError, match="disk is full"):
            store.save("edge", large)
        assert (store.head("edge"), store.part("edge", "a")) == (b"1", b"A")
        assert store.history("edge", "short", 9) == []
        store._query("PRAGMA max_page_count = 5000")
        store.save("edge", large)
        assert store.head("edge") == b"2"


def test_history_and_removed_streams_go_after_the_retention():
    with Store(None) as store:
        for stream in ("idle", "removed", "edge"):
            store.save(stream, Checkpoint(b"old", {}, Additions([("short", {"n": 0})])))
        time.sleep(0.01)
        limit = time.time()
        store.save(
            "edge", Checkpoint(b"new", {}, Additions([("short", {"n": n}) for n in (1, 2, 3)]))
        )
        store.prune(limit, ["edge", "idle"])
        assert store.history("edge", "short", 9) == [{"n": 1}, {"n": 2}, {"n": 3}]
        assert store.history("edge", "short", 2) == [{"n": 2}, {"n": 3}]
        assert (store.head("idle"), store.head("removed")) == (b"old", None)


def test_the_state_is_private_and_has_one_user(tmp_path):
    folder = tmp_path / "state"
    with Store(folder) as store:
        store.save("edge", Checkpoint(b"1", {}))
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
        with pytest.raises(InputError, match="in use by another process"):
            Store(folder)


def spoil(folder, start):
    data = bytearray((folder / FILE).read_bytes())
    data[start : start + 2000] = b"\xa5" * 2000
    (folder / FILE).write_bytes(data)


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda folder: spoil(folder, 0), "is damaged"),
        (lambda folder: spoil(folder, 2 * 4096), "is damaged"),
        (
            lambda folder: (folder / FILE).write_bytes((folder / FILE).read_bytes()[:9000]),
            "damaged",
        ),
        (lambda folder: (folder / FILE).write_bytes(b""), "is empty"),
        (lambda folder: execute(folder, "DELETE FROM instance"), "is damaged"),
        (lambda folder: execute(folder, "PRAGMA application_id = 7"), "another program's"),
        (lambda folder: execute(folder, "PRAGMA user_version = 99"), "from a newer labelmon"),
    ],
)
def test_a_state_that_cannot_be_used_is_left_as_it_is(tmp_path, harm, words):
    with Store(tmp_path) as store:
        store.save("edge", Checkpoint(bytes(50_000), {}))
    harm(tmp_path)
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(InputError, match=words):
        Store(tmp_path)
    assert (tmp_path / FILE).read_bytes() == before


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(InputError, match="cannot keep state in"):
        Store(tmp_path / "state")
