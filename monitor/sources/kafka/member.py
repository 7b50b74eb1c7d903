"""This instance's seat in the consumer group, for as long as the topics stay as they are."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterable

from kafka import AsyncConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka import errors as kafka_errors

from monitor.config.kafka import KafkaSettings
from monitor.errors import InputError
from monitor.sources.chunk import Chunk
from monitor.sources.kafka.batches import split
from monitor.sources.kafka.clients import open_client
from monitor.sources.kafka.cluster import Offsets
from monitor.sources.kafka.internals import (
    deliver_whole_batches,
    in_thread,
    insist_on_joining,
    next_offsets,
)
from monitor.sources.kafka.partition import CHUNK, Partition, release_in_order

POLL_MILLISECONDS = 300
JOIN_SECONDS = 60
_CONSUMER = {
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "allow_auto_create_topics": False,
    "isolation_level": "read_committed",
    "session_timeout_ms": 10_000,
    "heartbeat_interval_ms": 1000,
    "max_poll_records": 2000,  # batches
    # A slow topic comes in a few chunks a second, and not in one per record.
    "fetch_min_bytes": 2**18,
    "fetch_max_wait_ms": 200,
    "fetch_max_bytes": 2**22,
}


class Member(AsyncConsumerRebalanceListener):  # type: ignore[misc]
    """The rebalance callbacks run on the client's thread, but only while `fetch` waits for it.

    `save` saves what was delivered, and returns the offsets that are on disk.
    """

    def __init__(
        self,
        settings: KafkaSettings,
        group: str,
        instance: str,
        topics: Iterable[str],
        save: Callable[[], Offsets],
    ) -> None:
        self.partitions: dict[TopicPartition, Partition] = {}
        """Those being read."""
        self.unplaced: set[TopicPartition] | None = None
        """After a rebalance, the assigned partitions. They stay paused until `place`."""
        self._instance, self._save = instance, save
        self._joining_since: float | None = time.monotonic()
        self._consumer = open_client(
            KafkaConsumer, settings, group_id=group, group_instance_id=instance, **_CONSUMER
        )
        deliver_whole_batches(self._consumer)
        self._consumer.subscribe(list(topics), listener=self)

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._joining_since = None
        self._suspend(assigned)

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """The next owner starts exactly where this one stops, unless the save fails."""
        offsets = self._to_commit(await in_thread(self._consumer, self._save))
        await self.on_partitions_lost(revoked)
        if offsets:
            with contextlib.suppress(kafka_errors.KafkaError):
                await self._consumer.commit_async(offsets)

    async def on_partitions_lost(self, lost: Collection[TopicPartition]) -> None:
        self.partitions, self.unplaced = {}, None
        self._joining_since = self._joining_since or time.monotonic()
        insist_on_joining(self._consumer)

    def _suspend(self, partitions: Collection[TopicPartition]) -> None:
        self.partitions, self.unplaced = {}, set(partitions)
        self._consumer.pause(*partitions)
        for partition in partitions:
            self._consumer.seek(partition, 0)  # a partition without a position would fail the poll

    def place(self, partitions: dict[TopicPartition, Partition]) -> None:
        """Read these partitions, each from its position."""
        for key, partition in partitions.items():
            self._consumer.seek(key, partition.position)
        self.partitions, self.unplaced = partitions, None

    def fetch(self, paused: bool) -> Iterable[Chunk]:
        if self._joining_since and time.monotonic() - self._joining_since > JOIN_SECONDS:
            raise InputError(f"the consumer group has not settled within {JOIN_SECONDS} seconds")
        idle = {key for key, one in self.partitions.items() if paused or len(one.held) >= CHUNK}
        self._consumer.pause(*idle)
        self._consumer.resume(*self.partitions.keys() - idle)
        try:
            fetched = self._consumer.poll(timeout_ms=POLL_MILLISECONDS)
        except (kafka_errors.OffsetOutOfRangeError, kafka_errors.LogTruncationError):
            self._suspend(self._consumer.assignment())
            return []
        except kafka_errors.RetriableError:  # it may have moved past records that it did not return
            for key, partition in self.partitions.items():
                self._consumer.seek(key, partition.fetched)
            raise
        for key, batches in fetched.items():
            self.partitions[key].hold(split([one.value for one in batches]), batches[-1].offset + 1)
        for key, offset in next_offsets(self._consumer).items():
            if key in self.partitions:  # some offsets hold no message, such as transactions' ends
                self.partitions[key].fetched = offset
        return [] if paused else release_in_order(self.partitions.values())

    def others_offset(self, partition: TopicPartition) -> int | None:
        """The group's committed offset, unless this instance committed it."""
        committed = self._consumer.committed(partition, metadata=True, timeout_ms=5000)
        return committed.offset if committed and committed.metadata != self._instance else None

    def commit(self, saved: Offsets) -> None:
        if offsets := self._to_commit(saved):
            with contextlib.suppress(kafka_errors.KafkaError):  # the next commit makes up for it
                self._consumer.commit(offsets, timeout_ms=1000)

    def _to_commit(self, saved: Offsets) -> dict[TopicPartition, OffsetAndMetadata]:
        """An offset that was saved before this assignment may be behind the group's."""
        return {
            key: OffsetAndMetadata(saved[key], self._instance, -1)
            for key, partition in self.partitions.items()
            if partition.start <= saved.get(key, -1) <= partition.position
        }

    def close(self) -> None:
        self.partitions = {}
        self._consumer.close(autocommit=False, timeout_ms=1000)
