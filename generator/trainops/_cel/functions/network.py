"""URLs, IP addresses and CIDR ranges. These only read text; nothing is ever looked up."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from trainops._cel.errors import CelError, spend
from trainops._cel.signatures import Functions

_URL = (
    r"(?:(?P<scheme>[A-Za-z][-+.A-Za-z0-9]*):)?"
    r"(?://(?:[-\w.~!$&'()*+,;=:%@]*@)?(?P<host>[^/?#]*))?(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?(?:#.*)?"
)
_HOST = r"(?:\[(?P<address>[^\]\s]*)\]|(?P<name>[-\w.~!$&'()*+,;=:<>\"]*?))(?::(?P<port>[0-9]*))?"
_CONTROL_CHARACTER = r"[\x00-\x1f\x7f]"
_IP_FAMILIES = {32: 4, 128: 6}  # by the bits of an address
_BAD_ESCAPE = r"%(?![0-9A-Fa-f]{2})"


class URL(NamedTuple):
    scheme: str
    host: str
    hostname: str
    port: str
    path: str
    query: str


class IP(NamedTuple):
    bits: int  # 32 or 128
    number: int


class CIDR(NamedTuple):
    ip: IP
    length: int


def parse_url(text: str) -> URL:
    """An absolute URL or an absolute path."""
    spend(len(text) // 10)
    url = re.fullmatch(_URL, text)
    host = url and re.fullmatch(_HOST, url["host"] or "")
    is_absolute = url and (url["scheme"] or text.startswith("/") or text == "*")
    if not url or not host or not is_absolute or re.search(_CONTROL_CHARACTER, text):
        raise CelError(f"`{text}` is not an absolute URL or path")
    has_bad_port = ":" in (host["name"] or "") and host["port"] is None
    if has_bad_port or re.search(_BAD_ESCAPE, url["path"]):
        raise CelError(f"`{text}` has a bad escape or port")
    path = url["path"]
    if not path.startswith(("/", "*")):
        path = ""  # as in `mailto:someone`
    return URL(
        scheme=(url["scheme"] or "").lower(),
        host=host[0],
        hostname=host["address"] or host["name"] or "",
        port=host["port"] or "",
        path=path,
        query=url["query"] or "",
    )


def _escaped_path(url: URL) -> str:
    from urllib.parse import quote, unquote_to_bytes

    if re.fullmatch(r"(?a)[-\w.~!$&'()*+,;=:@/\[\]%]*", url.path):
        return url.path
    return quote(unquote_to_bytes(url.path), safe="$&+,/:;=@")


def _query(url: URL) -> dict[str, list[str]]:
    from urllib.parse import parse_qs

    valid = (part for part in url.query.split("&") if ";" not in part and not re.search(_BAD_ESCAPE, part))
    return parse_qs("&".join(valid), keep_blank_values=True)


def _ip(text: str) -> IP:
    from ipaddress import ip_address

    try:
        address = ip_address(text)
    except ValueError:
        raise CelError(f"`{text}` is not an IP address") from None
    if "%" in text or (address.version == 6 and int(address) >> 32 == 0xFFFF):
        raise CelError(f"`{text}` has a zone, or is an IPv4 address written as IPv6")
    return IP(address.max_prefixlen, int(address))


def _ip_text(ip: IP) -> str:
    from ipaddress import IPv4Address, IPv6Address

    if ip.bits == 32:
        return str(IPv4Address(ip.number))
    return str(IPv6Address(ip.number))


def _cidr(text: str) -> CIDR:
    address, _, length = text.rpartition("/")
    if not re.fullmatch("0|[1-9][0-9]{0,2}", length) or not address or int(length) > _ip(address).bits:
        raise CelError(f"`{text}` is not a CIDR range")
    return CIDR(_ip(address), int(length))


def _masked(ip: IP, length: int) -> IP:
    host_bits = ip.bits - length
    return IP(ip.bits, ip.number >> host_bits << host_bits)


def _contains_ip(cidr: CIDR, ip: IP | str) -> bool:
    if isinstance(ip, str):
        ip = _ip(ip)
    return ip.bits == cidr.ip.bits and _masked(ip, cidr.length) == _masked(cidr.ip, cidr.length)


def _contains_cidr(cidr: CIDR, other: CIDR | str) -> bool:
    if isinstance(other, str):
        other = _cidr(other)
    return other.length >= cidr.length and _contains_ip(cidr, other.ip)


def _among(*ranges: str) -> Callable[[IP], bool]:
    return lambda ip: any(_contains_ip(_cidr(text), ip) for text in ranges)


def succeeds(parse: Callable[[str], Any]) -> Callable[[str], bool]:
    def test(text: str) -> bool:
        spend(len(text) // 10)
        try:
            parse(text)
        except CelError:
            return False
        return True

    return test


_UNSPECIFIED = ("0.0.0.0/32", "::/128")
_LOOPBACK = ("127.0.0.0/8", "::1/128")
_LINK_LOCAL = ("169.254.0.0/16", "fe80::/10")
_not_global = _among(*_UNSPECIFIED, *_LOOPBACK, *_LINK_LOCAL, "224.0.0.0/4", "ff00::/8", "255.255.255.255/32")

FUNCTIONS: Functions = {
    "url(string) URL": parse_url,
    "isURL(string) bool": succeeds(parse_url),
    ".getScheme(URL) string": lambda url: url.scheme,
    ".getHost(URL) string": lambda url: url.host,
    ".getHostname(URL) string": lambda url: url.hostname,
    ".getPort(URL) string": lambda url: url.port,
    ".getEscapedPath(URL) string": _escaped_path,
    ".getQuery(URL) map<string,list<string>>": _query,
    "ip(string) IP": _ip,
    "isIP(string) bool": succeeds(_ip),
    "ip.isCanonical(string) bool": lambda text: _ip_text(_ip(text)) == text,
    "string(IP) string": _ip_text,
    ".family(IP) int": lambda ip: _IP_FAMILIES[ip.bits],
    ".isUnspecified(IP) bool": _among(*_UNSPECIFIED),
    ".isLoopback(IP) bool": _among(*_LOOPBACK),
    ".isLinkLocalUnicast(IP) bool": _among(*_LINK_LOCAL),
    ".isLinkLocalMulticast(IP) bool": _among("224.0.0.0/24", *(f"ff{flags:x}2::/16" for flags in range(16))),
    ".isGlobalUnicast(IP) bool": lambda ip: not _not_global(ip),
    "cidr(string) CIDR": _cidr,
    "isCIDR(string) bool": succeeds(_cidr),
    "string(CIDR) string": lambda cidr: f"{_ip_text(cidr.ip)}/{cidr.length}",
    ".containsIP(CIDR, IP|string) bool": _contains_ip,
    ".containsCIDR(CIDR, CIDR|string) bool": _contains_cidr,
    ".ip(CIDR) IP": lambda cidr: cidr.ip,
    ".masked(CIDR) CIDR": lambda cidr: CIDR(_masked(cidr.ip, cidr.length), cidr.length),
    ".prefixLength(CIDR) int": lambda cidr: cidr.length,
}
