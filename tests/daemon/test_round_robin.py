"""Who waits for whom in the daemon."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import time_machine

from monitor.config.settings import Settings
from monitor.daemon import service
from monitor.daemon.signals import Signals
from monitor.sources.live import Delivery, SourceStatus
from monitor.state.store import Store
from tests.flows import chunk_of
from tests.services.daemon import QUICK_BATTERY
from tests.services.process import eventually
from tests.state.traffic import SWAPPED, site_step


def flows(step, names=None):
    """One pane of 300 records."""
    return site_step(step, names)[::2]


class Source:
    def __init__(self):
        self.status, self.unread, self.read = SourceStatus(up=True), [], 0

    def poll(self, *arguments, **options):
        if not self.unread:
            time.sleep(0.01)
            return Delivery()
        records = self.unread.pop(0)
        self.read += len(records)
        return Delivery([chunk_of(records, [time.time()] * len(records), self.read - len(records))])

    def commit(self, *saved):
        pass

    def close(self):
        pass


class RationedWorkers:
    """Each piece of work needs a permit."""

    def __init__(self, permits):
        self.permits = threading.Semaphore(permits)

    def lease(self):
        self.permits.acquire()
        return ThreadPoolExecutor(1)

    def close(self):
        self.permits.release(10_000)


@contextmanager
def running(monkeypatch, permits):
    """A daemon with the streams `large`, which has groups, and `small`."""
    workers, sources = RationedWorkers(permits), {"large": Source(), "small": Source()}
    monkeypatch.setattr(service.Workers, "of", lambda *arguments: workers)
    common = {"windows": [{"size": 300, "step": 300}]}
    streams = [common | {"name": "large", "group_by": "sensor"}, common | {"name": "small"}]
    settings = Settings(listen="127.0.0.1:0", battery=QUICK_BATTERY, streams=streams)

    def shown(name):
        (stream,) = (one for one in daemon.snapshot().streams if one.name == name)
        return [window.assessment for window in stream.windows]

    with Store(None) as store:
        daemon = service.Daemon(settings, store, lambda stream, *resume: sources[stream.name])
        with daemon:
            yield sources, shown, workers.permits


def in_groups(count, step):
    return [flow | {"sensor": f"s{group}"} for group in range(count) for flow in flows(step)]


def test_an_alert_waits_for_no_battery(monkeypatch):
    with running(monkeypatch, permits=0) as (sources, shown, _):
        sources["large"].unread.append(in_groups(5, 0))
        sources["small"].unread += [flows(step, step > 7 and SWAPPED) for step in range(12)]
        eventually(lambda: shown("small")[0].findings.alerts)
        assert not any(one.judged for one in shown("large") + shown("small"))


def test_streams_and_then_their_tracks_take_turns_at_the_battery(monkeypatch):
    def judged(name):
        return [one.group for one in shown(name) if one.judged]

    with running(monkeypatch, permits=0) as (sources, shown, permits):
        sources["small"].unread.append(flows(0)[:1])
        sources["large"].unread.append(in_groups(6, 0))
        eventually(lambda: len(shown("large")) == 6)
        sources["small"].unread.append(flows(0)[1:])
        eventually(lambda: not sources["small"].unread)
        permits.release(4)
        eventually(lambda: judged("small") and len(judged("large")) == 3)

        sources["large"].unread += [in_groups(6, 1), []]  # all are due again
        eventually(lambda: not sources["large"].unread)
        permits.release(3)
        eventually(lambda: len(judged("large")) == 6)


def test_a_clock_that_steps_back_pauses_nothing(monkeypatch):
    with running(monkeypatch, permits=100) as (sources, shown, _):
        sources["small"].unread.append(flows(0))
        eventually(lambda: shown("small")[0].judged)
        with time_machine.travel(time.time() - 3600):
            sources["small"].unread.append(flows(1))
            eventually(lambda: shown("small")[0].records_seen == 600)


@pytest.fixture
def signals():
    numbers = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    handlers = {number: signal.getsignal(number) for number in numbers}
    yield Signals()
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.mark.parametrize("last", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_stop_goes_before_reloads_and_many_reloads_are_one(signals, last):
    for number in [signal.SIGHUP] * 100 + [last]:
        signal.raise_signal(number)
    assert (signals.wait(1), signals.wait(0)) == (last, None)
