"""Kubernetes quantities, held exactly as whole billionths."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Literal, NamedTuple

ONE = 10**9
Style = Literal["decimal", "binary", "exponent"]

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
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
        suffix = next((name for name, bits in reversed(_BINARY.items()) if whole % (1 << bits) == 0), "")
        return f"{whole >> _BINARY.get(suffix, 0)}{suffix}"
    if not amount:
        return "0"
    digits, exponent = amount, -9
    while digits % 1000 == 0 and (exponent < 18 or style == "exponent"):
        digits, exponent = digits // 1000, exponent + 3
    if style == "exponent":
        return f"{digits}e{exponent}" if exponent else f"{digits}"
    return f"{digits}{next(name for name, power in _DECIMAL.items() if power == exponent)}"


def parse_quantity(value: Any) -> Quantity | None:
    """A string or number as a quantity; None if it is not one."""
    if isinstance(value, str):
        return _parse(value)
    return _parse(repr(value)) if isinstance(value, int | float) and not isinstance(value, bool) else None


def nanos(value: Any) -> int:
    """The amount of a quantity. What is missing or malformed counts as nothing."""
    quantity = parse_quantity(value)
    return quantity.nanos if quantity else 0


@lru_cache(maxsize=4096)
def _parse(text: str) -> Quantity | None:
    match = re.fullmatch(_QUANTITY, text)
    if not match or not text:
        return None
    sign, whole, fraction, suffix, exponent = match.groups("")
    amount = int(whole + fraction or 0) << _BINARY.get(suffix, 0)
    power = 9 - len(fraction) + (int(exponent) if exponent else _DECIMAL.get(suffix, 0))
    amount = amount * 10**power if power >= 0 else -(-amount // 10**-power)  # rounded away from zero
    style: Style = "binary" if suffix in _BINARY else "exponent" if exponent else "decimal"
    if style == "binary":
        amount = min(amount, (2**63 - 1) * ONE)
    quantity = Quantity(-amount if sign == "-" else amount, style)
    # The canonical form can have more digits, and must be readable too.
    return None if len(text) > 100 and len(str(quantity)) > 200 else quantity
