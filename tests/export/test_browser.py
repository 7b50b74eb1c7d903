"""The page and the reports in headless Chromium. The page comes from the daemon's own server."""

import csv
import re
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from monitor.comparison.result import Comparison, Curve, LearnerFigures, Options
from monitor.daemon.http.server import Server
from monitor.daemon.preflight import Access
from monitor.export.report import Provenance, render_comparison, render_fragment, render_report
from monitor.export.snapshot import WindowStatus
from tests.export.examples import HOSTILE, alerting, hostile, judged, snapshot, status
from tests.export.states import PAGES, PAST, RULE, replayed, with_incidents

pytestmark = pytest.mark.services


@pytest.fixture
def daemon():
    daemon = SimpleNamespace(state=None, snapshot=lambda: daemon.state)
    with Server("127.0.0.1:0", Access(), daemon) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        daemon.server = server
        yield daemon
        server.shutdown()


@pytest.fixture
def show(page, daemon):
    def show(state, anchor=""):
        daemon.state = state
        page.clock.install()
        page.goto(daemon.server.url + anchor)

    return show


@pytest.fixture
def refresh(page, daemon):
    def refresh(state):
        before = page.locator("#clock").text_content()
        daemon.state = replace(state, time=daemon.state.time + 10)
        page.clock.fast_forward(10_000)
        expect(page.locator("#clock")).not_to_have_text(before)

    return refresh


def two_streams(core):
    """`edge` is healthy, and comes first unless `core` needs attention."""
    other = replace(core, assessment=replace(core.assessment, stream="core"))
    (edge,) = PAGES["healthy"].streams
    return replace(PAGES["healthy"], streams=(edge, replace(edge, name="core", windows=(other,))))


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def shows_names_as_text(page, cells, scripts=0):
    assert page.locator(cells).all_text_contents()[:3] == [n.replace("\r", "") for n in HOSTILE]
    assert page.locator("script").count() == scripts


@pytest.mark.parametrize(
    ("state", "lead", "told"),
    [
        ("healthy", "No alert is firing", "assessed 7 s ago"),
        ("notice", "No alert is firing", "src_ip 203.0.113.7"),
        ("incident", "1 open incident in edge", "97% of it has rule_id 2099999"),
        ("two_incidents", "2 open incidents in edge", "swapped between dos and scan"),
        ("past", "No alert is firing", "6 past incidents"),
        ("one_class", "No window is judged at present", "fewer than two classes"),
        ("broker_down", "Labels are not checked in edge", "Cannot reach Kafka"),
        ("rejected", "Labels are not checked in edge", "look like protobuf"),
    ],
)
def test_what_happened_is_on_the_first_screen_of_a_phone(page, show, state, lead, told):
    page.set_viewport_size({"width": 360, "height": 640})
    show(PAGES[state])
    assert page.title() == f"{lead} · labelmon"
    expect(page.get_by_text(told).first).to_be_in_viewport()
    assert fits(page)


def test_an_alert_comes_with_its_evidence(page, show):
    show(PAGES["noisy"])
    expect(page.locator(".advice")).to_be_in_viewport()
    expect(page.locator(".trend .band.alerting rect")).to_have_count(3)
    expect(page.locator(".large path.diamond")).to_have_count(7)
    expect(page.locator("tr", has_text="gnb").locator(".marked")).to_have_count(5)
    expect(page.locator(".suspects").first).to_contain_text("flows:3")
    page.get_by_text("Fields: 3 used, 2 ignored").click()
    expect(page.get_by_text("src_ip")).to_be_visible()


def test_long_names_and_the_columns_that_show_a_fault_fit_a_phone(page, show):
    names = [f"flow=From-Botnet-V42-TCP-Established-HTTP-Binary-Download-{at}" for at in range(3)]
    page.set_viewport_size({"width": 360, "height": 640})
    show(snapshot(status(judged(0.7, 0.12, names))))
    cut_off = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).length"
    assert page.locator(".scroll:has(.classes), .classes th").evaluate_all(cut_off) == 0
    expect(page.locator(".classes tbody th > bdi")).to_have_text(names)


def test_pointing_at_a_learner_picks_it_out_in_the_chart(page, show):
    show(PAGES["healthy"])
    page.get_by_text("The permutation test").click()
    page.locator("tr.c1").hover()
    expect(page.locator("g.c1").first).to_have_css("opacity", "1")
    expect(page.locator("g.c0").first).to_have_css("opacity", "0.06")


@pytest.mark.parametrize(
    ("scheme", "paper", "ink"),
    [
        ("light", "rgb(255, 255, 255)", "rgb(26, 31, 41)"),
        ("dark", "rgb(24, 28, 36)", "rgb(232, 235, 240)"),
    ],
)
def test_light_and_dark(page, show, scheme, paper, ink):
    page.emulate_media(color_scheme=scheme)
    show(PAGES["healthy"])
    expect(page.locator(".card")).to_have_css("background-color", paper)
    expect(page.locator(".card h3")).to_have_css("color", ink)


def test_among_fifty_windows_the_alerting_one_is_first_and_open(page, show):
    windows = [status(replace(judged(), group=f"sensor-{at}")) for at in range(49)]
    show(snapshot(*windows, status(replace(alerting(judged()), group="last"))))
    expect(page.locator(".badges .badge")).to_have_text(["1 alerting", "49 good"])
    expect(page.locator(".window[open] .name b")).to_have_text("short · last")
    expect(page.locator(".window").first).to_have_attribute("open", "")


def test_faults_of_the_daemon_are_shown(page, show):
    state = snapshot(status(judged()), source_up=False, source_error="wrong password")
    show(replace(state, state_error="disk full", reload_failed=True))
    expect(page.locator("main .banner")).to_contain_text(["Wrong password", "Disk full", "refused"])


def test_a_refresh_goes_on_while_text_is_selected_and_keeps_the_selection(page, show, refresh):
    show(PAGES["incident"])
    page.locator(".command").first.click()
    refresh(PAGES["two_incidents"])
    expect(page.locator("h1")).to_have_text("2 open incidents in edge")
    selected = page.evaluate("getSelection().toString()")
    assert selected == f"labelmon accept -c CONFIG.yaml edge --incident {RULE.id}"


@pytest.mark.parametrize("focus", [True, False])
def test_the_reader_keeps_their_place_when_another_stream_alerts(page, show, refresh, focus):
    show(two_streams(status(judged())))
    fields = page.locator("#stream-edge summary", has_text="Fields:")
    fields.press("Enter")
    if not focus:
        fields.blur()
    place = fields.bounding_box()
    for core, order in [(with_incidents(RULE), "core"), (status(judged()), "edge")]:
        refresh(two_streams(core))
        expect(page.locator(".stream h2").first).to_have_text(order)
        assert fields.evaluate("node => node === document.activeElement") == focus
        expect(page.locator("#stream-edge").get_by_text("src_ip")).to_be_visible()
        assert fields.bounding_box() == pytest.approx(place, abs=1)


def test_a_refreshed_page_is_the_page_that_a_reload_gives(page, show, refresh):
    def markup():
        return page.locator("main").evaluate("main => main.innerHTML").replace(' open=""', "")

    def tags(html):
        return [sorted(tag.split()) for tag in re.split("[<>]", html.replace('"', " "))]

    show(PAGES["filling"])
    for state in ("two_incidents", "past", "broker_down", "noisy"):
        refresh(PAGES[state])
        refreshed = markup()
        page.reload()
        assert tags(refreshed) == tags(markup())


def test_a_link_to_a_past_incident_survives_the_login(page, show, daemon):
    daemon.server.access = Access(token="open sesame")
    show(PAGES["past"], f"#incident-{PAST[0].id}")
    for token, answer in [("wrong", "That is not the token"), ("open sesame", PAST[0].id)]:
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text(answer).first).to_be_in_viewport()
    daemon.server.access = Access(token="a new one")
    page.clock.fast_forward(10_000)
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_link_to_an_unknown_incident_says_so(page, show):
    show(PAGES["healthy"], "#incident-gone")
    expect(page.get_by_role("status")).to_contain_text("not listed")


def test_a_report_holds_all_the_suspects_of_an_incident(page):
    page.set_content(render_report(Provenance("flows.csv"), [replayed()], replay=True))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download 642 suspects").click()
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert len({row["record"] for row in rows}) == 642


def test_the_page_says_when_the_daemon_stops_answering(page, show, daemon):
    show(PAGES["healthy"])
    expect(page.get_by_role("alert")).to_be_hidden()
    daemon.server.shutdown()
    daemon.server.server_close()
    page.clock.fast_forward(10_000)
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    expect(page).to_have_title("No answer · labelmon")
    expect(page.get_by_text("assessed 7 s ago")).to_be_hidden()


def test_names_stay_text_in_the_page(page, show):
    page.set_viewport_size({"width": 360, "height": 640})
    show(snapshot(status(hostile()), source_error=HOSTILE[0], partitions=HOSTILE))
    shows_names_as_text(page, ".classes tbody th > bdi", scripts=1)
    assert fits(page)


def test_names_stay_text_in_a_report(page):
    page.set_content(
        render_report(Provenance(HOSTILE[0]), [status(hostile()), WindowStatus(judged())])
    )
    shows_names_as_text(page, ".classes tbody th > bdi")
    assert page.title().startswith(HOSTILE[0])
    expect(page.locator(".plot.large")).to_have_count(2)


def test_a_comparison_has_curves_tables_and_matrices(page):
    rates = dict.fromkeys(HOSTILE, 0.875)
    curves = dict.fromkeys(HOSTILE, Curve((0, 0.25, 1), (0, 1, 1)))
    matrix = ((8, 2, 0), (0, 10, 0), (1, 0, 9))
    figures = LearnerFigures(rates, rates, rates, 0.9, 0.85, matrix, curves, 1.5, {"k": HOSTILE[0]})
    learners = {"knn": figures, "rf": figures}
    comparison = Comparison(
        dict.fromkeys(HOSTILE, 10), ("bytes",), 10, Options(grid=True), learners, {"svm": "broke"}
    )
    page.set_content(render_comparison(Provenance("flows.csv"), comparison))
    shows_names_as_text(page, ".matrix tbody th > bdi")
    expect(page.locator(".roc path")).to_have_count(6)
    # The curve reaches the top at a false positive rate of a quarter, off the diagonal.
    passes = "(path, [x, y]) => path.isPointInStroke({x, y})"
    curve = page.locator(".roc path").first
    assert [curve.evaluate(passes, at) for at in ([12.5, 50], [50, 0], [50, 50])] == [1, 1, 0]
    expect(page.locator(".curves").last.locator(".swatch")).to_have_text(["knn 0.875", "rf 0.875"])
    shades = (
        page.locator(".matrix")
        .first.locator("td")
        .evaluate_all("cells => cells.map(cell => getComputedStyle(cell).backgroundColor)")
    )
    assert len({shades[1], shades[2], shades[6]}) == 3  # a fifth, none and a tenth of the row
    expect(page.locator(".matrix tbody tr").first.locator("td")).to_have_text(["8", "2", "0"])
    expect(page.locator(".failure")).to_contain_text("svm")


def test_a_fragment_leaves_the_notebook_around_it_alone(page):
    def style(selector):
        return page.locator(selector).evaluate("cell => getComputedStyle(cell).padding")

    notebook = "<table><tr><td id=theirs class=card>1</td></tr></table>"
    page.set_content(notebook)
    before = style("#theirs")
    page.set_content(notebook + render_fragment(judged()))
    assert style("#theirs") == before != style(".p-values td >> nth=0")
    expect(page.get_by_role("heading", name="Labels are good")).to_be_visible()
    expect(page.get_by_role("img", name="Permutation chart")).to_be_visible()
