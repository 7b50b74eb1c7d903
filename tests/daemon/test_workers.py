import os
import time
from contextlib import closing

import pytest

from monitor.config.settings import Settings
from monitor.daemon.batteries.workers import WorkerLostError, Workers


@pytest.fixture
def restarts():
    return []


@pytest.fixture
def workers(restarts):
    pool = Workers(2, lambda: restarts.append(time.time()))
    yield pool
    pool.close()


def test_results_and_errors_come_from_a_process_with_one_blas_thread(workers, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "16")
    assert workers.submit(os.getpid).result() != os.getpid()
    assert workers.submit(os.getenv, "OPENBLAS_NUM_THREADS").result() == "1"
    with pytest.raises(ValueError, match="invalid literal"):
        workers.submit(int, "x", base=10).result()


@pytest.mark.parametrize(
    ("cores", "group_by", "workers", "count", "lowered"),
    [(2, None, None, 1, False), (2, "tenant", None, 2, True), (2, None, 3, 3, True)],
)
def test_workers_that_have_every_core_give_way(cores, group_by, workers, count, lowered):
    settings = Settings(workers=workers, streams=[{"name": "edge", "group_by": group_by}])
    with closing(Workers.of(settings, cores, on_restart=print)) as pool:
        processes = {pool.submit(os.getpid).result() for _ in range(10)}
        assert (len(processes), pool.submit(os.nice, 0).result() > os.nice(0)) == (count, lowered)


def test_a_task_that_kills_its_worker_twice_fails_alone(workers, restarts):
    fatal, others = workers.submit(os._exit, 9), [workers.submit(abs, -n) for n in range(5)]
    with pytest.raises(WorkerLostError, match="status 9"):
        fatal.result()
    assert [future.result() for future in others] == list(range(5))
    assert len(restarts) == 2


def test_tasks_end_with_their_lease(workers):
    with workers.lease() as executor:
        hung = [executor.submit(time.sleep, 3600) for _ in range(3)]
        while not hung[0].running():
            time.sleep(0.01)
    assert all(isinstance(future.exception(60), WorkerLostError) for future in hung)
    assert workers.submit(abs, -1).result(60) == 1
