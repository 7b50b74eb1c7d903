"""Open kafka-python's clients from the settings, and put their failures into words."""

import uuid
from typing import Any

from kafka import errors as kafka_errors

from monitor.config.kafka import KafkaSettings
from monitor.config.secrets import hide_secrets
from monitor.errors import InputError
from monitor.sources.kafka.internals import connect, during_login
from monitor.sources.kafka.options import client_options, login_advice

_DEFAULTS = {
    "client_id": "labelmon",
    "bootstrap_timeout_ms": 5000,
    "reconnect_backoff_ms": 250,
    "reconnect_backoff_max_ms": 2000,
    "metrics_enabled": False,
}


def open_client(kind: Any, settings: KafkaSettings, **defaults: Any) -> Any:
    """A connected consumer, producer or admin client."""
    options: dict[str, Any] = _DEFAULTS | defaults | client_options(settings)
    options["client_id"] = f"{options['client_id']}-{uuid.uuid4().hex[:8]}"
    try:
        return connect(kind, options)
    except Exception as error:
        raise InputError(explain(error, settings)) from None


def explain(error: Exception, settings: KafkaSettings) -> str:
    """The cause of a client's error and, where it is known, the fix."""
    if isinstance(error, InputError):
        return str(error)
    servers = ", ".join(settings.bootstrap_servers)
    detail = hide_secrets(str(error))
    if isinstance(error, kafka_errors.SaslAuthenticationFailedError) or during_login(error):
        user = f" for the user {settings.sasl_username}" if settings.sasl_username else ""
        return f"authentication failed at {servers}{user}: {login_advice(settings)} ({detail})"
    if "CERTIFICATE_VERIFY_FAILED" in detail:
        return (
            f"the TLS certificate of {servers} is not trusted: set ssl_cafile to the authority "
            f"that signed it, and reach the broker by a name that it lists ({detail})"
        )
    if isinstance(error, kafka_errors.FencedInstanceIdError):
        return "another instance runs on a copy of this state_dir: give each one its own"
    if isinstance(error, kafka_errors.AuthorizationError):
        return f"not authorised: the user needs Read on the topics and on the group ({detail})"
    if isinstance(error, kafka_errors.RetriableError | OSError):
        return (
            f"cannot reach Kafka at {servers} with {settings.security_protocol}: check the "
            f"address, the protocol and any client certificate ({detail})"
        )
    return f"cannot use Kafka at {servers}: {type(error).__name__}: {detail}"
