from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from monitor.assessment import REASONS, Assessment
from monitor.detection.findings import Findings
from monitor.export.page import render_page
from monitor.export.report import render_fragment, render_report
from monitor.export.snapshot import Point, WindowStatus
from monitor.export.verdict import verdict
from tests.export.examples import alerting, judged, not_judged, snapshot, status, suspect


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
    for html in (render_page(snapshot(shown)), render_report("", [shown]), render_fragment(newest)):
        assert verdict(newest, 0.5).headline in text(html)
        assert not {"None", "nan"} & set(text(html).split())


def test_windows_are_named_by_what_sets_them_apart():
    statuses = [WindowStatus(replace(judged(), group=group)) for group in ("north", "south")]
    words = text(render_report("flows.csv", statuses)).split()
    assert {"north", "south"} <= set(words)
    assert not {"edge", "short"} & set(words)


def test_a_record_whose_own_label_is_the_likelier_is_not_shown_as_a_suspect():
    suspects = suspect(offset=1234567), replace(suspect(offset=7654321), confidence=0.3)
    found = replace(judged(), mislabels=replace(judged().mislabels, suspects=suspects))
    words = text(render_report("", [WindowStatus(found)]))
    assert "1234567" in words
    assert "7654321" not in words


def test_an_alert_that_has_cleared_is_still_told():
    recovered = status(alerting(judged()))
    later = replace(Point.of(judged()), time=recovered.history[-1].time + 60)
    recovered = replace(recovered, assessment=judged(), history=(*recovered.history, later))
    told = "Alerted earlier, 07:56:00 to 08:00:00: LabelQualityDropped"
    assert told in text(render_report("flows.csv", [recovered]))
