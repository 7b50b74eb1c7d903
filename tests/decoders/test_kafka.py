"""Confluent's own serializers and producer, a real broker, and the daemon."""

import json
import uuid

import pytest
import yaml
from confluent_kafka import Consumer, Producer
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from monitor.config.formats import FormatSettings
from monitor.errors import InputError
from monitor.sources.decoders.binary import varint
from monitor.sources.decoders.encoder import Encoder
from monitor.sources.files import read_files
from tests.decoders import wire
from tests.decoders.wire import AVRO, as_avro, as_protobuf, flow_class, packed, prefix
from tests.services.daemon import Daemon, labelmon, stream
from tests.services.process import eventually
from tests.services.web import Registry, basic

FLOWS = wire.flows(600)


def produce(broker, topic, serialize, values):
    producer = Producer({"bootstrap.servers": broker.address})
    for value in values:
        context = SerializationContext(topic, MessageField.VALUE, [("trace", b"1"), ("no", None)])
        producer.produce(topic, serialize(value, context), headers=context.headers)
    assert producer.flush(30) == 0


def without_context(write):
    return lambda value, context: write(value)


@pytest.mark.services
def test_every_encoding_gives_the_same_assessment(tmp_path, broker, schemas, registry):
    client = SchemaRegistryClient({"url": registry.url})
    by_topic = {"subject.name.strategy.type": "TOPIC"}
    in_header = by_topic | {"schema.id.serializer": header_schema_id_serializer}
    messages, records = [flow_class()(**packed(flow)) for flow in FLOWS], list(map(packed, FLOWS))
    batches = [FLOWS[start : start + 7] for start in range(0, len(FLOWS), 7)]
    protobuf, avro = ({"type": kind, "registry": registry.url} for kind in ("protobuf", "avro"))

    def prefixed(batch):
        return b"".join(varint(len(one)) + one for one in map(as_protobuf, batch))

    ways = {
        "json": ({}, without_context(json.dumps), FLOWS),
        "wrapped": ({"records_at": "r"}, without_context(lambda b: json.dumps({"r": b})), batches),
        "json_registry": ({}, JSONSerializer('{"title": "Flow"}', client, conf=by_topic), FLOWS),
        "protobuf": (
            {"type": "protobuf", "schema": str(schemas / "flow.proto"), "length_prefixed": True},
            without_context(prefixed),
            batches,
        ),
        "protobuf_id": (protobuf, ProtobufSerializer(flow_class(), client, by_topic), messages),
        "protobuf_guid": (protobuf, ProtobufSerializer(flow_class(), client, in_header), messages),
        "avro": (
            {"type": "avro", "schema": str(schemas / "flow.avsc")},
            without_context(as_avro),
            records,
        ),
        "avro_id": (avro, AvroSerializer(client, json.dumps(AVRO), conf=by_topic), records),
        "avro_guid": (avro, AvroSerializer(client, json.dumps(AVRO), conf=in_header), records),
    }
    streams = []
    for name, (settings, serialize, values) in ways.items():
        produce(broker, topic := broker.create_topic(), serialize, values)
        streams.append(stream(broker, topic, 600, 600, name=name, format=settings))
    with Daemon(tmp_path, *streams) as daemon:
        daemon.until(lambda: all(one["status"] == "judged" for one in daemon.assessments()))
        assessments = daemon.assessments()
    assert sum("/guids/" in path for path in registry.requests) == 2
    keys = ("records", "classes", "features", "ignored", "score", "mislabel_ratio", "p_values")
    first, *others = ({key: one[key] for key in keys} for one in assessments)
    assert others == [first] * (len(ways) - 1)
    assert first["records"] == 600
    assert first["score"] > 0.8


@pytest.mark.services
def test_an_outage_loses_no_record_and_stalls_no_other_stream(tmp_path, broker):
    waiting, healthy, misread = (broker.create_topic() for _ in range(3))
    values = [
        prefix(1 if row % 100 else 99) + as_avro(packed(one)) for row, one in enumerate(FLOWS)
    ]
    for topic, sent in ((waiting, values), (healthy, FLOWS), (misread, values)):
        broker.send(topic, sent)
    with Registry(login=basic("ann", "open-sesame")) as registry:
        registry.add("flows-value", json.dumps(AVRO))
        registry.failure = 503
        login = {"url": registry.url, "username": "ann", "password": "open-sesame"}
        impatient = {"max_lag": 1, "lag_patience": "1s"}
        streams = [
            stream(broker, waiting, kafka=impatient, format={"type": "avro", "registry": login}),
            stream(broker, healthy, name="healthy"),
            stream(broker, misread, name="misread"),
        ]
        with Daemon(tmp_path, *streams, save_every="100ms") as daemon:
            daemon.reaches("records_total", 600, stream="healthy")
            daemon.until(lambda: len(registry.requests) > 3)
            assert daemon.metric("source_up", stream="edge") == 0
            shown = daemon.get("/")
            assert "answers with status 503" in shown
            assert "set format.type to avro, and format.registry" in shown
            assert "Waiting will not help" in shown
            assert "format.type to avro" in daemon.logged("Records rejected")[0]["advice"]

            daemon.kill()
            daemon.start()
            registry.failure = None
            daemon.reaches("records_total", 594, stream="edge")
            daemon.reaches("rejected_records_total", 6, stream="edge", reason="unknown_schema")
            daemon.reaches("source_up", 1, stream="edge")
            assert "Some messages are rejected" in daemon.get("/")
    checked = labelmon("check", "-c", tmp_path / "config.yaml").stdout
    assert registry.url in checked
    assert "open-sesame" not in shown + daemon.output + checked


@pytest.mark.services
@pytest.mark.parametrize("kind", ["avro", "protobuf"])
def test_confluents_deserializers_read_what_is_published(tmp_path, broker, schemas, registry, kind):
    topic, file = broker.create_topic(), tmp_path / "flows.jsonl"
    file.write_text("\n".join(map(json.dumps, FLOWS[:20])))
    client, by_topic = (
        SchemaRegistryClient({"url": registry.url}),
        {"subject.name.strategy.type": "TOPIC"},
    )
    context = SerializationContext(topic, MessageField.VALUE)
    settings, expected = {"type": kind, "registry": registry.url}, list(map(packed, FLOWS[:20]))
    if kind == "avro":  # publish registers the schema
        settings["schema"] = str(schemas / "flow.avsc")
        read = AvroDeserializer(client, conf=by_topic)
    else:  # the subject has one
        expected = [flow_class()(**record) for record in expected]
        ProtobufSerializer(flow_class(), client, by_topic)(expected[0], context)
        read = ProtobufDeserializer(flow_class(), by_topic)
    config = tmp_path / "config.yaml"
    config.write_text(yaml.safe_dump({"streams": [stream(broker, topic, format=settings)]}))
    sent = labelmon("publish", file, "-c", config, "--topic", topic)
    assert sent.returncode == 0, sent.stderr
    options = {"group.id": uuid.uuid4().hex, "auto.offset.reset": "earliest"}
    with Consumer(options | {"bootstrap.servers": broker.address}) as consumer:
        consumer.subscribe([topic])
        assert [read(one.value(), context) for one in consumer.consume(20, 30)] == expected


@pytest.mark.services
def test_publish_names_the_permission_that_it_lacks(tmp_path, broker):
    topic, file = broker.create_topic(), tmp_path / "flows.csv"
    file.write_text("bytes,label\n1,a\n")
    resource = ResourcePattern(ResourceType.TOPIC, topic)
    with broker.admin() as admin:
        admin.create_acls(
            [ACL("User:*", "*", ACLOperation.READ, ACLPermissionType.ALLOW, resource)]
        )
    arguments = ("publish", file, "--topic", topic, "--bootstrap", broker.address)
    refusal = eventually(lambda: labelmon(*arguments).stderr, 30)
    assert f"needs Write on the topic {topic}" in refusal


@pytest.mark.parametrize(
    "settings",
    [
        {"type": "avro", "schema": "flow.avsc"},
        {"type": "protobuf", "schema": "flow.desc", "length_prefixed": True},
    ],
    ids=lambda settings: settings["type"],
)
def test_a_table_is_fitted_to_the_schema(tmp_path, schemas, settings, caplog):
    (file := tmp_path / "flows.csv").write_text(
        "Src_Addr,bytes,duration,proto,dst_port,sizes,verdict.rule,Label,other\n"
        '::1,18446744073709551,2,udp,,"7,9,1",r1,0,x\n'
    )
    settings = settings | {"schema": schemas / settings["schema"]}
    encoder = Encoder(FormatSettings.model_validate(settings), "flows", "label")
    (row,) = next(read_files([file])).rows.dicts()
    assert wire.decode(wire.decoder(**settings), [encoder.encode(row)]).rows.dicts() == [
        {"src_addr": "::1", "bytes": 18446744073709551, "duration": 2, "proto": "UDP"}
        | {"dst_port": None, "sizes": [7, 9, 1], "verdict": {"rule": "r1"}, "label": "0"}
        | {"note": None}
    ]
    assert "not sent: other" in caplog.text
    with pytest.raises(InputError, match=r"record 2 does not fit the schema: bytes: 1\.5"):
        encoder.encode(row | {"bytes": 1.5})
    with pytest.raises(InputError, match="labels would be lost"):
        Encoder(FormatSettings.model_validate(settings), "flows", "other").encode(row)
