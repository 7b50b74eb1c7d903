"""How long a learner that missed the deadline is left out."""

from monitor.assessment import Assessment
from monitor.battery.tasks import LATE
from monitor.config.settings import Settings
from monitor.daemon.batteries.backoff import BackOff

ADDED = [{"name": name, "path": "sklearn.dummy.DummyClassifier"} for name in ("one", "two")]


def backoff_after(now=0, backoff=None, **failures):
    backoff = backoff or BackOff(Settings(battery={"extra": ADDED}, deadline="10s"))
    backoff.note(Assessment("edge", "short", failures=failures), now)
    return backoff


def test_each_miss_in_a_row_doubles_the_pause_up_to_a_limit():
    backoff, now = None, 0
    for seconds in (60, 120, 240, 480, 960, 1440, 1440):
        backoff = backoff_after(now, backoff, one=LATE)
        backoff_after(now, backoff, **backoff.left_out(now))
        now += seconds
        assert (list(backoff.left_out(now - 1)), list(backoff.left_out(now))) == (["one"], [])


def test_learners_return_one_at_a_time():
    backoff = backoff_after(one=LATE, two=LATE)
    (waiting,) = backoff.left_out(60)
    (returned,) = {"one", "two"} - {waiting}
    assert list(backoff_after(70, backoff, **{returned: LATE}).left_out(70)) == [returned]


def test_nobody_is_blamed_when_the_time_ran_out_earlier():
    assert not backoff_after(one=LATE, knn=LATE).left_out(0)
