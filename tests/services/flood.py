"""Fill a topic faster than a producer could, by sending ready-made batches again and again."""

import json
from itertools import count

from kafka import KafkaConsumer, TopicPartition
from kafka.net.compat import KafkaNetClient
from kafka.protocol.producer import ProduceRequest
from kafka.record import MemoryRecordsBuilder

BATCH = 250
_NODE = 1


class Flood:
    """Creates its own topic, in which the broker stamps each batch as it comes. Dicts are
    sent as JSON, and bytes as they are."""

    def __init__(self, broker, records, partitions=1, configs=None):
        stamped = {"message.timestamp.type": "LogAppendTime"}
        self.topic = broker.create_topic(partitions=partitions, configs=stamped | (configs or {}))
        with KafkaConsumer(bootstrap_servers=broker.address) as consumer:  # waits for the leaders
            consumer.end_offsets([TopicPartition(self.topic, one) for one in range(partitions)])
        self.sent = 0
        starts = range(0, len(records) - BATCH + 1, BATCH)
        self._batches = [_batch(records[start : start + BATCH]) for start in starts]
        self._partitions = partitions
        self._turns = count()
        self._client = KafkaNetClient(bootstrap_servers=broker.address)
        self._client.check_version()

    def send(self, records):
        """Send at least that many records."""
        for _ in range(0, records, BATCH * self._partitions):
            data = [
                (partition, self._batches[next(self._turns) % len(self._batches)])
                for partition in range(self._partitions)
            ]
            request = ProduceRequest(
                transactional_id=None,
                acks=1,
                timeout_ms=30_000,
                topic_data=[(self.topic, data)],
                max_version=9,
            )
            (answer,) = self._client.send_and_receive(_NODE, request).responses
            assert not any(one.error_code for one in answer.partition_responses), answer
            self.sent += BATCH * self._partitions

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._client.close()


def _batch(records):
    builder = MemoryRecordsBuilder(magic=2, compression_type=0, batch_size=2**20)
    for record in records:
        if isinstance(record, dict):
            record = json.dumps(record, separators=(",", ":")).encode()
        assert builder.append(0, None, record)
    builder.close()
    return bytes(builder.buffer())
