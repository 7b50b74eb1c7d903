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
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa

from monitor.errors import InputError
from monitor.sources.arff import is_arff, read_arff
from monitor.sources.arrow import ArrowRows
from monitor.sources.chunk import Chunk
from monitor.sources.delimited import read_csv, read_zeek
from monitor.sources.documents import is_document, is_json_lines, read_document, read_json_lines
from monitor.sources.extended import ExtendedRows
from monitor.sources.parts import partition_fields, parts_among
from monitor.sources.text import BLOCK, Text

_COMPRESSED: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda stream: pa.input_stream(stream, "zstd"),
}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_WORKBOOK = "a workbook. Save it as CSV"
_FOREIGN = {
    (b"\xd0\xcf\x11\xe0",): _WORKBOOK,
    (b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x4d\x3c\xb2\xa1", b"\n\r\r\n"): (
        "a packet capture. Turn it into flow records first"
    ),
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")
_PARQUET_CELLS = 1 << 20


class _Hints(NamedTuple):
    """What the user has said about a table's header."""

    label: str
    columns: Sequence[str]


class _Part(NamedTuple):
    path: Path
    size: int
    fields: Mapping[str, str | None]
    """Those that its folders' names give to all its records."""


def read_files(
    paths: Sequence[Path],
    progress: Callable[[float], None] | None = None,
    label: str | None = None,
    columns: Sequence[str] = (),
) -> Iterator[Chunk]:
    """The records of files, folders and zip archives, in order. `-` is standard input.

    `progress` gets the share read so far. `label` helps to find a header below a title. `columns`
    are the names for a table that has no header.
    """
    parts = [part for path in paths for part in _parts(path)]
    done, total = 0, sum(part.size for part in parts)
    for path, size, fields in parts:
        piped = str(path) == "-"
        place = "stdin" if piped else os.fsencode(path).decode(errors="replace")
        with (
            _naming_faults(place),
            nullcontext(sys.stdin.buffer) if piped else path.open("rb") as file,
        ):
            for chunk, share in _read_file(file, size, place, _Hints(label or "label", columns)):
                yield _with_fields(chunk, fields)
                if progress and total:
                    progress((done + share * size) / total)
        done += size


def _parts(path: Path) -> list[_Part]:
    """Asked of every path before any is read, so that a wrong name shows at once."""
    with _naming_faults(str(path)):
        if str(path) == "-" or not path.is_dir():
            return [_Part(path, 0 if str(path) == "-" else path.stat().st_size, {})]
        sizes = {
            Path(folder, name).relative_to(path).as_posix(): Path(folder, name).stat().st_size
            for folder, _, names in os.walk(path, onerror=_raise)
            for name in names
        }
    if names := parts_among(name for name, size in sizes.items() if size):
        return [_Part(path / name, sizes[name], partition_fields(name)) for name in names]
    raise InputError(f"{path}: the folder holds no file of records")


def _raise(error: OSError) -> None:
    raise error


@contextmanager
def _naming_faults(place: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, BadZipFile, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or f"damaged or cut short ({error})"
        raise InputError(f"{place}: {cause}") from None


def _with_fields(chunk: Chunk, fields: Mapping[str, str | None]) -> Chunk:
    added = {name: np.full(len(chunk.rows), value, object) for name, value in fields.items()}
    return replace(chunk, rows=ExtendedRows(chunk.rows, added)) if added else chunk


def _read_file(
    file: Any, size: int, place: str, hints: _Hints, zipped: bool = False
) -> Iterator[tuple[Chunk, float]]:
    """Each chunk, with the share of the file that has been read. A pipe's size is 0."""
    with ExitStack() as stack:
        start, stream = _peek(file)
        unpack = next((how for magic, how in _COMPRESSED.items() if start.startswith(magic)), None)
        if unpack:
            start, stream = _peek(unpack(stream))
        if start.startswith(_ZIP) and zipped:
            raise InputError(f"{place}: this is a zip archive inside another. Unpack it")
        if start.startswith((b"PAR1", *_ZIP)):  # both have their table of contents at the end
            if unpack or zipped or not size:
                file = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(stream, file)
            is_zip = start.startswith(_ZIP)
            yield from _read_zip(file, place, hints) if is_zip else _read_parquet(file, place)
            return
        for magic, what in _FOREIGN.items():
            if start.startswith(magic):
                raise InputError(f"{place}: this is {what}")
        for chunk in _read_text(Text(stream, start, place), hints):
            yield chunk, file.tell() / size if size else 0.0


def _read_zip(file: Any, place: str, hints: _Hints) -> Iterator[tuple[Chunk, float]]:
    with ZipFile(file) as archive:
        members = {one.filename: one for one in archive.infolist() if one.file_size}
        if members.keys() & {"[Content_Types].xml", "mimetype"}:
            raise InputError(f"{place}: this is {_WORKBOOK}")
        if not (names := parts_among(members)):
            raise InputError(f"{place}: the archive holds no file of records")
        for index, name in enumerate(names):
            inner, size = f"{place}/{name}", members[name].file_size
            try:
                member = archive.open(name)
            except RuntimeError as error:  # a password, or an unknown way of compression
                raise InputError(f"{inner}: {error}. Unpack the archive first") from None
            with _naming_faults(inner), member:
                for chunk, share in _read_file(member, size, inner, hints, zipped=True):
                    yield _with_fields(chunk, partition_fields(name)), (index + share) / len(names)


def _read_text(text: Text, hints: _Hints) -> Iterator[Chunk]:
    opening = text.head[:4096]
    if not text.head.strip():
        raise InputError(f"{text.place}: the file is empty")
    if len(_CONTROL.findall(opening)) > len(opening) / 20:
        raise InputError(
            f"{text.place}: binary data. Expected CSV, JSON, Parquet, ARFF or a Zeek log"
        )
    if re.search(r"^#fields\W", opening, re.MULTILINE):
        return read_zeek(text)
    if is_arff(text.head):
        return read_arff(text)
    if is_document(text.head):
        return read_document(text)
    return read_json_lines(text) if is_json_lines(text.head) else read_csv(text, *hints)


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
                Chunk(ArrowRows.of(table, place), place, offsets, written=table),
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
    """Passes over the NUL bytes that a log starts with after it was rotated by truncating it."""
    start = stream.read(BLOCK)
    if start.startswith(bytes(4)):  # UTF-32 starts with up to three
        while start.startswith(b"\0"):
            start = start.lstrip(b"\0") or stream.read(BLOCK)
        start += stream.read(BLOCK - len(start))
    return start, io.BufferedReader(_Rejoined(start, stream), 1 << 16)
