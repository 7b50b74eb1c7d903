"""OAUTHBEARER and GSSAPI at the real broker, and as much of AWS_MSK_IAM as runs without AWS."""

import json
import sys
from contextlib import contextmanager

import pytest
from kafka.net.sasl import get_sasl_mechanism

from monitor.config.kafka import KafkaSettings
from monitor.config.load import validate
from monitor.errors import InputError
from monitor.sources.kafka import oauth
from monitor.sources.kafka.cluster import ReadBack
from monitor.sources.kafka.options import client_options
from monitor.sources.kafka.publish import publish
from monitor.sources.kafka.source import KafkaSource
from tests.services.certificates import Authority
from tests.services.fixtures import need
from tests.services.kerberos import Kdc
from tests.services.process import MissingToolError, eventually
from tests.services.web import TokenEndpoint

QUICK = {"options": {"bootstrap_timeout_ms": 700}}


def settings(address, topic="flows", **kafka):
    values = {"bootstrap_servers": address, "topics": topic, "group_id": topic}
    return validate(KafkaSettings, values | {"security_protocol": "SASL_PLAINTEXT"} | kafka, "test")


def with_oauth(endpoint):
    return {
        "sasl_mechanism": "OAUTHBEARER",
        "sasl_oauth_url": f"{endpoint.url}/token",
        "sasl_username": endpoint.CLIENT,
        "sasl_password": endpoint.SECRET,
    }


@contextmanager
def reading(kafka):
    source = KafkaSource("edge", kafka, "instance", {}, ReadBack(0, 0))
    try:
        yield source
    finally:
        source.close()


def labels(source):
    return [label for chunk in source.poll(dict).chunks for label in chunk.rows.values("label")]


def error_of(kafka):
    with reading(kafka) as source:
        return eventually(lambda: labels(source) or source.status.error, 30)


@pytest.mark.services
def test_oauth_stays_logged_in_past_the_life_of_its_tokens(broker, tmp_path):
    authority, topic = Authority(tmp_path), broker.create_topic()
    with TokenEndpoint(lifetime=3, authority=authority) as endpoint:
        login = with_oauth(endpoint) | {"sasl_oauth_cafile": authority.certificate}
        kafka = settings(broker.token_address, topic, **login, sasl_oauth_parameters={"scope": "r"})
        assert publish([b'{"label": "first"}'], kafka, None) == 1
        with reading(kafka) as source:
            assert eventually(lambda: labels(source), 30, lambda: str(source.status)) == ["first"]
            issued = len(endpoint.tokens)

            def renewed_twice_by_each_client():
                labels(source)
                assert source.status.error is None
                return len(endpoint.tokens) >= issued + 4

            eventually(renewed_twice_by_each_client, 30)
            broker.send(topic, [{"label": "second"}])
            assert eventually(lambda: labels(source), 30) == ["second"]
        assert endpoint.forms[0]["scope"] == ["r"]


@pytest.mark.services
def test_oauth_says_who_refused_and_shows_no_secret(broker, tmp_path):
    with TokenEndpoint() as endpoint:
        login = with_oauth(endpoint) | {"sasl_password": "not-it"} | QUICK
        refused = error_of(settings(broker.token_address, **login))
    assert "gave no token (invalid_client 401)" in refused
    (tmp_path / "token").write_text("not.a.token")
    login = {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_file": tmp_path / "token"}
    forged = error_of(settings(broker.token_address, **login, **QUICK))
    assert "authentication failed" in forged
    assert "not-it" not in refused
    assert "not.a.token" not in forged


def test_a_token_is_reused_and_outlasts_an_outage_of_its_endpoint(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(oauth, "time", type("Clock", (), {"time": lambda: now[0]}))
    with TokenEndpoint(lifetime=100) as endpoint:
        tokens = oauth.Tokens(settings("127.0.0.1:1", **with_oauth(endpoint)))
        first = tokens.token()
        now[0] += 60
        assert tokens.token() == first
        now[0] += 20
        assert [first, tokens.token()] == endpoint.tokens
    now[0] += 90
    assert tokens.token() == endpoint.tokens[1]
    now[0] += 20
    with pytest.raises(InputError, match="cannot reach the token endpoint"):
        tokens.token()


def _kdc(broker):
    try:
        import gssapi  # noqa: F401
    except ImportError:
        raise MissingToolError("gssapi is not installed: it needs libkrb5-dev") from None
    return Kdc(broker)


@pytest.mark.services
def test_kerberos_with_a_keytab(broker, monkeypatch, tmp_path):
    topic = broker.create_topic()
    login = {"sasl_mechanism": "GSSAPI", "sasl_kerberos_domain_name": "localhost"}
    monkeypatch.setenv("KRB5_CONFIG", str(broker.folder / "krb5.conf"))
    monkeypatch.setenv("KRB5CCNAME", "MEMORY:labelmon")
    monkeypatch.setenv("KRB5_CLIENT_KTNAME", str(tmp_path / "absent"))
    with need(_kdc, broker) as kdc:
        assert "KRB5_CLIENT_KTNAME" in error_of(settings(broker.token_address, **login, **QUICK))
        monkeypatch.setenv("KRB5_CLIENT_KTNAME", str(kdc.client_keytab))
        kafka = settings(broker.token_address, topic, **login)
        assert publish([b'{"label": "a"}'], kafka, None) == 1
        with reading(kafka) as source:
            assert eventually(lambda: labels(source), 30, lambda: str(source.status)) == ["a"]


@pytest.fixture
def dummy_aws(monkeypatch, tmp_path):
    """Credentials come from the environment alone, so that botocore asks no one."""
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for name, value in {
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": tmp_path / "absent",
        "SHARED_CREDENTIALS_FILE": tmp_path / "absent",
        "ACCESS_KEY_ID": "DUMMYKEY",
        "SECRET_ACCESS_KEY": "dummy-secret",
        "SESSION_TOKEN": "dummy-session",
        "DEFAULT_REGION": "eu-west-1",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", str(value))
    return {"security_protocol": "SASL_SSL", "sasl_mechanism": "AWS_MSK_IAM"}


def test_msk_signs_with_the_credentials_of_the_environment(dummy_aws):
    options = client_options(settings("127.0.0.1:1", **dummy_aws))
    first = get_sasl_mechanism(options["sasl_mechanism"])(host="127.0.0.1", **options).auth_bytes()
    key, _, *scope = json.loads(first)["x-amz-credential"].split("/")
    assert (key, scope) == ("DUMMYKEY", ["eu-west-1", "kafka-cluster", "aws4_request"])
    assert b"dummy-secret" not in first


@pytest.mark.services
def test_a_broker_without_msk_says_what_to_check(broker, dummy_aws):
    trust = {"ssl_cafile": broker.authority.certificate}
    assert "AWS_DEFAULT_REGION" in error_of(
        settings(broker.sasl_address, **dummy_aws, **trust, **QUICK)
    )


@pytest.mark.parametrize(
    ("kafka", "words"),
    [
        ({"sasl_mechanism": "OAUTHBEARER"}, "needs sasl_oauth_url or sasl_oauth_token_file"),
        ({"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_url": "https://x"}, "sasl_username"),
        ({"sasl_mechanism": "AWS_MSK_IAM"}, "needs security_protocol SASL_SSL"),
        ({"sasl_mechanism": "GSSAPI", "sasl_password": "x"}, "GSSAPI does not use sasl_password"),
        ({"sasl_mechanism": "GSSAPI", "sasl_oauth_url": "https://x"}, "does not use sasl_oauth"),
        ({"sasl_mechanism": "GSSAPI"}, r"pip install 'labelmon\[kerberos\]'"),
    ],
)
def test_a_login_that_cannot_work_is_refused_at_the_start(monkeypatch, kafka, words):
    monkeypatch.setitem(sys.modules, "gssapi", None)
    with pytest.raises(InputError, match=words):
        client_options(settings("127.0.0.1:1", **kafka))
