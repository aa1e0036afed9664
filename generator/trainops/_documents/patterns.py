"""The patterns of our own files, in which `*` matches anything."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase


def matches(text: str, pattern: str) -> bool:
    return text == pattern or pattern == "*" or (is_pattern(pattern) and fnmatchcase(text, pattern))


def matches_any(text: str, patterns: Iterable[str]) -> bool:
    return any(matches(text, pattern) for pattern in patterns)


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text
