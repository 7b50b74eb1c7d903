"""Settings for reaching Kafka."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from monitor.config.base import Duration, Section, shaped

Server = Annotated[str, shaped(r"(\[[\w:.%]+\]|[\w.-]+)(:\d{1,5})?", "HOST:PORT, with no scheme")]
Topic = Annotated[str, shaped(r"[A-Za-z0-9._-]{1,249}", "a name of letters, digits, . _ and -")]


class KafkaSettings(Section):
    bootstrap_servers: tuple[Server, ...] = Field(min_length=1)
    """Brokers to ask first, each as `host:port`."""
    topics: tuple[Topic, ...] = Field(min_length=1)
    """Topics of flow records. One that does not exist yet is waited for."""
    group_id: str | None = Field(None, min_length=1)
    """Instances in one consumer group share the partitions. Unset: `labelmon-<stream>`."""
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """Whether to use TLS (`SSL`), a login (`SASL_PLAINTEXT`) or both (`SASL_SSL`)."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    """How to log in."""
    sasl_username: str | None = None
    """The user to log in as."""
    sasl_password: SecretStr | None = None
    """The user's password."""
    sasl_password_file: Path | None = None
    """A file that holds the password. It is read again for each new connection."""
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

    @field_validator("bootstrap_servers", "topics", mode="before")
    @classmethod
    def _split_text(cls, value: object) -> object:
        return [part.strip() for part in value.split(",")] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _consistent_security(self) -> Self:
        """Settings that the protocol would ignore are refused: their author expects protection."""
        given = [name for name, value in self if value is not None and not isinstance(value, bool)]
        for part, protocols in (("SASL", "SASL_SSL or SASL_PLAINTEXT"), ("SSL", "SSL or SASL_SSL")):
            unused = [name for name in given if name.startswith(part.lower())]
            if unused and part not in self.security_protocol:
                raise ValueError(f"{unused[0]} needs security_protocol {protocols}")
        for name in ("sasl_password", "ssl_password"):
            if name in given and f"{name}_file" in given:
                raise ValueError(f"give {name} or {name}_file, not both")
        login = self.sasl_mechanism and self.sasl_username
        if "SASL" in self.security_protocol and not (
            login and (self.sasl_password or self.sasl_password_file)
        ):
            raise ValueError(
                f"{self.security_protocol} needs sasl_mechanism, sasl_username, "
                "and sasl_password or sasl_password_file"
            )
        if self.ssl_keyfile and not self.ssl_certfile:
            raise ValueError("ssl_keyfile needs ssl_certfile")
        return self
