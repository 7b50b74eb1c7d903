"""The page and the reports in headless Chromium. The page comes from the daemon's own server."""

import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from monitor.comparison.result import Comparison, Curve, Options, Standing
from monitor.daemon.http import Server
from monitor.export.report import render_comparison, render_fragment, render_report
from monitor.export.snapshot import WindowStatus
from tests.export.examples import HOSTILE, STATES, alerting, hostile, judged, snapshot, status
from tests.services.fixtures import need
from tests.services.process import find_tool

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def browser():
    program = need(find_tool, "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """It fails the test on a dialog, a script error, a refused style or an outside request."""
    page, faults = browser.new_page(), []
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
    page.route(
        lambda url: not url.startswith("http://127.0.0.1:"),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def daemon():
    daemon = SimpleNamespace(state=None, snapshot=lambda: daemon.state)
    with Server("127.0.0.1:0", SimpleNamespace(tls=None, token=None), daemon) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        daemon.server = server
        yield daemon
        server.shutdown()


@pytest.fixture
def show(page, daemon):
    def show(state):
        daemon.state = state
        page.clock.install()
        page.goto(daemon.server.url)

    return show


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def shows_names_as_text(page, cells, scripts=0):
    assert page.locator(cells).all_text_contents()[:3] == [n.replace("\r", "") for n in HOSTILE]
    assert page.locator("script").count() == scripts


@pytest.mark.parametrize(
    ("state", "headline", "score"),
    [
        ("healthy", "Labels are good", "0.97"),
        ("alerting", "Label quality has dropped", "0.70"),
        ("not_judged", "Not judged: fewer than two classes have enough records", "\N{EN DASH}"),
        ("just_started", "Not judged: no window has been assessed yet", "\N{EN DASH}"),
    ],
)
def test_the_verdict_is_on_the_first_screen_of_a_phone(page, show, state, headline, score):
    page.set_viewport_size({"width": 360, "height": 640})
    show(STATES[state])
    expect(page.get_by_role("heading", name=headline, exact=True)).to_be_in_viewport()
    expect(page.locator(".score b")).to_have_text(score)
    assert fits(page)


def test_an_alert_comes_with_its_evidence(page, show):
    show(STATES["alerting"])
    assert page.title() == "1 alerting · labelmon"
    expect(page.locator(".advice")).to_be_in_viewport()
    expect(page.locator(".trend .band.alerting rect")).to_have_count(3)
    expect(page.locator(".large path.diamond")).to_have_count(7)
    expect(page.locator("tr", has_text="gnb").locator(".marked")).to_have_count(5)
    expect(page.locator(".suspects").first).to_contain_text("flows:3")
    page.get_by_text("Fields: 3 used, 2 ignored").click()
    expect(page.get_by_text("src_ip")).to_be_visible()


def test_pointing_at_a_learner_picks_it_out_in_the_chart(page, show):
    show(STATES["healthy"])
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
    show(STATES["healthy"])
    expect(page.locator(".card")).to_have_css("background-color", paper)
    expect(page.locator(".card h3")).to_have_css("color", ink)


def test_among_fifty_windows_the_alerting_one_is_first_and_open(page, show):
    windows = [status(replace(judged(), group=f"sensor-{at}")) for at in range(49)]
    show(snapshot(*windows, status(replace(alerting(judged()), group="last"))))
    expect(page.locator(".tally .badge")).to_have_text(["1 alerting", "49 good"])
    expect(page.locator(".card[open] .name b")).to_have_text("short · last")
    expect(page.locator(".card").first).to_have_attribute("open", "")


def test_faults_of_the_daemon_are_shown(page, show):
    state = snapshot(status(judged()), source_up=False, source_error="wrong password")
    show(replace(state, state_error="disk full", reload_failed=True))
    expect(page.locator("main .banner")).to_contain_text(["disk full", "refused", "wrong password"])


def test_a_refresh_keeps_what_the_reader_opened(page, show, daemon):
    show(STATES["healthy"])
    page.get_by_text("Fields: 3 used").click()
    daemon.state = STATES["alerting"]
    page.clock.fast_forward(10_000)
    expect(page.locator(".card h3")).to_have_text("Label quality has dropped")
    expect(page.get_by_text("src_ip")).to_be_visible()


def test_the_page_says_when_the_daemon_stops_answering(page, show, daemon):
    show(STATES["healthy"])
    expect(page.get_by_role("alert")).to_be_hidden()
    daemon.server.shutdown()
    daemon.server.server_close()
    page.clock.fast_forward(10_000)
    expect(page.get_by_role("alert")).to_contain_text("out of date")


def test_names_stay_text_in_the_page(page, show):
    page.set_viewport_size({"width": 360, "height": 640})
    show(snapshot(status(hostile()), source_error=HOSTILE[0], partitions=HOSTILE))
    shows_names_as_text(page, ".classes tbody th", scripts=1)
    assert fits(page)


def test_names_stay_text_in_a_report(page):
    page.set_content(render_report(HOSTILE[0], [status(hostile()), WindowStatus(judged())]))
    shows_names_as_text(page, ".classes tbody th")
    assert page.title().startswith(HOSTILE[0])
    expect(page.get_by_role("img", name="Permutation chart")).to_have_count(2)


def test_a_comparison_has_curves_tables_and_matrices(page):
    rates = dict.fromkeys(HOSTILE, 0.875)
    curves = dict.fromkeys(HOSTILE, Curve((0, 0.25, 1), (0, 1, 1)))
    matrix = ((8, 2, 0), (0, 10, 0), (1, 0, 9))
    standing = Standing(rates, rates, rates, 0.9, 0.85, matrix, curves, 1.5, {"k": HOSTILE[0]})
    learners = {"knn": standing, "rf": standing}
    comparison = Comparison(
        dict.fromkeys(HOSTILE, 10), ("bytes",), 10, Options(grid=True), learners, {"svm": "broke"}
    )
    page.set_content(render_comparison("flows.csv", comparison))
    shows_names_as_text(page, ".matrix tbody th")
    expect(page.locator(".roc path")).to_have_count(6)
    expect(page.locator(".roc path").first).to_have_attribute("d", "M0 100h0L25 0L100 0")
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
