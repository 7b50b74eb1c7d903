"""Load the TLS files that the settings name, and say which one is at fault."""

import ssl
from pathlib import Path

from monitor.errors import InputError


def tls_context(
    purpose: ssl.Purpose,
    certfile: Path | None,
    keyfile: Path | None,
    password: str | None = None,
    cafile: Path | None = None,
) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(purpose, cafile=cafile)
    except OSError as error:
        raise InputError(f"{cafile}: cannot read certificates: {error.strerror}") from None
    if certfile:
        try:
            # Without a password OpenSSL would ask for one on the terminal.
            context.load_cert_chain(certfile, keyfile, password or "")
        except OSError as error:
            files = f"{certfile} and {keyfile}" if keyfile else certfile
            message = f"{files}: not a readable certificate with its key: {error.strerror}"
            raise InputError(message) from None
    return context
