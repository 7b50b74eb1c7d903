"""Unpack a batch with Kafka's four codecs, without ever holding more than a limit."""

import gzip
import io
import struct
from collections.abc import Callable, Iterator
from typing import Any

import cramjam
import lz4.frame
import zstandard

_NONE, _GZIP, _SNAPPY, _LZ4, _ZSTD = range(5)
_READERS: dict[int, Callable[[io.BytesIO], Any]] = {
    _GZIP: gzip.open,
    _LZ4: lz4.frame.open,
    _ZSTD: lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
}
_PIECE = 2**18
_XERIAL_MAGIC, _XERIAL_HEADER = b"\x82SNAPPY\0", 16


def decompress(codec: int, packed: memoryview, limit: int) -> bytearray | memoryview | None:
    """None if it unpacks to more than `limit` bytes. Damaged data raises the codec's own error."""
    if codec == _NONE:
        return packed if len(packed) <= limit else None
    body = bytearray()
    if codec == _SNAPPY:
        for block in _snappy_blocks(packed):
            if len(body) + cramjam.snappy.decompress_raw_len(block) > limit:
                return None
            body += memoryview(cramjam.snappy.decompress_raw(block))
        return body
    with _READERS[codec](io.BytesIO(packed)) as reader:
        while piece := reader.read(_PIECE):
            body += piece
            if len(body) > limit:
                return None
    return body


def _snappy_blocks(packed: memoryview) -> Iterator[bytes]:
    """Java clients send blocks with a length before each, and librdkafka sends one bare block."""
    if packed[: len(_XERIAL_MAGIC)] != _XERIAL_MAGIC:
        yield bytes(packed)
        return
    at = _XERIAL_HEADER
    while at < len(packed):
        (size,) = struct.unpack_from(">I", packed, at)
        at += 4 + size
        yield bytes(packed[at - size : at])
