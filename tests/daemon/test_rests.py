"""How long a learner that missed the deadline is left out."""

from monitor.assessment import Assessment
from monitor.battery.tasks import LATE
from monitor.config.settings import Settings
from monitor.daemon.rests import Rests

ADDED = [{"name": name, "path": "sklearn.dummy.DummyClassifier"} for name in ("one", "two")]


def rests_after(now=0, rests=None, **failures):
    rests = rests or Rests(Settings(battery={"extra": ADDED}, deadline="10s"))
    rests.note(Assessment("edge", "short", failures=failures), now)
    return rests


def test_each_miss_in_a_row_doubles_the_rest_up_to_a_limit():
    rests, now = None, 0
    for seconds in (60, 120, 240, 480, 960, 1440, 1440):
        rests = rests_after(now, rests, one=LATE)
        rests_after(now, rests, **rests.left_out(now))
        now += seconds
        assert (list(rests.left_out(now - 1)), list(rests.left_out(now))) == (["one"], [])


def test_learners_return_one_at_a_time():
    rests = rests_after(one=LATE, two=LATE)
    (waiting,) = rests.left_out(60)
    (returned,) = {"one", "two"} - {waiting}
    assert list(rests_after(70, rests, **{returned: LATE}).left_out(70)) == [returned]


def test_nobody_is_blamed_when_the_time_ran_out_earlier():
    assert not rests_after(one=LATE, knn=LATE).left_out(0)
