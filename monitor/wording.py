"""Numbers, times and names as people read them."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

UNKNOWN = "\N{EN DASH}"


def percent(share: float | None) -> str:
    """A share with the digits that matter, never rounded to none or to all.

    >>> [percent(share) for share in (0, 0.0002, 0.0123, 0.05, 0.456, 0.996, 0.9999, 1)]
    ['0%', '<0.1%', '1.2%', '5%', '46%', '99.6%', '>99.9%', '100%']
    """
    if share is None:
        return UNKNOWN
    share = round(share, 6 if share > 0.5 else 9)  # a sum of weights may just miss the whole
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{round(share * 100, 0 if 0.1 <= share <= 0.99 else 1):g}%"


def exact_percent(level: float) -> str:
    """
    >>> exact_percent(0.125)
    '12.5%'
    """
    return f"{level * 100:g}%"


def moment(time: float | None, layout: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    """
    >>> moment(86400.5)
    '1970-01-02 00:00:00 UTC'
    """
    return UNKNOWN if time is None else format(datetime.fromtimestamp(time, UTC), layout)


def span(seconds: float) -> str:
    """
    >>> [span(seconds) for seconds in (0.42, 59, 600, 9000, 400000)]
    ['0.4 s', '59 s', '10 min', '2 h', '5 days']
    """
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 0):.1f} s"


def quoted(name: str) -> str:
    """A name from the data, on one line and without a terminal's escape codes."""
    return json.dumps(name, ensure_ascii=False)


def listing(items: Sequence[str], most: int = 3, conjunction: str = "and") -> str:
    """
    >>> listing(["a"]), listing(["a", "b", "c"]), listing(list("abcde"))
    ('a', 'a, b and c', 'a, b, c and 2 more')
    """
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most else items
    return f" {conjunction} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, one: str, many: str = "") -> str:
    """
    >>> counted(1, "notice"), counted(1200, "notice"), counted(2, "entity", "entities")
    ('1 notice', '1,200 notices', '2 entities')
    """
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def sentence(words: str) -> str:
    """
    >>> sentence("cannot reach Kafka"), sentence("label.pattern matches nothing.")
    ('Cannot reach Kafka.', 'label.pattern matches nothing.')
    """
    first = words[:1].upper() if words.partition(" ")[0].isalpha() else words[:1]
    return f"{first}{words[1:].removesuffix('.')}."
