"""The image's health check: exit with status 0 if the daemon in this container is healthy."""

import ssl
import sys
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

from monitor.config.daemon import split_address
from monitor.config.load import load_settings

CONFIGURATION = Path("/etc/labelmon/config.yaml")

if __name__ == "__main__":
    settings = load_settings(CONFIGURATION if CONFIGURATION.exists() else None)
    _, port = split_address(settings.listen)
    if settings.http.tls_certfile:
        # The certificate names the service, not loopback, and nothing secret is sent.
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = HTTPSConnection("127.0.0.1", port, timeout=5, context=context)
    else:
        connection = HTTPConnection("127.0.0.1", port, timeout=5)
    connection.request("GET", "/-/healthy")
    sys.exit(connection.getresponse().status != 200)
