"""Operators, conversions and optional values."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from trainops._cel.errors import CelError, CelUnknown, spend
from trainops._cel.functions.times import DURATION, TIMESTAMP, duration_text, timestamp_text
from trainops._cel.signatures import Functions
from trainops._cel.values import NONE, Optional, Type, checked_int, checked_uint, compare, holds, quotient, type_name

_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True)
_BOOLEANS |= dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False)
_NOT_FINITE = {"nan": "NaN", "inf": "+Inf", "-inf": "-Inf"}
_DOUBLE = r"(?i)[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)|nan"


def _remainder(left: int, right: int) -> int:
    return left - right * quotient(left, right)


def _divide(left: float, right: float) -> float:
    if right == 0:
        return left * math.copysign(math.inf, right)
    return left / right


def _join(left: Any, right: Any) -> Any:
    spend((len(left) + len(right)) // 10)
    return left + right


def _contains(text: str, wanted: str) -> bool:
    spend(len(text) // 10)
    return wanted in text


def _whole(value: float | str) -> int:
    if isinstance(value, str) and not re.fullmatch(r"[-+]?[0-9]{1,100}", value):
        raise CelError(f"`{value}` is not a whole number")
    if isinstance(value, float) and not math.isfinite(value):
        raise CelError("integer overflow")
    return int(value)


def _double(text: str) -> float:
    if not re.fullmatch(_DOUBLE, text) or (math.isinf(float(text)) and "inf" not in text.lower()):
        raise CelError(f"`{text}` is not a number")
    return float(text)


def _bool(text: str) -> bool:
    if text not in _BOOLEANS:
        raise CelError(f"`{text}` is not true or false")
    return _BOOLEANS[text]


def double_text(value: float) -> str:
    """The shortest digits that read back the same, with an exponent from a million upwards, as Go has it."""
    if not math.isfinite(value):
        return _NOT_FINITE[repr(value)]
    if abs(value) < 1e6:
        return repr(value).removesuffix(".0")
    spellings = (f"{value:.{places}e}" for places in range(17))
    return next(text for text in spellings if float(text) == value)


def decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise CelError("the bytes are not UTF-8") from None


def _value(optional: Optional) -> Any:
    if not optional.present:
        raise CelError("the optional has no value")
    return optional.value


def _unless_zero(value: Any) -> Optional:
    if not value or (type_name(value) == DURATION and value.nanos == 0):
        return NONE
    return Optional(True, value)


def _unwrap(optionals: list[Any]) -> list[Any]:
    spend(len(optionals))
    if any(type(item) is not Optional for item in optionals):
        raise CelError("`unwrap` needs a list of optional values")
    return [item.value for item in optionals if item.present]


def _authorize(*arguments: Any) -> Any:
    raise CelUnknown("`authorizer`")


def _arithmetic(sign: str, whole: Callable[[int, int], int]) -> Functions:
    return {
        f"_{sign}_(int, int) int": lambda left, right: checked_int(whole(left, right)),
        f"_{sign}_(uint, uint) uint": lambda left, right: checked_uint(whole(left, right)),
    }


def _ordering(sign: str, test: Callable[[int, int], bool]) -> Functions:
    alike = ("int|uint|double", "bool", "string", "bytes", DURATION, TIMESTAMP)
    return {f"_{sign}_({kind}, {kind}) bool": lambda left, right: test(compare(left, right), 0) for kind in alike}


_AUTHORIZER_STEPS = ("path", "group", "resource", "subresource", "namespace", "name", "check")

FUNCTIONS: Functions = {
    **_arithmetic("+", operator.add),
    **_arithmetic("-", operator.sub),
    **_arithmetic("*", operator.mul),
    **_arithmetic("/", quotient),
    **_arithmetic("%", _remainder),
    "_+_(double, double) double": operator.add,
    "_-_(double, double) double": operator.sub,
    "_*_(double, double) double": operator.mul,
    "_/_(double, double) double": _divide,
    "_+_(string, string) string": _join,
    "_+_(bytes, bytes) bytes": _join,
    "_+_(list<~T>, list<~T>) list<~T>": _join,
    "-_(int) int": lambda value: checked_int(-value),
    "-_(double) double": operator.neg,
    "!_(bool) bool": operator.not_,
    "@in(~T, list<~T>) bool": lambda item, items: holds(items, item),
    "@in(~K, map<~K,~V>) bool": lambda key, entries: isinstance(key, str | int | float) and key in entries,
    "size(string|bytes|list<~T>|map<~K,~V>) int": len,
    ".size(string|bytes|list<~T>|map<~K,~V>) int": len,
    ".startsWith(string, string) bool": str.startswith,
    ".endsWith(string, string) bool": str.endswith,
    ".contains(string, string) bool": _contains,
    "int(int|uint|double|string) int": lambda value: checked_int(_whole(value)),
    "uint(int|uint|double|string) uint": lambda value: checked_uint(_whole(value)),
    "double(int|uint|double) double": float,
    "double(string) double": _double,
    "bool(bool) bool": bool,
    "bool(string) bool": _bool,
    "bytes(bytes) bytes": bytes,
    "bytes(string) bytes": lambda text: text.encode(errors="replace"),
    "dyn(~T) dyn": lambda value: value,
    "type(~T) type": lambda value: Type(type_name(value)),
    "optional.none() optional_type<~T>": lambda: NONE,
    "optional.of(~T) optional_type<~T>": lambda value: Optional(True, value),
    "optional.ofNonZeroValue(~T) optional_type<~T>": _unless_zero,
    ".hasValue(optional_type<~T>) bool": lambda optional: optional.present,
    ".value(optional_type<~T>) ~T": _value,
    **_ordering("<", operator.lt),
    **_ordering("<=", operator.le),
    **_ordering(">", operator.gt),
    **_ordering(">=", operator.ge),
    "string(string|int|uint) string": str,
    "string(bool) string": lambda value: str(value).lower(),
    "string(double) string": double_text,
    "string(bytes) string": decoded,
    f"string({DURATION}) string": duration_text,
    f"string({TIMESTAMP}) string": timestamp_text,
    "optional.unwrap(list<optional_type<~T>>) list<~T>": _unwrap,
    ".unwrapOpt(list<optional_type<~T>>) list<~T>": _unwrap,
    **{f".{step}(dyn, string) dyn": _authorize for step in (*_AUTHORIZER_STEPS, "fieldSelector", "labelSelector")},
    ".serviceAccount(dyn, string, string) dyn": _authorize,
    ".allowed(dyn) bool": _authorize,
    ".errored(dyn) bool": _authorize,
    ".reason(dyn) string": _authorize,
    ".error(dyn) string": _authorize,
}
