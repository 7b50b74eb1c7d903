import json
import uuid

import pytest

from monitor.sources.decoders import cache
from monitor.sources.decoders.confluent import with_schema_header
from tests.decoders.wire import (
    AVRO,
    COMMON,
    PROTO,
    PROTOCOL,
    as_avro,
    as_protobuf,
    avro_record,
    decode,
    decoder,
    flows,
    packed,
    prefix,
    reasons,
)
from tests.services.certificates import Authority
from tests.services.process import eventually
from tests.services.web import Registry, basic

FLOWS = flows(4)
OLD = avro_record(label="string")
MESSAGE = prefix(1) + as_avro({"label": "a"}, OLD)


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(cache, "RETRY_SECONDS", 0)


def reference(name, entry):
    return {"name": name, "subject": entry["subject"], "version": entry["version"]}


def test_schemas_with_references_may_change_from_message_to_message(registry):
    registry.add("flows-value", json.dumps(OLD))
    enum = registry.add("protocol", json.dumps(PROTOCOL))
    text = json.dumps(AVRO).replace(json.dumps(PROTOCOL), '"net.Protocol"')
    new = registry.add("flows-value", text, references=[reference("net.Protocol", enum)])
    common = registry.add("common/protocol.proto", COMMON, "PROTOBUF")
    imports = [reference("common/protocol.proto", common)]
    proto = registry.add("flows-value", PROTO, "PROTOBUF", imports)
    guid = b"\1" + uuid.UUID(proto["guid"]).bytes
    values = [
        MESSAGE,
        prefix(new["id"]) + as_avro(packed(FLOWS[0])),
        prefix(proto["id"]) + b"\2\2" + as_protobuf(FLOWS[1]),
        with_schema_header(as_protobuf(FLOWS[2]), guid + b"\2\2"),
        prefix(proto["id"]) + b"\4\2\0" + b"\x0a\2r1",  # the nested type Flow.Verdict
        prefix(proto["id"]) + b"\2\x10" + as_protobuf(FLOWS[1]),  # there is no ninth type
        b"bare",
        MESSAGE,
    ]
    reader = decoder(type="avro", registry=registry.url)
    chunk = decode(reader, values)
    expected = [{"label": "a"}, *FLOWS[:3], {"rule": "r1"}, {"label": "a"}]
    assert chunk.rows.dicts() == expected
    assert chunk.rows.values("label") == [record.get("label") for record in expected]
    assert reasons(chunk) == {"invalid_protobuf": 1, "no_schema_id": 1}
    asked = len(registry.requests)
    assert decode(reader, values).rows.dicts() == expected
    assert len(registry.requests) == asked


@pytest.mark.parametrize("failure", ["down", 503, 404, 401])
def test_in_an_outage_only_messages_of_new_schemas_wait(registry, failure):
    registry.add("flows-value", json.dumps(OLD))
    registry.add("flows-value", json.dumps(AVRO))
    reader = decoder(type="avro", registry=registry.url)
    decode(reader, [MESSAGE])
    if failure == "down":
        registry.stop()
    registry.failure = failure
    values = [MESSAGE, None, prefix(2) + as_avro(packed(FLOWS[0])), MESSAGE]
    eventually(lambda: reader.ready(values) == 2 and reader.error, 10)
    assert reader.ready(values) == 2
    registry.failure = None
    if failure == "down":
        registry.start()
    assert len(decode(reader, values).rows) == 3
    assert reader.error is None


def test_a_schema_that_is_absent_or_broken_is_counted_and_asked_for_again(registry, monkeypatch):
    registry.add("broken", "message {", "PROTOBUF")
    outside = [{"name": "../outside.proto", "subject": "broken", "version": 1}]
    registry.add("escaping", "message A {}", "PROTOBUF", outside)
    reader = decoder(type="protobuf", registry=registry.url)
    values = [prefix(number) + b"\2a" for number in (1, 2, 3, 2**32 - 1)]
    chunk = decode(reader, values)
    assert reasons(chunk) == {"unusable_schema": 2, "unknown_schema": 2}
    assert "has no schema 3" in chunk.advice["unknown_schema"]
    assert "no relative path" in decode(reader, values[1:2]).advice["unusable_schema"]
    registry.add("late", json.dumps(OLD))
    monkeypatch.setattr(cache, "ASK_AGAIN_SECONDS", 0)
    assert decode(reader, values[2:3]).rows.dicts() == [{"label": "a"}]


def test_login_and_tls(tmp_path):
    authority, password = Authority(tmp_path), tmp_path / "password"
    with Registry(authority, basic("ann", "p@ss")) as registry:
        registry.add("flows-value", json.dumps(OLD))
        trusted = {"url": registry.url, "ssl_cafile": authority.certificate}
        in_url = registry.url.replace("//", "//ann:p%40ss@")

        def error(reader):
            return eventually(lambda: not reader.ready([MESSAGE]) and reader.error, 10)

        untrusting = error(decoder(type="avro", registry=in_url))
        assert "ssl_cafile" in untrusting
        assert "p%40ss" not in untrusting
        assert len(decode(decoder(type="avro", registry=trusted | {"url": in_url}), [MESSAGE]).rows)

        password.write_text("wrong\n")
        login = {"username": "ann", "password_file": password}
        reader = decoder(type="avro", registry=trusted | login)
        assert "refuses the login" in error(reader)
        password.write_text("p@ss\n")
        assert len(decode(reader, [MESSAGE]).rows)

        registry.login = "Bearer abc"
        reader = decoder(type="avro", registry=trusted | {"bearer_token": "abc"})
        assert len(decode(reader, [MESSAGE]).rows)
