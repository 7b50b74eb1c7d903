"""The settings under kafka-python's names."""

import ssl
from typing import Any

from pydantic import TypeAdapter, ValidationError

from monitor.config.kafka import KafkaSettings
from monitor.config.secrets import read_secret
from monitor.config.tls import tls_context
from monitor.errors import InputError
from monitor.extras import require_extra

_RESERVED = (
    *("allow_auto_create_topics", "auto_offset_reset", "enable_auto_commit", "group_", "kafka_"),
    *("bootstrap_servers", "security_protocol", "sasl_", "ssl_", "key_", "value_"),
)
"""Prefixes of the options that exact counting relies on, or that have settings of their own."""


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """This reads the secrets and certificates that the settings name."""
    options = {name: _option(name, value) for name, value in settings.options.items()}
    options |= {
        "bootstrap_servers": list(settings.bootstrap_servers),
        "security_protocol": settings.security_protocol,
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": read_secret(settings.sasl_password, settings.sasl_password_file),
    }
    options |= _login_options(settings)
    if "SSL" in settings.security_protocol:
        options["ssl_context"] = context = tls_context(
            ssl.Purpose.SERVER_AUTH,
            settings.ssl_certfile,
            settings.ssl_keyfile,
            read_secret(settings.ssl_password, settings.ssl_password_file),
            settings.ssl_cafile,
        )
        context.check_hostname = settings.ssl_check_hostname
    return options


def _login_options(settings: KafkaSettings) -> dict[str, Any]:
    if settings.sasl_mechanism == "OAUTHBEARER":
        from monitor.sources.kafka.oauth import Tokens

        return {"sasl_oauth_token_provider": Tokens(settings)}
    if settings.sasl_mechanism == "GSSAPI":
        require_extra("kerberos", "GSSAPI")
        return {
            "sasl_kerberos_service_name": settings.sasl_kerberos_service_name or "kafka",
            "sasl_kerberos_domain_name": settings.sasl_kerberos_domain_name,
        }
    if settings.sasl_mechanism == "AWS_MSK_IAM":
        require_extra("msk", "AWS_MSK_IAM")
    return {}


def login_advice(settings: KafkaSettings) -> str:
    """What to check when a login fails."""
    return {
        "OAUTHBEARER": "check that the brokers accept the token's issuer, audience and scope",
        "AWS_MSK_IAM": "check the AWS credentials, AWS_DEFAULT_REGION and the IAM policy",
        "GSSAPI": "check the keytab in KRB5_CLIENT_KTNAME, krb5.conf and the brokers' principal",
    }.get(settings.sasl_mechanism or "", "check the user name, the password and sasl_mechanism")


def _option(name: str, value: object) -> object:
    from kafka import KafkaConsumer

    if name not in KafkaConsumer.DEFAULT_CONFIG:
        raise InputError(f"kafka.options.{name}: not an option of kafka-python's consumer")
    if name.startswith(_RESERVED):
        raise InputError(f"kafka.options.{name}: labelmon sets this option itself")
    kind = type(KafkaConsumer.DEFAULT_CONFIG[name])
    try:
        return TypeAdapter(kind).validate_python(value) if kind in (bool, int, str) else value
    except ValidationError:
        raise InputError(
            f"kafka.options.{name}: expected a value of type {kind.__name__}"
        ) from None
