"""The two sources of a join: flows that stay in Kafka until their labels are in, and the labels."""

import math
import time
from dataclasses import replace

from kafka import TopicPartition

from monitor.sources.kafka.cluster import Cluster, Offsets, Topic
from monitor.sources.kafka.member import Member
from monitor.sources.kafka.partition import Partition
from monitor.sources.kafka.source import KafkaSource
from monitor.sources.kafka.timed import Interval, TimedPartition
from monitor.sources.live import Delivery, Save

OVERDUE = 10.0
"""Seconds after the end of its wait from which a flow counts as lag."""


class DelayedSource(KafkaSource):
    """Delivers only what arrived within `due`. Positions never pass a message that waits, so
    whoever resumes from them, here or in another instance, gets that message."""

    partition_type = TimedPartition
    due = Interval(until=-math.inf)

    @property
    def oldest(self) -> float:
        """The time of the oldest message that has been fetched and waits."""
        return min((one.held.times.min() for one in self._timed() if one.held), default=math.inf)

    def poll(self, save: Save, paused: bool = False) -> Delivery:
        """A partition is `behind` only while it has messages that are due."""
        self._reached = -math.inf  # a partition that is taken over keeps its own times
        self._pass_due()
        before = {one.place: one.position for one in self._timed()}
        delivery = super().poll(save, paused)
        idle = {
            one.place
            for one in self._timed()
            if one.waits and one.position == before.get(one.place, one.start)
        }
        return replace(delivery, behind=[place for place in delivery.behind if place not in idle])

    def _remember(self, partitions: dict[TopicPartition, Partition]) -> None:
        super()._remember(partitions)
        self._pass_due()

    def _pass_due(self) -> None:
        for partition in self._timed():
            partition.due = self.due

    def _timed(self) -> list[TimedPartition]:
        partitions = self._member.partitions.values() if self._member else ()
        return [one for one in partitions if isinstance(one, TimedPartition)]

    def _due_ends(self, cluster: Cluster, partitions: dict[TopicPartition, Partition]) -> Offsets:
        moment = time.time() - self._read_back.delay - OVERDUE
        overdue = {key: one.end for key, one in partitions.items() if one.reached < moment}
        ends = {key: one.position for key, one in partitions.items()}
        return ends | (cluster.since(moment, overdue) if overdue else {})


class LabelSource(KafkaSource):
    """Reads every partition, outside any consumer group, since each instance needs all labels. It
    never skips ahead, which would give flows the default wrongly."""

    partition_type = TimedPartition

    def _new_member(self, cluster: Cluster, topics: dict[str, Topic]) -> Member:
        self._first_start = False
        return Member(self._settings, None, self._instance, topics, dict, static=False)

    def _lag_persists(self, lag: int) -> bool:
        return False

    def close(self) -> None:
        self._disconnect()
