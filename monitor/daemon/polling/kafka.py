"""Open the Kafka sources that a stream's settings describe."""

import threading

import numpy as np

from monitor.arrays import Tree
from monitor.config.stream import StreamSettings
from monitor.daemon.polling.joined import JoinedSource
from monitor.records.join import LabelJoin
from monitor.sources.decoders.avro_layout import AvroLayout
from monitor.sources.decoders.decoder import Decoder
from monitor.sources.decoders.json import JsonSchema
from monitor.sources.kafka.batches import RecordBatch, split
from monitor.sources.kafka.cluster import ReadBack
from monitor.sources.kafka.delayed import DelayedSource, LabelSource
from monitor.sources.kafka.source import KafkaSource
from monitor.sources.live import LiveSource


def open_kafka(instance: str, stream: StreamSettings, positions: Tree, since: float) -> LiveSource:
    assert stream.kafka is not None
    formats = [stream.format, *([stream.labels.format] if stream.labels else [])]
    compile_polling(avro=any(one.type == "avro" or one.registry for one in formats))
    # Twice the window, because not every message is a labelled record.
    records = max((2 * int(one.length) for one in stream.windows if not one.timed), default=0)
    read_back, decoder = ReadBack(since, records, stream.delay), Decoder(stream.format)
    kind = DelayedSource if stream.labels else KafkaSource
    return kind(stream.name, stream.kafka, instance, positions, read_back, decoder)


def join_kafka(
    stream: StreamSettings, flows: LiveSource, join: LabelJoin, lock: threading.Lock
) -> JoinedSource:
    assert stream.kafka is not None
    assert isinstance(flows, DelayedSource)
    kafka = stream.kafka.model_copy(update={"topics": join.settings.topics})
    decoder = Decoder(join.settings.format)

    def open_labels(positions: Tree, since: float) -> LiveSource:
        return LabelSource(stream.name, kafka, "labels", positions, ReadBack(since, 0), decoder)

    return JoinedSource(flows, open_labels, join, lock)


def compile_polling(avro: bool) -> None:
    """Compile the kernels that polling needs, before any thread starts. Numba compiles one kernel
    at a time, so a poll would otherwise wait for the detector's kernels as well as for its own."""
    split([RecordBatch(bytearray(), 0, 0, 0, own_times=True)])
    JsonSchema().read([b"{}"])
    if avro:
        layout, no_ends = AvroLayout("null", {}), np.empty(0, np.int64)
        layout.split(b"", no_ends)
        layout.field(b"", no_ends, 0)
