"""Tokens for OAUTHBEARER: from an endpoint with client credentials, or from a file."""

import logging
import re
import ssl
import threading
import time
from urllib.parse import quote, urlencode

from kafka.net.sasl.oauth import AbstractTokenProvider

from monitor.config.kafka import KafkaSettings
from monitor.config.secrets import hide_secrets, read_secret
from monitor.config.tls import tls_context
from monitor.errors import InputError
from monitor.sources.web import basic_login, request

RENEW_AFTER = 0.7
"""The share of its lifetime after which a token is replaced. kafka-python logs in again when 85%
of what the broker granted has passed, and must then get a newer one."""

_log = logging.getLogger(__name__)


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """The client asks for a token at each login, from its own thread."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._name = f"the token endpoint {hide_secrets(settings.sasl_oauth_url)}"
        self._tls = tls_context(
            ssl.Purpose.SERVER_AUTH, None, None, cafile=settings.sasl_oauth_cafile
        )
        self._lock = threading.Lock()
        self._token, self._renew_at, self._expires_at = "", 0.0, 0.0

    def token(self) -> str:
        if saved := read_secret(None, self._settings.sasl_oauth_token_file):
            return saved
        with self._lock:
            if (now := time.time()) >= self._renew_at:
                try:
                    self._token, lifetime = self._request()
                    self._renew_at, self._expires_at = now + RENEW_AFTER * lifetime, now + lifetime
                except InputError as error:
                    if time.time() >= self._expires_at:
                        raise
                    _log.warning("The token could not be renewed yet: %s", error)
            return self._token

    def extensions(self) -> dict[str, str]:
        return self._settings.sasl_oauth_extensions

    def _request(self) -> tuple[str, float]:
        """A token and its lifetime in seconds, which is 0 if the endpoint does not tell."""
        own = self._settings
        secret = read_secret(own.sasl_password, own.sasl_password_file)
        login = basic_login(quote(own.sasl_username or "", safe=""), quote(secret or "", safe=""))
        form = urlencode({"grant_type": "client_credentials", **own.sasl_oauth_parameters})
        content = "application/x-www-form-urlencoded", form.encode()
        try:
            answer = request(own.sasl_oauth_url or "", self._tls, login, content)
        except OSError as error:
            raise InputError(f"cannot reach {self._name}: {error}") from None
        token, lifetime = answer.get("access_token"), str(answer.get("expires_in"))
        if answer.status != 200 or not isinstance(token, str):
            code = re.fullmatch(r"[a-z_]{1,40}", str(answer.get("error")))
            raise InputError(
                f"{self._name} gave no token ({code[0] if code else 'status'} {answer.status}): "
                "check sasl_username, the password and sasl_oauth_parameters"
            )
        return token, float(lifetime) if re.fullmatch(r"\d+(\.\d+)?", lifetime) else 0
