"""Strings."""

from __future__ import annotations

from typing import Any

from trainops._cel.errors import CelError, spend
from trainops._cel.signatures import Functions

_ESCAPES = str.maketrans({char: f"\\{letter}" for char, letter in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)})
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


def scanned(text: str) -> str:
    spend(len(text) // 10)
    return text


def _within(text: str, index: int) -> int:
    if not 0 <= index <= len(text):
        raise CelError(f"a string of size {len(text)} has no index {index}")
    return index


def _substring(text: str, start: int, end: int | None = None) -> str:
    if end is None:
        end = len(text)
    if _within(text, end) < _within(text, start):
        raise CelError(f"a substring cannot run from {start} back to {end}")
    return scanned(text[start:end])


def _index_of(text: str, wanted: str, start: int = 0) -> int:
    if start < 0:
        _within(text, start)
    if not wanted:
        return min(start, len(text))
    return scanned(text).find(wanted, start)


def _last_index_of(text: str, wanted: str, start: int | None = None) -> int:
    if start is None:
        return scanned(text).rfind(wanted)
    if start < 0:
        _within(text, start)
    if not wanted:
        return min(start, len(text))
    if start >= len(text):
        return -1
    return scanned(text).rfind(wanted, 0, start + len(wanted))


def _replace(text: str, old: str, new: str, most: int = -1) -> str:
    spend((len(text) + text.count(old) * len(new)) // 10)
    return text.replace(old, new, most)


def _split(text: str, separator: str, most: int = -1) -> list[str]:
    if most == 0:
        return []
    if separator:
        spend(text.count(separator))
        return scanned(text).split(separator, max(most - 1, -1))
    spend(len(text))
    if 0 < most < len(text):
        return [*text[: most - 1], text[most - 1 :]]
    return list(text)


def _join(items: list[Any], separator: str = "") -> str:
    if any(type(item) is not str for item in items):
        raise CelError("`join` needs a list of strings")
    spend(len(items) + (sum(map(len, items)) + len(separator) * len(items)) // 10)
    return separator.join(items)


def quote(text: str) -> str:
    return f'"{scanned(text).translate(_ESCAPES)}"'


def _recased(text: str, letters: str) -> str:
    return scanned(text).translate(str.maketrans(letters, letters.swapcase()))


FUNCTIONS: Functions = {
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
    ".trim(string) string": lambda text: scanned(text).strip(),
    ".join(list<string>) string": _join,
    ".join(list<string>, string) string": _join,
    "strings.quote(string) string": quote,
}
