"""check, accept and publish, as far as they go without Kafka."""

import ssl

import pytest
import yaml
from typer.testing import CliRunner

from monitor.cli import app
from monitor.config.kafka import KafkaSettings
from monitor.config.settings import Settings
from monitor.demo.drill import Drill
from monitor.demo.faults import InjectedFault
from monitor.errors import InputError
from monitor.sources.kafka.options import client_options
from tests.flows import chunk_of

KAFKA = {"bootstrap_servers": ["127.0.0.1:9092"], "topics": ["flows"]}
LOGIN = {"security_protocol": "SASL_SSL", "sasl_mechanism": "PLAIN", "sasl_username": "ann"}


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def with_settings(*arguments, kafka=None, **settings):
        settings = {"streams": [{"name": "edge", "kafka": KAFKA | (kafka or {})}]} | settings
        (tmp_path / "c.yaml").write_text(yaml.safe_dump(settings))
        return CliRunner().invoke(app, [*arguments, "-c", "c.yaml"], catch_exceptions=False).stdout

    return with_settings


def test_check_prints_a_valid_configuration_without_its_secrets(invoke, tmp_path):
    options = {"proxy_url": "socks5://ann:hunter@2@proxy:1080", "client_rack": "west"}
    printed = invoke(
        "check",
        kafka=LOGIN | {"sasl_password": "hunter1", "options": options},
        http={"bearer_token": "hunter3"},
        dask_scheduler="tls://ann:hunter4@scheduler:8786",
    )
    assert "hunter" not in printed
    settings = Settings.model_validate(yaml.safe_load(printed))
    assert settings.listen == "127.0.0.1:9464"
    assert settings.streams[0].kafka.options["proxy_url"].endswith("*@proxy:1080")
    assert settings.streams[0].kafka.options["client_rack"] == "west"
    assert [path.name for path in tmp_path.iterdir()] == ["c.yaml"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"streams": []}, "no stream is configured"),
        ({"streams": [{"name": "edge"}]}, "stream edge has no `kafka`"),
        ({"listen": "9464"}, "expected HOST:PORT"),
        ({"kafka": {"bootstrap_servers": "kafka://a:1"}}, "with no scheme"),
        ({"http": {"tls_certfile": "absent.pem"}}, "absent.pem"),
        ({"http": {"bearer_token_file": "absent"}}, "absent: No such file"),
        ({"http": {"bearer_token": ""}}, "bearer_token"),
        ({"kafka": {"ssl_cafile": "ca.pem"}}, "ssl_cafile needs security_protocol SSL"),
        ({"kafka": {"sasl_password": "pw"}}, "sasl_password needs security_protocol SASL"),
        ({"kafka": LOGIN}, "sasl_password or sasl_password_file"),
        ({"kafka": LOGIN | {"sasl_password_file": "absent"}}, "absent: No such file"),
        ({"kafka": {"security_protocol": "SSL", "ssl_cafile": "c.yaml"}}, "read certificates"),
        ({"kafka": {"options": {"nonesuch": 1}}}, "nonesuch: not an option"),
        ({"kafka": {"options": {"enable_auto_commit": True}}}, "sets this option itself"),
        ({"kafka": {"options": {"session_timeout_ms": "soon"}}}, "of type int"),
    ],
)
def test_check_names_the_fault(invoke, settings, words):
    with pytest.raises(InputError, match=words):
        invoke("check", **settings)


def test_certificates_are_verified_by_default_and_options_from_text_get_their_type():
    options = {"session_timeout_ms": "7000", "check_crcs": "false"}
    found = client_options(KafkaSettings(**KAFKA, security_protocol="SSL", options=options))
    assert found["ssl_context"].check_hostname
    assert found["ssl_context"].verify_mode == ssl.CERT_REQUIRED
    assert (found["session_timeout_ms"], found["check_crcs"]) == (7000, False)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["core"], "has no stream core. Its streams: edge"),
        (["edge", "--from", "ddos"], "go together"),
        (["edge"], "no state in"),
    ],
)
def test_accept_names_the_fault(invoke, arguments, words):
    with pytest.raises(InputError, match=words):
        invoke("accept", *arguments)


def test_a_drill_spoils_the_labels_from_the_given_record_on():
    chunks = [chunk_of([{"Label": "attack"}] * 4 + [b"junk"]) for _ in range(3)]
    drill = Drill(InjectedFault(stuck="benign"), after=6, label=None, seed=0)
    assert [record["Label"] for record in drill.records(chunks)] == ["attack"] * 6 + ["benign"] * 6
    assert (drill.changed, drill.unreadable) == (6, 3)


@pytest.mark.parametrize("label", [None, "verdict"])
def test_a_drill_without_its_label_field_sends_nothing(label):
    with pytest.raises(InputError, match="--label"):
        next(Drill(InjectedFault(flip=0.1), 0, label, 0).records([chunk_of([{"class": "a"}])]))
