"""Who may read the port: a program that sends the token, or a browser that has logged in."""

import hmac
from dataclasses import dataclass, field
from email.message import Message

LIFETIME = 7 * 86400
"""Seconds for which a browser stays logged in. A new token ends every login at once."""


@dataclass(frozen=True)
class Login:
    """The cookie is an expiry time signed with the token, so the daemon keeps no sessions."""

    token: str = field(repr=False)

    def is_token(self, given: bytes) -> bool:
        return hmac.compare_digest(given, self.token.encode())

    def admits(self, headers: Message, now: float) -> bool:
        scheme, _, given = headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.is_token(given.encode("latin-1"))
        # `http.cookies` drops all of them if another program on this host has set an odd one.
        cookies = dict(
            one.strip().partition("=")[::2] for one in headers.get("Cookie", "").split(";")
        )
        expiry, _, signature = cookies.get(self._name, "").partition(".")
        signed = hmac.compare_digest(signature.encode(), self._sign(expiry).encode())
        return signed and now < int(expiry)

    def cookie(self, now: float, secure: bool) -> str:
        """`Lax` lets a link in a notification arrive logged in."""
        expiry = str(int(now) + LIFETIME)
        flags = f"Max-Age={LIFETIME}; Path=/; HttpOnly; SameSite=Lax" + "; Secure" * secure
        return f"{self._name}={expiry}.{self._sign(expiry)}; {flags}"

    @property
    def _name(self) -> str:
        """Cookies ignore ports, so two daemons on one host would otherwise log each other out."""
        return f"labelmon-{hmac.digest(self.token.encode(), b'name', 'sha256')[:4].hex()}"

    def _sign(self, expiry: str) -> str:
        return hmac.digest(self.token.encode(), f"login until {expiry}".encode(), "sha256").hex()
