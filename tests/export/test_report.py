import shlex
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from monitor.assessment import REASONS, Assessment
from monitor.config.overrides import study_settings
from monitor.config.settings import Settings
from monitor.detection.findings import Findings
from monitor.export.incident_text import daemon_steps, period
from monitor.export.page import render_page
from monitor.export.report import Provenance, render_fragment, render_report
from monitor.export.snapshot import Point, WindowStatus
from monitor.export.verdict import verdict
from tests.export.examples import alerting, judged, not_judged, snapshot, suspect
from tests.export.states import PAGES, RULE, replayed

FILE = Provenance("flows.csv")


def text(html):
    return Markup(html.partition("</style>")[2]).striptags()


@st.composite
def assessments(draw):
    """With any of the parts missing that can be."""
    found = draw(st.sampled_from([judged(), judged(0, reach=2), Assessment("edge", "short")]))
    found = draw(st.just(found) | st.sampled_from(list(REASONS)).map(not_judged))
    lacking = {"mislabels": None, "findings": Findings(), "start": None, "end": None}
    for name in draw(st.sets(st.sampled_from(list(lacking)))):
        found = replace(found, **{name: lacking[name]})
    return draw(st.sampled_from([found, alerting(found), alerting(found, classes=(), since=None)]))


@given(st.lists(assessments(), min_size=1, max_size=3))
def test_every_view_gives_the_verdict_and_no_placeholder(past):
    newest = past[-1]
    shown = WindowStatus(newest, tuple(map(Point.of, past)))
    for html in (
        render_page(snapshot(shown)),
        render_report(FILE, [shown]),
        render_fragment(newest),
    ):
        assert verdict(newest, 0.5).headline in text(html)
        assert not {"None", "nan"} & set(text(html).split())


def test_windows_are_named_by_what_sets_them_apart():
    statuses = [WindowStatus(replace(judged(), group=group)) for group in ("north", "south")]
    words = text(render_report(FILE, statuses)).split()
    assert {"north", "south"} <= set(words)
    assert not {"edge", "short"} & set(words)


def test_a_record_whose_own_label_is_the_likelier_is_not_shown_as_a_suspect():
    suspects = suspect(offset=1234567), replace(suspect(offset=7654321), confidence=0.3)
    found = replace(judged(), mislabels=replace(judged().mislabels, suspects=suspects))
    words = text(render_report(FILE, [WindowStatus(found)]))
    assert "1234567" in words
    assert "7654321" not in words


def test_no_more_suspects_are_counted_than_look_wrong():
    found = judged(0.6, 0.042)
    doubted = tuple(suspect(offset=at) for at in range(1050))
    found = replace(found, mislabels=replace(found.mislabels, suspects=doubted))
    assert "Download 210 suspects" in text(render_report(FILE, [WindowStatus(found)]))


def test_a_replay_opens_with_its_incident_although_its_last_window_is_good():
    words = text(render_report(FILE, [replayed()], replay=True))
    told = ["The replay found 1 incident", "swapped between dos and scan", "rows 5,001 to 8,000"]
    assert max(map(words.index, told)) < words.index("The last window") < words.index("are good")
    assert "accept" not in words


def test_a_report_says_what_was_judged_even_if_nothing_was():
    settings = study_settings(Settings(), label="verdict", seed=7)
    origin = Provenance.of("flows.csv", settings, ["replay", "my flows.csv"], 86400)
    words = text(render_report(origin, [], replay=True).replace("><", "> <"))
    for said in ("not fill one window", "label field verdict", "seed 7", "1970-01-02", "'my flows"):
        assert said in words


def test_p_values_that_cannot_be_significant_are_explained_and_not_marked():
    html = render_report(FILE, [WindowStatus(judged(resamples=9))])
    assert "With 9 resamples no p-value can reach 0.05" in text(html)
    assert 'class="marked"' not in html


@pytest.mark.parametrize("state", ["broker_down", "login_refused", "rejected"])
def test_a_stream_that_gets_no_records_is_not_told_to_wait(state):
    assert "Wait for" in text(render_page(PAGES["filling"]))
    assert "Wait for" not in text(render_page(PAGES[state]))


def test_a_fresh_verdict_on_old_records_gives_their_age():
    assert "assessed 10 s ago on records 3 h old" in text(render_page(PAGES["backlog"]))
    assert "The results are 2 h behind" in text(render_page(PAGES["backlog"]))
    assert "on records" not in text(render_page(PAGES["healthy"]))


def test_only_an_open_incident_can_be_accepted():
    def commands(incident):
        steps = daemon_steps(incident, "/etc/my labelmon.yaml")
        return [shlex.split(step.command) for step in steps if step.command]

    accept = ["labelmon", "accept", "-c", "/etc/my labelmon.yaml", "edge", "--incident", RULE.id]
    assert accept in commands(RULE)
    assert [words[1] for words in commands(replace(RULE, ended="recovered"))] == ["review", "clean"]


def test_an_incident_across_files_has_the_rows_of_each():
    incident = replace(replayed().incidents[0], offsets={"a.csv": (5001, 6000), "b.csv": (1, 80)})
    assert period(incident) == "rows 5,001 to 6,000 of a.csv and rows 1 to 80 of b.csv"
