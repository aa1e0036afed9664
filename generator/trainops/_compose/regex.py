"""The regular expressions of targets and images, in Go's syntax and without Python's risk of endless backtracking."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from trainops._compose.build import Build
from trainops._compose.log import bad_setting, refuse
from trainops._documents import limits

_SYMBOLS = frozenset("\\+*?()|[]{}^$")
# Both engines read these alike: names, alternatives, plain classes and repeats of one character.
_PORTABLE = r"(?:(?:[-\w/:@.=]|\\[-./d]|\[\^?\w[\w.-]*\])[*+?]?|[(|)^$])*+"
_COST_OF_RE2, _COST_OF_COMPILING, _TRIES_PER_UNIT = 300, 15, 2000
_MOST_REPEATS_OF_RE2, _SIZE_OF_UNICODE_CLASS = 1000, 2000
_MOST_FACTORS = 24  # two to this power is past the cost of RE2 already


def is_literal(pattern: str) -> bool:
    """Apart from dots, which names are full of and which match any character."""
    return _SYMBOLS.isdisjoint(pattern)


def fits_literal(pattern: str, text: str) -> bool:
    return text == pattern or (
        "." in pattern
        and len(text) == len(pattern)
        and all(wanted in (found, ".") for wanted, found in zip(pattern, text, strict=True))
    )


def matcher(build: Build, pattern: str, before: str = "^(?:", after: str = ")$") -> Callable[[str], bool]:
    """Whether a text matches `pattern`, as a whole unless other surroundings are given. Raises InputError."""
    if len(pattern) > limits.PATTERN_LENGTH:
        refuse(
            "limit-exceeded", f"the pattern is longer than {limits.PATTERN_LENGTH:,} characters", "split it", pattern
        )
    build.spend("work", 10 + len(pattern) * 2)
    whole = f"{before}{pattern}{after}"
    simple = _compiled(whole) if _is_portable(f"{pattern}") else None
    size = _program_size(pattern)
    if simple is None:
        build.spend("patterns", _COST_OF_RE2 + size * _COST_OF_COMPILING)
        _with_re2(pattern, whole, "")
    # Python may try every alternative with every length of each repeat, and from each start if there is no anchor.
    choices = (pattern.count("|") + 1) ** min(pattern.count("(") + 1, _MOST_FACTORS)
    repeats = min(sum(map(pattern.count, "*+?")) + (after != ")$"), _MOST_FACTORS)

    def matches(text: str) -> bool:
        cost = 1 + (choices * (len(text) + 2) ** repeats * len(pattern)) // _TRIES_PER_UNIT
        if simple and cost < _COST_OF_RE2:
            build.spend("patterns", cost)
            return bool(simple.search(text))
        build.spend("patterns", _COST_OF_RE2 + size * (_COST_OF_COMPILING + len(text) // 16))
        return _with_re2(pattern, whole, text)

    return matches


def _program_size(pattern: str) -> int:
    """At most. RE2 compiles a pattern for each use, and writes out its counted repeats and Unicode classes."""
    repeats = 1
    for count in re.findall(r"(\d{1,4}),?\}", pattern):
        repeats = min(repeats * max(int(count), 1), _MOST_REPEATS_OF_RE2)
    return (len(pattern) + _SIZE_OF_UNICODE_CLASS * pattern.lower().count("\\p")) * repeats


@lru_cache(maxsize=1024)
def _is_portable(pattern: str) -> bool:
    return bool(re.fullmatch(_PORTABLE, pattern, re.ASCII)) and not re.search(r"--|\|\|", pattern)


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str] | None:
    try:
        return re.compile(pattern, re.ASCII)
    except re.error:
        return None


def _with_re2(written: str, pattern: str, text: str) -> bool:
    from trainops._cel import native
    from trainops._cel.errors import CelError

    try:
        return native.matches(text, pattern)
    except CelError:
        help = "write `.*` for any text" if written.startswith("*") else "correct it, or escape its symbols with `\\`"
        bad_setting(f"`{written}` is not a regular expression", help, written)
