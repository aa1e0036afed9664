"""Strings."""

from __future__ import annotations

import re
from typing import Any

from trainops._cel.errors import CelError, spend
from trainops._cel.functions.standard import decoded, double_text
from trainops._cel.functions.times import duration_text, timestamp_text
from trainops._cel.signatures import Functions
from trainops._cel.values import Duration, Timestamp, Type, Uint, type_name

_ESCAPES = str.maketrans({char: f"\\{letter}" for char, letter in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)})
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+")
_MOST_PLACES = 100
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


def _scanned(text: str) -> str:
    spend(len(text) // 10)
    return text


def _within(text: str, index: int) -> int:
    if not 0 <= index <= len(text):
        raise CelError(f"a string of size {len(text)} has no index {index}")
    return index


def _substring(text: str, start: int, end: int | None = None) -> str:
    end = len(text) if end is None else _within(text, end)
    if _within(text, start) > end:
        raise CelError(f"a substring cannot run from {start} back to {end}")
    return _scanned(text[start:end])


def _index_of(text: str, wanted: str, start: int = 0) -> int:
    if start < 0:
        _within(text, start)
    return _scanned(text).find(wanted, start) if wanted else min(start, len(text))


def _last_index_of(text: str, wanted: str, start: int | None = None) -> int:
    if start is None:
        return _scanned(text).rfind(wanted)
    if start < 0:
        _within(text, start)
    if not wanted:
        return min(start, len(text))
    return _scanned(text).rfind(wanted, 0, start + len(wanted)) if start < len(text) else -1


def _replace(text: str, old: str, new: str, most: int = -1) -> str:
    spend((len(text) + text.count(old) * len(new)) // 10)
    return text.replace(old, new, most)


def _split(text: str, separator: str, most: int = -1) -> list[str]:
    if most == 0:
        return []
    if separator:
        spend(text.count(separator))
        return _scanned(text).split(separator, max(most - 1, -1))
    spend(len(text))
    return [*text[: most - 1], text[most - 1 :]] if 0 < most < len(text) else list(text)


def _join(items: list[Any], separator: str = "") -> str:
    if any(type(item) is not str for item in items):
        raise CelError("`join` needs a list of strings")
    spend(len(items) + (sum(map(len, items)) + len(separator) * len(items)) // 10)
    return separator.join(items)


def _quote(text: str) -> str:
    return f'"{_scanned(text).translate(_ESCAPES)}"'


def _format(template: str, arguments: list[Any]) -> str:
    waiting = arguments[::-1]

    def fill(clause: re.Match[str]) -> str:
        spend(1)
        if clause[0] == "%%":
            return "%"
        if not waiting:
            raise CelError(f"`format` has more clauses than its {len(arguments)} arguments")
        return _scanned(_formatted(waiting.pop(), clause[2], min(int(clause[1] or 6), _MOST_PLACES)))

    return re.sub(r"(?s)%(?:\.([0-9]{1,9}))?(.?)", fill, _scanned(template))


def _formatted(value: Any, verb: str, places: int) -> str:
    kind = type(value)
    if verb == "s":
        return _as_text(value)
    if kind in (int, Uint) and verb in ("d", "b", "o", "x", "X"):
        return format(value, verb)
    if kind is bool and verb == "b":
        return str(int(value))
    if kind in (str, bytes) and verb in ("x", "X"):
        digits = (value if kind is bytes else value.encode(errors="replace")).hex()
        return str(digits if verb == "x" else digits.upper())
    if kind is float and verb == "f":
        return f"{value:,.{places}f}"
    if kind is float and verb == "e":
        digits, _, exponent = f"{value:.6e}".partition("e")
        return f"{digits}\xd710{exponent.translate(_SUPERSCRIPTS)}"
    raise CelError(f"`%{verb}` does not format a value of type {type_name(value)}")


def _as_text(value: Any) -> str:
    match value:
        case None | bool():
            return {None: "null", True: "true", False: "false"}[value]
        case str() | int():
            return str(value)
        case float():
            return double_text(value)
        case bytes():
            return decoded(value)
        case Duration():
            return duration_text(value)
        case Timestamp():
            return timestamp_text(value)
        case Type():
            return value.name
        case list():
            return f"[{', '.join(map(_as_literal, value))}]"
        case dict():
            return f"{{{', '.join(sorted(f'{_as_literal(key)}:{_as_literal(item)}' for key, item in value.items()))}}}"
    raise CelError(f"`%s` does not format a value of type {type_name(value)}")


def _as_literal(value: Any) -> str:
    """How a value is shown inside a list or map."""
    spend(1)
    match value:
        case str():
            return _quote(value)
        case bytes():
            return f"b{_quote(decoded(value))}"
        case float():
            return f"{value:.6f}"
        case Duration() | Timestamp():
            return f'{type(value).__name__.lower()}("{_as_text(value)}")'
    return _as_text(value)


def _recased(text: str, letters: str) -> str:
    return _scanned(text).translate(str.maketrans(letters, letters.swapcase()))


ADDED: Functions = {
    ".charAt(string, int) string": lambda text, index: text[_within(text, index) : index + 1],
    ".indexOf(string, string) int": _index_of,
    ".indexOf(string, string, int) int": _index_of,
    ".lastIndexOf(string, string) int": _last_index_of,
    ".lastIndexOf(string, string, int) int": _last_index_of,
    ".lowerAscii(string) string": lambda text: _recased(text, _LETTERS.upper()),
    ".upperAscii(string) string": lambda text: _recased(text, _LETTERS),
    ".replace(string, string, string) string": _replace,
    ".replace(string, string, string, int) string": _replace,
    ".split(string, string) list<string>": _split,
    ".split(string, string, int) list<string>": _split,
    ".substring(string, int) string": _substring,
    ".substring(string, int, int) string": _substring,
    ".trim(string) string": lambda text: _scanned(text).strip(),
    ".join(list<string>) string": _join,
    ".join(list<string>, string) string": _join,
    ".format(string, list<dyn>) string": _format,
    "strings.quote(string) string": _quote,
}
