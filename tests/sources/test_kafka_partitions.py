"""Splitting batches, and the order and times in which partitions deliver."""

import struct
import time
import tracemalloc
from types import SimpleNamespace

import cramjam
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher, IsolationLevel
from kafka.record import MemoryRecords, MemoryRecordsBuilder
from kafka.record.util import calc_crc32c

from monitor.config.formats import FormatSettings
from monitor.sources.decoders.decoder import Decoder
from monitor.sources.kafka import batches as limits
from monitor.sources.kafka.batches import RecordBatch, split
from monitor.sources.kafka.internals import _PartitionBatches
from monitor.sources.kafka.partition import GRACE, POLL_BYTES, Partition, release_in_order

BYTES = st.none() | st.binary(max_size=300)
HEADERS = st.lists(st.tuples(st.text(max_size=3), BYTES), max_size=2)
BATCH = st.lists(st.tuples(st.integers(0, 2**42), BYTES, BYTES, HEADERS), min_size=1, max_size=9)


def built(first, messages, codec=0):
    builder = MemoryRecordsBuilder(magic=2, compression_type=codec, batch_size=2**30)
    for message in messages:
        builder.append(*message)
    builder.close()
    return first.to_bytes(8) + bytes(builder.buffer())[8:]


def whole(data):
    return [record.value for record in unpacked(_PartitionBatches, data, 0)[0]]


@given(st.lists(st.tuples(st.integers(0, 4), BATCH), min_size=1, max_size=4))
def test_batches_split_as_kafka_python_splits_them(batches):
    data = b""
    for codec, messages in batches:
        data += built(len(data), messages, codec)
    expected = [record for batch in MemoryRecords(data) for record in batch]

    found = split([batch.unpacked() for batch in whole(data)])
    assert found.values == [record.value for record in expected]
    assert (found[len(found) // 2 :] + found).values == (found.values * 2)[len(found) // 2 :]
    assert [value for piece in found.pieces(4, 300) for value in piece.values] == found.values
    assert found.offsets.tolist() == [record.offset for record in expected]
    assert found.times.tolist() == [record.timestamp / 1000 for record in expected]


def stored(first, steps, span, attributes=0, producer=-1, key=b""):
    """A batch as a broker stores it. It covers `span` offsets, of which `steps` are left."""
    body = b""
    for step in steps:
        value = b"%d" % (first + step)
        message = bytes([0, 2 * step, 2 * step, 2 * len(key), *key, 2 * len(value), *value, 0])
        body += bytes([2 * len(message)]) + message
    head = struct.pack(">hiqqqhii", attributes, span - 1, 5000, 9000, producer, 0, 0, len(steps))
    rest = struct.pack(">ibI", 0, 2, calc_crc32c(head + body)) + head + body
    return struct.pack(">qi", first, len(rest)) + rest


BROKER_TIME, TRANSACTION, MARKER = 0x08, 0x10, 0x30
LOG = [
    stored(0, [0, 1, 2], 3),
    stored(3, [1, 3], 6),  # compacted at both ends and in the middle
    stored(9, [], 2),  # compacted away
    stored(11, [0, 1], 2, TRANSACTION, producer=7),
    stored(13, [0, 1], 2, TRANSACTION, producer=8),
    stored(15, [0], 1, MARKER, producer=7, key=bytes([0, 0, 0, 0])),  # aborts
    stored(16, [0], 1, MARKER, producer=8, key=bytes([0, 0, 0, 1])),  # commits
    stored(17, [0, 1], 2, BROKER_TIME),
    stored(19, [0], 1, TRANSACTION, producer=7),
    stored(20, [0, 1], 2)[:-3],  # cut off by the size of the fetch
]


def unpacked(parser, data, start):
    aborted = [SimpleNamespace(producer_id=7, first_offset=11)]
    records = parser(
        start,
        TopicPartition("flows", 0),
        MemoryRecords(data),
        isolation_level=IsolationLevel.READ_COMMITTED,
        aborted_transactions=aborted,
    )
    return records.take(), records.next_fetch_offset


@pytest.mark.parametrize("start", range(20))
def test_a_log_with_gaps_and_transactions_reads_as_kafka_python_reads_it(start):
    expected, end = unpacked(Fetcher.PartitionRecords, b"".join(LOG), start)
    kept = [offset for offset in (0, 1, 2, 4, 6, 13, 14, 17, 18, 19) if offset >= start]
    assert [record.offset for record in expected] == kept

    batches, fetched = unpacked(_PartitionBatches, b"".join(LOG), start)
    partition = Partition("flows", start, 22, 500)
    partition.receive([one.value for one in batches], fetched)
    partition.unpack(POLL_BYTES)
    assert fetched == end == 20
    assert partition.held.offsets.tolist() == kept
    assert partition.held.values == [record.value for record in expected]
    assert partition.held.times.tolist() == [record.timestamp / 1000 for record in expected]


def test_a_batch_that_is_compacted_away_holds_nothing():
    batches, fetched = unpacked(_PartitionBatches, LOG[2], 9)
    assert (len(split([one.value for one in batches])), fetched) == (0, 11)


def read(log, start, end, per_fetch):
    """The offsets that are delivered and skipped, when each fetch brings so many batches."""
    partition, taken, skipped = Partition("flows", start, end, 500), [], []
    firsts = [int.from_bytes(batch[:8]) for batch in log]
    while partition.behind:
        if not partition.packed:
            at = sum(first <= partition.fetched for first in firsts) - 1
            data = b"".join(log[at : at + per_fetch])
            batches, fetched = unpacked(_PartitionBatches, data, partition.fetched)
            assert fetched > partition.fetched
            partition.receive([one.value for one in batches], fetched)
        for chunk in release_in_order([partition], Decoder(FormatSettings())):
            taken += chunk.offsets.tolist()
            skipped += [(why, int(one)) for why, some in chunk.skipped.items() for one in some]
    return taken, skipped


def objects(first, count, codec=0, padding=0):
    return built(first, [(1000, None, b"{}" + b" " * padding, [])] * count, codec)


@pytest.mark.parametrize("per_fetch", [1, 3])
def test_any_flipped_bit_under_the_checksum_costs_only_its_own_batch(per_fetch):
    sound = objects(3, 3)
    for bit in range(17 * 8, len(sound) * 8):
        damaged = bytearray(sound)
        damaged[bit // 8] ^= 1 << bit % 8
        taken, skipped = read([objects(0, 3), bytes(damaged), objects(6, 3)], 0, 9, per_fetch)
        assert taken == [0, 1, 2, 6, 7, 8]
        assert ("corrupt_batch", 3) in skipped
        assert {offset for _, offset in skipped} <= {3, 4, 5}


@pytest.mark.parametrize("codec", range(6))
def test_a_batch_of_garbage_with_a_good_checksum_is_skipped(codec):
    partition = Partition("flows", 0, 7, 500)
    garbage = RecordBatch(memoryview(b"\x05garbage"), 3, 2, 0, True, codec)
    partition.receive([*whole(objects(0, 2)), garbage, *whole(objects(5, 2))], 7)
    chunks = [
        chunk
        for _ in range(3)
        for chunk in release_in_order([partition], Decoder(FormatSettings()))
    ]
    assert [offset for chunk in chunks for offset in chunk.offsets] == [0, 1, 5, 6]
    assert [one.skipped["corrupt_batch"].tolist() for one in chunks if one.skipped] == [[2, 3, 4]]


@pytest.mark.parametrize("codec", range(1, 5))
def test_a_batch_past_the_limit_is_refused_without_being_unpacked(codec, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BATCH_BYTES", 2**20)
    log = [objects(0, 2, codec), objects(2, 100, codec, 200_000), objects(102, 2, codec)]
    read(log, 102, 104, 1)  # loads the compiled code
    tracemalloc.start()
    taken, skipped = read(log, 0, 104, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert taken == [0, 1, 102, 103]
    assert skipped == [("batch_too_large", offset) for offset in range(2, 102)]
    assert peak < 8 * 2**20


def test_snappy_without_blocks_is_read_as_librdkafka_sends_it():
    (plain,) = whole(objects(0, 50))
    packed = plain._replace(body=memoryview(cramjam.snappy.compress_raw(plain.body)), codec=2)
    assert split([packed.unpacked()]).values == [b"{}"] * 50


def test_a_poll_is_bounded_by_unpacked_bytes_however_many_partitions_there_are():
    (batch,) = whole(objects(0, 2, codec=1, padding=500_000))
    partitions = [Partition(str(number), 0, 4, 500) for number in range(40)]
    for partition in partitions:
        partition.receive([batch, batch._replace(first_offset=2, timestamp=2000)], 4)
    records = 0
    while any(one.behind for one in partitions):
        chunks = list(release_in_order(partitions, Decoder(FormatSettings())))
        held = sum(one.held.size for one in partitions)
        assert held + sum(chunk.size for chunk in chunks) < POLL_BYTES + 1_100_000
        records += sum(len(chunk.rows) for chunk in chunks)
    assert records == 160


@given(st.binary(max_size=40), st.integers(0, 4))
def test_any_body_gives_values_from_within_it_or_is_called_corrupt(body, count):
    if (messages := split([RecordBatch(memoryview(body), count, 0, 0, True)])) is not None:
        assert len(messages) == count
        assert all(value is None or value in body for value in messages.values)


def test_a_truncated_batch_is_corrupt():
    message = bytes([16, 0, 0, 0, 1, 4]) + b"{}" + bytes([0])
    assert split([RecordBatch(memoryview(message), 1, 7, 0, True)]).values == [b"{}"]
    assert split([RecordBatch(memoryview(message[:-2]), 1, 7, 0, True)]) is None


def fetch(partition, times, first=None):
    first = partition.fetched if first is None else first
    messages = [
        (round(1000 * at), None, b'{"offset": %d}' % offset, [])
        for offset, at in enumerate(times, first)
    ]
    partition.receive(whole(built(first, messages)), first + len(messages))


def delivered(*partitions):
    return {
        chunk.place: chunk.times.tolist()
        for chunk in release_in_order(partitions, Decoder(FormatSettings()))
    }


def test_a_partition_waits_for_one_with_a_backlog():
    busy, sparse = Partition("busy", 0, 10, 500), Partition("sparse", 0, 3, 500)
    fetch(sparse, [101, 150, 400])
    assert delivered(busy, sparse) == {}
    fetch(busy, [100, 101, 102, 103, 104])
    assert delivered(busy, sparse) == {"busy": [100, 101, 102, 103, 104], "sparse": [101]}
    assert (busy.position, sparse.position) == (5, 1)
    assert sparse.reached == 101 - GRACE
    fetch(busy, [105, 106, 107, 108, 109])
    assert delivered(busy, sparse)["sparse"] == [150, 400]
    assert busy.reached == sparse.reached == 500 - GRACE


def test_one_timestamp_in_the_future_holds_and_advances_nothing():
    partition = Partition("flows", 0, 100, 500)
    fetch(partition, [100, 101, 102, 103, 4e9])
    assert delivered(partition)["flows"][-1] <= time.time()
    assert partition.reached == 102 - GRACE


def test_a_live_record_from_a_slow_clock_gets_its_arrival_and_old_data_does_not():
    partition = Partition("flows", 0, 0, 10_000)
    fetch(partition, [9_999.5, 9_700, 5_000])
    assert delivered(partition) == {"flows": [9_999.5, 10_000, 5_000]}

    backlog = Partition("flows", 0, 1, 10_000)
    fetch(backlog, [9_700])
    assert delivered(backlog) == {"flows": [9_700]}


def test_a_slow_clock_in_a_backlog_gets_the_time_of_the_records_before_it():
    partition = Partition("flows", 0, 100, 10_000, arrived=9_000)
    fetch(partition, [8_300, 9_500, 9_500, 9_500, 9_500])
    assert delivered(partition) == {"flows": [9_000, 9_500, 9_500, 9_500, 9_500]}
    fetch(partition, [8_800, 9_501])
    assert delivered(partition) == {"flows": [9_500, 9_501]}


def test_a_batch_that_begins_before_the_position_is_trimmed():
    partition = Partition("flows", 2, 4, 500)
    fetch(partition, [1, 2, 3, 4], first=0)
    assert delivered(partition) == {"flows": [3, 4]}


@given(st.data(), st.lists(st.lists(st.integers(0, 99), max_size=20), min_size=1, max_size=4))
def test_every_message_is_delivered_once_in_its_partitions_order(data, logs):
    partitions = [Partition(str(number), 0, len(log), 500) for number, log in enumerate(logs)]
    seen = [[] for _ in logs]
    while waiting := [number for number, one in enumerate(partitions) if one.fetched < one.end]:
        number = data.draw(st.sampled_from(waiting))
        start = partitions[number].fetched
        fetch(partitions[number], logs[number][start : start + data.draw(st.integers(1, 6))])
        for chunk in release_in_order(partitions, Decoder(FormatSettings())):
            seen[int(chunk.place)] += [record["offset"] for record in chunk.rows.dicts()]
        assert [one.position for one in partitions] == list(map(len, seen))
    assert seen == [list(range(len(log))) for log in logs]
