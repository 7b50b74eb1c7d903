"""All that reaches into kafka-python, whose minor version is pinned for this file."""

import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from kafka.consumer.fetcher import Fetcher
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch

from monitor.errors import InputError
from monitor.sources.kafka.batches import Batch

T = TypeVar("T")


def deliver_whole_batches(consumer: Any) -> None:
    """From now on each record that it polls has a `Batch` as its value, and its last offset.

    The client spends more time on building an object for each message than labelmon spends on all
    the rest. It still fetches, verifies and decompresses batches, and drops the aborted ones.
    """
    consumer._fetcher.PartitionRecords = _PartitionBatches


def next_offsets(consumer: Any) -> dict[Any, int]:
    """Each partition's position. The public call gives one, at the cost of visiting all."""
    return {key: at.offset for key, at in consumer._subscription.all_consumed_offsets().items()}


def insist_on_joining(consumer: Any) -> None:
    """Call as a rebalance begins. The client abandons for good one that it began because of new
    metadata, if a poll's time runs out before the assignment comes."""
    consumer._coordinator.request_rejoin()


async def in_thread(consumer: Any, work: Callable[[], T]) -> T:
    """Do slow work for a rebalance callback, while the client's thread sends its heartbeats."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work)
        while not future.done():
            await consumer._net.sleep(0.01)
    return future.result()


def during_login(error: Exception) -> bool:
    """A broker hangs up right after it refuses a login, and the client often sees only that."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code.co_name == "_sasl_authenticate" for frame, _ in frames)


class _PartitionBatches(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self, partition: Any, records: Any, *deserializers: Any) -> Any:
        return super()._unpack_records(partition, _WholeBatches(records), *deserializers)


@dataclass
class _WholeBatches:
    records: Any

    def next_batch(self) -> Any:
        batch = self.records.next_batch()
        if batch is not None:
            if not isinstance(batch, DefaultRecordBatch):
                raise InputError("the topic holds messages in a format from before Kafka 0.11")
            batch.__class__ = _WholeBatch
        return batch


class _WholeBatch(DefaultRecordBatch):  # type: ignore[misc]
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        self._maybe_uncompress()
        own_times = self.timestamp_type != self.LOG_APPEND_TIME
        timestamp = self.first_timestamp if own_times else self.max_timestamp
        body = memoryview(self._buffer)[self._pos :]
        batch = Batch(body, self.records_count, self.base_offset, timestamp, own_times)
        yield DefaultRecord(len(body), self.last_offset, timestamp, 0, None, batch, [])
