"""Kubernetes quantities, held exactly as whole billionths."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Literal, NamedTuple

ONE = 10**9
Style = Literal["decimal", "binary", "exponent"]

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_DECIMAL_SUFFIXES = {power: suffix for suffix, power in _DECIMAL.items()}
_LARGEST_BINARY = (2**63 - 1) * ONE
_QUANTITY = r"([-+]?)([0-9]{0,200})(?:\.([0-9]{0,200}))?(?:([KMGTPE]i|[numkMGTPE]?)|[eE]([-+]?[0-9]{1,3}))"


class Quantity(NamedTuple):
    nanos: int
    style: Style = "decimal"

    def __str__(self) -> str:
        """The canonical form, which the API server stores."""
        return _canonical(self.nanos, self.style)


@lru_cache(maxsize=4096)
def _canonical(amount: int, style: Style) -> str:
    whole, fraction = divmod(amount, ONE)
    if style == "binary" and not fraction and abs(whole) >= 1024:
        for suffix, bits in reversed(_BINARY.items()):
            if whole % (1 << bits) == 0:
                return f"{whole >> bits}{suffix}"
        return f"{whole}"
    if not amount:
        return "0"
    digits, exponent = amount, -9
    while digits % 1000 == 0 and (exponent < 18 or style == "exponent"):
        digits, exponent = digits // 1000, exponent + 3
    if style == "exponent" and exponent:
        return f"{digits}e{exponent}"
    return f"{digits}{_DECIMAL_SUFFIXES[exponent]}"


def parse_quantity(value: Any) -> Quantity | None:
    """A string or number as a quantity; None if it is not one."""
    if isinstance(value, str):
        return _parse(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _parse(repr(value))
    return None


def nanos(value: Any) -> int:
    """The amount of a quantity. What is missing or malformed counts as nothing."""
    quantity = parse_quantity(value)
    if quantity is None:
        return 0
    return quantity.nanos


@lru_cache(maxsize=4096)
def _parse(text: str) -> Quantity | None:
    match = re.fullmatch(_QUANTITY, text)
    if not match or not text:
        return None
    sign, whole, fraction, suffix, exponent = match.groups("")
    digits = int(whole + fraction or 0)
    power = 9 - len(fraction)
    style: Style
    if suffix in _BINARY:
        style = "binary"
        amount = min(_scaled(digits << _BINARY[suffix], power), _LARGEST_BINARY)
    elif exponent:
        style = "exponent"
        amount = _scaled(digits, power + int(exponent))
    else:
        style = "decimal"
        amount = _scaled(digits, power + _DECIMAL[suffix])
    if sign == "-":
        amount = -amount
    quantity = Quantity(amount, style)
    # The canonical form can have more digits, and must be readable too.
    if len(text) > 100 and len(str(quantity)) > 200:
        return None
    return quantity


def _scaled(digits: int, power: int) -> int:
    """`digits` times ten to the `power`, rounded up."""
    factor: int = 10 ** abs(power)
    if power >= 0:
        return digits * factor
    return (digits + factor - 1) // factor
