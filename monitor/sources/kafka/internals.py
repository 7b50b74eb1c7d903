"""All that reaches into kafka-python, whose minor version is pinned for this file."""

import logging
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from kafka import errors as kafka_errors
from kafka.consumer.fetcher import Fetcher
from kafka.net.compat import KafkaNetClient
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch

from monitor.errors import InputError
from monitor.sources.kafka.batches import CORRUPT, RecordBatch

T = TypeVar("T")
_TIMEOUTS = (kafka_errors.KafkaTimeoutError, kafka_errors.RequestTimedOutError)
_LENGTH = 4
"""The bytes in which an answer gives its length."""


def connect(kind: Any, options: dict[str, Any]) -> Any:
    """When a client cannot connect, it only logs why and leaves its thread running. So this ends
    the thread, and raises the error that it has logged."""
    networks = []

    def network(**configuration: Any) -> Any:
        networks.append(KafkaNetClient(**configuration))
        return networks[-1]

    logged = _LoggedErrors(options["client_id"])
    logger = logging.getLogger("kafka.net.manager")
    logger.addHandler(logged)
    try:
        known = {name: value for name, value in options.items() if name in kind.DEFAULT_CONFIG}
        return kind(**known, kafka_client=network)
    except Exception as error:
        for leftover in networks:
            leftover.close()
        raise logged.latest or error from None
    finally:
        logger.removeHandler(logged)


def deliver_whole_batches(consumer: Any) -> None:
    """From now on each record that it polls has a `RecordBatch` as its value, and its last offset.

    The client spends more time on building an object for each message than labelmon spends on all
    the rest. It still fetches batches and drops the aborted ones, but leaves them compressed.
    """
    consumer._fetcher.PartitionRecords = _PartitionBatches


def receive_in_large_pieces(consumer: Any) -> None:
    """Have its new connections read large pieces, and copy them less often.

    The client reads 4 KB at a time and copies each answer six times, which for wide records takes
    as long as all of labelmon's work on them.
    """
    manager = consumer._manager
    connect = manager._connect

    async def connecting(node: Any, connection: Any, *arguments: Any, **options: Any) -> None:
        await connect(node, connection, *arguments, **options)
        # The parser's count of header bytes is above 0 while it is inside an answer.
        if connection.transport and connection.parser and not connection.parser._header.tell():
            receiver = _Receiver(connection.transport._sock, connection.parser)
            connection.transport._sock_recv = partial(
                type(connection.transport)._sock_recv, receiver
            )
            connection.parser.receive_bytes = receiver.answers

    manager._connect = connecting


class _Receiver:
    """Stands in for a transport and its socket while they read, and receives each answer straight
    into a buffer of its length."""

    def __init__(self, socket: Any, parser: Any) -> None:
        self._socket, self._parser = socket, parser
        self._length = self._buffer = self._unfilled = memoryview(bytearray(_LENGTH))
        self._whole: list[_Answer] = []

    @property
    def _sock(self) -> Self:
        return self

    def recv(self, size: int) -> bytes:
        """The bytes stay here. The transport asks only whether any came."""
        received = self._socket.recv_into(self._unfilled)
        self._unfilled = self._unfilled[received:]
        if not self._unfilled and self._buffer is self._length:
            length = int.from_bytes(self._length, signed=True)
            self._parser._validate_frame_size(length)
            self._buffer = self._unfilled = np.empty(length, np.uint8).data
        if not self._unfilled:
            self._whole.append(_Answer(self._buffer))
            self._buffer = self._unfilled = self._length
        return b"." if received else b""

    def answers(self, received: bytes) -> list[Any]:
        whole, self._whole = self._whole, []
        return list(map(self._parser._process_response, whole))


class _Answer:
    """As much of a file as the parser needs. Unlike `BytesIO`, it reads without a copy."""

    def __init__(self, buffer: memoryview) -> None:
        self._buffer = self._unread = buffer

    def read(self, size: int = sys.maxsize) -> memoryview:
        piece, self._unread = self._unread[:size], self._unread[size:]
        return piece

    def seek(self, position: int) -> None:
        self._unread = self._buffer[position:]


def watch_answers(consumer: Any, note: Callable[[Any, int], None]) -> None:
    """Have each poll call `note` with the partition and error code of each answer to a fetch.

    The client retries many errors for ever without a word, and then looks as if it were idle.
    """
    parse = consumer._fetcher._parse_fetched_data

    def noting(answer: Any) -> Any:
        note(answer.topic_partition, answer.partition_data.error_code)
        return parse(answer)

    consumer._fetcher._parse_fetched_data = noting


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


class _LoggedErrors(logging.Handler):
    """Keeps the latest error, other than a timeout, that one client has logged on any thread."""

    def __init__(self, client_id: str) -> None:
        super().__init__(logging.WARNING)
        self._client_id, self._opener = client_id, threading.get_ident()
        self.latest: Exception | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._opener or self._client_id in str(record.threadName):
            for fact in record.args or ():
                if isinstance(fact, Exception) and not isinstance(fact, _TIMEOUTS):
                    self.latest = fact


class _PartitionBatches(Fetcher.PartitionRecords):  # type: ignore[misc]
    check_crcs: bool

    def _unpack_records(self, partition: Any, records: Any, *deserializers: Any) -> Any:
        batches = _WholeBatches(records, self.fetch_offset, self.check_crcs)
        self.check_crcs = False  # the client would raise, and meet the same batch again
        return super()._unpack_records(partition, batches, *deserializers)


@dataclass
class _WholeBatches:
    records: Any
    fetch_offset: int
    check_crcs: bool
    first: bool = True

    def next_batch(self) -> Any:
        batch = self.records.next_batch()
        if batch is None:
            return None
        alone, self.first = self.first and not self.records.has_next(), False
        if not isinstance(batch, DefaultRecordBatch):
            raise InputError("the topic holds messages in a format from before Kafka 0.11")
        if self.check_crcs and not batch.validate_crc():
            # The damage may be in either figure, and the smaller one passes over no sound message.
            span = max(1, min(batch.records_count, batch.last_offset_delta + 1))
            end = batch.base_offset + span
            end = max(end, self.fetch_offset + 1) if alone else end
            return _CorruptBatch(batch.base_offset, end, batch.leader_epoch)
        batch.__class__ = _WholeBatch
        return batch


class _WholeBatch(DefaultRecordBatch):  # type: ignore[misc]
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        own_times = self.timestamp_type != self.LOG_APPEND_TIME
        timestamp = self.first_timestamp if own_times else self.max_timestamp
        body, codec = memoryview(self._buffer)[self._pos :], self.compression_type
        batch = RecordBatch(body, self.records_count, self.base_offset, timestamp, own_times, codec)
        yield DefaultRecord(len(body), self.last_offset, timestamp, 0, None, batch, [])


@dataclass
class _CorruptBatch:
    """Stands in for a batch with a bad checksum, whose flags cannot be believed."""

    base_offset: int
    next_offset: int
    leader_epoch: int
    magic = 2
    is_control_batch = False

    def has_producer_id(self) -> bool:
        return False

    def __iter__(self) -> Iterator[Any]:
        count = self.next_offset - self.base_offset
        batch = RecordBatch(
            bytearray(), count, self.base_offset, 0, own_times=False, refusal=CORRUPT
        )
        yield DefaultRecord(0, self.next_offset - 1, 0, 0, None, batch, [])
