"""The regular expressions of targets and images, whose work counts towards a build's limits."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from trainops._compose.build import Build
from trainops._compose.log import bad_setting, refuse
from trainops._documents import limits
from trainops._regex.pattern import PatternError, compile_pattern

_SYMBOLS = frozenset("\\+*?()|[]{}^$")
_COST_OF_COMPILING = 5  # an instruction, where visiting it counts 1


def is_literal(pattern: str) -> bool:
    """Apart from dots, which names are full of and which match any character."""
    return _SYMBOLS.isdisjoint(pattern)


def fits_literal(pattern: str, text: str) -> bool:
    if text == pattern:
        return True
    if "." not in pattern or len(text) != len(pattern):
        return False
    return all(wanted in (found, ".") for wanted, found in zip(pattern, text, strict=True))


def matcher(build: Build, pattern: str, before: str = "^(?:", after: str = ")$") -> Callable[[str], bool]:
    """Whether a text matches `pattern`, as a whole unless other surroundings are given. Raises InputError."""
    if len(pattern) > limits.PATTERN_LENGTH:
        message = f"the pattern is longer than {limits.PATTERN_LENGTH:,} characters"
        refuse("limit-exceeded", message, "split it", pattern)
    build.spend("work", 10 + len(pattern) * 2)
    try:
        compiled = compile_pattern(f"{before}{pattern}{after}")
    except PatternError as error:
        help = f"{error}: correct it, or escape its symbols with `\\`"
        if pattern.startswith("*"):
            help = "write `.*` for any text"
        bad_setting(f"`{pattern}` is not a regular expression", help, pattern)
    meter = partial(build.spend, "patterns")
    meter(compiled.size * _COST_OF_COMPILING)
    return partial(compiled.search, meter=meter)
