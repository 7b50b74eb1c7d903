"""Settings for reaching Kafka."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from monitor.config.base import Duration, Section, Url, shaped
from monitor.config.secrets import require_one_form

Server = Annotated[str, shaped(r"(\[[\w:.%]+\]|[\w.-]+)(:\d{1,5})?", "HOST:PORT, with no scheme")]
Topic = Annotated[str, shaped(r"[A-Za-z0-9._-]{1,249}", "a name of letters, digits, . _ and -")]
Mechanism = Literal[
    "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM", "GSSAPI"
]

_PASSWORD = ("sasl_username", "sasl_password")
_USED = {
    "OAUTHBEARER": (*_PASSWORD, "sasl_oauth_"),
    "AWS_MSK_IAM": (),
    "GSSAPI": ("sasl_kerberos_",),
}
"""How the names of a mechanism's settings begin, where it takes more or less than a password."""


def split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


class KafkaSettings(Section):
    bootstrap_servers: tuple[Server, ...] = Field(min_length=1)
    """Brokers to ask first, each as `host:port`."""
    topics: tuple[Topic, ...] = Field(min_length=1)
    """Topics of flow records. One that does not exist yet is waited for."""
    group_id: str | None = Field(None, min_length=1)
    """Instances in one consumer group share the partitions. Unset: `labelmon-<stream>`."""
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """Whether to use TLS (`SSL`), a login (`SASL_PLAINTEXT`) or both (`SASL_SSL`)."""
    sasl_mechanism: Mechanism | None = None
    """How to log in."""
    sasl_username: str | None = None
    """The user to log in as. With OAUTHBEARER, the client id."""
    sasl_password: SecretStr | None = None
    """The user's password. With OAUTHBEARER, the client secret."""
    sasl_password_file: Path | None = None
    """A file that holds the password. It is read again for each new connection."""
    sasl_oauth_url: Url | None = None
    """The endpoint that gives tokens for client credentials."""
    sasl_oauth_parameters: dict[str, str] = Field(default_factory=dict)
    """Further parameters of the request for a token, such as `scope` or `audience`."""
    sasl_oauth_cafile: Path | None = None
    """The authorities that may sign the endpoint's certificate, as PEM. Unset: the system's."""
    sasl_oauth_token_file: Path | None = None
    """Instead of an endpoint: a file in which another program keeps a valid token."""
    sasl_oauth_extensions: dict[str, str] = Field(default_factory=dict)
    """Sent to the broker with the token, such as `logicalCluster`."""
    sasl_kerberos_service_name: str | None = None
    """The first part of the brokers' principal. Unset: `kafka`."""
    sasl_kerberos_domain_name: str | None = None
    """The host in the brokers' principal. Unset: each broker's own name."""
    ssl_cafile: Path | None = None
    """The authorities that may sign a broker's certificate, as PEM. Unset: the system's."""
    ssl_check_hostname: bool = True
    """Whether a broker's certificate must name the broker."""
    ssl_certfile: Path | None = None
    """The client's certificate for mutual TLS, as PEM."""
    ssl_keyfile: Path | None = None
    """That certificate's key, unless it is in the same file."""
    ssl_password: SecretStr | None = None
    """The password of that key."""
    ssl_password_file: Path | None = None
    """A file that holds the key's password."""
    options: dict[str, str | bool | int | float] = Field(default_factory=dict)
    """Further options of kafka-python's clients, such as `client_rack` or `proxy_url`."""
    max_lag: int = Field(1_000_000, ge=1)
    """A lag of more records than this is skipped, and counted, unless it is shrinking."""
    lag_patience: Duration = timedelta(minutes=5)
    """How long a lag over the limit is watched to see whether it shrinks."""

    _split_text = field_validator("bootstrap_servers", "topics", mode="before")(split_commas)

    @model_validator(mode="after")
    def _consistent_security(self) -> Self:
        """Settings that the protocol would ignore are refused: their author expects protection."""
        given = [name for name, value in self if value not in (None, {}, True, False)]
        for part, protocols in (("SASL", "SASL_SSL or SASL_PLAINTEXT"), ("SSL", "SSL or SASL_SSL")):
            unused = [name for name in given if name.startswith(part.lower())]
            if unused and part not in self.security_protocol:
                raise ValueError(f"{unused[0]} needs security_protocol {protocols}")
        require_one_form(self, "ssl_password")
        if "SASL" in self.security_protocol:
            self._check_login([name for name in given if name.startswith("sasl_")])
        if self.ssl_keyfile and not self.ssl_certfile:
            raise ValueError("ssl_keyfile needs ssl_certfile")
        return self

    def _check_login(self, given: list[str]) -> None:
        mechanism = self.sasl_mechanism
        if mechanism == "AWS_MSK_IAM" and self.security_protocol != "SASL_SSL":
            raise ValueError("AWS_MSK_IAM needs security_protocol SASL_SSL")
        if mechanism == "OAUTHBEARER" and not (self.sasl_oauth_url or self.sasl_oauth_token_file):
            raise ValueError("OAUTHBEARER needs sasl_oauth_url or sasl_oauth_token_file")
        used = _USED.get(mechanism or "", _PASSWORD)
        if mechanism == "OAUTHBEARER" and self.sasl_oauth_token_file:
            used = ("sasl_oauth_token_file", "sasl_oauth_extensions")
        password = require_one_form(self, "sasl_password")
        if "sasl_username" in used and not (mechanism and self.sasl_username and password):
            raise ValueError(
                f"{self.security_protocol} needs sasl_mechanism, sasl_username, "
                "and sasl_password or sasl_password_file"
            )
        if unused := [name for name in given if not name.startswith(("sasl_mechanism", *used))]:
            raise ValueError(f"this login with {mechanism} does not use {unused[0]}")
