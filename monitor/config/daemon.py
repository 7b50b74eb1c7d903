"""Settings of the process as a whole."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from monitor.config.base import Duration, Section


def split_address(address: str) -> tuple[str, int]:
    """The host and the port.

    >>> split_address("[::1]:9464")
    ('::1', 9464)
    """
    found = re.fullmatch(r"(?:\[([\w:.%]+)\]|([\w.-]+)):([0-9]{1,5})", address)
    if not found or int(found[3]) > 65535:
        raise ValueError("expected HOST:PORT, such as 127.0.0.1:9464 or 0.0.0.0:9464")
    return found[1] or found[2], int(found[3])


class HttpSettings(Section):
    tls_certfile: Path | None = None
    """With this certificate chain, as PEM, the port speaks HTTPS."""
    tls_keyfile: Path | None = None
    """The certificate's key, unless it is in the same file."""
    bearer_token: SecretStr | None = Field(None, min_length=1)
    """Every request but the two probes must carry this token."""
    bearer_token_file: Path | None = None
    """A file that holds the token."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.tls_keyfile and not self.tls_certfile:
            raise ValueError("tls_keyfile needs tls_certfile")
        if self.bearer_token and self.bearer_token_file:
            raise ValueError("give bearer_token or bearer_token_file, not both")
        return self


class DaemonSettings(Section):
    listen: str = "127.0.0.1:9464"
    """The address of the metrics, the status page and the API."""
    http: HttpSettings = HttpSettings()
    state_dir: Path = Path("state")
    """The folder for what a restart keeps. Each instance needs its own."""
    save_every: Duration = timedelta(seconds=10)
    """How often the state is saved and offsets are committed. After a crash the rest is reread."""
    history: Duration = timedelta(days=7)
    """How long past assessments are kept."""
    workers: int | None = Field(None, ge=1)
    """Processes that run the battery. Unset: sized from the CPU limit."""
    dask_scheduler: str | None = None
    """The address of a Dask scheduler. Its cluster then runs the battery in place of workers."""
    deadline: Duration = Field(timedelta(minutes=10), gt=timedelta(0))
    """The longest that an assessment may take. Learners that are not done by then have failed."""
    expire_after: Duration | None = Field(None, gt=timedelta(0))
    """A result is withdrawn this long after its window's end. Unset: follows from the step."""

    @field_validator("listen")
    @classmethod
    def _valid_address(cls, listen: str) -> str:
        split_address(listen)
        return listen
