"""Fetches and batches that could stall the daemon, or exhaust its memory."""

import json

import pytest
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from tests.flows import generated
from tests.services.daemon import Daemon, stream

pytestmark = pytest.mark.services


def send_batch(broker, topic, records, **options):
    """All in one batch."""
    large = {"batch_size": 2**30, "max_request_size": 2**30, "linger_ms": 60_000}
    broker.send(topic, records, **large | options)


def test_a_batch_with_a_bad_checksum_is_skipped_counted_and_located(tmp_path, broker):
    topic = broker.create_topic()
    send_batch(broker, topic, generated(500))
    send_batch(broker, topic, [flow | {"note": "damage here"} for flow in generated(40, seed=1)])
    send_batch(broker, topic, generated(500, seed=2))
    (segment,) = (broker.folder / "data" / f"{topic}-0").glob("*.log")
    with segment.open("r+b") as file:
        file.seek(file.read().index(b"damage here"))
        file.write(b"D")

    with Daemon(tmp_path, stream(broker, topic)) as daemon:
        assert daemon.assessed(1000)["rejected_by_reason"] == {"corrupt_batch": 40}
        assert daemon.metric("rejected_records_total", reason="corrupt_batch") == 40
        (entry,) = daemon.logged("rejected")
        assert (entry["partition"], entry["offset"], entry["records"]) == (f"{topic}:0", 500, 40)
        assert daemon.metric("source_up") == 1
        assert not daemon.logged("source is down")


def test_the_source_stays_down_while_it_may_describe_but_not_read(tmp_path, broker):
    topic = broker.create_topic()

    def allow(operation):
        resource = ResourcePattern(ResourceType.TOPIC, topic)
        with broker.admin() as admin:
            admin.create_acls([ACL("User:*", "*", operation, ACLPermissionType.ALLOW, resource)])

    allow(ACLOperation.DESCRIBE)
    with Daemon(tmp_path, stream(broker, topic)) as daemon:
        daemon.until(lambda: len(daemon.logged("Partitions assigned")) >= 3)
        assert daemon.logged("needs Read")
        assert not daemon.logged("source is up")
        assert daemon.metric("source_up") == 0
        allow(ACLOperation.READ)
        daemon.reaches("source_up", 1)


def test_small_gzip_batches_that_unpack_to_a_gigabyte_take_bounded_memory(tmp_path, broker):
    topic = broker.create_topic()
    flows = generated(1500)
    padded = (
        json.dumps(flow).encode()[:-1] + b', "note": "%s"}' % (b"x" * 500_000) for flow in flows
    )
    broker.send(topic, padded, compression_type="gzip", batch_size=2**21, max_request_size=2**22)
    send_batch(broker, topic, [b" " * 500_000] * 150, compression_type="zstd")
    broker.send(topic, generated(1500, seed=1))

    with Daemon(tmp_path, stream(broker, topic, 3000, 1500)) as daemon:
        assessment = daemon.assessed(3000)
        assert max(daemon.peak_memory()) < 500
        assert assessment["status"] == "judged"
        assert assessment["rejected_by_reason"] == {"batch_too_large": 150}
        assert daemon.logged("rejected")[0]["offset"] == 1500
