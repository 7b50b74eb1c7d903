"""JSON files: one record to a line, an array of records, or indented records in a row."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from monitor.errors import InputError
from monitor.sources.chunk import MAX_RECORD_BYTES, Chunk
from monitor.sources.messages import decode_messages
from monitor.sources.text import Text

_DOCUMENT = re.compile(
    r"(?:\s|(?:```|//|/\*|#).*)*+"
    r'(?:\[\s*[{\]/#]|\{ *\n|\{.*[,{\[] *\n\s+["{]|\{.*\}, *\n\{)'
)
_BETWEEN = re.compile(r"[\s,\[\]]*")


def is_document(head: str) -> bool:
    """Whether the text opens an array of objects, or an object that spans lines.

    Below a comment or a code fence it is still JSON, to be refused as such and not as CSV.
    """
    return bool(_DOCUMENT.match(head[:65536]))


def is_json_lines(head: str) -> bool:
    """The first line may be broken, as in a log that was cut."""
    return any(line.lstrip().startswith('{"') for line in head.split("\n", 20)[:20]) or (
        head.lstrip().startswith("{")
    )


def read_json_lines(text: Text) -> Iterator[Chunk]:
    lines = (block.replace("\0", "\n").encode().split(b"\n") for block in text.blocks())
    return _chunks((list(filter(bytes.strip, block)) for block in lines), text.place)


def read_document(text: Text) -> Iterator[Chunk]:
    return _chunks(_values(text), text.place)


def _chunks(batches: Iterator[list[bytes]], place: str) -> Iterator[Chunk]:
    done = 0
    for messages in batches:
        chunk = decode_messages(messages, place, np.arange(len(messages)) + done + 1)
        yield replace(chunk, written=messages)
        done += len(messages)


def _values(text: Text) -> Iterator[list[bytes]]:
    """Cut the text into its records, without ever holding all of it."""
    decoder = json.JSONDecoder()
    rest, line, unclosed = "", 1, 0
    while True:
        piece = text.read()
        rest += piece
        messages, end = [], 0
        while (between := _BETWEEN.match(rest, end)) is not None:
            unclosed += between[0].count("[") - between[0].count("]")
            start = end = between.end()
            if start == len(rest):
                break
            try:
                _, end = decoder.raw_decode(rest, start)
            except (ValueError, RecursionError) as error:
                if piece and len(rest) - start <= MAX_RECORD_BYTES:
                    break
                fault = getattr(error, "pos", start)
                line += rest.count("\n", 0, fault)
                raise InputError(
                    f"{text.place}, line {line}: the JSON is broken or cut short "
                    f"at {rest[fault : fault + 20]!r}, "
                    f"or one record is over {MAX_RECORD_BYTES >> 20} MB"
                ) from None
            messages.append(rest[start:end].encode())
        yield messages
        line += rest.count("\n", 0, end)
        rest = rest[end:]
        if not piece:
            break
    if unclosed:
        raise InputError(f"{text.place}: the JSON array is never closed. Is the file cut short?")
