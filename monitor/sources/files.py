"""Records from files. The content tells the format; the name does not matter."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.errors import InputError
from monitor.sources.arrow import ArrowRows
from monitor.sources.chunk import Chunk
from monitor.sources.delimited import read_csv, read_zeek
from monitor.sources.documents import is_document, is_json_lines, read_document, read_json_lines
from monitor.sources.text import BLOCK, Text

_COMPRESSED: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda stream: pa.input_stream(stream, "zstd"),
}
_FOREIGN = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a workbook or a zip archive. Unpack it, or save as CSV",
    (b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x4d\x3c\xb2\xa1", b"\n\r\r\n"): (
        "a packet capture. Turn it into flow records first"
    ),
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")
_PARQUET_CELLS = 1 << 20


def read_files(
    paths: Sequence[Path],
    progress: Callable[[float], None] | None = None,
    label: str | None = None,
) -> Iterator[Chunk]:
    """The files' records in order. `-` is standard input.

    `progress` gets the share read so far. `label` helps to find a header below a title.
    """
    sizes = [_size(path) for path in paths]
    for index, path in enumerate(paths):
        place = "stdin" if str(path) == "-" else os.fsencode(path).decode(errors="replace")
        try:
            for chunk, share in _read_file(path, place, label or "label"):
                yield chunk
                if progress and sum(sizes):
                    progress((sum(sizes[:index]) + share * sizes[index]) / sum(sizes))
        except (OSError, EOFError, zlib.error, lzma.LZMAError, pa.ArrowException) as error:
            cause = getattr(error, "strerror", None) or f"damaged or cut short ({error})"
            raise InputError(f"{place}: {cause}") from None


def _size(path: Path) -> int:
    """Asked of every file before any is read, so that a wrong name shows at once."""
    try:
        return 0 if str(path) == "-" else path.stat().st_size
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _read_file(path: Path, place: str, label: str) -> Iterator[tuple[Chunk, float]]:
    """Each chunk, with the share of the file that has been read."""
    size = _size(path)
    with ExitStack() as stack:
        file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        start, stream = _peek(file)
        unpack = next((how for magic, how in _COMPRESSED.items() if start.startswith(magic)), None)
        if unpack:
            start, stream = _peek(unpack(stream))
        if start.startswith(b"PAR1"):
            if unpack or not size:
                file = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(stream, file)
            yield from _read_parquet(file, place)
            return
        for magic, what in _FOREIGN.items():
            if start.startswith(magic):
                raise InputError(f"{place}: this is {what}")
        for chunk in _read_text(Text(stream, start, place), label):
            yield chunk, file.tell() / size if size else 0.0


def _read_text(text: Text, label: str) -> Iterator[Chunk]:
    opening = text.head[:4096]
    if not text.head.strip():
        raise InputError(f"{text.place}: the file is empty")
    if len(_CONTROL.findall(opening)) > len(opening) / 20:
        raise InputError(f"{text.place}: binary data. Expected CSV, JSON, Parquet or a Zeek log")
    if re.search(r"^#fields\W", opening, re.MULTILINE):
        return read_zeek(text)
    if is_document(text.head):
        return read_document(text)
    return read_json_lines(text) if is_json_lines(text.head) else read_csv(text, label)


def _read_parquet(file: object, place: str) -> Iterator[tuple[Chunk, float]]:
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
    rows = _PARQUET_CELLS // max(parquet.metadata.num_columns, 16) + 1
    done = 0
    for batch in parquet.iter_batches(rows, use_threads=False):
        if len(batch):
            offsets = np.arange(len(batch)) + done + 1
            done += len(batch)
            batch.validate(full=True)
            table = pa.Table.from_batches([batch])
            yield (
                Chunk(ArrowRows.of(table, place), place, offsets),
                done / parquet.metadata.num_rows,
            )


class _Rejoined(io.RawIOBase):
    """A stream with its start put back. Pipes cannot seek."""

    def __init__(self, start: bytes, rest: Any) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return int(self._start.readinto(buffer) or self._rest.readinto(buffer))


def _peek(stream: Any) -> tuple[bytes, io.BufferedReader]:
    start = stream.read(BLOCK)
    return start, io.BufferedReader(_Rejoined(start, stream), 1 << 16)
