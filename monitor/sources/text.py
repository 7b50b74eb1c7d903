"""A text file, read in pieces of bounded size."""

import io
import math
from collections.abc import Iterator
from typing import BinaryIO

from charset_normalizer import from_bytes

from monitor.errors import InputError

BLOCK = 1 << 21
MAX_LINE = 1 << 24

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
"""In the order of preference."""
_NOT_ASCII = bytes(range(128, 256))


class Text:
    """Every kind of line end reads as a line feed."""

    def __init__(self, stream: BinaryIO, start: bytes, place: str) -> None:
        """`start` is a copy of the stream's first bytes, which may end inside a character."""
        matches = from_bytes(start.rstrip(_NOT_ASCII), cp_isolation=_ENCODINGS, threshold=math.inf)
        encoding = min((one.encoding for one in matches), key=_ENCODINGS.index, default="utf_8")
        self._stream = io.TextIOWrapper(stream, encoding, "replace")
        self.place = place
        self.head = self._stream.read(BLOCK).lstrip("\ufeff")
        """What has been read ahead: at first, the start of the file."""

    def read(self) -> str:
        """The next piece, which may end anywhere. Empty at the end of the file."""
        piece, self.head = self.head, ""
        return piece or self._stream.read(BLOCK)

    def line(self) -> str:
        """The rest of the line in which the last piece ended."""
        line = self._stream.readline(MAX_LINE)
        if len(line) == MAX_LINE:
            raise InputError(f"{self.place}: a line is longer than {MAX_LINE >> 20} MB")
        return line

    def blocks(self) -> Iterator[str]:
        """Whole lines, each with its line end."""
        while block := self.read():
            block += self.line()
            yield block if block.endswith("\n") else f"{block}\n"
