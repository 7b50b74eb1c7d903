"""TLS and SASL to Kafka, and secrets."""

import threading

import pytest
import yaml

from monitor.config.kafka import KafkaSettings
from monitor.sources.kafka.cluster import ReadBack
from monitor.sources.kafka.source import KafkaSource
from tests.flows import generated, write_csv
from tests.services.broker import PASSWORD, USER
from tests.services.certificates import Authority
from tests.services.daemon import Daemon, labelmon, stream
from tests.services.process import eventually

pytestmark = pytest.mark.services


def scram(broker):
    return {
        "bootstrap_servers": [broker.sasl_address],
        "security_protocol": "SASL_SSL",
        "ssl_cafile": str(broker.authority.certificate),
        "sasl_mechanism": "SCRAM-SHA-512",
        "sasl_username": USER,
    }


def mutual(broker):
    return {
        "bootstrap_servers": [broker.mutual_address],
        "security_protocol": "SSL",
        "ssl_cafile": broker.authority.certificate,
    }


def source_of(topic, kafka):
    settings = KafkaSettings(topics=[topic], group_id=topic, **kafka)
    return KafkaSource("edge", settings, "instance", {}, ReadBack(0, 0))


def test_scram_over_tls_after_a_wrong_password_leaks_no_secret(tmp_path, broker):
    topic, password = broker.create_topic(), tmp_path / "password"
    password.write_text("not-the-password\n")
    kafka = scram(broker) | {"sasl_password_file": str(password)}
    with Daemon(tmp_path, stream(broker, topic, kafka=kafka)) as daemon:
        daemon.until(lambda: daemon.logged("authentication failed"))
        assert daemon.metric("source_up") == 0
        shown = daemon.get("/")
        assert "check the user name, the password" in shown

        file = write_csv(tmp_path / "flows.csv", generated(1000))
        publish = ("publish", file, "-c", tmp_path / "config.yaml", "--topic", topic)
        assert "authentication failed" in labelmon(*publish).stderr

        password.write_text(f"{PASSWORD}\n")
        sent = labelmon(*publish)
        assert sent.returncode == 0, sent.stderr
        assert daemon.assessed(1000)["score"] > 0.8
        shown += "".join(map(daemon.get, ["/", "/metrics", "/api/v1/assessments"]))
        daemon.stop()

    checked = labelmon("check", "-c", tmp_path / "config.yaml").stdout
    assert yaml.safe_load(checked)["streams"][0]["kafka"]["sasl_username"] == USER
    stored = b"".join(path.read_bytes() for path in daemon.state.iterdir())
    for secret in (PASSWORD, "not-the-password"):
        assert secret not in shown + daemon.output + checked
        assert secret.encode() not in stored


@pytest.mark.parametrize("way", ["sasl_plain", "mutual_tls"])
def test_other_ways_to_log_in(broker, way):
    certificate, key = broker.authority.issue("client")
    kafka = {
        "sasl_plain": scram(broker) | {"sasl_mechanism": "PLAIN", "sasl_password": PASSWORD},
        "mutual_tls": mutual(broker) | {"ssl_certfile": certificate, "ssl_keyfile": key},
    }[way]
    topic = broker.create_topic()
    broker.send(topic, [{"label": "benign"}])
    source = source_of(topic, kafka)
    (chunk,) = eventually(lambda: list(source.poll(dict).chunks), explain=lambda: source.status)
    source.close()
    assert chunk.rows.dicts() == [{"label": "benign"}]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("system_authorities", "is not trusted: set ssl_cafile"),
        ("other_authority", "is not trusted: set ssl_cafile"),
        ("wrong_password", "authentication failed"),
        ("other_mechanism", "authentication failed"),
        ("no_client_certificate", "any client certificate"),
    ],
)
def test_a_refused_connection_says_why_and_leaves_no_thread(tmp_path, broker, fault, words):
    login = scram(broker) | {"sasl_password": PASSWORD}
    kafka = {
        "system_authorities": login | {"ssl_cafile": None},
        "other_authority": login | {"ssl_cafile": Authority(tmp_path).certificate},
        "wrong_password": login | {"sasl_password": "wrong"},
        "other_mechanism": login | {"sasl_mechanism": "SCRAM-SHA-256"},
        "no_client_certificate": mutual(broker),
    }[fault]
    threads = set(threading.enumerate())
    source = source_of("flows", kafka | {"options": {"bootstrap_timeout_ms": 700}})
    eventually(
        lambda: source.poll(dict) and words in source.status.error,
        explain=lambda: source.status,
    )
    assert not source.status.up
    assert set(threading.enumerate()) <= threads
