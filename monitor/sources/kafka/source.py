"""A stream's Kafka source. It connects, resumes and recovers by itself."""

import contextlib
import logging
import math
import time
from collections.abc import Collection, Iterable
from dataclasses import replace

from kafka import TopicPartition
from kafka import errors as kafka_errors

from monitor.arrays import Tree
from monitor.config.formats import FormatSettings
from monitor.config.kafka import KafkaSettings
from monitor.sources.chunk import Chunk
from monitor.sources.decoders.decoder import Decoder
from monitor.sources.kafka.clients import explain
from monitor.sources.kafka.cluster import Cluster, Offsets, ReadBack, Topic
from monitor.sources.kafka.member import PATIENCE, Member, Positions
from monitor.sources.kafka.partition import Partition
from monitor.sources.kafka.positions import Position, place_name, recreated
from monitor.sources.live import Delivery, Save, SourceStatus

PROBE_INTERVAL = 0.5

_log = logging.getLogger(__name__)


class KafkaSource:
    """A `LiveSource` that resumes from `positions`, the last ones that were saved."""

    partition_type = Partition

    def __init__(
        self,
        stream: str,
        settings: KafkaSettings,
        instance: str,
        positions: Tree,
        read_back: ReadBack,
        decoder: Decoder | None = None,
    ) -> None:
        self.status = SourceStatus()
        self._facts = {"stream": stream}
        self._settings = settings
        self._group = settings.group_id or f"labelmon-{stream}"
        self._instance = f"labelmon-{instance}-{stream}"
        self._positions = dict(positions)
        self._read_back = read_back
        self._decoder = decoder or Decoder(FormatSettings())
        self._first_start = not positions
        self._cluster: Cluster | None = None
        self._member: Member | None = None
        self._topics: dict[str, Topic] = {}
        self._answered = -math.inf
        self._lag_watch: tuple[float, int] | None = None
        self._save: Save = dict
        self._reached = -math.inf

    def poll(self, save: Save, paused: bool = False) -> Delivery:
        self._save = save
        # A lag that the daemon asked for, or the registry caused, is no reason to skip records.
        if paused or (self._member and self._member.waiting):
            self._lag_watch = None
        try:
            chunks = self._read(paused)
        except Exception as error:  # whatever the client raises, a new connection is the remedy
            self._fail(error)
            return Delivery(positions=dict(self._positions))
        partitions = self._member.partitions if self._member else {}
        before = {place: saved["offset"] for place, saved in self._positions.items()}
        self._remember(partitions)
        behind = [
            one for one in partitions.values() if one.behind or one.position != before[one.place]
        ]
        reached = min((partition.reached for partition in partitions.values()), default=-math.inf)
        self._reached = max(self._reached, reached)
        return Delivery(
            chunks=chunks,
            reached=reached if math.isfinite(reached) and not paused else None,
            behind=[partition.place for partition in behind],
            positions=dict(self._positions),
        )

    def commit(self, saved: Tree) -> None:
        if self._member:
            self._member.commit(self._current(saved))

    def _current(self, positions: Tree) -> Positions:
        """The positions that belong to the topics as they are now."""
        return {
            key: Position.from_saved(position)
            for key in (self._member.partitions if self._member else ())
            if (position := positions.get(place_name(key)))
            and not recreated(position, self._topics[key.topic].id)
        }

    def close(self) -> None:
        """Leave the group, so that another instance takes over at once."""
        if self._member and self._cluster:
            with contextlib.suppress(kafka_errors.KafkaError):
                self._cluster.leave()
        self._disconnect()

    def _read(self, paused: bool) -> Iterable[Chunk]:
        if self._cluster is None:
            self._cluster = Cluster(self._settings, self._group, self._instance)
            self._answered = time.monotonic() - PROBE_INTERVAL
        # A position that is out of range may mean a new topic, so ask before seeking.
        unpositioned = self._member and self._member.unpositioned is not None
        if unpositioned or time.monotonic() - self._answered >= PROBE_INTERVAL:
            self._probe(self._cluster)
            if self._member and self._member.unpositioned is not None:
                self._seek(self._cluster, self._member, self._member.unpositioned)
            self._answered = time.monotonic()
        if self._member is None:
            time.sleep(PROBE_INTERVAL)
            return []
        chunks = self._member.fetch(self._decoder, paused)
        if self._member.fetching and len(self._topics) == len(set(self._settings.topics)):
            self._report(self._decoder.error if self._member.waiting else None)
        return chunks

    def _probe(self, cluster: Cluster) -> None:
        """Ask for the topics and their ends. A poll alone would not notice a dead broker."""
        topics = cluster.topics()
        if topics != self._topics:
            if self._member:
                self.commit(self._save())
            self._close_member()
            if topics:
                self._member = self._new_member(cluster, topics)
            self._topics = topics
        lag = waiting = None
        if self._member and (partitions := self._member.partitions):
            now = time.time()
            for key, end in cluster.ends(partitions).items():
                partitions[key].probe(end, now)
            due = self._due_ends(cluster, partitions)
            lag = sum(max(0, due[key] - one.position) for key, one in partitions.items())
            waiting = sum(max(0, one.end - one.position) for one in partitions.values()) - lag
            if self._lag_persists(lag):
                self._skip_ahead(self._member, due, lag)
        if missing := ", ".join(topic for topic in self._settings.topics if topic not in topics):
            self._report(f"waiting for the topic {missing}, which does not exist")
        self.status = replace(self.status, lag=lag, waiting=waiting and max(0, waiting))

    def _new_member(self, cluster: Cluster, topics: dict[str, Topic]) -> Member:
        static = cluster.leave()  # the membership that a killed process may still hold
        identity = self._settings, self._group, self._instance
        return Member(*identity, topics, lambda: self._current(self._save()), static)

    def _due_ends(self, cluster: Cluster, partitions: dict[TopicPartition, Partition]) -> Offsets:
        """How far each partition should have been read by now."""
        return {key: partition.end for key, partition in partitions.items()}

    def _seek(self, cluster: Cluster, member: Member, keys: Collection[TopicPartition]) -> None:
        """Start each partition after what this instance, or else the group, has counted."""
        now = time.time()
        beginnings, ends = (cluster.beginnings(keys), cluster.ends(keys)) if keys else ({}, {})
        afresh = self._first_start and cluster.alone()
        starts, times, resets = {}, dict.fromkeys(keys, -math.inf), []
        for key in keys:
            known = [] if afresh else [member.others_position(key)]
            if saved := self._positions.get(place_name(key)):
                anew = recreated(saved, self._topics[key.topic].id)
                known.append(Position(beginnings[key]) if anew else Position.from_saved(saved))
                resets += [(key, "the topic was created anew", 0)] if anew else []
            if counted := max(filter(None, known), default=None):
                starts[key] = min(max(counted.offset, beginnings[key]), ends[key])
                times[key] = min(max(counted.time, self._reached), now)
                if lost := starts[key] - counted.offset:
                    cause = "retention overtook the consumer" if lost > 0 else "the log was cut"
                    resets.append((key, cause, abs(lost)))
        if new := {key: ends[key] for key in keys if key not in starts}:
            starts |= cluster.read_back(self._read_back, beginnings, new)

        member.seek(
            {
                key: self.partition_type(place_name(key), starts[key], ends[key], now, times[key])
                for key in keys
            }
        )
        self._remember(member.partitions)
        self._first_start = False
        for key, cause, lost in resets:
            facts = {"partition": place_name(key), "reason": cause, "lost": lost}
            _log.warning("Offset reset", extra=self._facts | facts | {"offset": starts[key]})
        places = tuple(map(place_name, sorted(keys)))
        _log.info("Partitions assigned", extra=self._facts | {"partitions": places})
        count = self.status.offset_resets + len(resets)
        self.status = replace(
            self.status, partitions=places, settled=frozenset(places), offset_resets=count
        )

    def _remember(self, partitions: dict[TopicPartition, Partition]) -> None:
        for key, partition in partitions.items():
            position = Position(partition.position, partition.arrived)
            self._positions[partition.place] = position.to_saved(self._topics[key.topic].id)

    def _lag_persists(self, lag: int) -> bool:
        """Whether the lag has been over its limit for a while, and has not shrunk."""
        now = time.monotonic()
        if lag <= self._settings.max_lag:
            self._lag_watch = None
            return False
        since, earlier = self._lag_watch = self._lag_watch or (now, lag)
        if now - since < self._settings.lag_patience.total_seconds():
            return False
        self._lag_watch = None
        return lag >= earlier

    def _skip_ahead(self, member: Member, ends: Offsets, lag: int) -> None:
        for key, partition in member.partitions.items():
            partition.skip_to(ends[key])
        member.seek(member.partitions)
        self._remember(member.partitions)
        _log.warning(
            "Input outruns the daemon: skipped ahead", extra=self._facts | {"skipped": lag}
        )
        self.status = replace(self.status, skipped_ahead=self.status.skipped_ahead + lag)

    def _fail(self, error: Exception) -> None:
        passing = isinstance(error, kafka_errors.RetriableError)
        if passing and time.monotonic() - self._answered < PATIENCE:
            time.sleep(PROBE_INTERVAL)
            return
        self._report(explain(error, self._settings))
        self._disconnect()
        time.sleep(1)

    def _report(self, error: str | None) -> None:
        if error and error != self.status.error:
            _log.warning("The source is down: %s", error, extra=self._facts)
        elif not error and not self.status.up:
            _log.info("The source is up", extra=self._facts | {"group": self._group})
        self.status = replace(self.status, up=not error, error=error)

    def _close_member(self) -> None:
        member, self._member, self._topics = self._member, None, {}
        self.status = replace(self.status, partitions=(), lag=None, waiting=None)
        if member:
            member.close()

    def _disconnect(self) -> None:
        self._close_member()
        cluster, self._cluster = self._cluster, None
        if cluster:
            cluster.close()
