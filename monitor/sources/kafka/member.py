"""This instance's membership of the consumer group, for as long as the topics stay as they are."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TypeAlias

from kafka import AsyncConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka import errors as kafka_errors

from monitor.config.kafka import KafkaSettings
from monitor.errors import InputError
from monitor.sources.chunk import Chunk
from monitor.sources.decoders.decoder import Decoder
from monitor.sources.kafka.clients import open_client
from monitor.sources.kafka.cluster import Topic
from monitor.sources.kafka.internals import (
    deliver_whole_batches,
    in_thread,
    insist_on_joining,
    next_offsets,
    receive_in_large_pieces,
    watch_answers,
)
from monitor.sources.kafka.partition import Partition, next_to_unpack, release_in_order
from monitor.sources.kafka.positions import Position, place_name

POLL_MILLISECONDS = 300
JOIN_SECONDS = 60
SILENCE_SECONDS = 30
PATIENCE = 6.0
"""Seconds of passing errors, such as a leader election, before the source counts as down."""
Positions: TypeAlias = dict[TopicPartition, Position]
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

    `save` saves what was delivered, and returns the positions that are on disk. A `static` member
    keeps its partitions when it is killed, for its next start. Without a `group` it reads every
    partition.
    """

    def __init__(
        self,
        settings: KafkaSettings,
        group: str | None,
        instance: str,
        topics: Mapping[str, Topic],
        save: Callable[[], Positions],
        static: bool = True,
    ) -> None:
        self.partitions: dict[TopicPartition, Partition] = {}
        """Those being read."""
        self.unpositioned: set[TopicPartition] | None = None
        """After a rebalance, the assigned partitions. They stay paused until `seek`."""
        self._group, self._instance, self._save = group, instance, save
        self._joining_since: float | None = time.monotonic()
        self._answered: set[TopicPartition] = set()
        self._failing: dict[TopicPartition, float] = {}
        """Since when the fetches of a partition have been answered with errors."""
        self._silence = 0.0
        """Seconds spent waiting for a fetch since the last answer. The time between two polls
        does not count, because the broker is not asked then."""
        identity = {"group_id": group, "group_instance_id": instance if static else None}
        self._consumer = open_client(KafkaConsumer, settings, **identity, **_CONSUMER)
        watch_answers(self._consumer, self._note_answer)
        deliver_whole_batches(self._consumer)
        receive_in_large_pieces(self._consumer)
        if group:
            self._consumer.subscribe(list(topics), listener=self)
        else:
            every = [
                TopicPartition(name, number)
                for name, topic in topics.items()
                for number in range(topic.partitions)
            ]
            self._consumer.assign(every)
            self._joining_since = None
            self._suspend(every)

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
        self.partitions, self.unpositioned = {}, None
        self._joining_since = self._joining_since or time.monotonic()
        insist_on_joining(self._consumer)

    def _suspend(self, partitions: Collection[TopicPartition]) -> None:
        self.partitions, self.unpositioned, self._failing = {}, set(partitions), {}
        self._consumer.pause(*partitions)
        for partition in partitions:
            self._consumer.seek(partition, 0)  # a partition without a position would fail the poll

    def seek(self, partitions: dict[TopicPartition, Partition]) -> None:
        """Read these partitions, each from its position."""
        for key, partition in partitions.items():
            self._consumer.seek(key, partition.position)
        self.partitions, self.unpositioned = partitions, None

    @property
    def fetching(self) -> bool:
        """Whether the group has settled, and a fetch has worked for each of the partitions."""
        settled = self._joining_since is None and self.unpositioned is None
        return settled and self._answered >= self.partitions.keys()

    @property
    def waiting(self) -> bool:
        """Whether a message waits for its schema."""
        return any(one.waiting_from is not None for one in self.partitions.values())

    def fetch(self, decoder: Decoder, paused: bool = False) -> Iterable[Chunk]:
        """While paused, each partition fetches once more, and nothing is delivered."""
        if self._joining_since and time.monotonic() - self._joining_since > JOIN_SECONDS:
            raise InputError(f"the consumer group has not settled within {JOIN_SECONDS} seconds")
        self._check_silence()
        full = {key for key, partition in self.partitions.items() if partition.packed}
        self._consumer.pause(*full)
        self._consumer.resume(*self.partitions.keys() - full)
        busy = not paused and not self.waiting and next_to_unpack(self.partitions.values())
        asked = time.monotonic()
        try:
            fetched = self._consumer.poll(timeout_ms=0 if busy else POLL_MILLISECONDS)
        except (kafka_errors.OffsetOutOfRangeError, kafka_errors.LogTruncationError):
            self._suspend(self._consumer.assignment())
            return []
        except kafka_errors.RetriableError:  # it may have moved past records that it did not return
            for key, partition in self.partitions.items():
                self._consumer.seek(key, partition.fetched)
            raise
        finally:
            self._silence += time.monotonic() - asked
        for key, offset in next_offsets(self._consumer).items():
            if key in self.partitions:  # some offsets hold no message, such as transactions' ends
                self.partitions[key].receive([one.value for one in fetched.get(key, ())], offset)
        return [] if paused else release_in_order(self.partitions.values(), decoder)

    def _note_answer(self, key: TopicPartition, error_code: int) -> None:
        self._silence, now = 0.0, time.monotonic()
        if not error_code:
            self._answered.add(key)
            self._failing.pop(key, None)
        elif now - self._failing.setdefault(key, now) > PATIENCE:
            error = kafka_errors.for_code(error_code).__name__
            raise InputError(f"the broker answers each fetch of {place_name(key)} with {error}")

    def _check_silence(self) -> None:
        due = [one.place for one in self.partitions.values() if one.awaited]
        if not due:
            self._silence = 0.0
        elif self._silence > SILENCE_SECONDS:
            raise InputError(f"{due[0]} has records, but its broker does not answer a fetch")

    def others_position(self, partition: TopicPartition) -> Position | None:
        """What the group has committed, unless this instance committed it."""
        if not self._group:
            return None
        committed = self._consumer.committed(partition, metadata=True, timeout_ms=5000)
        return Position.from_commit(committed, unless_by=self._instance)

    def commit(self, saved: Positions) -> None:
        if self._group and (offsets := self._to_commit(saved)):
            with contextlib.suppress(kafka_errors.KafkaError):  # the next commit makes up for it
                self._consumer.commit(offsets, timeout_ms=1000)

    def _to_commit(self, saved: Positions) -> dict[TopicPartition, OffsetAndMetadata]:
        """An offset that was saved before this assignment may be behind the group's."""
        return {
            key: saved[key].to_commit(self._instance)
            for key, partition in self.partitions.items()
            if key in saved and partition.start <= saved[key].offset <= partition.position
        }

    def close(self) -> None:
        self.partitions = {}
        self._consumer.close(autocommit=False, timeout_ms=1000)
