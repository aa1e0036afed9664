"""Regular expressions."""

from __future__ import annotations

from itertools import islice

from trainops._cel.errors import CelError, spend
from trainops._cel.signatures import Functions
from trainops._regex.pattern import Pattern, PatternError, compile_pattern

_VISITS_PER_STEP = 10  # of a pattern's instructions


def compiled(pattern: str) -> Pattern:
    spend(len(pattern))
    try:
        result = compile_pattern(pattern)
    except PatternError as error:
        spend(100 * len(pattern))  # a pattern that is refused is read again for each use
        raise CelError(f"the regular expression is not valid: {error}") from None
    spend(result.size)
    return result


def _meter(visits: int) -> None:
    spend(1 + visits // _VISITS_PER_STEP)


def _matches(text: str, pattern: str) -> bool:
    return compiled(pattern).search(text, _meter)


def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    found = compiled(pattern).find_all(text, _meter)
    if most < 0:
        return list(found)
    return list(islice(found, most))


FUNCTIONS: Functions = {
    "matches(string, string) bool": _matches,
    ".matches(string, string) bool": _matches,
    ".find(string, string) string": lambda text, pattern: "".join(_find_all(text, pattern, 1)),
    ".findAll(string, string) list<string>": _find_all,
    ".findAll(string, string, int) list<string>": _find_all,
}
