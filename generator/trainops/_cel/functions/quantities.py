"""Quantities such as `500m` and `16Gi`."""

from __future__ import annotations

import re

from trainops._cel.errors import CelError
from trainops._cel.signatures import Functions
from trainops._cel.values import compare
from trainops._k8s.quantities import ONE, parse_quantity


class Quantity:
    """`integral` says whether the server holds it as an integer, which goes by its spelling: `1000m` is not one."""

    def __init__(self, nanos: int, integral: bool) -> None:
        self.nanos = nanos
        self.integral = integral and -(2**63) <= nanos // ONE < 2**63

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantity) and self.nanos == other.nanos

    def __hash__(self) -> int:
        return hash(self.nanos)


def _quantity(text: str) -> Quantity:
    parsed = parse_quantity(text)
    parts = parsed and re.fullmatch(r"[-+]?0*([0-9]*)\.?([0-9]*)(.*)", text)
    if not parsed or not parts:
        raise CelError(f"`{text}` is not a quantity")
    whole, fraction, suffix = parts.groups()
    digits = (whole or "0") + fraction
    if parsed.style == "binary":
        digits_of_suffix = 3 * " KMGTPE".index(suffix[0])
        return Quantity(parsed.nanos, integral=not fraction and len(digits) + digits_of_suffix < 15)
    # It is an integer if its last digit is worth at least 1.
    one_in_last_place = "1"
    if fraction:
        one_in_last_place = "0." + "1".zfill(len(fraction))
    last_digit = parse_quantity(one_in_last_place + suffix)
    return Quantity(parsed.nanos, integral=len(digits) <= 18 and last_digit is not None and last_digit.nanos >= ONE)


def _add(left: Quantity, right: Quantity | int, sign: int = 1) -> Quantity:
    if isinstance(right, int):
        right = Quantity(right * ONE, True)
    return Quantity(left.nanos + sign * right.nanos, all(part.integral for part in (left, right) if part.nanos))


def _as_integer(quantity: Quantity) -> int:
    if not quantity.integral:
        raise CelError("the quantity is not held as an integer: test it with `isInteger()`")
    return quantity.nanos // ONE


def _as_float(quantity: Quantity) -> float:
    return float(f"{quantity.nanos}e-9")


FUNCTIONS: Functions = {
    "quantity(string) Quantity": _quantity,
    "isQuantity(string) bool": lambda text: parse_quantity(text) is not None,
    "sign(Quantity) int": lambda quantity: compare(quantity.nanos, 0),
    ".isInteger(Quantity) bool": lambda quantity: quantity.integral,
    ".asInteger(Quantity) int": _as_integer,
    ".asApproximateFloat(Quantity) double": _as_float,
    ".add(Quantity, Quantity|int) Quantity": _add,
    ".sub(Quantity, Quantity|int) Quantity": lambda left, right: _add(left, right, -1),
    ".compareTo(Quantity, Quantity) int": lambda left, right: compare(left.nanos, right.nanos),
    ".isLessThan(Quantity, Quantity) bool": lambda left, right: left.nanos < right.nanos,
    ".isGreaterThan(Quantity, Quantity) bool": lambda left, right: left.nanos > right.nanos,
}
