"""What protobuf and Avro share: whole numbers of variable length, decimals and raw bytes."""

import ipaddress
import re
import socket
from contextlib import suppress

_ADDRESS_NAME = re.compile(r"addr|hop|mac|(?:^|_)ip|ip(?:v?[46])?(?:_|$)", re.IGNORECASE)
_MAPPED_IPV4 = bytes(10) + b"\xff\xff"
_DECIMAL_BYTES, _DECIMAL_SCALE = 64, 100


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """An unsigned number with seven bits a byte, and the position after it."""
    number = 0
    for index, byte in enumerate(data[at : at + 10]):
        number |= (byte & 127) << 7 * index
        if byte < 128:
            return number, at + index + 1
    raise ValueError("a number is cut short")


def varint(number: int) -> bytes:
    """
    >>> read_varint(varint(300), 0)
    (300, 2)
    """
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def decimal_of(unscaled: bytes, scale: object) -> float | None:
    """A big-endian whole number, divided by ten to the `scale`. None if it is absurdly long.

    >>> decimal_of((-1250).to_bytes(2, signed=True), 2)
    -12.5
    """
    if len(unscaled) > _DECIMAL_BYTES or not isinstance(scale, int) or abs(scale) > _DECIMAL_SCALE:
        return None
    return float(int.from_bytes(unscaled, signed=True) / 10**scale)


def text_of(raw: bytes, field: str) -> str | None:
    """Bytes as a JSON exporter would write them: an address, text, or else hexadecimal.

    >>> [text_of(raw, "x") for raw in (bytes([10, 0, 0, 1]), b"scan", bytes([1, 2]), b"")]
    ['10.0.0.1', 'scan', '0102', None]
    >>> text_of(b"scan", "src_addr")
    '115.99.97.110'
    """
    if raw.isascii() and (text := raw.decode()).isprintable() and not _ADDRESS_NAME.search(field):
        return text or None
    if len(raw) == 16 and not raw.startswith(_MAPPED_IPV4):
        return socket.inet_ntop(socket.AF_INET6, raw)
    if len(raw) in (4, 16):
        return socket.inet_ntoa(raw[-4:])
    return (raw.hex(":") if len(raw) == 6 else raw.hex()) or None


def bytes_of(text: str, size: int | None = None) -> bytes:
    """The reverse of `text_of`. `size` is that of a field of fixed size."""
    with suppress(ValueError):
        packed = ipaddress.ip_address(text).packed
        return _MAPPED_IPV4 + packed if (len(packed), size) == (4, 16) else packed
    if re.fullmatch(r"(?:[0-9a-fA-F]{2}:){5}[0-9a-fA-F]{2}", text):
        return bytes.fromhex(text.replace(":", ""))
    return text.encode()
