"""What can be checked before a start or a reload, without Kafka and without the state."""

import ssl
from dataclasses import dataclass, field
from typing import Self

from monitor.config.daemon import HttpSettings
from monitor.config.formats import FormatSettings
from monitor.config.secrets import read_secret
from monitor.config.settings import Settings
from monitor.config.tls import tls_context
from monitor.errors import InputError
from monitor.extras import require_extra
from monitor.sources.kafka.options import client_options


@dataclass(frozen=True)
class Access:
    """What guards the HTTP port."""

    tls: ssl.SSLContext | None = None
    token: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, http: HttpSettings) -> Self:
        certificate, key = http.tls_certfile, http.tls_keyfile
        return cls(
            tls_context(ssl.Purpose.CLIENT_AUTH, certificate, key) if certificate else None,
            read_secret(http.bearer_token, http.bearer_token_file),
        )


def check_format(settings: FormatSettings) -> None:
    if settings.type != "json":  # decoders import NumPy, which `check` otherwise does without
        from monitor.sources.decoders.decoder import Decoder

        Decoder(settings)


def preflight(settings: Settings) -> Settings:
    """The same settings, if the daemon could run with them and with the files that they name."""
    if not settings.streams:
        raise InputError("no stream is configured: add `streams`, each with `name` and `kafka`")
    for stream in settings.streams:
        if stream.kafka is None:
            raise InputError(
                f"stream {stream.name} has no `kafka`: give its bootstrap_servers and topics"
            )
        try:
            client_options(stream.kafka)
            check_format(stream.format)
            if stream.labels:
                check_format(stream.labels.format)
        except InputError as error:
            raise InputError(f"stream {stream.name}: {error}") from None
    Access.of(settings.http)
    if settings.dask_scheduler:
        require_extra("dask", "dask_scheduler")
    return settings
