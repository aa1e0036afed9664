"""Sets of characters, and the ones that Go has names for."""

from __future__ import annotations

import unicodedata
from typing import NamedTuple

# Each two characters are the first and last of a range.
_ASCII_CLASSES = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\x00\x7f",
    "blank": "\t\t  ",
    "cntrl": "\x00\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
}
_PERL_CLASSES = {"d": _ASCII_CLASSES["digit"], "s": "\t\n\f\r  ", "w": _ASCII_CLASSES["word"]}
_CATEGORIES = {"C": "cfos", "L": "lmotu", "M": "cen", "N": "dlo", "P": "cdefios", "S": "ckmo", "Z": "lps"}
# Python does not know a character's script, so a word of its name stands for that.
_SCRIPT_WORDS = {
    "Arabic": "ARABIC",
    "Armenian": "ARMENIAN",
    "Cyrillic": "CYRILLIC",
    "Devanagari": "DEVANAGARI",
    "Georgian": "GEORGIAN",
    "Greek": "GREEK",
    "Han": "CJK",
    "Hangul": "HANGUL",
    "Hebrew": "HEBREW",
    "Hiragana": "HIRAGANA",
    "Katakana": "KATAKANA",
    "Latin": "LATIN",
    "Thai": "THAI",
}


class CharacterSet(NamedTuple):
    ranges: tuple[tuple[str, str], ...] = ()
    categories: tuple[str, ...] = ()
    script_word: str = ""
    subsets: tuple[CharacterSet, ...] = ()
    negated: bool = False

    def contains(self, spellings: str) -> bool:
        """`spellings` is one character, or all its cases where case is ignored."""
        found = any(map(self._lists, spellings)) or any(subset.contains(spellings) for subset in self.subsets)
        return found != self.negated

    def _lists(self, character: str) -> bool:
        if self.categories:
            return unicodedata.category(character) in self.categories
        if self.script_word:
            return self.script_word in unicodedata.name(character, "").split()
        return any(first <= character <= last for first, last in self.ranges)


ANYTHING = CharacterSet(negated=True)
NOT_NEWLINE = CharacterSet((("\n", "\n"),), negated=True)


def only(character: str) -> CharacterSet:
    return CharacterSet(((character, character),))


def all_cases(character: str) -> str:
    cases = {character, character.lower(), character.upper(), character.upper().lower()}
    return "".join(case for case in cases if len(case) == 1)


def perl_class(letter: str) -> CharacterSet:
    r"""The set that `\d`, `\S` and their like stand for."""
    return _from_ranges(_PERL_CLASSES[letter.lower()], negated=letter.isupper())


def ascii_class(name: str, negated: bool) -> CharacterSet | None:
    """The set that `[:name:]` stands for."""
    if name not in _ASCII_CLASSES:
        return None
    return _from_ranges(_ASCII_CLASSES[name], negated)


def unicode_class(name: str, negated: bool) -> CharacterSet | None:
    r"""The set that `\p{name}` stands for."""
    if name == "Any":
        return CharacterSet(negated=not negated)
    if name in _SCRIPT_WORDS:
        return CharacterSet(script_word=_SCRIPT_WORDS[name], negated=negated)
    major = name[:1]
    categories = tuple(major + minor for minor in _CATEGORIES.get(major, "") if name in (major, major + minor))
    if not categories:
        return None
    return CharacterSet(categories=categories, negated=negated)


def _from_ranges(bounds: str, negated: bool) -> CharacterSet:
    return CharacterSet(tuple(zip(bounds[::2], bounds[1::2], strict=True)), negated=negated)
