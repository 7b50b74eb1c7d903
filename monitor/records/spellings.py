"""Numbers that exporters write as words: protocols, TCP flags, ports and durations."""

import re
import zlib

import numpy as np

PROTOCOLS = {
    "icmp": 1, "igmp": 2, "tcp": 6, "udp": 17, "ipv6": 41, "gre": 47, "esp": 50, "ah": 51,
    "icmpv6": 58, "ipv6-icmp": 58, "icmp6": 58, "ospf": 89, "pim": 103, "vrrp": 112, "sctp": 132,
}  # fmt: skip
TCP_FLAGS = ("fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr")
"""From the lowest bit up."""
PORTS = {
    "echo": 7, "discard": 9, "daytime": 13, "chargen": 19, "ftp-data": 20, "ftp": 21, "ssh": 22,
    "telnet": 23, "smtp": 25, "whois": 43, "domain": 53, "dns": 53, "bootps": 67, "bootpc": 68,
    "tftp": 69, "finger": 79, "http": 80, "www": 80, "kerberos": 88, "pop3": 110, "sunrpc": 111,
    "auth": 113, "nntp": 119, "ntp": 123, "epmap": 135, "netbios-ns": 137, "netbios-dgm": 138,
    "netbios-ssn": 139, "imap": 143, "imap2": 143, "snmp": 161, "snmptrap": 162, "snmp-trap": 162,
    "bgp": 179, "ldap": 389, "https": 443, "microsoft-ds": 445, "smtps": 465, "submissions": 465,
    "isakmp": 500, "syslog": 514, "dhcpv6-client": 546, "dhcpv6-server": 547, "rtsp": 554,
    "submission": 587, "ipp": 631, "ldaps": 636, "domain-s": 853, "rsync": 873, "ftps": 990,
    "imaps": 993, "pop3s": 995, "socks": 1080, "openvpn": 1194, "ms-sql-s": 1433, "pptp": 1723,
    "radius": 1812, "mqtt": 1883, "ssdp": 1900, "nfs": 2049, "mysql": 3306, "ms-wbt-server": 3389,
    "ipsec-nat-t": 4500, "sip": 5060, "xmpp-client": 5222, "mdns": 5353, "llmnr": 5355,
    "postgresql": 5432, "amqp": 5672, "x11": 6000, "redis": 6379, "ircd": 6667, "http-alt": 8080,
}  # fmt: skip
"""Not the machine's own list of services: a slim image has none, and results would differ."""

_BITS = {spelling: 1 << bit for bit, flag in enumerate(TCP_FLAGS) for spelling in (flag, flag[0])}
_DURATION = re.compile(r"(?:(\d{1,5}) ?d(?:ays?)?,? +)?(?:(\d{1,6}):)?(\d\d?):(\d\d(?:[.,]\d+)?)")
_UNITS = {
    "d": 86400, "h": 3600, "m": 60, "min": 60, "s": 1, "sec": 1, "ms": 1e-3, "us": 1e-6,
    "\N{GREEK SMALL LETTER MU}s": 1e-6, "ns": 1e-9,
}  # fmt: skip
_AMOUNT = re.compile(rf"(\d{{1,15}}(?:\.\d+)?) ?({'|'.join(_UNITS)})(?![^\W\dt])")
_WITH_UNITS = re.compile(rf"(?![\d. ]+m$)p?(?:t?{_AMOUNT.pattern} ?)+")
"""As Go and ISO 8601 write durations. A lone `2M` may as well be two million."""


def protocol(word: str) -> float:
    return PROTOCOLS.get(word, np.nan)


def tcp_flags(word: str) -> float:
    """
    >>> tcp_flags(".ap.s."), tcp_flags("ack,psh,syn")
    (26, 26)
    """
    parts = re.findall("|".join([*TCP_FLAGS, r"[^\s.,|+_*-]"]), word)
    return sum({_BITS[part] for part in parts}) if set(parts) <= _BITS.keys() else np.nan


def port(word: str) -> float:
    """A service that is not listed gets a number of its own, above all real ports.

    >>> port("telnet"), port("gopher") > 65535, port("n/a")
    (23, True, nan)
    """
    if not re.fullmatch(r"[a-z\d][\w.+-]{2,}", word) or word in ("none", "unknown"):
        return np.nan
    return PORTS.get(word) or 65536 + zlib.crc32(word.encode()) % 65536


def seconds(word: str) -> float:
    """
    >>> seconds("00:01:02.5"), seconds("1d 00:00:01"), seconds("0 days 00:00:02")
    (62.5, 86401.0, 2.0)
    >>> seconds("250ms"), seconds("1m2.5s"), seconds("p1dt2s"), seconds("3m")
    (0.25, 62.5, 86402.0, nan)
    """
    if _WITH_UNITS.fullmatch(word):
        return sum(float(amount) * _UNITS[unit] for amount, unit in _AMOUNT.findall(word))
    if not (match := _DURATION.fullmatch(word)):
        return np.nan
    days, hours, minutes, rest = (float(part.replace(",", ".")) for part in match.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + rest
