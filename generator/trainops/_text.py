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
    if not close:
        return None
    return by_folded[close[0]]


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    """A help line that suggests the nearest choice, if one is near."""
    choice = nearest(word, choices)
    if choice is None:
        return otherwise
    return f"did you mean `{choice}`?"


def typo_of(word: str, choices: Iterable[str], edits: int = 1) -> str | None:
    """The choice that differs only in case, by two swapped letters, or in one run of at most `edits` letters."""
    for choice in sorted(choices):
        if _is_typo(word.lower(), choice.lower(), edits):
            return choice
    return None


def _is_typo(word: str, choice: str, edits: int) -> bool:
    if word[:1] != choice[:1]:
        return False  # a first letter tells kinds such as MXJob and TFJob apart
    written, meant = _without_shared_start(word, choice)
    written, meant = _without_shared_start(written[::-1], meant[::-1])
    is_swap = len(written) == 2 and written == meant[::-1]
    return is_swap or max(len(written), len(meant)) <= edits


def _without_shared_start(one: str, other: str) -> tuple[str, str]:
    shared = 0
    while shared < min(len(one), len(other)) and one[shared] == other[shared]:
        shared += 1
    return one[shared:], other[shared:]
