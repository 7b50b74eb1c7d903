"""Which files of a folder or a zip archive hold records, and in which order they are read."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from urllib.parse import unquote

_NO_RECORDS = re.compile(
    r"(^|/)[._]|(^|/)(readme|licen[cs]e|(md5|sha\d*)sums?)[^/]*$|\.(md|pdf|html|md5|sha\d+)$",
    re.IGNORECASE,
)
"""Hidden files, the markers that Spark and macOS leave, and documents."""


def parts_among(names: Iterable[str]) -> list[str]:
    """In the order of their names, with numbers compared as numbers.

    >>> parts_among(["part.10.csv", "_SUCCESS", "part.9.csv", "README.txt", "__MACOSX/part.9.csv"])
    ['part.9.csv', 'part.10.csv']
    """
    parts = [name for name in names if not _NO_RECORDS.search(name)]
    return sorted(parts, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(30), name))


def partition_fields(name: str) -> dict[str, str | None]:
    """The fields that a partitioned table keeps in its folders' names, and not in its files.

    >>> partition_fields("day=5/label=port%20scan/part-0.parquet")
    {'day': '5', 'label': 'port scan'}
    """
    pairs = [folder.split("=", 1) for folder in PurePosixPath(name).parts[:-1] if "=" in folder]
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
    }
