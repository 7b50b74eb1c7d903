"""Each configuration in config/recipes, on a message as its exporter writes it."""

import json
from pathlib import Path

import pytest

from monitor.config.load import load_settings
from monitor.daemon.preflight import preflight
from monitor.records.reader import Reader
from monitor.sources.decoders.decoder import Decoder
from tests.decoders.wire import decode

RECIPES = Path(__file__).parents[2] / "config" / "recipes"
LABEL = "c23e 04" + b"scan".hex()  # field 1000
PMACCT = {"label": {"verdict": "scan", "site": "a"}, "ip_src": "10.0.0.1", "ip_proto": "tcp"}
SAMPLES = {
    "goflow2": (
        """syntax = "proto3"; package flowpb;
        message FlowMessage {
          enum FlowType { FLOWUNKNOWN = 0; IPFIX = 4; }
          FlowType type = 1; bytes src_addr = 6; uint64 bytes = 9; uint64 packets = 10;
          uint32 proto = 20; uint32 dst_port = 22; uint32 tcp_flags = 26; string label = 1000;
        }""",
        bytes.fromhex("1b 0804 32040a000001 48dc0b 5001 a00106 b001bb03" + LABEL),
        [
            {"type": "IPFIX", "src_addr": "10.0.0.1", "bytes": 1500, "packets": 1, "proto": 6}
            | {"dst_port": 443, "tcp_flags": 0, "label": "scan"}
        ],
    ),
    "akvorado": (
        """syntax = "proto3";
        message FlowMessagevABC { bytes SrcAddr = 9; uint64 Bytes = 10; string Label = 1000; }""",
        bytes.fromhex("4a10 00000000000000000000ffff0a000001 50dc0b" + LABEL),
        [{"SrcAddr": "10.0.0.1", "Bytes": 1500, "Label": "scan"}],
    ),
    "pmacct": (None, f"{json.dumps(PMACCT)}\n".encode() * 2, [PMACCT] * 2),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_recipe_reads_its_exporters_message(tmp_path, monkeypatch, name):
    schema, message, expected = SAMPLES[name]
    monkeypatch.chdir(tmp_path)
    settings = load_settings(RECIPES / f"{name}.yaml", {})
    (stream,) = settings.streams
    if schema:
        stream.format.schema_file.write_text(schema)
    preflight(settings)
    records = Reader(stream).read(decode(Decoder(stream.format), [message]))
    assert records.rows.dicts() == expected
    assert [records.classes[code] for code in records.codes] == ["scan"] * len(expected)
    assert set(records.rows.values(stream.entity)) == {"10.0.0.1"}
