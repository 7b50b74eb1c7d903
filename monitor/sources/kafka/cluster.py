"""Questions to the cluster, on a connection that never queues behind a fetch."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from kafka import KafkaAdminClient, OffsetSpec, TopicPartition
from kafka import errors as kafka_errors
from kafka.admin import MemberToRemove

from monitor.config.kafka import KafkaSettings
from monitor.sources.kafka.clients import open_client

Offsets: TypeAlias = dict[TopicPartition, int]


@dataclass(frozen=True)
class Topic:
    id: str | None
    """Changes when the topic is deleted and created again. Kafka before 2.8 has none."""
    partitions: int


@dataclass(frozen=True)
class ReadBack:
    """A partition that nobody has read yet is read from this time, or this many records back."""

    since: float
    records: int
    delay: float = 0
    """The records of these last seconds are not due yet, so they do not count."""


class Cluster:
    def __init__(self, settings: KafkaSettings, group: str, instance: str) -> None:
        self._settings, self._group, self._instance = settings, group, instance
        self._isolation = settings.options.get("isolation_level", "read_committed")
        self._admin = open_client(KafkaAdminClient, settings, request_timeout_ms=10_000)

    def topics(self) -> dict[str, Topic]:
        """Those of the stream's topics that exist."""
        topics = {}
        for found in self._admin.describe_topics(list(self._settings.topics)):
            error = kafka_errors.for_code(found["error_code"])
            if error is kafka_errors.NoError:
                topics[found["name"]] = Topic(found.get("topic_id"), len(found["partitions"]))
            elif error is not kafka_errors.UnknownTopicOrPartitionError:
                raise error(found["name"])
        return topics

    def beginnings(self, partitions: Collection[TopicPartition]) -> Offsets:
        return self._offsets(partitions, OffsetSpec.EARLIEST)

    def ends(self, partitions: Collection[TopicPartition]) -> Offsets:
        return self._offsets(partitions, OffsetSpec.LATEST)

    def _offsets(self, partitions: Collection[TopicPartition], moment: int) -> Offsets:
        asked = dict.fromkeys(partitions, moment)
        found = self._admin.list_partition_offsets(asked, self._isolation, timeout_ms=5000)
        return {partition: answer.offset for partition, answer in found.items()}

    def read_back(self, wanted: ReadBack, beginnings: Offsets, ends: Offsets) -> Offsets:
        """Where to start so as to read both the wanted time and the wanted number of records."""
        now = time.time() - wanted.delay
        ends = self.since(now, ends) if wanted.delay else ends
        starts = self.since(wanted.since, ends)
        # Going back equally far in every partition keeps their shares of the traffic.
        counted, seconds = dict(ends), 1.0
        enough = min(wanted.records, _between(beginnings, ends))
        while _between(counted, ends) < enough:
            counted = self.since(now - seconds, ends) if seconds < now else beginnings
            seconds *= 2
        return {
            partition: min(starts[partition], max(counted[partition], end - wanted.records))
            for partition, end in ends.items()
        }

    def since(self, moment: float, ends: Offsets) -> Offsets:
        """Each partition's first offset that is stamped from this moment on, or else its end."""
        found = self._offsets(ends, max(0, int(moment * 1000)))
        return {partition: ends[partition] if at < 0 else at for partition, at in found.items()}

    def alone(self) -> bool:
        """Whether the group has no other member."""
        return len(self._admin.describe_groups([self._group])[self._group]["members"]) <= 1

    def leave(self) -> bool:
        """Take this instance out of the group, so that nobody waits for its session to end. False
        if the brokers cannot do that for a static member, which is before Kafka 2.4."""
        member = MemberToRemove(group_instance_id=self._instance)
        try:
            self._admin.remove_group_members(self._group, [member])
        except kafka_errors.UnsupportedVersionError:
            return False
        return True

    def close(self) -> None:
        self._admin.close()


def _between(starts: Mapping[TopicPartition, int], ends: Mapping[TopicPartition, int]) -> int:
    return sum(end - starts[partition] for partition, end in ends.items())
