"""Wording that messages share: counts, lists and suggestions."""

from __future__ import annotations

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    """1 job, 2 jobs, 3 processes"""
    if number == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def listed(names: Iterable[str], most: int = 3) -> str:
    """a, b, c and 2 more"""
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(distinct[:most])
    if len(distinct) <= most:
        return shown
    return f"{shown} and {len(distinct) - most:,} more"


def quoted(names: Iterable[str], most: int = 4) -> str:
    """`a`, `b`, `c` and 2 more"""
    words = [f"`{name}`" for name in dict.fromkeys(names)]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return _joined(words, "and")


def all_quoted(names: Iterable[str], conjunction: str = "or") -> str:
    """`a`, `b` or `c`, however many there are."""
    return _joined([f"`{name}`" for name in names], conjunction)


def comma_quoted(names: Iterable[str]) -> str:
    """`a`, `b`, `c`; or the word none."""
    return ", ".join(f"`{name}`" for name in names) or "none"


def _joined(words: list[str], conjunction: str) -> str:
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    import difflib

    by_folded = {choice.lower(): choice for choice in sorted(choices)}
    close = difflib.get_close_matches(word.lower()[:200], by_folded, n=1, cutoff=0.7)
    return by_folded[close[0]] if close else None


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    """A help line that suggests the nearest choice, if one is near."""
    choice = nearest(word, choices)
    return otherwise if choice is None else f"did you mean `{choice}`?"
