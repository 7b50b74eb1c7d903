"""Write records with their verdicts, in the format that a file's name asks for."""

import bz2
import gzip
import lzma
import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from monitor.arrays import Ints
from monitor.cleaning.columns import ADDED, SUGGESTED, Columns, converted
from monitor.cleaning.originals import UNREADABLE, added_fields, json_text, readable_rows
from monitor.errors import InputError
from monitor.export.suspects import as_text
from monitor.sources.arrow import array_of, text_array, text_bytes
from monitor.sources.chunk import Chunk
from monitor.sources.messages import parse_json

Added = Mapping[str, pa.Array]
"""The verdicts' columns, for all of a chunk's rows."""

_PACKERS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=6),
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


class Writer:
    """`see` gets every chunk in a first pass, and `write` gets each again in a second."""

    def __init__(self, file: IO[bytes], typed: bool = True) -> None:
        self.columns = Columns(typed)
        self._file, self._started = file, False

    def see(self, chunk: Chunk) -> None:
        self.columns.see(chunk)

    def write(self, chunk: Chunk, added: Added, rows: Ints) -> None:
        """Write these of its rows."""
        raise NotImplementedError

    def close(self) -> None:
        """Write whatever ends the file."""

    def _table(self, chunk: Chunk, added: Added, rows: Ints) -> pa.Table:
        table = self.columns.table(chunk)
        for name, values in added.items():
            table = table.append_column(name, values)
        return table if len(rows) == len(table) else table.take(array_of(rows))


class _Delimited(Writer):
    """Arrow's own writer would put quotes around every cell, since all of them are text."""

    def __init__(self, file: IO[bytes], separator: str) -> None:
        super().__init__(file, typed=False)
        self._special = f'{separator}"\r\n'
        self._separator, self._quote, self._end, self._nothing = text_array(
            [separator, '"', "\n", ""]
        )

    def write(self, chunk: Chunk, added: Added, rows: Ints) -> None:
        coded = added[SUGGESTED].dictionary_encode()
        safe = text_array([as_text(name) for name in coded.dictionary.to_pylist()])
        table = self._table(chunk, {**added, SUGGESTED: safe.take(coded.indices)}, rows)
        if not self._started:
            self._write([text_array([name]) for name in table.column_names])
            self._started = True
        if len(table):
            self._write([converted(one.combine_chunks(), pa.string()) for one in table.columns])

    def _write(self, columns: list[pa.Array]) -> None:
        join = partial(pc.binary_join_element_wise, null_handling="replace")
        cells = list(map(self._quoted, columns))
        cells[-1] = join(cells[-1], self._end, self._nothing)
        self._file.write(text_bytes(join(*cells, self._separator)))

    def _quoted(self, cells: pa.Array) -> pa.Array:
        content = bytes(text_bytes(cells))
        if not any(byte in content for byte in self._special.encode()):
            return cells
        doubled = pc.replace_substring(cells, '"', '""')
        quoted = pc.binary_join_element_wise(self._quote, doubled, self._quote, self._nothing)
        return pc.if_else(pc.match_substring_regex(cells, f"[{self._special}]"), quoted, cells)


class _Parquet(Writer):
    _writer: Any = None

    def write(self, chunk: Chunk, added: Added, rows: Ints) -> None:
        from pyarrow.parquet import ParquetWriter

        table = self._table(chunk, added, rows)
        self._writer = self._writer or ParquetWriter(self._file, table.schema)
        self._writer.write_table(table)

    def close(self) -> None:
        if self._writer:
            self._writer.close()


class _Json(Writer):
    """A record that was JSON keeps its text, with the verdict put before its last brace."""

    def __init__(self, file: IO[bytes], array: bool = False) -> None:
        super().__init__(file)
        self._start, self._between, self._end = (
            (b"[\n", b",\n", b"\n]\n") if array else (b"", b"\n", b"\n")
        )
        file.write(self._start)

    def see(self, chunk: Chunk) -> None:
        if not isinstance(chunk.written, list):
            super().see(chunk)

    def write(self, chunk: Chunk, added: Added, rows: Ints) -> None:
        if isinstance(chunk.written, list):
            lines = _extended(chunk, chunk.written, added, rows)
        else:
            table = self._table(chunk, added, rows)
            columns = [
                (one.cast(pa.string()) if types.is_temporal(one.type) else one).to_pylist()
                for one in table.columns
            ]
            names = table.column_names
            records = (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
            lines = [json_text(record).encode() for record in records]
        if lines:
            self._file.write(self._between * self._started + self._between.join(lines))
            self._started = True

    def close(self) -> None:
        self._file.write(self._end)


def _extended(chunk: Chunk, messages: list[bytes], added: Added, rows: Ints) -> list[bytes]:
    joined = added_fields(chunk)
    verdicts = {name: values.to_pylist() for name, values in added.items()}
    readable, lines = set(readable_rows(chunk).tolist()), []
    for row in rows.tolist():
        message, new = messages[row], {name: values[row] for name, values in verdicts.items()}
        if row not in readable:
            message = json_text({UNREADABLE: message.decode()}).encode()
        elif joined or b'"labelmon_' in message:
            record = parse_json(message)
            new = {name: one[row] for name, one in joined.items() if name not in record} | new
            if record.keys() & ADDED:
                message = json_text({k: v for k, v in record.items() if k not in ADDED}).encode()
        start = message.replace(b"\n", b" ").removeprefix(b"\xef\xbb\xbf").strip()[:-1].rstrip()
        lines.append(start + b"," * (start != b"{") + json_text(new)[1:].encode())
    return lines


_WRITERS: dict[str, Callable[[IO[bytes]], Writer]] = {
    ".csv": partial(_Delimited, separator=","),
    ".tsv": partial(_Delimited, separator="\t"),
    ".parquet": _Parquet,
    ".jsonl": _Json,
    ".ndjson": _Json,
    ".json": partial(_Json, array=True),
}


@contextmanager
def writer_for(path: Path) -> Iterator[Writer]:
    """The file appears, or replaces an older one, only once it is whole."""
    pack = _PACKERS.get(path.suffix.lower())
    suffix = Path(path.stem if pack else path.name).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(
            f"cannot tell the format of {path}: end its name in one of {', '.join(_WRITERS)}, "
            f"with one of {', '.join(_PACKERS)} after that to compress it"
        )
    target = path.resolve()
    draft = target.with_name(f".labelmon-{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            with ExitStack() as stack:
                writer = _WRITERS[suffix](stack.enter_context(pack(file, "wb")) if pack else file)
                stack.callback(writer.close)
                yield writer
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        draft.unlink(missing_ok=True)
