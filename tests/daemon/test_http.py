import gzip
import http.client
import json
import socket
import ssl
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from monitor.assessment import Assessment
from monitor.config.daemon import HttpSettings
from monitor.daemon.http import connections, login
from monitor.daemon.http.server import Server
from monitor.daemon.preflight import Access
from monitor.export.snapshot import Snapshot, StreamStatus, WindowStatus
from tests.export.test_privacy import SECRETS, telling
from tests.services.certificates import Authority
from tests.services.fixtures import need
from tests.services.process import eventually, fetch

SNAPSHOT = Snapshot(0, (StreamStatus("edge", (WindowStatus(Assessment("edge", "short")),)),))


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(listen="127.0.0.1:0", **settings):
            subject = SimpleNamespace(healthy=True, ready=True, snapshot=lambda: SNAPSHOT)
            access = Access.of(HttpSettings(**settings))
            server = stack.enter_context(Server(listen, access, subject))
            server.start()
            stack.callback(server.shutdown)
            return server

        yield start


def ask(server, path, method="GET", body=None, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", server.server_address[1])) as connection:
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return SimpleNamespace(status=response.status, body=response.read(), of=response.headers)


def test_the_pages(serve):
    server = serve()
    metrics = ask(server, "/metrics?x=1")
    assert b'labelmon_judged{stream="edge",window="short"} 0' in metrics.body
    assert metrics.of["Content-Type"].startswith("text/plain; version=0.0.4")
    (assessment,) = json.loads(ask(server, "/api/v1/assessments").body)
    assert (assessment["status"], assessment["reason"]) == ("not_judged", "starting")
    page = ask(server, "/", Accept_Encoding="gzip")
    assert b"edge" in gzip.decompress(page.body)
    assert "default-src 'none'" in page.of["Content-Security-Policy"]
    assert ask(server, "/metrics", "HEAD").status == 200
    assert ask(server, "/nothing").status == 404
    assert ask(server, "/api/v1/assessments", "POST").status == 405


def test_the_probes_follow_the_daemon(serve):
    server = serve()
    server.served.ready = False
    assert [ask(server, path).status for path in ("/-/healthy", "/-/ready")] == [200, 503]


def test_the_token_guards_all_but_the_probes(serve, tmp_path):
    (tmp_path / "token").write_text("open-sesame\n")
    server = serve(bearer_token_file=tmp_path / "token")
    for path in ("/", "/metrics", "/api/v1/assessments"):
        assert ask(server, path).status == 401
        for wrong in ("Bearer", "Bearer open", "Bearer sésame", "Basic open-sesame"):
            assert ask(server, path, Authorization=wrong).status == 401
        assert ask(server, path, Authorization="Bearer open-sesame").status == 200
    assert [ask(server, path).status for path in ("/-/healthy", "/-/ready")] == [200, 200]


def test_a_login_lasts_until_it_expires_or_the_token_changes(serve, monkeypatch):
    server = serve(bearer_token="sésame &+")

    def log_in(form):
        return ask(server, "/", "POST", form, Accept="text/html")

    assert b"<form" in ask(server, "/", Accept="text/html").body
    for form, status in [("token=open", 401), ("", 401), (b"\xff", 401), ("x" * 10_000, 400)]:
        assert (log_in(form).status, log_in(form).of["Set-Cookie"]) == (status, None)
    cookie, *flags = log_in("token=s%C3%A9same+%26%2B").of["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Lax"} <= set(flags)
    assert ask(server, "/metrics", Cookie=f'odd={{"a b"}}; {cookie}').status == 200
    assert ask(server, "/metrics", Cookie=cookie.replace("=", "=9")).status == 401
    monkeypatch.setattr(login, "LIFETIME", -1)
    expired = log_in("token=s%C3%A9same+%26%2B").of["Set-Cookie"].partition(";")[0]
    assert ask(server, "/metrics", Cookie=expired).status == 401
    server.access = Access(token="another")
    assert ask(server, "/metrics", Cookie=cookie).status == 401


@pytest.mark.parametrize(
    ("listen", "token", "hidden"),
    [("0.0.0.0:0", None, True), ("0.0.0.0:0", "sesame", False), ("localhost:0", None, False)],
)
def test_an_open_port_without_a_token_shows_no_values(serve, listen, token, hidden):
    server = serve(listen, bearer_token=token)
    server.served.snapshot = telling
    for path in ("/", "/metrics", "/api/v1/assessments"):
        answer = ask(server, path, Authorization="Bearer sesame")
        assert answer.status == 200
        assert any(one.encode() in answer.body for one in SECRETS) != hidden


def test_a_window_s_suspects_can_be_downloaded(serve):
    server = serve("0.0.0.0:0")
    server.served.snapshot = telling
    (window,) = json.loads(ask(server, "/api/v1/assessments").body)
    assert window["suspects_total"] == window["alert_details"][0]["suspects_total"] == 1
    path = "/api/v1/suspects.csv?stream=edge&window=short"
    body = ask(server, f"{path}&group={window['group']}").body
    assert b"flows,3,4711" in body
    assert b"mallory" not in body
    assert ask(server, path).status == 404


def test_tls_is_served_while_another_client_stays_silent(serve, tmp_path):
    authority = need(Authority, tmp_path)
    certificate, key = authority.issue("labelmon")
    server = serve(tls_certfile=certificate, tls_keyfile=key)
    trusting = ssl.create_default_context(cafile=authority.certificate)
    with socket.create_connection(server.server_address):
        assert "labelmon_judged" in fetch(f"{server.url}metrics", context=trusting)
    with pytest.raises((OSError, http.client.HTTPException)):
        ask(server, "/metrics")


def test_slow_clients_take_a_bounded_number_of_threads_and_the_port_still_answers(serve):
    server, threads = serve(), threading.active_count()
    with ExitStack() as clients:
        for _ in range(400):
            client = clients.enter_context(socket.create_connection(server.server_address))
            client.sendall(b"GET /metrics HTTP/1.1\r\nX-Slow: ")
        assert [ask(server, path).status for path in ("/-/healthy", "/metrics")] == [200, 200]
        eventually(lambda: threading.active_count() <= threads + 128, seconds=5)


def test_a_request_that_trickles_in_is_ended(serve, monkeypatch):
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 0.3)
    with socket.create_connection(serve().server_address) as client:

        def hung_up():
            try:
                client.sendall(b"G")
            except OSError:
                return True

        eventually(hung_up, seconds=5)


def test_a_probe_is_answered_while_every_page_is_stuck(serve, monkeypatch):
    monkeypatch.setattr(connections, "MAX_PAGES", 2)
    server, entered, release = serve(), threading.Semaphore(0), threading.Event()
    server.served.snapshot = lambda: (entered.release(), release.wait(), SNAPSHOT)[-1]
    with ExitStack() as clients:
        clients.callback(release.set)
        for _ in range(2):
            client = clients.enter_context(socket.create_connection(server.server_address))
            client.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
            assert entered.acquire(timeout=20)
        assert [ask(server, path).status for path in ("/metrics", "/-/healthy")] == [503, 200]
    eventually(lambda: ask(server, "/metrics").status == 200)
