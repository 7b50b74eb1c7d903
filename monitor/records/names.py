"""What a field's name says about it, across the spellings of many collectors."""

import re
from enum import StrEnum
from functools import lru_cache


class Role(StrEnum):
    """The first five are also the reasons shown for ignoring a field."""

    SECOND_LABEL = "second label"
    ADDRESS = "address"
    SOURCE_PORT = "source port"
    IDENTIFIER = "identifier"
    TIME = "time"
    PROTOCOL = "protocol"
    TCP_FLAGS = "TCP flags"
    PORT = "port"
    VOCABULARY = "flow vocabulary"
    UNKNOWN = "unknown"
    TRUSTED = "trusted"
    """Not told by the name: a feature that the user listed, or a slot's summary."""


NEVER_FEATURES = frozenset(list(Role)[:5])


def _any(words: str) -> str:
    """A pattern for any of these whole words."""
    return rf"\b(?:{'|'.join(words.split())})\b"


def _only(words: str) -> str:
    """A pattern for a name that has no other words."""
    return rf"^(?:{_any(words)} ?)+$"


def _both(first: str, second: str) -> str:
    return f"^(?=.*{first}).*{second}"


_SOURCE = "s c src source orig originator client cli sender initiator local"
_DESTINATION = "d dst dest destination resp responder server srv receiver remote"
_MEASURES = """
    bytes? byts octets? bits packets? pkts? [sd](?:bytes|pkts|ttl|tos|load|loss|win|jit|mean|inpkt)
    [io](?:byt|pkt) count cnt ct rate ratio len length size mean avg average std stddev var variance
    min max median sum tot total entropy dur duration elapsed age p?iat [fb]iat rtt tcprtt latency
    delay jitter loss ttl tos dscp ecn win window mss limit bps pps bpp throughput payload
    retrans\\w* idle active version
"""
_FLOW_WORDS = "proto protocol fin syn rst psh ack urg ece cwr synack ackdat icmp etype ethertype"
_PROTOCOL_NAMES = "tcp udp arp dhcp dns https? tls ssl quic ssh telnet ftp smtp irc llc"
"""Flow vocabulary as a whole name, where a column marks each protocol."""
_PLAIN_WORDS = "service state history flags? flgs? dir direction fragments?"
"""Flow vocabulary only beside a qualifier: `conn_state` is, and `review_state` is not."""
_QUALIFIERS = f"""
    {_SOURCE} {_DESTINATION} conn connection flow tcp udp ip network iana zeek fwd bwd app name id
    type wrong ts tc
"""
_MOMENTS = """
    ts te time [sl]time start end first last begin stop received created updated inserted hour day
    weekday
"""
_MOMENT_PARTS = """
    flow event export record packet pkt capture collector frame log unix utc at seen switched sys up
    uptime init system t [mun]?s (?:milli|micro|nano|[mun])?sec(?:ond)?s? bidirectional src dst 2
    relative rel of week
"""

_NAMED = "(?: (?:id|identifier|name|num|number|type))?$"
_LABELS = r"""
    attacks? attackcat threats? alert\w* alarms? rules? signatures? sid verdict severity malicious
    malware benign anomal\w+ intrusion difficulty predict\w+ classification sub(?:category|class)
    mitre risk reputation blacklist\w* blocklist\w* suspicious botnet confidence proba probability
    detect(?:ed|ions?)
"""
_CLASSES = "class category cat target tags? family scenario pred"
_CLASS_PARTS = r"sub main traffic flow true actual detailed binary multi encoded name id y \d+"
_ADDRESSES = """
    ip addr address(?:es)? mac oui host hostname subnet prefix hop nexthop asn geo geoip country
    city exporter sampler sensor sni fqdn domain
"""

_RULES = [  # The first that fits decides.
    (Role.IDENTIFIER, _both(_any("mpls ipv"), _any("labels?"))),
    (Role.SECOND_LABEL, f"label|ground ?truth|{_any(_LABELS)}"),
    (Role.SECOND_LABEL, f"(?=.*{_any(_CLASSES)}){_only(f'{_CLASSES} {_CLASS_PARTS}')}"),
    (Role.SECOND_LABEL, r"^(?:(?:sub|traffic) )?type$|^y true$"),
    (Role.TIME, _any("timestamps? stamp date datetime epoch")),
    (Role.IDENTIFIER, _any("unnamed pcap") + r"|^(?:source )?file(?: ?name)?$|^tcp stream$"),
    (Role.IDENTIFIER, r"^(?:null dask )?(?:index|idx|row|no)(?: (?:level|num|number|\d+))*$"),
    (Role.TCP_FLAGS, r"^(?:.*\btcp (?:flags?|control bits)|flags|flg)$"),
    (Role.PROTOCOL, r"^(?:(?:iana|ip|l 4|network|flow) )?(?:pr|proto|protocol|transport)" + _NAMED),
    (Role.VOCABULARY, f"(?=.*{_any(_PLAIN_WORDS)}){_only(f'{_PLAIN_WORDS} {_QUALIFIERS}')}"),
    (Role.IDENTIFIER, r"\b(?:u?id|uuid|guid|hash)$"),
    (Role.ADDRESS, _both(_any("ip addr address"), r"octet \d$") + r"|\bserver name$"),
    (Role.UNKNOWN, "^cnt$"),  # A count to some, and the record's number to nfdump.
    (Role.VOCABULARY, _any(_MEASURES) + r"|^(?:num|n) | (?:per|p) |class of service|time to live"),
    (Role.UNKNOWN, r"^(?:is|has) "),
    (Role.SOURCE_PORT, _both(_any(_SOURCE), _any("port pt")) + r"|\borig p$|^(?:spt?|originp)$"),
    (Role.PORT, _any("port pt") + r"|\bresp p$|^(?:dpt?|dsport|responp)$"),
    (Role.VOCABULARY, f"{_any(_FLOW_WORDS)}|^{_any(_PROTOCOL_NAMES)}$"),
    (Role.ADDRESS, _any(_ADDRESSES)),
    (
        Role.ADDRESS,
        _both(_any(f"{_SOURCE} {_DESTINATION} peer"), _any("h as net network mask ipv")),
    ),
    (Role.ADDRESS, r"^(?:[sd](?:a|ip|as|mk)|originh|responh|as path|ipv [46])$"),
    (Role.ADDRESS, r"^(?:src|dst|source|dest|destination)$"),
    (Role.IDENTIFIER, _any("u?ids? uuid guid identifier seq sequence hash rownum")),
]
_COMPILED = [(role, re.compile(pattern)) for role, pattern in _RULES]
_GLUED = re.compile(
    rf"\b({'|'.join(f'{_SOURCE} {_DESTINATION} flow start end ip tcp'.split())})"
    r"(ip|addr|address|port|mac|host|id|time|flags|src|dst)(?:addr)?\b"
)


def words_of(name: str) -> str:
    """
    >>> [words_of(name) for name in ("iana:sourceIPv4Address", "Sport", "id.orig_h")]
    ['iana source ipv 4 address', 's port', 'id orig h']
    """
    name = name.replace("IPv", "Ipv")
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()
    return _GLUED.sub(r"\1 \2", words)


def is_placeholder(name: str) -> bool:
    """
    >>> [is_placeholder(name) for name in ("x", "f0", "feature_12", "7", "aux")]
    [True, True, True, True, False]
    """
    return re.fullmatch(r"[a-z]|(?:[a-z]+ )?\d+", words_of(name)) is not None


def is_source_address(name: str) -> bool:
    """
    >>> [is_source_address(name) for name in ("SrcAddr", "id.orig_h", "dst_ip")]
    [True, True, False]
    """
    return role_of(name) is Role.ADDRESS and re.search(_any(_SOURCE), words_of(name)) is not None


@lru_cache(maxsize=8192)
def role_of(name: str) -> Role:
    """
    >>> [str(role_of(name)) for name in ("SrcAddr", "orig_ip_bytes", "flow.start", "f0")]
    ['address', 'flow vocabulary', 'time', 'unknown']
    """
    words = words_of(name)
    leaf = words_of(re.split(r"[.:]", name)[-1])
    if re.search(_any(_MOMENTS), leaf) and re.match(_only(f"{_MOMENTS} {_MOMENT_PARTS}"), leaf):
        return Role.TIME
    return next((role for role, pattern in _COMPILED if pattern.search(words)), Role.UNKNOWN)
