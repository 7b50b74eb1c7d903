"""What a field's name says about it, across the spellings of many collectors.

A name vouches for a measurement only when all its words are flow vocabulary. Any other field that
no name rules out is judged by its values, in `leaks`.
"""

import re
from enum import StrEnum
from functools import lru_cache

from monitor.records import vocabulary as v


class Role(StrEnum):
    """Those before `PROTOCOL` are also the reasons shown for ignoring a field."""

    SECOND_LABEL = "second label"
    ADDRESS = "address"
    SOURCE_PORT = "source port"
    IDENTIFIER = "identifier"
    TIME = "time"
    LOCATION = "network location"
    EXPORTER = "exporter"
    USER = "user or site"
    RECORD_TYPE = "record type"
    PROTOCOL = "protocol"
    TCP_FLAGS = "TCP flags"
    PORT = "port"
    VOCABULARY = "flow vocabulary"
    TIME_OR_DURATION = "time or duration"
    UNKNOWN = "unknown"
    TRUSTED = "trusted"
    """Not told by the name: a feature that the user listed, or a slot's summary."""


NEVER_FEATURES = frozenset(list(Role)[: list(Role).index(Role.PROTOCOL)])


def _any(words: str) -> str:
    """A pattern for any of these whole words."""
    return rf"\b(?:{'|'.join(words.split())})\b"


def _only(words: str, others: str = "") -> str:
    """A pattern for a name that has one of these words, and none but these and the `others`."""
    return rf"^(?=.*{_any(words)})(?:{_any(f'{words} {others}')} ?)+$"


def _both(first: str, second: str) -> str:
    return f"^(?=.*{first}).*{second}"


_ENDS = f"{v.SOURCE} {v.DESTINATION}"
_LAYERS = r"iana ip l 4 network flow conn netflow zeek transport tcp udp"
_NAMED = "id identifier name num number type"
_UNMEASURED = f"^(?!.*{_any(v.MEASURES)})"

_RULES = [  # The first that fits decides.
    (Role.IDENTIFIER, _both(_any("mpls ipv"), _any("labels?"))),
    (Role.SECOND_LABEL, f"label|ground ?truth|{_any(v.VERDICTS)}|^y true$"),
    (Role.SECOND_LABEL, _only(v.CLASSES, v.CLASS_PARTS) + "|^(?:sub|traffic) type$"),
    (Role.SECOND_LABEL, r"\b(?:proto|protocol|app|application) category"),
    (Role.RECORD_TYPE, _only("type kind", "event record log message")),
    (Role.TIME, _any("timestamps? stamp date datetime epoch")),
    (
        Role.IDENTIFIER,
        _any("unnamed pcap") + r"|^(?:source )?file(?: ?name)?$|^tcp stream$|^log offset$",
    ),
    (Role.IDENTIFIER, r"^(?:null dask )?(?:index|idx|row|no)(?: (?:level|num|number|\d+))*$"),
    (Role.EXPORTER, f"^(?!.*user agent).*{_any(v.EXPORTERS)}|^peer ip"),
    (
        Role.LOCATION,
        _any(v.LOCATIONS) + r"|next hop|as path|prefix len|^(?:in|out|[sd]mk)(?: port)?$",
    ),
    (Role.USER, _any(v.USERS) + r"|\bserver name$"),
    (Role.TCP_FLAGS, r"^(?:.*\btcp (?:flags?|control bits)|flags|flg)$"),
    (
        Role.PROTOCOL,
        _only("pr proto protocol", f"{_LAYERS} {_NAMED}") + "|^(?:network )?transport$",
    ),
    (Role.ADDRESS, _both(_any("ip addr address"), r"octet \d$")),
    (Role.LOCATION, "^local (?:orig|resp)$"),
    (Role.ADDRESS, f"^(?=.{{3}}){_any(_ENDS)}(?: {_any(v.HOSTS)})*$"),
    (Role.ADDRESS, _only(v.MACHINES, v.HOSTS)),
    (Role.UNKNOWN, "^cnt$"),  # A count to some, and the record's number to nfdump.
    (Role.VOCABULARY, _only(f"{v.MEASURES} {v.HEADER_WORDS}", v.QUALIFIERS)),
    (Role.VOCABULARY, r"(?:class of service|time to live|hop limit|diff serv code point)$"),
    (Role.VOCABULARY, rf"\bip v(?:ersion)?$|^{_any(v.PROTOCOL_NAMES)}$"),
    (Role.IDENTIFIER, r"\b(?:u?id|uuid|guid)$"),
    (Role.UNKNOWN, r"^(?:is|has) | (?:per|p) "),
    (Role.SOURCE_PORT, _UNMEASURED + _both(_any(v.SOURCE), _any("port pt"))),
    (Role.SOURCE_PORT, r"\borig p$|^(?:spt?|originp)$"),
    (Role.PORT, _only("port pt", f"{v.DESTINATION} {_LAYERS} {_NAMED} service")),
    (Role.PORT, r"\bresp p$|^(?:dpt?|dsport|responp)$"),
    (Role.ADDRESS, f"{_UNMEASURED}(?!ipv$).*{_any(v.ADDRESSES)}"),
    (Role.ADDRESS, _UNMEASURED + _both(_any(f"{_ENDS} peer"), _any(f"h {v.NETWORKS}"))),
    (Role.ADDRESS, r"^(?:[sd](?:a|ip|as)|originh|responh)$"),
    (Role.IDENTIFIER, _any("u?ids? uuid guid identifier seq seqno sequence hash rownum")),
]
_COMPILED = [(role, re.compile(pattern)) for role, pattern in _RULES]
_MOMENT = re.compile(_only(v.MOMENTS, v.MOMENT_PARTS))
_LENGTH = r"(?:flow )?time(?: [mun]?s| \w*sec\w*)?"
_QUANTITY = re.compile(_any(v.QUANTITIES))
_GLUED = re.compile(
    rf"\b({'|'.join(f'{_ENDS} flow start end ip tcp'.split())})"
    r"(ip|addr|address|port|mac|host|id|time|flags|src|dst)(?:addr)?\b"
)
_SOURCE = re.compile(_any(v.SOURCE) + "|^(?:sa|sas|originh)$")
_DESTINATION = re.compile(_any(v.DESTINATION) + "|^(?:da|das|responh)$")
_PRECISION = {  # The first that fits decides.
    re.compile(_any(r"macs? l\s2 eth")): 2,
    re.compile(_any(f"{v.NETWORKS} [sd]as octet")): 4,
    re.compile(_any("ips? ipv addr address(?:es)? h host [sd]a originh responh")): 0,
    re.compile(_any(v.HOSTS)): 3,
}


@lru_cache(maxsize=8192)
def words_of(name: str) -> str:
    """
    >>> [words_of(name) for name in ("iana:sourceIPv4Address", "Sport", "id.orig_h")]
    ['iana source ipv 4 address', 's port', 'id orig h']
    """
    name = name.replace("IPv", "Ipv").replace("IPs", "Ips").replace("MACs", "Macs")
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()
    return _GLUED.sub(r"\1 \2", words)


@lru_cache(maxsize=8192)
def role_of(name: str) -> Role:
    """
    >>> [str(role_of(name)) for name in ("SrcAddr", "orig_ip_bytes", "flow.start", "hit_rate")]
    ['address', 'flow vocabulary', 'time', 'unknown']
    """
    words, leaf = words_of(name), words_of(re.split(r"[.:]", name)[-1])
    if is_placeholder(name) and len(words.split()[0]) == 1:
        return Role.UNKNOWN
    if _MOMENT.match(leaf):
        return Role.TIME_OR_DURATION if re.fullmatch(_LENGTH, leaf) else Role.TIME
    role = _first_fit(words)
    # An unfamiliar object around a familiar name, as in `stats.dst_port`, changes nothing.
    vague = re.fullmatch(_any(v.MEASURES), leaf) and not _QUANTITY.match(leaf)
    if role in (Role.UNKNOWN, Role.IDENTIFIER) and not vague:
        inner = _first_fit(leaf)
        return inner if inner in (Role.PROTOCOL, Role.PORT, Role.VOCABULARY) else role
    return role


def _first_fit(words: str) -> Role:
    return next((role for role, pattern in _COMPILED if pattern.search(words)), Role.UNKNOWN)


def names_a_quantity(name: str) -> bool:
    """
    >>> [names_a_quantity(name) for name in ("handshake_latency", "hit_rate")]
    [True, False]
    """
    return _QUANTITY.search(words_of(name)) is not None


def is_placeholder(name: str) -> bool:
    """
    >>> [is_placeholder(name) for name in ("x", "f0", "feature_12", "7", "aux")]
    [True, True, True, True, False]
    """
    return re.fullmatch(r"[a-z]|(?:[a-z]+ )?\d+", words_of(name)) is not None


def is_source(name: str) -> bool:
    """Of an address or a port."""
    return _SOURCE.search(words_of(name)) is not None and not is_placeholder(name)


def is_destination(name: str) -> bool:
    return _DESTINATION.search(words_of(name)) is not None and not is_placeholder(name)


def address_rank(name: str) -> int:
    """How surely a field names one host, the surest lowest.

    >>> [address_rank(name) for name in ("SrcAddr", "src", "src_mac", "source_id", "src_as")]
    [0, 1, 2, 3, 4]
    """
    return next((rank for form, rank in _PRECISION.items() if form.search(words_of(name))), 1)
