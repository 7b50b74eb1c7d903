"""The HTTP port. It only reads: nothing that it serves changes the daemon."""

import gzip
import ipaddress
import json
import logging
import socket
import socketserver
import ssl
import sys
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Protocol, TypeVar
from urllib.parse import parse_qsl, quote

from monitor.config.daemon import split_address
from monitor.daemon.http import incidents
from monitor.daemon.http.connections import Connections
from monitor.daemon.http.login import Login
from monitor.daemon.preflight import Access
from monitor.errors import InputError
from monitor.export.metrics import render_metrics
from monitor.export.page import CONTENT_SECURITY_POLICY, render_login, render_page
from monitor.export.privacy import Redaction
from monitor.export.snapshot import Snapshot
from monitor.export.suspects import likeliest, suspects_csv
from monitor.state.incidents import IncidentTable

SUSPECTS = 50
_HTML = "text/html; charset=utf-8"
_LOGIN_DIGITS = 4
"""A login form has fewer than 10,000 bytes."""
_log = logging.getLogger(__name__)
T = TypeVar("T")


class Served(Protocol):
    """What is served. None of this may wait for Kafka or the battery, nor any but `incidents` for
    the disk."""

    @property
    def incidents(self) -> IncidentTable: ...

    @property
    def healthy(self) -> bool: ...

    @property
    def ready(self) -> bool: ...

    def snapshot(self) -> Snapshot: ...


def _render_assessments(snapshot: Snapshot) -> bytes:
    windows = [window for stream in snapshot.streams for window in stream.windows]
    return json.dumps([window.assessment.to_json(SUSPECTS) for window in windows]).encode()


_PAGES: dict[str, tuple[str, Callable[[Snapshot], bytes]]] = {
    "/": (_HTML, lambda snapshot: render_page(snapshot).encode()),
    "/metrics": ("text/plain; version=0.0.4; charset=utf-8", render_metrics),
    "/api/v1/assessments": ("application/json", _render_assessments),
}


class Server(socketserver.ThreadingTCPServer):
    """Takes the port when it is made, and answers from `start` on."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, listen: str, access: Access, served: Served) -> None:
        self.access, self.served = access, served
        self.connections, self.redaction = Connections(), Redaction()
        host, port = split_address(listen)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise InputError(
                f"cannot listen on {listen}: {error.strerror}. "
                "Stop what is using it, or set `listen` to another address"
            ) from None
        self._host = listen.rpartition(":")[0]

    @property
    def url(self) -> str:
        return f"{'https' if self.access.tls else 'http'}://{self._host}:{self.server_address[1]}/"

    def shown(self, result: T) -> T:
        """All that is served passes here first. A port that anyone on the network can read shows
        no value of any record."""
        local = ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback
        return result if local or self.access.token else self.redaction(result)

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=(0.2,), name="http", daemon=True).start()

    def get_request(self) -> tuple[Any, Any]:
        connection, address = super().get_request()
        if tls := self.access.tls:
            # The handshake comes with the first read, so a silent client holds only its own thread.
            connection = tls.wrap_socket(connection, True, do_handshake_on_connect=False)
        self.connections.add(connection)
        return connection, address

    def service_actions(self) -> None:
        self.connections.end_overdue()

    def shutdown_request(self, request: Any) -> None:
        self.connections.remove(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        error = sys.exception()
        if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError):
            _log.warning("A client failed at TLS: %s", error.reason)
        elif not isinstance(error, OSError):  # which is a client that went away
            _log.exception("A request failed")


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        path, served = self.path.partition("?")[0], self.server.served
        if path in ("/-/healthy", "/-/ready"):
            well = served.healthy if path == "/-/healthy" else served.ready
            self._answer(HTTPStatus.OK if well else HTTPStatus.SERVICE_UNAVAILABLE)
        elif not self._authorised():
            self._refuse()
        elif not self.server.connections.begin_page(self.connection):
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE, headers={"Retry-After": "1"})
        elif path in _PAGES:
            kind, render = _PAGES[path]
            body, headers = render(self.server.shown(served.snapshot())), {"Content-Type": kind}
            if "gzip" in self.headers.get("Accept-Encoding", ""):
                body, headers["Content-Encoding"] = gzip.compress(body, 1), "gzip"
            self._answer(HTTPStatus.OK, body, headers)
        elif path == "/api/v1/suspects.csv":
            self._answer_suspects(self.server.shown(served.snapshot()))
        elif found := incidents.PATHS.fullmatch(path):
            query, shown = self.path.partition("?")[2], self.server.shown
            text, kind, status = incidents.reply(
                found[1], query, served.incidents, served.snapshot(), shown
            )
            self._answer(status, text.encode(errors="replace"), {"Content-Type": kind})
        else:
            self._answer(HTTPStatus.NOT_FOUND)

    do_HEAD = do_GET  # noqa: N815

    def do_POST(self) -> None:
        """The login form, which comes back to the address that was asked for."""
        token, length = self.server.access.token, self.headers.get("Content-Length", "")
        if token is None:
            self._answer(HTTPStatus.METHOD_NOT_ALLOWED, headers={"Allow": "GET, HEAD"})
        elif not (length.isdecimal() and len(length) <= _LOGIN_DIGITS):
            self._answer(HTTPStatus.BAD_REQUEST)
        elif Login(token).is_token(self._posted_token(int(length))):
            cookie = Login(token).cookie(time.time(), secure=self.server.access.tls is not None)
            # Relative, so that it holds behind a proxy that adds a prefix to the path.
            back = f"./{quote(self.path.partition('?')[0].rpartition('/')[2], safe='%')}"
            self._answer(HTTPStatus.SEE_OTHER, headers={"Location": back, "Set-Cookie": cookie})
        else:
            self._refuse()

    def _answer_suspects(self, snapshot: Snapshot) -> None:
        """Those of the newest assessment of the window that the query names."""
        query = dict(parse_qsl(self.path.partition("?")[2]))
        wanted = tuple(query.get(part) for part in ("stream", "window", "group"))
        for one in (window.assessment for stream in snapshot.streams for window in stream.windows):
            if (one.stream, one.window, one.group) == wanted:
                body = suspects_csv(likeliest(one)).encode(errors="replace")
                return self._answer(
                    HTTPStatus.OK, body, {"Content-Type": "text/csv; charset=utf-8"}
                )
        return self._answer(HTTPStatus.NOT_FOUND)

    def _posted_token(self, length: int) -> bytes:
        form = dict(parse_qsl(self.rfile.read(length).decode("latin-1")))
        return form.get("token", "").strip().encode()

    def _authorised(self) -> bool:
        token = self.server.access.token
        return token is None or Login(token).admits(self.headers, time.time())

    def _refuse(self) -> None:
        """A browser gets the login form."""
        body, headers = None, {"WWW-Authenticate": "Bearer"}
        if "text/html" in self.headers.get("Accept", ""):
            body, headers["Content-Type"] = render_login(self.command == "POST").encode(), _HTML
        self._answer(HTTPStatus.UNAUTHORIZED, body, headers)

    def _answer(
        self, status: HTTPStatus, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> None:
        body = f"{status.phrase}\n".encode() if body is None else body
        usual = {
            "Content-Type": "text/plain; charset=utf-8",
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
            "Content-Security-Policy": CONTENT_SECURITY_POLICY,
            "X-Content-Type-Options": "nosniff",
        }
        self.send_response(status)
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def version_string(self) -> str:
        return "labelmon"

    def log_message(self, format: str, *arguments: Any) -> None:
        pass
