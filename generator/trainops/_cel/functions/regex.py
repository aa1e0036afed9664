"""Regular expressions. RE2 runs them, in time that grows with the text times the pattern; both are paid for first."""

from __future__ import annotations

import re
from functools import lru_cache

from trainops._cel import native
from trainops._cel.errors import spend
from trainops._cel.signatures import Functions

_TOKEN = (
    r"(?s)\{([0-9]{1,4})(?:,([0-9]{0,4}))?\}"  # a repeat
    r"|\[\^?\]?(?:\\.|\[:\^?[a-z]+:\]|[^\]\\])*+\]?"  # a class
    r"|\\Q.*?(?:\\E|\Z)|\\[pPx]\{[\w^]*+\}|\\[pP].|\\.|."
)
_CALL = 20
_UNICODE_CLASS = 3000  # building `\pL` takes RE2 about as long as this many of our steps


@lru_cache(maxsize=1024)
def _size(pattern: str) -> tuple[int, int]:
    """How many characters and classes a pattern has with its repeats written out, and how many are Unicode classes."""
    groups = [[0, 0]]
    last = [0, 0]
    for token in re.finditer(_TOKEN, pattern):
        text, times = token[0], 1
        if text == "(":
            groups.append([0, 0])
            continue
        if text == ")" and len(groups) > 1:
            last = groups.pop()
        elif token[1]:
            times = max(int(token[2] or token[1]) - 1, 0)
        else:
            last = [len(text) if text.startswith("\\Q") else 1, text.lower().count("\\p")]
        groups[-1] = [min(total + part * times, 10**9) for total, part in zip(groups[-1], last, strict=True)]
    return sum(group[0] for group in groups), sum(group[1] for group in groups)


def pay_for(pattern: str, characters: int) -> None:
    spend(_CALL + len(pattern))
    atoms, unicode_classes = _size(pattern)
    spend(atoms + unicode_classes * _UNICODE_CLASS + characters * (atoms + 10) // 100)


def matches(text: str, pattern: str) -> bool:
    pay_for(pattern, len(text))
    return native.matches(text, pattern)


def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    pay_for(pattern, len(text) + len(text) ** 2 // 1000)  # each match may read on to the end of the text
    found = native.find_all(text, pattern)
    spend(len(found))
    return found if most < 0 else found[:most]


KNOWN: Functions = {".matches(string, string)": matches}

ADDED: Functions = {
    ".find(string, string) string": lambda text, pattern: "".join(_find_all(text, pattern, 1)),
    ".findAll(string, string) list<string>": _find_all,
    ".findAll(string, string, int) list<string>": _find_all,
}
