"""One request to a service that answers in JSON: a schema registry or a token endpoint."""

import base64
import http.client
import json
import ssl
import urllib.error
import urllib.request
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

TIMEOUT = 5.0
_MAX_ANSWER = 1 << 23


class Response(NamedTuple):
    status: int
    body: Any
    """None if it is no JSON."""

    def get(self, key: str) -> Any:
        return self.body.get(key) if isinstance(self.body, dict) else None


def basic_login(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def request(
    url: str,
    tls: ssl.SSLContext | None,
    authorization: str | None,
    content: tuple[str, bytes] | None = None,
) -> Response:
    """A GET, or with `content` (its type and its bytes) a POST. Raises `OSError` if there is no
    answer. A login in the URL is used unless there is another."""
    parts = urlsplit(url)
    if parts.username and not authorization:
        authorization = basic_login(unquote(parts.username), unquote(parts.password or ""))
    try:
        asked = urllib.request.Request(
            parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        )
        if content:
            asked.add_header("Content-Type", content[0])
            asked.data = content[1]
        if authorization:  # a redirect to another host must not get it
            asked.add_unredirected_header("Authorization", authorization)
        try:
            response = urllib.request.urlopen(asked, timeout=TIMEOUT, context=tls)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            status, text = response.status, response.read(_MAX_ANSWER)
    except urllib.error.URLError as error:
        raise OSError(str(error.reason)) from None
    except (http.client.HTTPException, ValueError) as error:  # their text may quote a header
        raise OSError(f"no valid HTTP exchange: {type(error).__name__}") from None
    try:
        return Response(status, json.loads(text))
    except (ValueError, RecursionError):
        return Response(status, None)
