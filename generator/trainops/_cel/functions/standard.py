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
from trainops._cel.values import NONE, Optional, Type, checked_int, checked_uint, compare, holds, type_name

_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True)
_BOOLEANS |= dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False)
_DOUBLE = r"(?i)[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)|nan"


def _quotient(left: int, right: int) -> int:
    if not right:
        raise CelError("division by zero")
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _remainder(left: int, right: int) -> int:
    return left - right * _quotient(left, right)


def _divide(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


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
        return "NaN" if math.isnan(value) else "+Inf" if value > 0 else "-Inf"
    if abs(value) < 1e6:
        return repr(value).removesuffix(".0")
    return next(text for places in range(17) if float(text := f"{value:.{places}e}") == value)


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
    is_zero = not value.nanos if type_name(value) == DURATION else not value
    return NONE if is_zero else Optional(True, value)


def _unwrap(optionals: list[Any]) -> list[Any]:
    spend(len(optionals))
    if any(type(item) is not Optional for item in optionals):
        raise CelError("`unwrap` needs a list of optional values")
    return [item.value for item in optionals if item.present]


def _insert(entries: dict[Any, Any], more: dict[Any, Any]) -> dict[Any, Any]:
    """Only the `transformMap` macros call this, on a map of their own."""
    spend(len(more))
    if repeated := [key for key in more if key in entries]:
        raise CelError(f"the key `{repeated[0]}` comes twice")
    entries.update(more)
    return entries


def _authorize(*arguments: Any) -> Any:
    raise CelUnknown("`authorizer`")


def _arithmetic(sign: str, whole: Callable[[int, int], int]) -> Functions:
    return {
        f"_{sign}_(int, int)": lambda left, right: checked_int(whole(left, right)),
        f"_{sign}_(uint, uint)": lambda left, right: checked_uint(whole(left, right)),
    }


def _ordering(sign: str, test: Callable[[int, int], bool]) -> Functions:
    alike = ("int|uint|double", "bool", "string", "bytes", DURATION, TIMESTAMP)
    return {f"_{sign}_({kind}, {kind}) bool": lambda left, right: test(compare(left, right), 0) for kind in alike}


KNOWN: Functions = {
    **_arithmetic("+", operator.add),
    **_arithmetic("-", operator.sub),
    **_arithmetic("*", operator.mul),
    **_arithmetic("/", _quotient),
    **_arithmetic("%", _remainder),
    "_+_(double, double)": operator.add,
    "_-_(double, double)": operator.sub,
    "_*_(double, double)": operator.mul,
    "_/_(double, double)": _divide,
    "_+_(string, string)": _join,
    "_+_(bytes, bytes)": _join,
    "_+_(list, list)": _join,
    "-_(int)": lambda value: checked_int(-value),
    "-_(double)": operator.neg,
    "!_(bool)": operator.not_,
    "@in(dyn, list)": lambda item, items: holds(items, item),
    "@in(dyn, map)": lambda key, entries: isinstance(key, str | int | float) and key in entries,
    "size(string|bytes|list|map)": len,
    ".startsWith(string, string)": str.startswith,
    ".endsWith(string, string)": str.endswith,
    ".contains(string, string)": _contains,
    "int(int|uint|double|string)": lambda value: checked_int(_whole(value)),
    "uint(int|uint|double|string)": lambda value: checked_uint(_whole(value)),
    "double(int|uint|double)": float,
    "double(string)": _double,
    "bool(bool)": bool,
    "bool(string)": _bool,
    "bytes(bytes)": bytes,
    "bytes(string)": lambda text: text.encode(errors="replace"),
    "dyn(dyn)": lambda value: value,
    "type(dyn)": lambda value: Type(type_name(value)),
    "optional.none()": lambda: NONE,
    "optional.of(dyn)": lambda value: Optional(True, value),
    "optional.ofNonZeroValue(dyn)": _unless_zero,
    ".hasValue(optional_type)": lambda optional: optional.present,
    ".value(optional_type)": _value,
    "cel.@mapInsert(map, map)": _insert,
    "cel.@mapInsert(map, string|int|uint|bool, dyn)": lambda entries, key, value: _insert(entries, {key: value}),
}

_AUTHORIZER_STEPS = ("path", "group", "resource", "subresource", "namespace", "name", "check")

ADDED: Functions = {
    **_ordering("<", operator.lt),
    **_ordering("<=", operator.le),
    **_ordering(">", operator.gt),
    **_ordering(">=", operator.ge),
    "string(string|int|uint) string": str,
    "string(bool) string": lambda value: "true" if value else "false",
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
