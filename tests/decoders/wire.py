"""Schemas, and messages that are written by other libraries than labelmon's."""

import io
import ipaddress
import json
import subprocess
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import avro.io
import avro.schema
import numpy as np
from google.protobuf import descriptor_pb2, message_factory

from monitor.config.formats import FormatSettings
from monitor.sources.decoders.decoder import Decoder
from tests.services.process import eventually

COMMON = 'syntax = "proto3"; package net; enum Protocol { ICMP = 0; TCP = 6; UDP = 17; }'
PROTO = """
syntax = "proto3";
package net;
import "common/protocol.proto";
message Note { string text = 1; }
message Flow {
  message Verdict { string rule = 1; }
  bytes src_addr = 1;
  uint64 bytes = 2;
  double duration = 3;
  Protocol proto = 4;
  optional uint32 dst_port = 5;
  repeated uint32 sizes = 6;
  Verdict verdict = 7;
  string label = 8;
  Note note = 9;
}
"""
PROTOCOL = {"type": "enum", "name": "net.Protocol", "symbols": ["ICMP", "TCP", "UDP"]}
VERDICT = {"type": "record", "name": "Verdict", "fields": [{"name": "rule", "type": "string"}]}


def avro_record(name="net.Flow", **types):
    fields = [{"name": field, "type": kind} for field, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}


AVRO = avro_record(
    dst_port=["null", "int"],
    src_addr="bytes",
    bytes="long",
    duration="double",
    proto=PROTOCOL,
    sizes={"type": "array", "items": "int"},
    verdict=["null", VERDICT],
    label="string",
    note="null",
)


def flows(count, seed=0):
    """Records as a JSON exporter writes them, with zeros and gaps."""
    random = np.random.default_rng(seed)
    return [
        {
            "src_addr": f"10.0.{scan}.{random.integers(99)}" if row % 7 else f"2001:db8::{row + 1}",
            "bytes": int(random.integers(90 if scan else 9000)) * (row % 11 > 0),
            "duration": float(random.exponential(0.1 if scan else 3)),
            "proto": str(random.choice(["ICMP", "TCP", "UDP"])),
            "dst_port": [None, 0, 443][row % 3],
            "sizes": random.integers(1500, size=row % 3).tolist(),
            "verdict": {"rule": f"r{row % 4}"} if row % 2 else None,
            "label": "scan" if scan else "bénin",
            "note": None,
        }
        for row, scan in enumerate((random.random(count) < 0.3).astype(int).tolist())
    ]


def packed(flow):
    return flow | {"src_addr": ipaddress.ip_address(flow["src_addr"]).packed}


def write_schemas(folder):
    """flow.proto with its import, flow.desc and flow.avsc."""
    (folder / "common").mkdir(exist_ok=True)
    (folder / "common" / "protocol.proto").write_text(COMMON)
    (folder / "flow.proto").write_text(PROTO)
    (folder / "flow.avsc").write_text(json.dumps(AVRO))
    (folder / "flow.desc").write_bytes(_descriptor_set())
    return folder


@cache
def _descriptor_set():
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "common").mkdir()
        Path(name, "common", "protocol.proto").write_text(COMMON)
        Path(name, "flow.proto").write_text(PROTO)
        command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports", "-oset"]
        subprocess.run([*command, "flow.proto"], cwd=name, check=True)
        return Path(name, "set").read_bytes()


@cache
def flow_class():
    files = descriptor_pb2.FileDescriptorSet.FromString(_descriptor_set()).file
    return message_factory.GetMessages(files)["net.Flow"]


def as_protobuf(flow):
    return flow_class()(**packed(flow)).SerializeToString()


def as_avro(record, schema=AVRO):
    """By Apache's own library."""
    written = io.BytesIO()
    avro.io.DatumWriter(_apache(json.dumps(schema))).write(record, avro.io.BinaryEncoder(written))
    return written.getvalue()


_apache = cache(avro.schema.parse)


def prefix(number):
    return b"\0" + number.to_bytes(4)


def decoder(**settings):
    return Decoder(FormatSettings.model_validate(settings))


def decode(reader, values):
    """The chunk, once no message waits for its schema."""
    eventually(lambda: reader.ready(values) == len(values), 30, lambda: str(reader.error))
    return reader.decode(values, "flows:0", np.arange(len(values)), np.arange(len(values)) * 1.0)


def reasons(chunk):
    return Counter({reason: len(offsets) for reason, offsets in chunk.skipped.items()})
